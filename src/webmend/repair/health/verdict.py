"""This module decides each run's alarms, and whether the run may serve as a baseline."""

from collections.abc import Iterator

from webmend.extract import Extractor
from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Health, Run
from webmend.learn.tasks import Example
from webmend.project import Project
from webmend.repair.drift import broken_targets
from webmend.repair.health.callbacks import watched_alarms
from webmend.repair.health.coverage import diverted_links, has_shrunk, lost_links_and_rows
from webmend.repair.health.doubts import doubted_prices
from webmend.repair.health.failures import failed_checks
from webmend.repair.health.retrieval import unretrieved
from webmend.repair.health.shifts import value_shifts
from webmend.repair.known_good import known_good
from webmend.repair.run_data import FamilyRunData

DRIFT_PAGES = 6
ENDED = "site = ? AND mode = 'crawl' AND state != 'running'"


def judge(project: Project, run: Run) -> Health:
    """Return a run's health. It is judged only once, so it does not change with the files."""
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
    """Return the latest complete and healthy crawl, judging any that `scrapy crawl` made."""
    ledger = Ledger(project.state)
    where = f"{ENDED} AND state = 'complete' AND started {'<=' if inclusive else '<'} ?"
    verdicts = {health.run: health for health in ledger.rows(Health, "site = ?", run.site)}
    baseline = None
    for earlier in ledger.rows(Run, where, run.site, run.started):  # Oldest first avoids recursion.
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
    reached: set[str] = set()
    if run.mode == "crawl" and has_shrunk(run, baseline, limits):
        sql = "SELECT DISTINCT url FROM attempts WHERE run = ?"
        reached = {row["url"] for row in Ledger(project.state).query(sql, run.run)}
    for family in project.families():
        now = FamilyRunData(family, run.run)
        if family.site != run.site or not family.selectors.versions() or not now.visits:
            continue
        before = FamilyRunData(family, baseline.run) if baseline else None
        failures = list(failed_checks(now, limits))
        yield from failures
        if before:
            yield from value_shifts(now, before, limits)
            yield from lost_links_and_rows(now, before, limits)
        if before and reached:
            yield from diverted_links(now, before, reached)
        examples = known_good(family, before)
        yield from doubted_prices(now, examples)
        yield from _drift(now, examples, failing=bool(failures))


def _drift(now: FamilyRunData, examples: list[Example], *, failing: bool) -> Iterator[Alarm]:
    """Compare a few kept pages with known-good ones, node by node."""
    urls = {example.page.url for example in examples}
    # A few failing pages are below the threshold, and a canary's pages are judged separately.
    sample = [v for v in now.kept if v.version == now.version and (failing or not v.problems)]
    pages = now.pages(sorted(sample, key=lambda visit: visit.url not in urls)[:DRIFT_PAGES])
    if not (examples and pages):
        return
    shown = [page.url for page in pages]
    examples = sorted(examples, key=lambda example: example.page.url not in shown)[:DRIFT_PAGES]
    extractor = Extractor.of(now.family, now.version)
    for target, reason in broken_targets(extractor, examples, pages).items():
        yield now.alarm(target, "drift", reason, shown)
