"""One verdict for each run: its alarms, and whether it may serve as a baseline."""

from collections.abc import Iterator

from webmend.extract import Extractor
from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Health, Run
from webmend.learn.tasks import Example
from webmend.project import Project
from webmend.project.policy import Thresholds
from webmend.repair.drift import broken_targets
from webmend.repair.health.callbacks import watched_alarms
from webmend.repair.health.doubts import doubted_prices
from webmend.repair.health.failures import failed_checks
from webmend.repair.health.retrieval import unretrieved
from webmend.repair.health.shifts import value_shifts
from webmend.repair.health.shrinkage import lost_links_and_rows, misled_links
from webmend.repair.known_good import known_good
from webmend.repair.run_data import FamilyRunData

DRIFT_PAGES = 6
ENDED = "site = ? AND mode = 'crawl' AND state != 'running'"


def judge(project: Project, run: Run) -> Health:
    """A run is judged once, so its verdict does not change with the files."""
    ledger = Ledger(project.state)
    if judged := ledger.rows(Health, "run = ? AND time >= ?", run.run, run.time):
        return judged[0]
    first: dict[tuple[str, str], Alarm] = {}
    for alarm in _alarms(project, run):
        first.setdefault((alarm.family, alarm.target), alarm)
    healthy = not first and run.pages > 0 and run.state not in ("unreachable", "failed")
    health = Health(
        run=run.run,
        site=run.site,
        healthy=healthy,
        baseline=healthy and run.state == "complete" and run.mode == "crawl",
        alarms=[alarm.model_dump() for alarm in first.values()],
    )
    events = [
        Event(
            kind="alarm", reason=a.rule, site=run.site, family=a.family, run=run.run, detail=str(a)
        )
        for a in first.values()
    ]
    ledger.add(health, *events)
    return health


def alarms_of(health: Health) -> list[Alarm]:
    return [Alarm.model_validate(alarm) for alarm in health.alarms or ()]


def latest_run(project: Project, site: str) -> Run | None:
    return next(reversed(Ledger(project.state).rows(Run, ENDED, site)), None)


def baseline_before(project: Project, run: Run, *, inclusive: bool = False) -> Run | None:
    """The latest complete and healthy crawl. One that `scrapy crawl` made is judged on the way."""
    ledger = Ledger(project.state)
    where = f"{ENDED} AND state = 'complete' AND started {'<=' if inclusive else '<'} ?"
    verdicts = {health.run: health for health in ledger.rows(Health, "site = ?", run.site)}
    baseline = None
    for earlier in ledger.rows(Run, where, run.site, run.started):  # oldest first: no recursion
        if (verdicts.get(earlier.run) or judge(project, earlier)).baseline:
            baseline = earlier
    return baseline


def accept(project: Project, run: Run, family: str) -> None:
    """Clear one family's alarms on a person's word that the site really is like this now."""
    others = [a.model_dump() for a in alarms_of(judge(project, run)) if a.family != family]
    baseline = not others and run.state == "complete"
    Ledger(project.state).add(
        Health(run=run.run, site=run.site, healthy=not others, baseline=baseline, alarms=others)
    )


def _alarms(project: Project, run: Run) -> Iterator[Alarm]:
    limits = project.policy().thresholds
    yield from unretrieved(project, run, limits)
    baseline = baseline_before(project, run)
    yield from watched_alarms(project, run, baseline)
    reached = _reached_if_shrunk(project, run, baseline, limits)
    for family in project.families():
        now = FamilyRunData(family, run.run)
        if family.site != run.site or not family.selectors.versions() or not now.visits:
            continue
        before = FamilyRunData(family, baseline.run) if baseline else None
        loud = list(failed_checks(now, limits))
        yield from loud
        if before:
            yield from value_shifts(now, before, limits)
            yield from lost_links_and_rows(now, before, limits)
        if before and reached:
            yield from misled_links(now, before, reached)
        examples = known_good(family, before)
        yield from doubted_prices(now, examples)
        yield from _drift(now, examples, failing=bool(loud))


def _reached_if_shrunk(
    project: Project, run: Run, baseline: Run | None, limits: Thresholds
) -> set[str]:
    whole = run.state == "complete" and run.mode == "crawl"
    if not (baseline and whole and run.pages < (1 - limits.lost_share) * baseline.pages):
        return set()
    rows = Ledger(project.state).query("SELECT DISTINCT url FROM attempts WHERE run = ?", run.run)
    return {row["url"] for row in rows}


def _drift(now: FamilyRunData, examples: list[Example], *, failing: bool) -> Iterator[Alarm]:
    """Compare a few kept pages with known-good ones, node by node."""
    urls = {example.page.url for example in examples}
    # The odd failing page is below the threshold, and a canary's pages are its own affair.
    sample = [v for v in now.kept if v.version == now.version and (failing or not v.problems)]
    pages = now.pages(sorted(sample, key=lambda visit: visit.url not in urls)[:DRIFT_PAGES])
    if not (examples and pages):
        return
    shown = [page.url for page in pages]
    examples = sorted(examples, key=lambda example: example.page.url not in shown)[:DRIFT_PAGES]
    extractor = Extractor.of(now.family, now.version)
    for target, reason in broken_targets(extractor, examples, pages).items():
        yield now.alarm(target, "drift", reason, shown)
