"""Exchange commits with the forge. What was merged there passes the gate before crawls see it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Family, Project, yamlfile
from webmend.project.rollout import Rollout
from webmend.review.changes import log_event, mark_approved
from webmend.review.forges import Pull
from webmend.review.pulls.record import PullRecord
from webmend.review.repository import ConflictError, GitError, Repository
from webmend.review.rollouts import follow_rollout, rollback
from webmend.review.scratch import failures_with

Files = Mapping[str, bytes | None]


class Remote:
    """The forge's copy of the repository, as of the last fetch."""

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
        """Push, unless the branch has moved since the fetch. An empty `commit` deletes it."""
        lease = f"--force-with-lease=refs/heads/{branch}:{self.tip(branch) or ''}"
        self.repository.run("push", "--quiet", lease, self.name, f"{commit}:refs/heads/{branch}")

    def contains(self, revision: str | None, commit: str | None) -> bool:
        with suppress(GitError):
            if revision and commit:
                self.repository.run("merge-base", "--is-ancestor", "--", commit, revision)
                return True
        return False

    def joined_base(self, merged_heads: Sequence[str]) -> str:
        """Return a commit that merges the local base and the forge's, without moving a branch."""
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
        # A squash hides that the forge has the local commits that the pull request began with.
        fork = self.repository.run("merge-base", ours, *merged_heads)
        return self.repository.merged(theirs, message, fork)


def exchange(remote: Remote, case: Case, record: PullRecord) -> Iterator[str]:
    repository, project, branch = remote.repository, remote.repository.project, str(case.branch)
    ours, theirs = str(repository.tip(branch)), remote.tip(branch)
    only_they_moved = ours == record.agreed or remote.contains(theirs, ours)
    if theirs and theirs != ours and only_they_moved:
        with lock(project.state, "git"):
            if repository.tip(branch) != ours:  # The case was decided or redrafted just now.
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


def take_base(remote: Remote, merged: Sequence[tuple[PullRecord, Pull]]) -> Iterator[str]:
    """Update the local base from the forge, or raise `UsageError` and leave it unchanged."""
    repository = remote.repository
    with lock(repository.project.state, "git"):
        joined = _join(remote, [record.agreed for record, _ in merged if record.agreed])
        merges = [Merge(repository, joined, record, pull) for record, pull in merged]
        for merge in merges:
            merge.require_safe()
        if joined != repository.tip(repository.base):
            repository.advance_base(joined)
            yield f"{repository.base} was updated from {remote.name}"
        for merge in merges:
            yield merge.accept()


def _join(remote: Remote, merged_heads: Sequence[str]) -> str:
    try:
        return remote.joined_base(merged_heads)
    except ConflictError as error:
        problem = f"{remote.name}'s commits were not taken: {error.problem}"
        pull = f"git pull --no-rebase {remote.name} {remote.repository.base}"
        raise UsageError(problem, f"run `{pull}`, and resolve the conflict") from None


class Merge:
    """A merged pull request, with the gate's verdict on its files as they are in `commit`."""

    def __init__(self, repository: Repository, commit: str, record: PullRecord, pull: Pull) -> None:
        self.repository, self.record, self.pull = repository, record, pull
        self.project: Project = repository.project
        self.case: Case = Cases(self.project.state).get(record.case)
        self.family = Family(self.project, self.case.site, self.case.family)
        own = {path: repository.read(commit, path) for path in record.paths}
        families = set(map(_family_of, own)) | {None}
        incoming = repository.changes(commit)
        self.files = own | {p: data for p, data in incoming.items() if _family_of(p) in families}
        self.failure = self._replay(self.files)

    def require_safe(self) -> None:
        """Raise if the merge fails the gate, unless rolling back its canary would fix that."""
        if not self.failure or (self._withdrawn and not self._replay(self.files | self._withdrawn)):
            return
        reason = f"merged, but it fails the gate: {self.failure}"
        if reason != self.case.reason:
            Cases(self.project.state).update(self.case, reason=reason)
            self._log()
        fix = f"correct it on the forge; until then {self.repository.base} stays as it is here"
        raise UsageError(f"{self.case.id}: {self.pull.url} was {reason}", fix)

    def accept(self) -> str:
        self._log()
        by = self.pull.merged_by.login if self.pull.merged_by else None
        # A canary that is on the base is approved, whatever was decided here meanwhile.
        was_overruled = self._withdrawn and self.case.state not in ("approved", "resolved")
        if self.case.state == "in_review" or was_overruled:
            facts = {"versions": self.record.versions, "branch": self.record.branch}
            case = Cases(self.project.state).update(self.case, **facts)
            mark_approved(self.project, case, by, f"merged in {self.pull.url}")
            self.repository.drop(case.branch)
        if self.failure:
            rollback(self.family, f"what was merged fails the gate: {self.failure}")
            return f"{self.case.id}: rolled back, as what was merged fails the gate: {self.failure}"
        if self.record.versions:
            follow_rollout(self.family)
        return f"{self.case.id}: merged by {by or 'someone'}, and it passes the gate"

    @property
    def _withdrawn(self) -> dict[str, bytes]:
        """Return the rollout files as they would be after rolling back this case's canary."""
        files = {}
        for track in map(self.family.track, self.record.versions):
            path = self.project.relative(track.rollout_path)
            if content := self.files.get(path):
                rollout = yamlfile.parse(content, Rollout, track.rollout_path)
                if rollout.canary and rollout.canary.case == self.case.id:
                    files[path] = yamlfile.dump(rollout.restored())
        return files

    def _replay(self, files: Files) -> str:
        """Replay the files and return the first failure, or an empty string."""
        try:
            return next(iter(failures_with(self.project, self.case.site, files)), "")
        except UsageError as error:  # The file is in a scratch copy, so only its name is useful.
            return f"{error.file.name}: {error.problem}" if error.file else error.problem

    def _log(self) -> None:
        kind = "replay_failed" if self.failure else "replay_passed"
        log_event(self.project, self.case, kind, self.failure or f"as merged in {self.pull.url}")


def _family_of(path: str) -> tuple[str, ...] | None:
    """Return a path's site and family, or None for a shared file such as the site file."""
    parts = path.split("/")
    return tuple(parts[1:3]) if len(parts) > 3 else None
