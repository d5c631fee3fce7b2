"""Read the history of a run, a case or a site as events."""

from typing import Any

from webmend.history.ledger import Ledger

TIMELINE = """
    SELECT * FROM (
        SELECT time, kind, site, family, run, case_id, actor,
               if(kind = 'alarm', reason || ': ' || (detail ->> '$'), reason) AS reason
        FROM events WHERE kind != 'notified'
        UNION ALL BY NAME
        SELECT started AS time, 'run_started' AS kind, site, run, mode AS reason FROM runs
        UNION ALL BY NAME
        SELECT time, 'run_' || state AS kind, site, run, format(
            '{} pages, {} records, {} quarantined. {}', pages, records, quarantined, reason
        ) AS reason FROM runs WHERE state != 'running'
        UNION ALL BY NAME
        SELECT time, if(healthy, 'run_healthy', 'run_unhealthy') AS kind, site, run,
               if(baseline, 'it is the baseline now', '') AS reason FROM health
    )
    WHERE $1::VARCHAR IS NULL OR $1 IN (run, case_id, site) ORDER BY time DESC LIMIT $2
"""


def timeline(ledger: Ledger, subject: str | None, limit: int) -> list[dict[str, Any]]:
    """Return the latest events of a run, a case, a site or the whole project, oldest first."""
    return ledger.query(TIMELINE, subject, limit)[::-1]
