"""One road for every change: evidence report, branch, review, canary, and back if need be."""
