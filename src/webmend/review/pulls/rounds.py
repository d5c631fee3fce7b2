"""What every part of a round with the forge works with."""

from contextlib import suppress

from webmend.history.cases import Case, Cases
from webmend.review.forges import Forge, Pull
from webmend.review.gitcommand import GitError
from webmend.review.pulls.record import ForgeRecord, PullRecord
from webmend.review.pulls.remote import Remote


class RoundPart:
    def __init__(self, remote: Remote, forge: Forge, open_pulls: dict[str, Pull]) -> None:
        self.remote, self.forge, self.open = remote, forge, open_pulls  # The parts share the last.
        self.repository, self.project = remote.repository, remote.repository.project
        self.settings, self.cases = forge.api.settings, Cases(self.project.state)

    @property
    def record(self) -> ForgeRecord:
        return ForgeRecord.of(self.project, self.settings)

    def record_of(self, case: Case) -> PullRecord:
        return PullRecord.of(self.project, self.settings, case)

    def close(self, pull: Pull, why: str) -> None:
        self.forge.comment(pull.number, why)
        self.forge.close(pull.number)
        del self.open[pull.head.ref]

    def delete_branch(self, branch: str) -> None:
        """Delete a finished pull request's branch, since the forge keeps its commits."""
        with suppress(GitError):
            if branch not in self.open and self.remote.tip(branch):
                self.remote.push("", branch)


def is_undecided(case: Case) -> bool:
    """Return whether a case is in review, or is being redrafted for the same pull request."""
    return case.state in ("in_review", "open") and case.branch is not None
