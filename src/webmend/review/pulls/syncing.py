"""Sync cases with the forge. Each step starts from the current state, so any may be interrupted."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Project
from webmend.project.forge import ForgeSettings
from webmend.review.changes import log_event, reject
from webmend.review.forges import Forge, ForgeError, Pull, RateLimitError, connect
from webmend.review.markdown import prose
from webmend.review.pulls.record import PullRecord, describe
from webmend.review.pulls.remote import Remote, exchange, take_base
from webmend.review.repository import ConflictError, GitError, Repository
from webmend.secrets import scrub_text

WARNING = "warning: "
SYNC_ERRORS = (ForgeError, UsageError)


def sync(project: Project) -> list[str]:
    """Sync and return notes. A failure starts with `WARNING`, and the next call retries it."""
    if not (settings := project.policy().forge):
        return []
    notes: list[str] = []
    pause = project.state / "rate-limited"  # Its modification time is when the limit ends.
    with lock(project.state, "pulls"):
        try:
            if pause.exists() and pause.stat().st_mtime > time.time():
                return [_warning(RateLimitError(pause.stat().st_mtime))]
            forge = connect(settings)
            with forge.api.client:
                for note in SyncRound(project, settings, forge).run():
                    notes.append(note)
        except SYNC_ERRORS as error:
            if isinstance(error, RateLimitError):
                pause.touch()
                os.utime(pause, (error.until, error.until))
            notes.append(_warning(error))
    return notes


def check(project: Project) -> str:
    """Return why pull requests cannot be opened, or "" if the forge and the remote both answer."""
    try:
        if settings := project.policy().forge:
            forge = connect(settings)
            with forge.api.client:
                SyncRound(project, settings, forge)
    except SYNC_ERRORS as error:
        return _warning(error).removeprefix(WARNING)
    return ""


class SyncRound:
    def __init__(self, project: Project, settings: ForgeSettings, forge: Forge) -> None:
        self.project, self.settings, self.forge = project, settings, forge
        self.cases, self.repository = Cases(project.state), Repository(project)
        self.remote = Remote(self.repository)
        # The fetch comes first, so that no merge can be in it and yet be listed as open.
        self.remote.fetch()
        # Gitea has no list for a repository that is still empty.
        self.open = forge.open_pulls() if self.remote.tip(self.repository.base) else {}

    def run(self) -> Iterator[str]:
        records = [record for case in self.cases.all() if (record := self._record(case)).number]
        ended = [(record, pull) for record in records if (pull := self._end_of(record))]
        for record, pull in ended:
            if not pull.merged:
                yield from _isolated(self._take_rejection(record, pull))
        yield from _isolated(self._take_merges([(r, pull) for r, pull in ended if pull.merged]))
        yield from _isolated(self._push_base(is_needed=bool(records or self._in_review())))
        for record in records:
            yield from _isolated(self._withdraw(self.cases.get(record.case)))
        for case in self._in_review():
            yield from _isolated(self._publish(case))

    def _end_of(self, record: PullRecord) -> Pull | None:
        if not record.number or any(pull.number == record.number for pull in self.open.values()):
            return None
        try:
            pull = self.forge.get(record.number)
        except ForgeError as error:
            if error.status != 404:
                raise
            record.save(self.project, number=None)  # Deleting a pull request decides nothing.
            return None
        return pull if pull.state == "closed" else None

    def _take_rejection(self, record: PullRecord, pull: Pull) -> Iterator[str]:
        case, closer = self.cases.get(record.case), self.forge.closer(pull.number)
        is_redrafted = self.repository.tip(record.branch) not in (None, record.agreed)
        if _is_undecided(case) and not is_redrafted:
            by = closer.login if closer else self.settings.kind
            reject(self.project, case.id, by=by, why=f"closed in {pull.url}")
            yield f"{case.id}: rejected, as {by} closed {pull.url}"
        self._clean_up(record)

    def _take_merges(self, merged: list[tuple[PullRecord, Pull]]) -> Iterator[str]:
        base = self.remote.tip(self.repository.base)
        arrived = [(r, p) for r, p in merged if self.remote.contains(base, p.merge_commit_sha)]
        yield from take_base(self.remote, arrived)
        for record, pull in merged:
            if (record, pull) in arrived:
                self._clean_up(record)
            else:
                yield f"{WARNING}{pull.url} is merged, but not yet in {self.repository.base}"

    def _push_base(self, *, is_needed: bool) -> Iterator[str]:
        """Push the base, since pull requests start from it and other clones need its rollbacks."""
        base = self.repository.base
        ours, theirs = self.repository.tip(base), self.remote.tip(base)
        is_ahead = ours != theirs and (not theirs or self.remote.contains(ours, theirs))
        if is_ahead and (is_needed or self.repository.unpushed("*/rollout.yaml")):
            self.remote.push(str(ours), base)
            yield f"pushed {base}"

    def _withdraw(self, case: Case) -> Iterator[str]:
        record = self._record(case)
        pull = self.open.get(record.branch)
        if pull and pull.number == record.number and not _is_undecided(case):
            state = case.state.replace("needs_person", "left to a person")
            self.forge.close(pull.number)
            del self.open[record.branch]
            self._clean_up(record)
            log_event(self.project, case, "pull_closed", pull.url)
            yield f"{case.id}: closed {pull.url}, as the case is {state}"
            self.forge.comment(pull.number, f"The case is {state} in webmend: {prose(case.reason)}")

    def _publish(self, case: Case) -> Iterator[str]:
        branch = str(case.branch)
        pull = self.open.get(branch)
        if not pull and self._record(case).number:  # It has ended, but that is not yet handled.
            return
        if not pull and sum(b.startswith("webmend/") for b in self.open) >= self.settings.max_open:
            yield f"{case.id}: waits, as no more than {self.settings.max_open} may be open"
            return
        yield from exchange(self.remote, case, self._record(case))
        if self._conflicts(case):
            yield f"{case.id}: it conflicts with the base; `webmend repair` makes a fresh change"
            return
        title, body = describe(self.project, case)
        record, text = self._record(case), hashlib.sha256(f"{title}\n{body}".encode()).hexdigest()
        if not pull:
            pull = self.open[branch] = self.forge.open(branch, self.repository.base, title, body)
            log_event(self.project, case, "pull_opened", pull.url)
            yield f"{case.id}: opened {pull.url}"
        elif text != record.text:
            self.forge.update(pull.number, title, body)
            yield f"{case.id}: updated {pull.url}"
        record.save(self.project, number=pull.number, text=text)
        if case.pull_request != pull.url:
            self.cases.update(case, pull_request=pull.url)

    def _conflicts(self, case: Case) -> bool:
        """Return whether a repair conflicts with the base, and if so reopen it to be redrafted."""
        with lock(self.project.state, "git"):
            try:
                if case.alarms and self.cases.get(case.id).state == "in_review":
                    self.repository.merged(str(case.branch), "A trial merge")
            except ConflictError as error:
                self.cases.move(case, "open", error.problem, tried="")
                return True
        return False

    def _clean_up(self, record: PullRecord) -> None:
        """Delete a finished pull request's branch, since the forge keeps its commits."""
        with suppress(GitError):
            if self.remote.tip(record.branch):
                self.remote.push("", record.branch)
        record.save(self.project, number=None, agreed=None)

    def _in_review(self) -> list[Case]:
        cases = (case for case in self.cases.all() if case.state == "in_review")
        return [case for case in cases if self.repository.tip(case.branch)]

    def _record(self, case: Case) -> PullRecord:
        return PullRecord.load(self.project, case.id, self.settings.address)


def _is_undecided(case: Case) -> bool:
    """Return whether a case is in review, or is being redrafted for the same pull request."""
    return case.state in ("in_review", "open") and case.branch is not None


def _isolated(step: Iterable[str]) -> Iterator[str]:
    """Turn a step's error into a warning so that others run, unless the whole forge is failing."""
    try:
        yield from step
    except SYNC_ERRORS as error:
        if isinstance(error, ForgeError) and error.is_general:
            raise
        yield _warning(error)


def _warning(error: Exception) -> str:
    text = error.problem if isinstance(error, GitError) else str(error)
    return WARNING + scrub_text(" ".join(text.replace("\n  Fix:", ". Fix:").split()))
