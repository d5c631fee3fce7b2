"""Keep a pull request for each case in review. Merging it approves, and closing it rejects."""

from webmend.review.pulls.syncing import WARNING, catch_up, forge_mark, sync, take_commits

__all__ = ["WARNING", "catch_up", "forge_mark", "sync", "take_commits"]
