"""Taking the forge's base branch. What was merged there passes the gate before a crawl sees it."""

from collections.abc import Iterator, Mapping, Sequence

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event
from webmend.project import Family, Project, yamlfile
from webmend.project.rollout import Rollout
from webmend.review.changes import mark_approved
from webmend.review.forges import Pull
from webmend.review.pulls.record import PullRecord
from webmend.review.pulls.remote import Remote
from webmend.review.repository import ConflictError, Repository
from webmend.review.rollouts import follow_rollout, rollback
from webmend.review.scratch import failures_with

Files = Mapping[str, bytes | None]


def take_base(remote: Remote, merged: Sequence[tuple[PullRecord, Pull]]) -> Iterator[str]:
    """Raises `UsageError`, with nothing changed, if the base cannot be taken as it is."""
    repository = remote.repository
    with lock(repository.project.state, "git"):
        joined = _join(remote, [record.agreed for record, _ in merged if record.agreed])
        merges = [Merge(repository, joined, record, pull) for record, pull in merged]
        for merge in merges:
            merge.insist_on_safety()
        if joined != repository.tip(repository.base):
            repository.advance_base(joined)
            yield f"{repository.base} has what is new on {remote.name}"
        for merge in merges:
            yield merge.accept()


def _join(remote: Remote, merged_heads: Sequence[str]) -> str:
    try:
        return remote.joined_base(merged_heads)
    except ConflictError as error:
        problem = f"{remote.name}'s commits were not taken: {error.problem}"
        pull = f"git pull --no-rebase {remote.name} {remote.repository.base}"
        raise UsageError(problem, f"run `{pull}`, and settle the conflict") from None


class Merge:
    """A merged pull request, and what the gate makes of the files that `commit` has for it."""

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

    def insist_on_safety(self) -> None:
        """A failing canary can be rolled back. Anything else that fails is kept from crawls."""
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
        """The rollout files as a rollback of this case's canary would leave them."""
        files = {}
        for track in map(self.family.track, self.record.versions):
            path = self.project.relative(track.rollout_path)
            if content := self.files.get(path):
                rollout = yamlfile.parse(content, Rollout, track.rollout_path)
                if rollout.canary and rollout.canary.case == self.case.id:
                    files[path] = yamlfile.dump(rollout.restored())
        return files

    def _replay(self, files: Files) -> str:
        """The first failure, if there is one."""
        try:
            return next(iter(failures_with(self.project, self.case.site, files)), "")
        except UsageError as error:  # its file is in a scratch copy, so only the name is of use
            return f"{error.file.name}: {error.problem}" if error.file else error.problem

    def _log(self) -> None:
        verdict = Event(
            kind="replay_failed" if self.failure else "replay_passed",
            reason=self.failure or f"as merged in {self.pull.url}",
            site=self.case.site,
            family=self.case.family,
            case_id=self.case.id,
        )
        Ledger(self.project.state).add(verdict)


def _family_of(path: str) -> tuple[str, ...] | None:
    """None for a file that families share, such as the site's or the project's checks."""
    parts = path.split("/")
    return tuple(parts[1:3]) if len(parts) > 3 else None
