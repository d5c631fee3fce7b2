"""Git is the truth, and a case follows it, however a change reached the base or left it."""

from contextlib import suppress
from typing import Literal

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases, RejectedCandidate
from webmend.history.locks import lock
from webmend.project import Family, Project, yamlfile
from webmend.project.rollout import Rollout
from webmend.review.drafts import CaseFiles, report_path
from webmend.review.repository import Repository

TRACKS = ("selectors", "strategy")
CanaryOutcome = Literal["promoted", "rolled_back"]


def reconcile(project: Project, site: str | None = None) -> None:
    """Bring the cases up to date with local git. `status` reports a file that stops this."""
    cases = (case for case in Cases(project.state).all() if site in (None, case.site))
    for names in {(c.site, c.family) for c in cases if c.versions or c.state != "resolved"}:
        with suppress(UsageError):
            follow_rollout(Family(project, *names))


def follow_rollout(family: Family, reason: str = "") -> None:
    """Update a family's cases. `reason` is that of a rollback which has just been made."""
    project, cases = family.project, Cases(family.project.state)
    with lock(project.state, "git"):
        rollouts = committed(family)
        for case_id in [case.id for case in reversed(cases_of(family))]:
            case = follow_merge(project, cases.get(case_id))
            if case.state == "approved" and not (case.versions or case.callbacks):
                cases.move(case, "resolved", "merged")  # Its approval was cut short.
            if case.state not in ("approved", "resolved") or not case.versions:
                continue
            version, outcome = max(case.versions.values()), outcome_of(case.versions, rollouts)
            if outcome == "rolled_back":
                _reopen(project, case, f"v{version} was rolled back: {reason}".removesuffix(": "))
            elif outcome == "promoted" and case.state == "approved":
                cases.move(case, "resolved", f"v{version} is stable")
            elif case.state == "approved" and _was_taken_out(family, case, rollouts):
                _reopen(project, case, f"v{version} was taken out of rollout.yaml")


def follow_merge(project: Project, case: Case, by: str | None = None, why: str = "") -> Case:
    """Approve a case whose change is on the base, whatever was decided here meanwhile."""
    if case.state in ("approved", "resolved"):
        return case
    repository, family = Repository(project), Family(project, case.site, case.family)
    versions = _canary_of(family, case) or _landed(repository, family, case)
    if versions is None:
        return case
    case = Cases(project.state).update(case, versions=versions, turned_down=forgiven(project, case))
    repository.drop(case.branch)
    return mark_approved(project, case, by, why or f"its change is on {repository.base}")


def mark_approved(project: Project, case: Case, by: str | None, why: str = "") -> Case:
    """Approve the case, and also resolve it if no canary or crawl has to prove its change."""
    cases = Cases(project.state)
    case = cases.move(case, "approved", why or "approved", actor=by)
    is_on_trial = case.versions or case.callbacks
    return case if is_on_trial else cases.move(case, "resolved", "merged", actor=by)


def forgiven(project: Project, case: Case) -> list[RejectedCandidate]:
    """Return what stays turned down when a person takes back the rejection of this draft."""
    draft = CaseFiles(project, case.id).draft()
    texts = draft.texts(Family(project, case.site, case.family)) if draft else None
    return [past for past in case.turned_down if past.versions != texts]


def outcome_of(versions: dict[str, int], rollouts: dict[str, Rollout]) -> CanaryOutcome | None:
    """Return how the canary of these versions ended, if it has."""
    pairs = [(version, rollouts[kind]) for kind, version in versions.items() if kind in rollouts]
    if any(version in rollout.rolled_back for version, rollout in pairs):
        return "rolled_back"
    if any(version in (rollout.stable, *rollout.previous) for version, rollout in pairs):
        return "promoted"
    return None


def rollouts_of(family: Family) -> dict[str, Rollout]:
    """Return the rollout of each track that has a version."""
    tracks = map(family.track, TRACKS)
    return {track.kind: track.rollout() for track in tracks if track.versions()}


def committed(family: Family) -> dict[str, Rollout]:
    """Return the working tree's rollouts, or the base's if another branch is checked out."""
    repository, rollouts = Repository(family.project), rollouts_of(family)
    if not repository.base_is_here():
        for track in map(family.track, TRACKS):
            path = family.project.relative(track.rollout_path)
            if content := repository.read(repository.base, path):
                rollouts[track.kind] = yamlfile.parse(content, Rollout, track.rollout_path)
            elif track.rollout_path.exists():  # It is only on this branch, as when under review.
                rollouts.pop(track.kind, None)
    return rollouts


def canary_group(family: Family) -> list[Family]:
    """List the family and then the others whose canaries went out in the same change."""

    def case_ids(one: Family) -> set[str]:
        return {r.canary.case for r in committed(one).values() if r.canary and r.canary.case}

    own, families = case_ids(family), family.project.versioned_families()
    others = (one for one in families if own and one.site == family.site and one != family)
    return [family, *(one for one in others if own & case_ids(one))]


def cases_of(family: Family) -> list[Case]:
    cases = Cases(family.project.state).all()
    return [case for case in cases if (case.site, case.family) == (family.site, family.name)]


def _canary_of(family: Family, case: Case) -> dict[str, int]:
    """Return the case's canary by track. In a clone, it may bear the name of another's case."""
    canaries = {kind: r.canary for kind, r in committed(family).items() if r.canary}
    owner = case.id
    if case.alarms and (canary := canaries.get(case.kind)) and canary.case:
        live = {one.id for one in Cases(family.project.state).live()}
        owner = owner if canary.case in live else canary.case
    return {kind: canary.version for kind, canary in canaries.items() if canary.case == owner}


def _landed(repository: Repository, family: Family, case: Case) -> dict[str, int] | None:
    """Return the draft's versions if the base has them and its report, and otherwise None."""
    draft = CaseFiles(family.project, case.id).draft()
    if not draft or repository.read(repository.base, report_path(case.id)) != draft.report_file():
        return None
    paths = draft.version_paths(family).values()
    return draft.versions if all(repository.read(repository.base, p) for p in paths) else None


def _was_taken_out(family: Family, case: Case, rollouts: dict[str, Rollout]) -> bool:
    """Tell whether a person removed the canary, as by a revert. A clone that lags never had it."""
    kind, version = next(iter(case.versions.items()))
    if kind in rollouts and version in rollouts[kind].in_use():
        return False
    repository, path = Repository(family.project), family.track(kind).path(version)
    return bool(repository.run("rev-list", "-1", repository.base, "--", str(path.resolve())))


def _reopen(project: Project, case: Case, reason: str) -> None:
    """Reopen a case, or pass what was turned down to the family's later case if there is one."""
    cases = Cases(project.state)
    CaseFiles(project, case.id).discard_draft()
    later = (
        c for c in cases.live() if (c.kind, c.site, c.family) == (case.kind, case.site, case.family)
    )
    if successor := next((c for c in later if c.id != case.id), None):
        known = [past.versions for past in successor.turned_down]
        new = [past for past in case.turned_down if past.versions not in known]
        cases.update(successor, turned_down=[*successor.turned_down, *new])
        cases.update(case, versions={})
    else:
        cases.move(case, "open", reason, tried="", branch=None, pull_request=None, versions={})
