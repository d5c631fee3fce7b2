"""Widen, promote and roll back. Each is one local commit, and needs no network or model."""

from dataclasses import dataclass

from webmend.crawl.admission import canary_fault
from webmend.errors import UsageError
from webmend.history.cases import Case, Cases, RejectedCandidate
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event
from webmend.project import Family, yamlfile
from webmend.project.fixtures import RETIRED
from webmend.project.rollout import Rollout
from webmend.review.drafts import CaseFiles
from webmend.review.following import cases_of, committed, follow_rollout, outcome_of
from webmend.review.repository import Repository
from webmend.review.scratch import committed_fault

VERBS = {"widened": "Widen the canary of", "promoted": "Promote", "rolled_back": "Roll back"}


@dataclass(frozen=True)
class RolloutStep:
    """What was done to a family's rollout."""

    family: str
    action: str
    reason: str
    rollouts: dict[str, Rollout]  # as they are now, by track
    warning: str = ""


@dataclass(frozen=True)
class RolloutDecision:
    action: str
    reason: str
    by_rule: bool  # False if a person decided.


def widen(family: Family, share: float, reason: str) -> RolloutStep:
    with lock(family.project.state, "git"):
        wider = {kind: rollout.widened(share) for kind, rollout in _canaries(family).items()}
        return _commit(family, RolloutDecision("widened", reason, by_rule=True), wider)


def promote(
    family: Family, reason: str = "promoted by hand", *, by_rule: bool = False
) -> RolloutStep:
    decision = RolloutDecision("promoted", reason, by_rule)
    with lock(family.project.state, "git"):
        if step := _finish_interrupted(family, decision):
            return step
        promoted = {kind: rollout.promoted() for kind, rollout in _canaries(family).items()}
        if fault := canary_fault(family) or committed_fault(family):
            fix = f"correct it, or run `webmend rollout rollback {family}`"
            raise UsageError(f"the canary of {family} fails the gate: {fault}", fix)
        return _commit(family, decision, promoted)


def rollback(
    family: Family, reason: str = "rolled back by hand", *, by_rule: bool = False
) -> RolloutStep:
    """Drop the canary or, with none, restore the previous stable version."""
    decision = RolloutDecision("rolled_back", reason, by_rule)
    with lock(family.project.state, "git"):
        if step := _finish_interrupted(family, decision):
            return step
        follow_rollout(family)
        restored = {kind: rollout.restored() for kind, rollout in _latest_change(family).items()}
        # Fixtures that a withdrawn version recorded are no longer known to be good.
        withdrawn = restored["selectors"].rolled_back[-1] if "selectors" in restored else None
        retired = {
            family.project.relative(family.fixture_folder / fixture.id / RETIRED): (
                f"v{withdrawn} was rolled back: {reason}\n".encode()
            )
            for fixture in family.fixtures()
            if fixture.recorded.version == withdrawn
        }
        _remember(family, decision, {kind: r.rolled_back[-1] for kind, r in restored.items()})
        return _commit(family, decision, restored, retired)


def withdrawn_versions(family: Family) -> set[tuple[str, int]]:
    """Return the versions that have been rolled back, each with its track."""
    return {(kind, v) for kind, rollout in committed(family).items() for v in rollout.rolled_back}


def _remember(family: Family, decision: RolloutDecision, versions: dict[str, int]) -> None:
    """Keep a draft from being offered again if it is the very one that a person takes back.

    Selectors that a rule withdraws are not kept: the pages that they failed go to the gate. No
    replay stands in for a strategy's canary, so its case remembers it and tries the next one.
    """
    project, repository = family.project, Repository(family.project)
    case = next((case for case in reversed(_cases_of(family)) if case.versions == versions), None)
    if not (case and (draft := CaseFiles(project, case.id).draft())):
        return
    paths = draft.version_paths(family).values()
    if any(repository.read(repository.base, path) != draft.files[path] for path in paths):
        return  # A reviewer's edit was withdrawn, which says nothing against the draft.
    past = draft.turned_down(
        family, f"v{max(versions.values())} was rolled back: {decision.reason}"
    )
    if decision.by_rule:
        strategy = {kind: text for kind, text in past.versions.items() if kind == "strategy"}
        past = RejectedCandidate(reason=past.reason, versions=strategy, by_rule=True)
    if past.versions and past not in case.turned_down:
        Cases(project.state).update(case, turned_down=[*case.turned_down, past])


def _finish_interrupted(family: Family, decision: RolloutDecision) -> RolloutStep | None:
    """Finish a step that was killed after its commit, so that it is not taken a second time."""
    rollouts = committed(family)
    lagging = ("approved", "resolved") if decision.action == "rolled_back" else ("approved",)
    for case in _cases_of(family):
        if case.state in lagging and outcome_of(case.versions, rollouts) == decision.action:
            return _record_step(family, decision, {k: rollouts[k] for k in case.versions})
    return None


def _cases_of(family: Family) -> list[Case]:
    return [case for case in cases_of(family) if case.versions]


def _canaries(family: Family) -> dict[str, Rollout]:
    if canaries := {kind: r for kind, r in committed(family).items() if r.canary}:
        return canaries
    raise UsageError(f"{family} has no canary", "approve a change first: see `webmend review list`")


def _latest_change(family: Family) -> dict[str, Rollout]:
    """Return the tracks to roll back. Versions that went out in one change go back together."""
    rollouts = committed(family)
    if any(rollout.canary for rollout in rollouts.values()):
        return _canaries(family)
    earlier = {kind: rollout for kind, rollout in rollouts.items() if rollout.previous}
    for case in reversed(_cases_of(family)):
        if all(kind in earlier and earlier[kind].stable == v for kind, v in case.versions.items()):
            return {kind: earlier[kind] for kind in case.versions}
    if not earlier:
        problem = f"{family} has no canary and no earlier stable version"
        raise UsageError(problem, "see `webmend rollout status`")
    return dict([next(iter(earlier.items()))])


def _commit(
    family: Family,
    decision: RolloutDecision,
    rollouts: dict[str, Rollout],
    others: dict[str, bytes] | None = None,
) -> RolloutStep:
    project, repository = family.project, Repository(family.project)
    files = {
        project.relative(family.track(kind).rollout_path): yamlfile.dump(rollout)
        for kind, rollout in rollouts.items()
    }
    follow_rollout(family)
    message = f"{VERBS[decision.action]} {family}\n\n{decision.reason}"
    repository.advance_base(repository.commit(repository.base, files | (others or {}), message))
    return _record_step(family, decision, rollouts)


def _record_step(
    family: Family, decision: RolloutDecision, rollouts: dict[str, Rollout]
) -> RolloutStep:
    """Log a committed step in the ledger, update the cases, and push it."""
    action, reason = decision.action, decision.reason
    ledger, repository = Ledger(family.project.state), Repository(family.project)
    case = next((case for case in reversed(_cases_of(family)) if case.state != "in_review"), None)
    event = Event(
        kind=action,
        reason=reason,
        site=family.site,
        family=family.name,
        case_id=case.id if case else None,
        actor=None if decision.by_rule else repository.user(),
        detail={kind: rollout.model_dump() for kind, rollout in rollouts.items()},
    )
    logged = ledger.rows(
        Event, "kind = ? AND site = ? AND family = ?", action, family.site, family.name
    )
    if event.detail not in (earlier.detail for earlier in logged):
        ledger.add(event)
    follow_rollout(family, reason)
    warnings = [f"not pushed: {problem}"] if (problem := repository.push_base()) else []
    if not repository.base_is_here():
        warnings.append(f"crawls here will not see this until {repository.base} is checked out")
    return RolloutStep(str(family), action, reason, rollouts, "; ".join(warnings))
