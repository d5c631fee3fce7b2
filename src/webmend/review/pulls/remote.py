"""The forge's copy of the repository, as the last fetch showed it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.history.locks import lock
from webmend.review.pulls.record import PullRecord
from webmend.review.repository import ConflictError, GitError, Repository


class Remote:
    def __init__(self, repository: Repository) -> None:
        if not (name := repository.remote()):
            fix = "add the forge's with `git remote add origin URL`"
            raise UsageError("the repository has no remote", fix)
        self.repository, self.name = repository, name

    def fetch(self) -> None:
        branches = f"+refs/heads/*:refs/remotes/{self.name}/*"
        self.repository.run("fetch", "--quiet", "--prune", "--no-tags", self.name, branches)

    def tip(self, branch: str) -> str | None:
        with suppress(GitError):
            return self.repository.run(
                "rev-parse", "--verify", f"refs/remotes/{self.name}/{branch}"
            )
        return None

    def push(self, commit: str, branch: str) -> None:
        """Refused if someone has moved the branch since the fetch. No commit deletes it."""
        lease = f"--force-with-lease=refs/heads/{branch}:{self.tip(branch) or ''}"
        self.repository.run("push", "--quiet", lease, self.name, f"{commit}:refs/heads/{branch}")

    def contains(self, revision: str | None, commit: str | None) -> bool:
        with suppress(GitError):
            if revision and commit:
                self.repository.run("merge-base", "--is-ancestor", "--", commit, revision)
                return True
        return False

    def joined_base(self, merged_heads: Sequence[str]) -> str:
        """A commit with all that the base has gained, here and on the forge. No branch moves."""
        base = self.repository.base
        ours, theirs = self.repository.run("rev-parse", f"refs/heads/{base}"), self.tip(base)
        if not theirs or self.contains(ours, theirs):
            return ours
        if self.contains(theirs, ours):
            return theirs
        message = f"Merge {self.name}/{base}"
        try:
            return self.repository.merged(theirs, message)
        except ConflictError:
            if not merged_heads:
                raise
        # A squash hides that the forge has those of our commits that its pull request began with.
        fork = self.repository.run("merge-base", ours, *merged_heads)
        return self.repository.merged(theirs, message, fork)


def exchange(remote: Remote, case: Case, record: PullRecord) -> Iterator[str]:
    repository, project, branch = remote.repository, remote.repository.project, str(case.branch)
    ours, theirs = str(repository.tip(branch)), remote.tip(branch)
    only_they_moved = ours == record.agreed or remote.contains(theirs, ours)
    if theirs and theirs != ours and only_they_moved:
        with lock(project.state, "git"):
            if repository.tip(branch) != ours:  # decided or drafted anew this very moment
                return
            repository.point(branch, theirs)
        ours = theirs
        yield f"{case.id}: took the edits that were pushed to {branch}"
    elif theirs != ours:
        if theirs and theirs != record.pushed and not remote.contains(ours, theirs):
            aside = f"{branch}-edits-{theirs[:7]}"
            remote.push(theirs, aside)
            yield f"{case.id}: the edits on the forge are kept in {aside}"
        remote.push(ours, branch)
        record = record.save(project, pushed=ours)
        yield f"{case.id}: pushed {branch}"
    if ours != record.agreed:
        paths = list(repository.changes(branch))
        record.save(project, branch=branch, agreed=ours, versions=case.versions, paths=paths)
