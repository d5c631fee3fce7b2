"""Take a person's decision on a case. `webmend review`, Dagster and the pages all come here."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal

from filelock import Timeout

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event
from webmend.operate.notify import exchange
from webmend.project import Family, Project
from webmend.repair.watched.output import callbacks_of
from webmend.review import changes, rollouts
from webmend.review.following import committed, follow_rollout
from webmend.review.pulls import catch_up, take_commits
from webmend.review.pulls.record import digest
from webmend.review.repository import Repository

Decision = Literal["approve", "reject", "dismiss", "promote", "rollback"]
PATIENCE = 60  # seconds
DONE: dict[Decision, str] = {
    "approve": "approved",
    "reject": "rejected",
    "dismiss": "dismissed",
    "promote": "promoted",
    "rollback": "rolled back",
}
EVENTS = {
    "case_approved": "approved",
    "case_rejected": "rejected",
    "case_resolved": "resolved",
    "promoted": "promoted",
    "rolled_back": "rolled back",
}


class RepeatedDecisionError(UsageError):
    """What was asked for is so already, which a command takes for success."""


def possible_decisions(project: Project, case: Case) -> list[Decision]:
    """List the decisions to offer a reviewer, the usual one first."""
    if case.state == "approved":
        return ["promote", "rollback"] if case.versions else []
    if case.state == "resolved":
        return ["rollback"] if rollouts.is_latest_stable(_family(project, case), case) else []
    on_its_change: list[Decision] = ["approve", "reject"] if case.state == "in_review" else []
    # Where a case has neither a change nor an alarm, dismissing it is the only way to end it.
    return [*on_its_change, "dismiss"] if case.alarms or not on_its_change else on_its_change


def revision(project: Project, case: Case) -> str:
    """Return a token that changes with the case's state, targets, branch and rollout."""
    tip = Repository(project).tip(case.branch) if case.state == "in_review" else None
    is_out = case.versions and case.state in ("approved", "resolved")
    rollout = committed(_family(project, case)) if is_out else None
    # The letter keeps YAML from reading a token such as 12e34 as a number.
    return "r" + digest(case.state, case.updated.isoformat(), tip, rollout, case.targets)[:11]


def decide(
    project: Project,
    case_id: str,
    decision: Decision,
    *,
    by: str | None,
    why: str = "",
    seen: str = "",
    log: Callable[[str], object] = lambda _: None,
) -> str:
    """Carry out a decision and say what happened, or refuse it with a `UsageError`.

    `seen` is the revision that the person looked at. `by` defaults to the git user. `log` gets
    the notes and warnings of the syncs with the forge.
    """
    for note in catch_up(project):  # The case may have been edited or decided on the forge.
        log(note)
    with _undisturbed(project, case_id), lock(project.state, "git"):
        case = Cases(project.state).get(case_id)
        _refuse_a_second_decision(project, case, decision)
        if seen and seen != revision(project, case):
            problem = f"{case.id} has changed since you looked at it, so nothing was recorded"
            raise UsageError(problem, "reload its page, and look again")
        outcome = _carry_out(project, case, decision, by or changes.git_user(project), why.strip())
    for note in exchange(project):
        log(note)
    return outcome


def roll_back_family(
    project: Project, reference: str, why: str, *, by: str | None, log: Callable[[str], object]
) -> rollouts.RolloutStep:
    """Undo a family's latest change. Unlike a decision this needs no case, as after a hand edit."""
    site = reference.partition("/")[0]
    if reference in map(str, callbacks_of(project, site)):
        problem = f"{reference} is a Python callback, which has no versions to go back to"
        raise UsageError(problem, "revert its change with git")
    family = project.family(reference)
    known = rollouts.withdrawn_versions(family)
    # The cases are not reconciled yet, since one that lags shows that a rollback was cut short.
    for note in take_commits(project):
        log(note)
    if rollouts.withdrawn_versions(family) - known:  # A second step would withdraw a good version.
        follow_rollout(family)
        problem = f"{family} has been rolled back on the forge already, and that now holds here"
        raise UsageError(problem, "run this again only to go one version further back")
    return rollouts.rollback(family, why, by=by)


def _undisturbed(project: Project, case_id: str) -> AbstractContextManager[object]:
    """Wait for a repair of the case that is under way, whose result would undo the decision."""
    case = Cases(project.state).get(case_id)
    try:
        return lock(project.state, f"case-{case.id}").acquire(timeout=PATIENCE)
    except Timeout:
        problem = f"{case.id} is being worked on, so nothing was recorded"
        raise UsageError(problem, "look again when that has ended") from None


def _carry_out(project: Project, case: Case, decision: Decision, by: str | None, why: str) -> str:
    if decision == "approve":
        case = changes.approve(project, case.id, by=by, why=why)
        repository, said = Repository(project), f"Merged {case.id}."
        if case.state == "approved" and case.callbacks:
            said += f" The next crawl of {case.site} tests it."
        elif case.state == "approved":
            said += f" Its canary is out, and the next crawl of {case.site} tests it."
        if not repository.base_is_here():
            said += f" Crawls here will not see it until {repository.base} is checked out."
        return said
    if decision == "reject":
        changes.reject(project, case.id, by=by, why=why)
        return f"Rejected the change for {case.id}. It will not be offered again."
    if decision == "dismiss":
        changes.dismiss(project, case.id, by=by, why=why)
        released = " The records that its alarms held back are released." if case.alarms else ""
        return f"Dismissed {case.id}.{released}"
    if decision not in possible_decisions(project, case):
        problem = f"{case.id} has no change out that can be {DONE[decision]}"
        raise UsageError(problem, "see `webmend rollout status`")
    take_step = rollouts.promote if decision == "promote" else rollouts.rollback
    step = take_step(_family(project, case), why or f"{DONE[decision]} by hand", by=by)
    said = f"{DONE[decision].capitalize()} v{max(case.versions.values())} of {step.family}."
    return f"{said} Warning: {step.warning}." if step.warning else said


def _refuse_a_second_decision(project: Project, case: Case, decision: Decision) -> None:
    possible = possible_decisions(project, case)
    if decision in possible:
        return
    done, event = _last_decision(project, case)
    is_decided = case.state in ("approved", "rejected", "resolved")
    is_withdrawn = done == "rolled back" and decision in ("promote", "rollback")
    if not (is_decided or is_withdrawn):
        return
    problem = f"{case.id} was {done} already"
    if event:
        problem += f", by {event.actor or 'webmend'} on {event.time:%Y-%m-%d at %H:%M} UTC"
    problem += ", so nothing was recorded"
    if done == DONE[decision] or (decision, done) == ("approve", "promoted"):
        raise RepeatedDecisionError(problem)
    fix = f"see `webmend review show {case.id}`"
    if "rollback" in possible:
        fix = f"take it back with `webmend rollout rollback {case.site}/{case.family}`"
    raise UsageError(problem, fix)


def _last_decision(project: Project, case: Case) -> tuple[str, Event | None]:
    """Return what was last decided, in a word, and the event that recorded it."""
    where = "case_id = ? AND kind IN ?::VARCHAR[]"
    events = Ledger(project.state).rows(Event, where, case.id, list(EVENTS))
    if not events:
        return case.state, None
    *earlier, last = events
    if last.kind == "case_resolved" and last.reason.startswith(changes.DISMISSED):
        return "dismissed", last
    if last.kind == "case_resolved" and earlier:
        # An approval or a promotion resolves its case, and it is that which a person decided.
        last = earlier[-1] if earlier[-1].kind in ("case_approved", "promoted") else last
    return EVENTS[last.kind], last


def _family(project: Project, case: Case) -> Family:
    return Family(project, case.site, case.family)
