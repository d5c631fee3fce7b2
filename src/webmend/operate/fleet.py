"""List every site with its health and recent crawls, in a fixed number of ledger queries."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from webmend.errors import UsageError
from webmend.history.breaks import failing_sites
from webmend.history.cases import Case, Cases, fields_of
from webmend.history.ledger import Ledger
from webmend.history.locks import is_running
from webmend.history.suspects import HELD_BACK
from webmend.history.tables import Run, now
from webmend.operate.site_health import Condition, SiteHealth, health_of_sites
from webmend.project import Project

CRAWLS = 20
WORST_FIRST = ("unhealthy", "unknown", "healthy")
RECENT = f"""
    WITH recent AS (
        SELECT * FROM runs WHERE mode IN ('crawl', 'refresh') AND state != 'running'
        QUALIFY row_number() OVER (PARTITION BY site ORDER BY started DESC) <= {CRAWLS}
    ), doubted AS (
        SELECT run, count(DISTINCT (attempt, position)) AS suspect FROM {HELD_BACK}
        WHERE rule != 'advert' GROUP BY run
    )
    SELECT recent.site, run, started, greatest(records - coalesce(suspect, 0), 0) AS records,
           quarantined + coalesce(suspect, 0) AS held_back, failed, healthy
    FROM recent LEFT JOIN health USING (run) LEFT JOIN doubted USING (run) ORDER BY started
"""
RECOVERED = """
    SELECT run, count(*) AS n FROM items
    WHERE state = 'recovered' AND time >= ? AND run IN ?::VARCHAR[] GROUP BY run
"""
PAGES = "SELECT run, count(*) AS n FROM visits WHERE time >= ? AND run IN ?::VARCHAR[] GROUP BY run"


@dataclass(frozen=True)
class RecentCrawl:
    run: str
    started: datetime
    records: int  # delivered
    held_back: int  # quarantined or suspect
    failed: int  # pages that were given up on
    healthy: bool | None  # None until it is judged


@dataclass(frozen=True)
class FleetRow:
    site: str
    health: Condition
    note: str  # a fault in the site's file, or why its health is unknown or bad without an alarm
    running: bool
    pages_so_far: int  # of the crawl that is running
    broken_fields: list[str]
    since: datetime | None  # the start of the first failing crawl
    held_back: int  # records of the last crawl that no backfill has recovered
    next_crawl: datetime | None
    cases: list[Case]  # the live ones
    crawls: list[RecentCrawl]  # oldest first


def fleet(project: Project) -> list[FleetRow]:
    """Return a row for each site, the worst first. It only reads, so a page may poll it."""
    ledger, sites = Ledger(project.state), health_of_sites(project)
    crawls, cases = defaultdict(list), defaultdict(list)
    for crawl in ledger.query(RECENT):
        crawls[crawl.pop("site")].append(RecentCrawl(**crawl))
    for case in Cases(project.state).live():
        cases[case.site].append(case)
    held = {crawl.run: crawl.held_back for own in crawls.values() for crawl in own}
    holding = [one.run for one in sites.values() if one.run and held.get(one.run.run)]
    running = [one.newest for one in sites.values() if one.newest and _is_live(project, one.newest)]
    recovered, pages = _counts(ledger, RECOVERED, holding), _counts(ledger, PAGES, running)
    failing = failing_sites(ledger)

    def row(site: str, health: SiteHealth) -> FleetRow:
        last, newest = (run.run if run else "" for run in (health.run, health.newest))
        broken = [] if health.condition == "healthy" else cases[site]
        dates = [case.broken_since for case in broken if case.broken_since]
        next_crawl, fault = _next_crawl(project, site)
        return FleetRow(
            site=site,
            health=health.condition,
            note=fault or _note(health),
            running=newest in pages,
            pages_so_far=pages.get(newest, 0),
            broken_fields=fields_of(health.alarms or [a for c in broken for a in c.alarms]),
            since=min(dates, default=failing.get(site) if health.condition != "healthy" else None),
            held_back=max(held.get(last, 0) - recovered.get(last, 0), 0),
            next_crawl=next_crawl,
            cases=cases[site],
            crawls=crawls[site],
        )

    return sorted((row(site, health) for site, health in sites.items()), key=_badness)


def _badness(row: FleetRow) -> tuple[int, bool, bool, int]:
    waits = any(case.waits_for_a_person for case in row.cases)
    return WORST_FIRST.index(row.health), not waits, not row.note, -row.held_back


def _counts(ledger: Ledger, sql: str, runs: list[Run]) -> dict[str, int]:
    """Count a large table's rows by run. The earliest start lets DuckDB skip older segments."""
    ids = [run.run for run in runs]
    rows = ledger.query(sql, min(run.started for run in runs), ids) if runs else []
    return dict.fromkeys(ids, 0) | {row["run"]: row["n"] for row in rows}


def _is_live(project: Project, run: Run) -> bool:
    """Tell a crawl from one whose process died. A watched spider holds no lock to tell by."""
    return run.state == "running" and (
        is_running(project, run.site) or not project.site_path(run.site).exists()
    )


def _note(health: SiteHealth) -> str:
    if health.run and health.condition == "unhealthy" and not health.alarms:
        return health.run.reason or f"its last crawl retrieved {health.run.pages} pages"
    return health.doubt


def _next_crawl(project: Project, site: str) -> tuple[datetime | None, str]:
    """Return when the site's schedule is next due, or the fault in its file."""
    try:
        schedule = project.schedule(site)
    except UsageError as error:
        return None, error.located
    if schedule is None:
        return None, ""
    here = now().astimezone(ZoneInfo(schedule.timezone))
    due = next(CronSim(schedule.cron, here), None)
    return due and due.astimezone(UTC), ""
