"""Widen, promote and roll back. Each is one local commit, and needs no network or model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from webmend.crawl.admission import canary_fault
from webmend.errors import UsageError
from webmend.history.cases import Case, Cases, RejectedCandidate
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event
from webmend.project import Family, yamlfile
from webmend.project.addresses import Addresses
from webmend.project.fixtures import RETIRED
from webmend.project.rollout import Rollout
from webmend.project.site import Site
from webmend.review.drafts import CaseFiles, Draft
from webmend.review.following import canary_group, cases_of, committed, follow_rollout, outcome_of
from webmend.review.repository import Repository
from webmend.review.scratch import committed_fault

VERBS = {"widened": "Widen the canary of", "promoted": "Promote", "rolled_back": "Roll back"}
Rollouts = dict[Family, dict[str, Rollout]]  # those of one change, by family and track


@dataclass(frozen=True)
class RolloutStep:
    """What was done to a family's rollout."""

    family: str
    action: str
    reason: str
    rollouts: dict[str, Rollout]  # as they are now, by track
    warning: str = ""
    together_with: list[str] = field(default_factory=list)  # the change's other families


@dataclass(frozen=True)
class RolloutDecision:
    action: str
    reason: str
    by_rule: bool  # False if a person decided.
    by: str | None = None  # That person is the git user unless this names another.


def widen(family: Family, share: float, reason: str) -> RolloutStep:
    with lock(family.project.state, "git"):
        wider = _stepped(_canary_change(family), lambda rollout: rollout.widened(share))
        return _commit(family, RolloutDecision("widened", reason, by_rule=True), wider)


def promote(
    family: Family,
    reason: str = "promoted by hand",
    *,
    by_rule: bool = False,
    by: str | None = None,
) -> RolloutStep:
    decision = RolloutDecision("promoted", reason, by_rule, by)
    with lock(family.project.state, "git"):
        family = _leader(family)
        if step := _finish_interrupted(family, decision):
            return step
        promoted = _stepped(_canary_change(family), Rollout.promoted)
        for one in promoted:
            if fault := canary_fault(one) or committed_fault(one):
                fix = f"correct it, or run `webmend rollout rollback {one}`"
                raise UsageError(f"the canary of {one} fails the gate: {fault}", fix)
        return _commit(family, decision, promoted)


def rollback(
    family: Family,
    reason: str = "rolled back by hand",
    *,
    by_rule: bool = False,
    by: str | None = None,
) -> RolloutStep:
    """Drop the canary or, with none, restore the previous stable version."""
    decision = RolloutDecision("rolled_back", reason, by_rule, by)
    with lock(family.project.state, "git"):
        family = _leader(family)
        if step := _finish_interrupted(family, decision):
            return step
        follow_rollout(family)
        restored = _stepped(_latest_change(family), Rollout.restored)
        # Fixtures that a withdrawn version recorded are no longer known to be good.
        files = {
            family.project.relative(one.fixture_folder / fixture.id / RETIRED): (
                f"v{fixture.recorded.version} was rolled back: {reason}\n".encode()
            )
            for one, rollouts in restored.items()
            for fixture in (one.fixtures() if "selectors" in rollouts else ())
            if fixture.recorded.version == rollouts["selectors"].rolled_back[-1]
        }
        versions = {kind: rollout.rolled_back[-1] for kind, rollout in restored[family].items()}
        case = next((c for c in reversed(_cases_of(family)) if c.versions == versions), None)
        if case and (draft := CaseFiles(family.project, case.id).draft()):
            _remember(family, decision, case, draft)
            files |= _former_addresses(family, draft)
        return _commit(family, decision, restored, files)


def _stepped(change: Rollouts, step: Callable[[Rollout], Rollout]) -> Rollouts:
    return {one: {kind: step(r) for kind, r in own.items()} for one, own in change.items()}


def _leader(family: Family) -> Family:
    """Return the family whose case made this one's latest change, since the case follows it."""
    for case in reversed(Cases(family.project.state).all()):
        if case.site == family.site and _is_latest(family, case):
            leader = replace(family, name=case.family)
            return leader if _is_latest(leader, case) else family
    return family


def _is_latest(family: Family, case: Case) -> bool:
    """Tell whether the case made the family's latest change, which may just have been undone."""
    if not (versions := case.versions_of(family.name)):
        return False
    rollouts = committed(family)
    if canaries := {kind: r.canary.version for kind, r in rollouts.items() if r.canary}:
        return canaries == versions
    return all(
        kind in rollouts and version in (rollouts[kind].stable, *rollouts[kind].rolled_back)
        for kind, version in versions.items()
    )


def _former_addresses(family: Family, draft: Draft) -> dict[str, bytes]:
    """Return the site file without the start URLs and patterns that the draft gave it."""
    project, repository = family.project, Repository(family.project)
    path = project.site_path(family.site)
    if not (
        draft.addresses and (content := repository.read(repository.base, project.relative(path)))
    ):
        return {}
    former = Addresses.of(yamlfile.parse(content, Site, path)).undoing(*draft.addresses)
    return {project.relative(path): former.written_into(content, path)}


def withdrawn_versions(family: Family) -> set[tuple[str, int]]:
    """Return the versions that have been rolled back, each with its track."""
    return {(kind, v) for kind, rollout in committed(family).items() for v in rollout.rolled_back}


def _remember(family: Family, decision: RolloutDecision, case: Case, draft: Draft) -> None:
    """Keep a draft from being offered again if it is the very one that a person takes back.

    Selectors that a rule withdraws are not kept: the pages that they failed go to the gate. No
    replay stands in for a strategy's canary, so its case remembers it and tries the next one.
    """
    project, repository = family.project, Repository(family.project)
    paths = draft.version_paths(family).values()
    if any(repository.read(repository.base, path) != draft.files[path] for path in paths):
        return  # A reviewer's edit was withdrawn, which says nothing against the draft.
    past = draft.turned_down(
        family, f"v{max(case.versions.values())} was rolled back: {decision.reason}"
    )
    if decision.by_rule:
        strategy = {kind: text for kind, text in past.versions.items() if kind != "selectors"}
        past = RejectedCandidate(reason=past.reason, versions=strategy, by_rule=True)
    if past.versions and past not in case.turned_down:
        Cases(project.state).update(case, turned_down=[*case.turned_down, past])


def _finish_interrupted(family: Family, decision: RolloutDecision) -> RolloutStep | None:
    """Finish a step that was killed after its commit, so that it is not taken a second time."""
    rollouts = committed(family)
    lagging = ("approved", "resolved") if decision.action == "rolled_back" else ("approved",)
    for case in _cases_of(family):
        if case.state in lagging and outcome_of(case.versions, rollouts) == decision.action:
            return _record_step(family, decision, {family: {k: rollouts[k] for k in case.versions}})
    return None


def _cases_of(family: Family) -> list[Case]:
    return [case for case in cases_of(family) if case.versions]


def _canary_change(family: Family) -> Rollouts:
    change = {
        one: {kind: rollout for kind, rollout in committed(one).items() if rollout.canary}
        for one in canary_group(family)
    }
    if change[family]:
        return change
    raise UsageError(f"{family} has no canary", "approve a change first: see `webmend review list`")


def _latest_change(family: Family) -> Rollouts:
    """Return the tracks to roll back. Versions that went out in one change go back together."""
    rollouts = committed(family)
    if any(rollout.canary for rollout in rollouts.values()):
        return _canary_change(family)
    earlier = {kind: rollout for kind, rollout in rollouts.items() if rollout.previous}
    if case := _stable_case(family, rollouts):
        others = (replace(family, name=name) for name in case.other_families)
        return {
            one: {kind: committed(one)[kind] for kind in case.versions_of(one.name)}
            for one in (family, *(one for one in others if _is_latest(one, case)))
        }
    if not earlier:
        problem = f"{family} has no canary and no earlier stable version"
        raise UsageError(problem, "see `webmend rollout status`")
    return {family: dict([next(iter(earlier.items()))])}


def _stable_case(family: Family, rollouts: dict[str, Rollout]) -> Case | None:
    """Return the latest case whose versions are all stable, with earlier ones to go back to."""
    stable = {(kind, rollout.stable) for kind, rollout in rollouts.items() if rollout.previous}
    return next((c for c in reversed(_cases_of(family)) if {*c.versions.items()} <= stable), None)


def is_latest_stable(family: Family, case: Case) -> bool:
    """Tell whether a rollback of the family would now take back this case's promoted change."""
    rollouts = committed(family) if case.versions else {}
    if not rollouts or any(rollout.canary for rollout in rollouts.values()):
        return False
    latest = _stable_case(family, rollouts)
    return latest is not None and latest.id == case.id and _leader(family) == family


def _commit(
    family: Family,
    decision: RolloutDecision,
    change: Rollouts,
    others: dict[str, bytes] | None = None,
) -> RolloutStep:
    project, repository = family.project, Repository(family.project)
    files = {
        project.relative(one.track(kind).rollout_path): yamlfile.dump(rollout)
        for one, rollouts in change.items()
        for kind, rollout in rollouts.items()
    }
    follow_rollout(family)
    message = f"{VERBS[decision.action]} {' and '.join(map(str, change))}\n\n{decision.reason}"
    repository.advance_base(repository.commit(repository.base, files | (others or {}), message))
    return _record_step(family, decision, change)


def _record_step(family: Family, decision: RolloutDecision, change: Rollouts) -> RolloutStep:
    """Log a committed step in the ledger, update the cases, and push it."""
    action, reason = decision.action, decision.reason
    ledger, repository = Ledger(family.project.state), Repository(family.project)
    case = next((case for case in reversed(_cases_of(family)) if case.state != "in_review"), None)
    for one, rollouts in change.items():
        event = Event(
            kind=action,
            reason=reason,
            site=one.site,
            family=one.name,
            case_id=case.id if case else None,
            actor=None if decision.by_rule else decision.by or repository.user(),
            detail={kind: rollout.model_dump() for kind, rollout in rollouts.items()},
        )
        where = "kind = ? AND site = ? AND family = ?"
        logged = ledger.rows(Event, where, action, one.site, one.name)
        if event.detail not in (earlier.detail for earlier in logged):
            ledger.add(event)
    for one in change:
        follow_rollout(one, reason)
    warnings = [f"not pushed: {problem}"] if (problem := repository.push_base()) else []
    if not repository.base_is_here():
        warnings.append(f"crawls here will not see this until {repository.base} is checked out")
    others = [str(one) for one in change if one != family]
    return RolloutStep(str(family), action, reason, change[family], "; ".join(warnings), others)
