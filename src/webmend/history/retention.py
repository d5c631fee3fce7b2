"""Limit disk use by merging segments and dropping old data that nothing needs."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from filelock import Timeout

from webmend.errors import UsageError
from webmend.history.baselines import baseline_of, dismissed_as_empty
from webmend.history.cases import Cases
from webmend.history.datasets import needed_by_datasets
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.pages import PageStore
from webmend.history.segments import reading
from webmend.history.suspects import HELD_BACK
from webmend.history.tables import TABLES, Attempt, Item, Output, Row, Suspect, Visit, now
from webmend.project import Project

FULL_SEGMENT = 32 * 2**20  # A segment of this many bytes is not merged again.
NEW_SEGMENT = 2**20
MANY_SEGMENTS, CROWDED = 100, 50
DAY = 86_400
# The other tables stay small.
EXPIRING: tuple[type[Row], ...] = (Attempt, Visit, Item, Output, Suspect)

# Comparisons need a site's latest baseline and all the runs that followed it.
RECENT_RUNS = """
    SELECT run FROM runs AS r WHERE started >= (
        SELECT coalesce(max(b.started), r.started) FROM runs AS b JOIN health USING (run)
        WHERE b.site = r.site AND health.baseline
    )
"""
ANY_OLDER = " UNION ALL ".join(f"SELECT 1 FROM {t.table} WHERE time < $1" for t in EXPIRING)
# A page holds undelivered records if it failed, has suspects, or is of a run that lost rows.
HOLDS_RECORDS = f"""(
    json_array_length(problems) > 0 OR quarantined > 0 OR (run, family) IN (
        SELECT (run, family) FROM events
        WHERE kind = 'alarm' AND reason IN ('rows_lost', 'no_records')
    ) OR attempt IN (SELECT attempt FROM {HELD_BACK} WHERE rule != 'advert')
)"""
# An odd page that fails in every healthy crawl is needed once, in its latest state.
AWAITING_BACKFILL = f"""
    WITH failed AS (
        SELECT *, time = max(time) OVER (PARTITION BY site, url) AS latest FROM visits
        WHERE {HOLDS_RECORDS}
    ), recovered AS (
        SELECT attempt, count(*) AS n FROM items WHERE state = 'recovered' GROUP BY ALL
    )
    SELECT attempt, page, run FROM failed
    LEFT JOIN recovered USING (attempt) LEFT JOIN health USING (run)
    WHERE coalesce(n, 0) < greatest(quarantined, 1) AND (latest OR healthy IS NOT true)
"""


@dataclass(frozen=True)
class RetentionResult:
    segments_merged: int
    pages_dropped: int


def tidy(project: Project) -> RetentionResult:
    ledger, days = Ledger(project.state), project.policy().retention
    with lock(project.state, "tidy"):
        runs = [row["run"] for row in ledger.query(RECENT_RUNS)]
        runs += _behind_windows(project)
        runs += [run for case in Cases(project.state).live() for run in case.runs]
        awaited = ledger.query(AWAITING_BACKFILL)
        attempts = [row["attempt"] for row in awaited]
        oldest = now() - timedelta(days.history_days)
        # If a broken file hides which records are current, nothing expires.
        with suppress(UsageError):
            if ledger.query(f"{ANY_OLDER} LIMIT 1", oldest):
                full_crawls, current = needed_by_datasets(project)
                for table in EXPIRING:
                    _expire(ledger, table, oldest, runs + full_crawls, attempts + current)
        merged = sum(_compact(ledger, table) for table in TABLES)

        kept = ledger.query("SELECT DISTINCT page FROM visits WHERE run IN ?::VARCHAR[]", runs)
        pages = {row["page"] for row in (*awaited, *kept)}
        spare = PageStore(project.state).spare(pages, {*runs, *(row["run"] for row in awaited)})
        dropped = _drop_old(spare, days.page_days)
        _drop_leftovers(project)
        (project.state / "tidied").touch()
    return RetentionResult(merged, dropped)


def tidy_if_due(project: Project) -> None:
    """Tidy daily or when segments pile up, so a project that only crawls stays fast and small."""
    stamp, ledger = project.state / "tidied", Ledger(project.state)
    if not stamp.exists():
        stamp.touch()
    crowded = any(len(_small(ledger, table)) > MANY_SEGMENTS for table in TABLES)
    if crowded or stamp.stat().st_mtime < time.time() - DAY:
        tidy(project)


def merge_if_crowded(ledger: Ledger) -> None:
    """Merge the segments of a crawl that is under way, unless another process is tidying.

    The small ones go first, so that a row is written again only a few times.
    """
    with suppress(Timeout), lock(ledger.state, "tidy").acquire(blocking=False):
        for table in TABLES:
            for size in (NEW_SEGMENT, FULL_SEGMENT):
                if len(_small(ledger, table, size)) >= CROWDED:
                    _compact(ledger, table, size)


def _behind_windows(project: Project) -> list[str]:
    """Return what families are compared with, which an empty window may have followed."""
    families = project.families()
    runs = [run.run for family in families if (run := baseline_of(family, now())) and run.arguments]
    return [*runs, *filter(None, map(dismissed_as_empty, families))]


def _expire(
    ledger: Ledger, table: type[Row], oldest: object, runs: list[str], attempts: list[str]
) -> None:
    keep = "time >= ? OR run IN ?::VARCHAR[] OR attempt IN ?::VARCHAR[]"
    source = reading(ledger.segments.pattern(table))
    sql = f"SELECT DISTINCT filename FROM {source} WHERE NOT ({keep})"
    if paths := [Path(row["filename"]) for row in ledger.query(sql, oldest, runs, attempts)]:
        ledger.segments.merge(table, paths, keep, oldest, runs, attempts)


def _small(ledger: Ledger, table: type[Row], size: int = FULL_SEGMENT) -> list[Path]:
    with ledger.segments.frozen():
        return [path for path in ledger.segments.of(table) if path.stat().st_size < size]


def _compact(ledger: Ledger, table: type[Row], size: int = FULL_SEGMENT) -> int:
    ledger.query(f"SELECT count(*) FROM {table.table}")  # This sets aside a damaged segment.
    if len(paths := _small(ledger, table, size)) < 2:
        return 0
    ledger.segments.merge(table, paths)
    return len(paths)


def _drop_old(paths: Iterable[Path], days: float) -> int:
    oldest = time.time() - days * DAY
    spare = [path for path in paths if path.stat().st_mtime < oldest]
    for path in spare:
        path.unlink()
    return len(spare)


def _drop_leftovers(project: Project) -> None:
    """Delete the temporary files of processes that were killed while writing."""
    for pattern in ("**/.*.tmp", "ledger/*/*.staged"):
        for path in project.state.glob(pattern):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - DAY:
                    path.unlink()
