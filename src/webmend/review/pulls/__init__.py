"""Keep a pull request for each case in review. Merging it approves, and closing it rejects."""

from webmend.review.pulls.syncing import WARNING, check, sync

__all__ = ["WARNING", "check", "sync"]
