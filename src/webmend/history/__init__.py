"""This package stores what happened: the ledger, kept pages, cases and routing policies."""
