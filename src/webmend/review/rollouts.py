"""Widen, promote and roll back. Each is one local commit, and needs no network or model."""

from collections.abc import Iterator
from dataclasses import dataclass

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event
from webmend.project import Family, Project, yamlfile
from webmend.project.fixtures import RETIRED
from webmend.project.rollout import Rollout
from webmend.review.changes import mark_approved, turned_down
from webmend.review.repository import Repository

TRACKS = ("selectors", "strategy")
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


def rollouts_of(family: Family) -> dict[str, Rollout]:
    """Return the rollout of each track that has a version."""
    tracks = map(family.track, TRACKS)
    return {track.kind: track.rollout() for track in tracks if track.versions()}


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
        return _commit(family, decision, promoted)


def rollback(
    family: Family, reason: str = "rolled back by hand", *, by_rule: bool = False
) -> RolloutStep:
    """Drop the canary or, with none, restore the previous stable version."""
    decision = RolloutDecision("rolled_back", reason, by_rule)
    with lock(family.project.state, "git"):
        if step := _finish_interrupted(family, decision):
            return step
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
        return _commit(family, decision, restored, retired)


def follow_rollout(family: Family, reason: str = "") -> None:
    """Update the cases to match `rollout.yaml`, which is the authority however it was changed."""
    project = family.project
    for case, action, version in _outdated_cases(family):
        if action == "approved":
            mark_approved(project, case, None, "merged outside webmend")
        elif action == "promoted":
            Cases(project.state).move(case, "resolved", f"v{version} is stable")
        else:
            _reopen(project, case, f"v{version} was rolled back: {reason}".removesuffix(": "))


def _outdated_cases(family: Family) -> Iterator[tuple[Case, str, int]]:
    """Yield each case whose state lags its rollout, with the missed action and the version."""
    rollouts = _committed(family)
    for case in _cases_of(family):
        kind, version = next(iter(case.versions.items()))
        if (rollout := rollouts.get(kind)) is None:
            continue
        if case.state == "in_review" and rollout.canary and rollout.canary.case == case.id:
            yield case, "approved", version
        elif case.state == "approved" and rollout.stable == version:
            yield case, "promoted", version
        elif case.state in ("approved", "resolved") and version in rollout.rolled_back:
            yield case, "rolled_back", version


def _finish_interrupted(family: Family, decision: RolloutDecision) -> RolloutStep | None:
    """Finish a step that was killed after its commit, so that it is not taken a second time."""
    for case, done, _ in _outdated_cases(family):
        if done == decision.action:
            rollouts = _committed(family)
            return _record_step(family, decision, {k: rollouts[k] for k in case.versions})
    return None


def _reopen(project: Project, case: Case, reason: str) -> None:
    """Reopen a case, or pass its rejected versions to the family's later case if there is one."""
    cases, past = Cases(project.state), turned_down(project, case, reason)
    later = (
        c for c in cases.live() if (c.kind, c.site, c.family) == (case.kind, case.site, case.family)
    )
    if successor := next((c for c in later if c.id != case.id), None):
        cases.update(successor, turned_down=[*successor.turned_down, *past["turned_down"]])
        cases.update(case, **past)
    else:
        cases.move(case, "open", reason, tried="", branch=None, pull_request=None, **past)


def _cases_of(family: Family) -> list[Case]:
    cases = Cases(family.project.state).all()
    return [c for c in cases if c.versions and (c.site, c.family) == (family.site, family.name)]


def _committed(family: Family) -> dict[str, Rollout]:
    """Return the working tree's rollouts, or the base's if another branch is checked out."""
    repository, rollouts = Repository(family.project), rollouts_of(family)
    if not repository.base_is_here():
        for track in map(family.track, TRACKS):
            path = family.project.relative(track.rollout_path)
            if content := repository.read(repository.base, path):
                rollouts[track.kind] = yamlfile.parse(content, Rollout, track.rollout_path)
    return rollouts


def _canaries(family: Family) -> dict[str, Rollout]:
    if canaries := {kind: r for kind, r in _committed(family).items() if r.canary}:
        return canaries
    raise UsageError(f"{family} has no canary", "approve a change first: see `webmend review list`")


def _latest_change(family: Family) -> dict[str, Rollout]:
    """Return the tracks to roll back. Versions that went out in one change go back together."""
    rollouts = _committed(family)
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
