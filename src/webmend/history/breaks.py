"""Date a break by the start of its first failing crawl, which may be long before its case."""

from datetime import datetime

from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Run

# A refresh or a cache sees only a part of a site, so it can show a break but not the end of one.
FIRST_FAILURES = """
    WITH judged AS (
        SELECT site, started, mode = 'crawl' AND coalesce(cached, 0) = 0 AS saw_all,
               coalesce({failed}, false) AS failed
        FROM runs JOIN health USING (run, site) WHERE mode IN ('crawl', 'refresh') AND {among}
    )
    SELECT site, min(started) AS since FROM (
        SELECT *, max(started) FILTER (saw_all AND NOT failed) OVER (PARTITION BY site) AS passed
        FROM judged
    ) WHERE failed AND (passed IS NULL OR started > passed) GROUP BY site
"""


def failing_sites(ledger: Ledger) -> dict[str, datetime]:
    """Return since when each site has had no healthy crawl."""
    rows = ledger.query(FIRST_FAILURES.format(failed="NOT healthy", among="true"))
    return {row["site"]: row["since"] for row in rows}


def first_failure(ledger: Ledger, run: Run, alarm: Alarm) -> datetime:
    """Return since when every crawl up to this one has had such an alarm on the same family."""
    sql = FIRST_FAILURES.format(
        failed="json_contains(alarms, $1::JSON)", among="site = $2 AND started <= $3"
    )
    cause = alarm.model_dump_json(include={"kind", "family"})
    rows = ledger.query(sql, cause, run.site, run.started)
    return rows[0]["since"] if rows else run.started
