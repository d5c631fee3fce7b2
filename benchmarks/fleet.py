"""The routing policy and `status` over a large ledger, against a bare DuckDB group-by.

python benchmarks/fleet.py [--attempts 10000000]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import duckdb

from webmend.history.ledger import Ledger
from webmend.history.routing import update_routes
from webmend.history.tables import Attempt, Health, Run, now
from webmend.operate.status import status
from webmend.project import Project

SITES, DAYS, TARGET = 200, 50, 5
SITE_FILE = """start_urls: [https://site{}.example/]
families:
  family0: {{match: ^/p/}}
  family1: {{match: ^/c/}}
  family2: {{match: ^/}}
"""
# Each site is crawled daily. A fifth of the families need the browser, and are probed over HTTP.
ATTEMPTS = """
WITH numbered AS (
    SELECT n, n // {pages} AS crawl, (crawl + n % 3) % 5 = 0 AS scripted FROM range({total}) t(n)
)
SELECT now() - to_milliseconds(({total} - n) * {pace}) AS time, md5(n::VARCHAR) AS attempt,
       'run' || crawl AS run, 'site' || crawl % {sites} AS site, 'family' || n % 3 AS family,
       'https://' || site || '.example/p/' || n % {pages} AS url,
       if(scripted AND hash(n) % 20 > 0, 'browser', 'http') AS engine,
       'a1b2c3d4' AS engine_version, 0 AS strategy, if(engine = 'http', 1, 60) AS cost,
       CASE WHEN hash(n + 1) % 50 = 0 THEN 'timeout'
            WHEN scripted AND engine = 'http' THEN 'empty_shell' ELSE 'valid' END AS outcome,
       false AS trial
FROM numbered
"""


def build(project: Project, total: int) -> Path:
    """Returns the attempts' file, which is one, as compaction leaves it."""
    ledger, pages = Ledger(project.state), total // (SITES * DAYS)
    (project.root / "spiders").mkdir()
    for number in range(SITES):
        project.site_path(f"site{number}").write_text(SITE_FILE.format(number))
    rows: list[Run | Health] = []
    for crawl in range(SITES * DAYS):
        run, site = f"run{crawl}", f"site{crawl % SITES}"
        started = now() - timedelta(days=DAYS - crawl / SITES)
        rows.append(Run(time=started, run=run, site=site, started=started))
        rows.append(Run(run=run, site=site, started=started, state="complete", pages=pages))
        rows.append(Health(run=run, site=site, healthy=True, baseline=True, alarms=[]))
    ledger.add(*rows)
    select = ATTEMPTS.format(total=total, pages=pages, sites=SITES, pace=DAYS * 86_400_000 // total)
    path = ledger.folder / Attempt.table / "all.parquet"
    with ledger.connect(Attempt) as connection:
        rows_of = f"FROM attempts WHERE false UNION ALL BY NAME ({select})"
        connection.execute(f"COPY ({rows_of}) TO '{path}' (COMPRESSION zstd)")
    return path


def timed(work: Callable[[], object], repeats: int = 3) -> tuple[float, float]:
    """The least seconds on the clock, and the least of processor time."""
    clock, processor = [], []
    for _ in range(repeats):
        started = time.perf_counter(), time.process_time()
        work()
        clock.append(time.perf_counter() - started[0])
        processor.append(time.process_time() - started[1])
    return min(clock), min(processor)


def measure(project: Project, total: int) -> bool:
    path = build(project, total)
    group_by = f"SELECT site, family, engine, outcome, count(*) FROM '{path}' GROUP BY ALL"
    times = {
        "a bare group-by": timed(lambda: duckdb.connect().execute(group_by).fetchall()),
        f"the policy, storing {SITES} first versions": timed(lambda: update_routes(project), 1),
        "the policy, unchanged": timed(lambda: update_routes(project)),
        "`status`": timed(lambda: status(project)),
    }
    bare = times["a bare group-by"]
    print(f"| {total:,} attempts | Seconds | Against the group-by | The same in processor time |")
    print("|---|--:|--:|--:|")
    for name, (clock, processor) in times.items():
        print(f"| {name} | {clock:.2f} | {clock / bare[0]:.1f} | {processor / bare[1]:.1f} |")
    return all(clock < TARGET * bare[0] for clock, _ in times.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        met = measure(Project(Path(folder)), parser.parse_args().attempts)
    print("the targets are met" if met else "a target is missed")
    sys.exit(not met)
