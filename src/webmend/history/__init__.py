"""What happened: the ledger, kept pages, cases and routing policies."""
