"""Judge canaries by their results in live crawls, then widen, promote or roll them back."""

from dataclasses import dataclass
from datetime import UTC, datetime

from webmend.crawl.admission import canary_fault, passed_over
from webmend.extract.results import FOLLOW, ROWS
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Run, Visit
from webmend.project import Family, Project
from webmend.project.rollout import Canary
from webmend.review.following import canary_group, follow_rollout, rollouts_of
from webmend.review.rollouts import RolloutStep, promote, rollback, widen
from webmend.review.scratch import committed_fault

SLICES = """
    WITH tried AS (
        SELECT url, strategy = $1 AS canary, outcome, time,
               outcome = 'valid' AND attempt NOT IN (
                   SELECT attempt FROM visits WHERE site = $2 AND json_array_length(problems) > 0
               ) AS passed
        FROM attempts WHERE site = $2 AND family = $3 AND time > $4 AND final
          AND cached IS NOT true
          AND run IN (SELECT run FROM runs WHERE mode IN ('crawl', 'refresh'))
    ), pages AS (
        -- Where one strategy fails, the other gets a turn. A page is the canary's if it had one.
        SELECT bool_or(canary) AS in_slice, arg_max(passed, (canary, time)) AS passed
        FROM tried GROUP BY url HAVING arg_max(outcome, time) != 'not_found'
    )
    SELECT in_slice, count(*) AS pages, count(*) FILTER (NOT passed) AS failed
    FROM pages GROUP BY ALL
"""


@dataclass(frozen=True)
class CanaryStats:
    """A canary's results on one track since its share of URLs last changed."""

    pages: int
    failed: int
    allowed: float  # the share of its pages that may fail
    cause: str = ""

    @property
    def failing(self) -> bool:
        return self.failed > self.allowed * self.pages

    def __str__(self) -> str:
        if not self.pages:
            return "no page has fallen in the canary's slice"
        cause = f" ({self.cause})" if self.failed and self.cause else ""
        return f"{self.failed} of {self.pages} canary pages failed{cause}"


def advance(project: Project, site: str | None = None) -> list[RolloutStep]:
    """Judge each change's canaries, which then wait, widen, are promoted or are rolled back."""
    steps, judged = [], set()
    for family in project.versioned_families():
        if site in (None, family.site) and family not in judged and canaries_of(family):
            judged.update(canary_group(family))
            steps.append(advance_family(family))
    return steps


def canaries_of(family: Family) -> dict[str, Canary]:
    return {kind: r.canary for kind, r in rollouts_of(family).items() if r.canary}


def withdraw_if_failing(family: Family) -> RolloutStep | None:
    """Roll back a canary that fails the gate, unless the fault is an edit that is not committed."""
    if canary_fault(family) and (fault := committed_fault(family)):
        return rollback(family, f"what was merged fails the gate: {fault}", by_rule=True)
    return None


def advance_family(family: Family) -> RolloutStep:
    follow_rollout(family)
    group = canary_group(family)
    for one in group:
        if why := passed_over(one):
            waiting = RolloutStep(str(one), "waiting", why, rollouts_of(one))
            return withdraw_if_failing(one) or waiting
    rules = family.project.policy().canary
    share = min(canary.share for canary in canaries_of(family).values())
    stats = [found for one in group for found in canary_stats(one).values()]
    # A small family's slice never reaches the minimum, so a whole crawl has to be enough.
    seen_all = any(_wholly_crawled(one, _slice_changed(one)) for one in group)
    enough = all(t.pages >= rules.min_pages for t in stats)
    summary = "; ".join(map(str, stats))

    if (enough or seen_all) and any(t.failing for t in stats):
        return rollback(family, summary, by_rule=True)
    wider = [step for step in rules.steps if step > share]
    if (enough and wider) or (seen_all and not enough and share < 1):
        return widen(family, min(wider, default=1.0), summary)
    if enough or (seen_all and all(t.pages for t in stats)):
        return promote(family, summary, by_rule=True)
    reason = f"{summary}; it needs {rules.min_pages} pages or a whole crawl"
    return RolloutStep(str(family), "waiting", reason, rollouts_of(family))


def _wholly_crawled(family: Family, since: datetime) -> bool:
    """Return whether a whole crawl has covered the family since then.

    A crawl that retrieved none of its pages counts for a strategy, but not for selectors.
    """
    seen = "attempts" if "strategy" in canaries_of(family) else "visits"
    where = f"""site = ? AND mode = 'crawl' AND state IN ('complete', 'unreachable')
        AND coalesce(cached, 0) = 0
        AND started > ? AND run IN (SELECT run FROM {seen} WHERE family = ?)"""
    runs = Ledger(family.project.state).rows(Run, where, family.site, since, family.name)
    return any(not run.is_empty_window for run in runs)


def canary_stats(family: Family) -> dict[str, CanaryStats]:
    judges = {"selectors": _selector_stats, "strategy": _strategy_stats}
    since = _slice_changed(family)
    return {kind: judges[kind](family, c, since) for kind, c in canaries_of(family).items()}


def _slice_changed(family: Family) -> datetime:
    where = "site = ? AND family = ? AND kind = 'widened'"
    events = Ledger(family.project.state).rows(Event, where, family.site, family.name)
    # The file's modification time dates the merge, whether local, on a forge or by `git pull`.
    files = [family.track(kind).path(c.version) for kind, c in canaries_of(family).items()]
    arrivals = [datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in files]
    return max([*arrivals, *(event.time for event in events)])


def _selector_stats(family: Family, canary: Canary, since: datetime) -> CanaryStats:
    """Count pages that fail, or differ from a passing stable version on an unrepaired target."""
    where = "site = ? AND family = ? AND canary = ? AND time > ? AND cached IS NOT true"
    state = family.project.state
    rows = Ledger(state).rows(Visit, where, family.site, family.name, canary.version, since)
    # Any selector passes on an empty window, so its pages count only if they fail.
    runs = Ledger(state).rows(Run, "site = ? AND time > ?", family.site, since)
    empty = {run.run for run in runs if run.is_empty_window}
    rows = [visit for visit in rows if visit.run not in empty or not visit.canary_passed]
    cases = [case for case in Cases(state).all() if case.id == canary.case]
    repaired = {target for case in cases for target in case.targets}
    if any(c.kind == "strategy" or "strategy" in c.versions or c.other_families for c in cases):
        # The alarms of such a case name its first symptom, and not all the links that it mends.
        differing = {target for visit in rows for target in visit.differs or ()}
        repaired |= {target for target in differing if target.startswith((FOLLOW, ROWS))}
    faults = [fault for v in {v.url: v for v in rows}.values() if (fault := _fault(v, repaired))]
    allowed = family.project.policy().canary.max_failing
    return CanaryStats(
        len({visit.url for visit in rows}), len(faults), allowed, next(iter(faults), "")
    )


def _fault(visit: Visit, repaired: set[str]) -> str:
    if not visit.canary_passed:
        return f"{visit.url} fails its checks"
    differs = sorted(set(visit.differs or ()) - repaired) if visit.stable_passed else []
    return f"{visit.url} differs from the stable version on {', '.join(differs)}" if differs else ""


def _strategy_stats(family: Family, canary: Canary, since: datetime) -> CanaryStats:
    """Compare how often pages fail under the canary strategy and under the stable one."""
    policy, ledger = family.project.policy(), Ledger(family.project.state)
    rows = ledger.query(SLICES, canary.version, family.site, family.name, since)
    slices = {row["in_slice"]: (row["pages"], row["failed"]) for row in rows}
    stable_pages, stable_failed = slices.get(False, (0, 0))
    stable = stable_failed / stable_pages if stable_pages else 1
    allowed = min(stable + policy.canary.max_failing, policy.thresholds.unretrieved_share)
    cause = f"the stable strategy failed {stable_failed} of {stable_pages}"
    return CanaryStats(*slices.get(True, (0, 0)), allowed, cause)
