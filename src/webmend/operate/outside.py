"""Keeping in step with the world outside the project: its forge and its webhooks."""

from webmend.operate.notify import notify
from webmend.project import Project
from webmend.review.pulls import WARNING, sync


def exchange(project: Project) -> list[str]:
    """Returns what was done and what went wrong. What is left undone waits for the next call."""
    return [*sync(project), *(WARNING + fault for fault in notify(project))]
