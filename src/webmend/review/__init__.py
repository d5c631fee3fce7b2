"""The steps that every change takes: report, branch, review, canary, and promotion or rollback."""
