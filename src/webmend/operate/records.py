"""List a site's current records, or those that its last crawl holds back."""

from operator import itemgetter
from typing import Any

from webmend.history.datasets import Table
from webmend.history.datasets.formats import Sheet
from webmend.history.ledger import Ledger
from webmend.history.spool import ordered, spooled
from webmend.history.suspects import HELD_BACK
from webmend.operate.export import export
from webmend.operate.site_health import health_of_sites
from webmend.project import Project

HELD = f"""
    WITH own AS NOT MATERIALIZED (FROM items WHERE run = $1), doubted AS (
        SELECT attempt, position, string_agg(DISTINCT replace(rule, '_', ' '), ', ') AS rules
        FROM {HELD_BACK} WHERE run = $1 AND rule != 'advert' GROUP BY ALL
    )
    SELECT record, url, family, run, time, problems, rules, position, epoch_us(time) AS instant
    FROM own LEFT JOIN doubted USING (attempt, position)
    ANTI JOIN (FROM own WHERE state = 'recovered') USING (attempt, position)
    WHERE state = 'quarantined' OR rules IS NOT NULL
"""


def current_records(project: Project, site: str) -> Sheet:
    return export(project, site).sheet


def held_back_records(project: Project, site: str) -> Sheet:
    """Return the records with the reason for each. Those that a backfill recovered are left out."""
    health = health_of_sites(project).get(site)
    run = health.run.run if health and health.run else ""
    rows = ordered(Ledger(project.state).spool(HELD, run), itemgetter("instant", "position"))
    records = spooled(row["record"] | {"_meta": _meta(row)} for row in rows)
    return Sheet(
        records, Table.named(project, site).fields, ["why", "url", "family", "run", "fetched_at"]
    )


def _meta(row: dict[str, Any]) -> dict[str, str]:
    faults = (f"{one['field'].lstrip(':')}: {one['reason']}" for one in row["problems"] or ())
    why = "; ".join(faults) or f"suspect: {row['rules']}"
    facts = {name: row[name] for name in ("url", "family", "run")}
    return {"why": why, **facts, "fetched_at": row["time"].isoformat()}
