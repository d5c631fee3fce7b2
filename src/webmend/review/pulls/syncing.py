"""Sync cases with the forge. Each step starts from the current state, so any may be interrupted."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from filelock import Timeout

from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.history.locks import lock
from webmend.project import Family, Project
from webmend.project.forge import ForgeSettings
from webmend.review.canaries import withdraw_if_failing
from webmend.review.following import reconcile
from webmend.review.forges import TIMEOUT, Forge, ForgeError, RateLimitError, connect
from webmend.review.gitcommand import GitError
from webmend.review.pulls.branches import take_edits
from webmend.review.pulls.decisions import Decisions
from webmend.review.pulls.held import held_changes
from webmend.review.pulls.publishing import Publishing
from webmend.review.pulls.record import ForgeRecord, PullRecord
from webmend.review.pulls.remote import Remote
from webmend.review.pulls.sharing import Sharing
from webmend.review.repository import Repository
from webmend.secrets import scrub_text

WARNING = "warning: "
SYNC_ERRORS = (ForgeError, UsageError)
BRIEFLY = 10  # seconds that `take_commits` waits for each answer


def sync(project: Project) -> list[str]:
    """Sync and return notes. A failure starts with `WARNING`, and the next call retries it."""
    if not (settings := project.policy().forge):
        return []
    notes: list[str] = []
    outage = ""
    with lock(project.state, "pulls"):
        try:
            with connected(project, settings) as forge:
                for note in _round(project, forge):
                    notes.append(note)
        except SYNC_ERRORS as error:
            notes.append(outage := _warning(error))
        ForgeRecord.of(project, settings).save(project, outage=outage.removeprefix(WARNING))
    reconcile(project)
    return list(dict.fromkeys(notes))


def forge_mark(project: Project) -> object:
    """Return a value that changes when a sync may have work. It only reads from the forge."""
    if not (settings := project.policy().forge):
        return None
    cases = [(case.id, case.state, case.updated) for case in Cases(project.state).all()]
    try:
        with lock(project.state, "pulls").acquire(timeout=BRIEFLY):
            Remote(repository := Repository(project)).fetch(BRIEFLY)
            with connected(project, settings, BRIEFLY) as forge:
                pulls = sorted(pull.number for pull in forge.open_pulls().values())
    except (Timeout, *SYNC_ERRORS):
        return "unreachable"  # One sync records why, and then nothing changes until it is back.
    branches = repository.run("for-each-ref", "refs/heads", "refs/remotes")
    outage = ForgeRecord.of(project, settings).outage
    return settings, cases, pulls, branches, bool(outage)


def catch_up(project: Project) -> list[str]:
    """Take what has been done on the forge, and let the cases follow."""
    notes = take_commits(project)
    with suppress(UsageError):  # A damaged case must not stop a crawl.
        reconcile(project)
    return notes


def take_commits(project: Project) -> list[str]:
    """Take the forge's merges and reviewers' edits, sending nothing and never waiting long."""
    notes: list[str] = []
    try:
        if settings := project.policy().forge:
            with lock(project.state, "pulls").acquire(timeout=BRIEFLY):
                remote = Remote(Repository(project))
                remote.fetch(BRIEFLY)
                notes += _isolated(_take_all_edits(remote, settings))
                updated = remote.take_base()
                notes += updated
                if updated and settings.token():  # Only its API says who merged.
                    with connected(project, settings, BRIEFLY) as forge:
                        notes += Decisions(remote, forge, forge.open_pulls()).take_merges()
    except Timeout:
        notes.append(f"{WARNING}going on without the forge, as another command is syncing with it")
    except SYNC_ERRORS as error:
        notes.append(_warning(error, "going on without the forge: "))
    return notes


def _take_all_edits(remote: Remote, settings: ForgeSettings) -> Iterator[str]:
    project = remote.repository.project
    for case in Cases(project.state).live():
        record = PullRecord.of(project, settings, case)
        if case.state == "in_review" and record.number:
            yield from _isolated(take_edits(remote, case, record))


@contextmanager
def connected(
    project: Project, settings: ForgeSettings, seconds: float = TIMEOUT
) -> Iterator[Forge]:
    """Connect to the forge, unless a rate limit that it announced still holds."""
    pause = project.state / "rate-limited"  # Its modification time is when the limit ends.
    if pause.exists() and pause.stat().st_mtime > time.time():
        raise RateLimitError(pause.stat().st_mtime)
    forge = connect(settings, seconds)
    try:
        with forge.api.client:
            yield forge
    except RateLimitError as error:
        project.state.mkdir(parents=True, exist_ok=True)
        pause.touch()
        os.utime(pause, (error.until, error.until))
        raise


def _round(project: Project, forge: Forge) -> Iterator[str]:
    remote = Remote(repository := Repository(project))
    # The fetch comes first, so that no merge can be in it and yet be listed as open.
    remote.fetch()
    if not (remote.tip(repository.base) or remote.branches()):
        if not (held_changes(repository) or any(c.branch for c in Cases(project.state).live())):
            return
        yield from remote.start()
    remote.base_tip()
    open_pulls = forge.open_pulls()
    decisions = Decisions(remote, forge, open_pulls)
    sharing, publishing = Sharing(remote, forge, open_pulls), Publishing(remote, forge, open_pulls)

    yield from _isolated(decisions.take_base())
    yield from _isolated(decisions.take_merges())
    reconcile(project)
    yield from _isolated(decisions.take_rejections())
    for family in project.versioned_families():
        yield from _isolated(_withdraw_canary(family))

    yield from _isolated(sharing.push_base())
    held = {change.family: change for change in held_changes(repository)}
    for name in sorted({*held, *sharing.record.rollouts}):
        yield from _isolated(sharing.offer(held[name]) if name in held else sharing.finish(name))
    for step in publishing.steps():
        yield from _isolated(step)


def _withdraw_canary(family: Family) -> Iterator[str]:
    if step := withdraw_if_failing(family):
        yield f"{family}: rolled back, as {step.reason}"


def _isolated(step: Iterable[str]) -> Iterator[str]:
    """Turn a step's error into a warning so that others run, unless the whole forge is failing."""
    try:
        yield from step
    except SYNC_ERRORS as error:
        if isinstance(error, ForgeError) and error.is_general:
            raise
        yield _warning(error)


def _warning(error: Exception, opening: str = "") -> str:
    text = error.problem if isinstance(error, GitError) else str(error)
    return WARNING + opening + scrub_text(" ".join(text.replace("\n  Fix:", ". Fix:").split()))
