"""The Dagster assets. Each has one partition for each site, or one for each case."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from logging import INFO, WARNING, Logger

import dagster as dg

from webmend.errors import UsageError
from webmend.history.cases import Alarm, Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.routing import update_routes
from webmend.history.tables import Run, now
from webmend.operate import loop
from webmend.operate.backfill import backfill as recover
from webmend.operate.notify import exchange
from webmend.operate.styles import keep_styles
from webmend.orchestration.case_page import case_page
from webmend.orchestration.crawling import crawl_since
from webmend.orchestration.partitions import CASES, SITES, ProjectResource, case_line, register
from webmend.orchestration.picture import take_picture
from webmend.project import Project
from webmend.repair.health import alarms_of, judge, latest_run
from webmend.review import pulls
from webmend.review.canaries import advance
from webmend.review.markdown import code, prose, table
from webmend.review.savings import offer_savings

Result = dg.MaterializeResult[None]
ATTEMPTS = """
    SELECT family, engine, outcome, count(*) AS attempts, round(median(seconds), 2) AS seconds
    FROM attempts WHERE run = ? GROUP BY ALL ORDER BY ALL
"""
PROMOTED_SINCE_BACKFILL = """
    SELECT arg_max(kind, time) != 'backfilled' AS due FROM events
    WHERE site = ? AND (kind = 'backfilled' OR kind IN ?::VARCHAR[])
"""
HEALTH = {
    "pages_retrieved": "The engines got the site's pages.",
    "records_valid": "Records fit the schema, and look like those of the last healthy crawl.",
}


class CrawlConfig(dg.Config):
    arguments: dict[str, str] = {}  # as with `crawl -a`


@dg.asset(partitions_def=SITES, kinds={"scrapy"})
def crawl(
    context: dg.AssetExecutionContext, config: CrawlConfig, project: ProjectResource
) -> Result:
    """Fetch, extract, validate and store. The records go to the ledger."""
    record = context.instance.get_run_record_by_id(context.run.run_id)
    asked = (
        datetime.fromtimestamp(record.start_time, UTC) if record and record.start_time else now()
    )
    run = crawl_since(project, context.partition_key, asked, context.log.info, config.arguments)
    shown = ("run", "state", "reason", "pages", "failed", "records", "quarantined")
    return dg.MaterializeResult(metadata={name: getattr(run, name) for name in shown})


@dg.asset(
    partitions_def=SITES,
    kinds={"duckdb"},
    deps=[crawl],
    check_specs=[
        dg.AssetCheckSpec(name, asset="attempt_history", description=text, partitions_def=SITES)
        for name, text in HEALTH.items()
    ],
)
def attempt_history(
    context: dg.AssetExecutionContext, project: ProjectResource
) -> Iterator[Result]:
    """List the requests of the site's last crawl, and check that crawl's health."""
    run = latest_run(project, context.partition_key)
    if run is None:
        raise dg.Failure(f"{context.partition_key} has no finished crawl. Materialize crawl first.")
    alarms = alarms_of(judge(project, run))
    rows = [
        list(map(prose, row.values())) for row in Ledger(project.state).query(ATTEMPTS, run.run)
    ]
    attempts = table(["Family", "Engine", "Outcome", "Attempts", "Median seconds"], rows)
    unreached = [run.reason] if not run.pages or run.state in ("unreachable", "failed") else []
    yield dg.MaterializeResult(
        metadata={"run": run.run, "attempts": dg.MetadataValue.md(attempts)},
        check_results=[
            _check("pages_retrieved", run, [*unreached, *(a for a in alarms if _of_retrieval(a))]),
            _check("records_valid", run, [a for a in alarms if not _of_retrieval(a)]),
        ],
    )


@dg.asset(partitions_def=SITES, deps=[attempt_history])
def routing_policy(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """Learn from the attempts which engine each family should try first."""
    [policy] = update_routes(project, context.partition_key)
    rows = [
        [code(name), prose(route), prose(route.reason)] for name, route in policy.routes.items()
    ]
    routes = dg.MetadataValue.md(table(["Family", "Route", "Why"], rows))
    return dg.MaterializeResult(metadata={"version": policy.version, "routes": routes})


@dg.asset(partitions_def=SITES, deps=[attempt_history])
def cases(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """Open one case for each cause of failure."""
    found = loop.find_cases(project, context.partition_key)
    found += offer_savings(project, context.partition_key)
    register(context.instance, CASES, [case.id for case in found])
    listed = {case.id: dg.MetadataValue.md(case_line(case)) for case in found}
    return dg.MaterializeResult(metadata={"count": len(found), **listed})


@dg.asset(
    partitions_def=SITES,
    deps=[cases, dg.AssetDep("changes", partition_mapping=dg.AllPartitionMapping())],
)
def rollouts(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """Judge each canary by its live pages: wait, widen, promote or roll back."""
    steps = advance(project, context.partition_key)
    if any(step.action != "waiting" for step in steps):
        sync_and_log(project, context.log)
    rows = [
        [code(step.family), step.action.replace("_", " "), prose(f"{step.reason} {step.warning}")]
        for step in steps
    ]
    shown = table(["Family", "Step", "Why"], rows) if rows else "No canary is out."
    return dg.MaterializeResult(metadata={"canaries": dg.MetadataValue.md(shown)})


@dg.asset(partitions_def=SITES, deps=[rollouts])
def backfill(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """After a promotion, recover quarantined records from their kept pages."""
    site = context.partition_key
    # A Python spider has no promotion: a healthy crawl resolves its case.
    proofs = ["promoted", *([] if project.site_path(site).exists() else ["case_resolved"])]
    [row] = Ledger(project.state).query(PROMOTED_SINCE_BACKFILL, site, proofs)
    records = recover(project, site) if row["due"] else []
    return dg.MaterializeResult(metadata={"recovered": len(records)})


def _of_retrieval(alarm: Alarm) -> bool:
    return alarm.kind == "strategy"


def _check(name: str, run: Run, faults: Iterable[object]) -> dg.AssetCheckResult:
    listed = "\n".join(f"- {prose(fault)}" for fault in faults)
    return dg.AssetCheckResult(
        check_name=name,
        passed=not listed,
        metadata={
            "site": run.site,
            "run": run.run,
            "alarms": dg.MetadataValue.md(listed or "None."),
        },
    )


@dg.asset(
    partitions_def=CASES,
    deps=[dg.AssetDep("cases", partition_mapping=dg.AllPartitionMapping())],
)
def proposals(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """Ask the proposers for a repair that passes the gate. The same evidence is tried once."""
    return _state_of(loop.propose(project, Cases(project.state).get(context.partition_key)))


@dg.asset(partitions_def=CASES, deps=[proposals])
def replay(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """Replay the candidate's files offline, on every known-good fixture."""
    return _state_of(loop.replay(project, Cases(project.state).get(context.partition_key)))


@dg.asset(partitions_def=CASES, kinds={"git"}, deps=[replay])
def changes(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """Open a branch, and a pull request if there is a forge. Each partition is a case's page."""
    case = loop.open_change(project, Cases(project.state).get(context.partition_key))
    sync_and_log(project, context.log)
    take_picture(project, case, context.log)
    if case.waits_for_a_person:  # By the time of the review, the site may have other sheets.
        with suppress(UsageError):
            keep_styles(project, case)
    return dg.MaterializeResult(metadata=case_page(project, case.id))


def _state_of(case: Case) -> Result:
    return dg.MaterializeResult(metadata={"state": case.state, "why": case.reason})


def sync_and_log(project: Project, log: Logger) -> list[str]:
    """Log every note of a sync, and return its warnings."""
    notes = exchange(project)
    for note in notes:
        log.log(WARNING if note.startswith(pulls.WARNING) else INFO, note)
    return [note for note in notes if note.startswith(pulls.WARNING)]
