"""The Dagster jobs: groups of assets, a reviewer's decisions, and the sync with the forge."""

import dagster as dg
from pydantic import Field

from webmend.history.cases import Case, Cases
from webmend.orchestration import assets
from webmend.orchestration.case_page import page_event
from webmend.orchestration.overview import overview
from webmend.orchestration.partitions import CASES, ProjectResource, register
from webmend.project import Project
from webmend.review import changes
from webmend.review.pulls import catch_up
from webmend.review.repository import Repository

# Sensors request these jobs only once, so an interrupted run must retry by itself.
RETRIED = {"dagster/max_retries": "2", "dagster/retry_strategy": "ALL_STEPS"}
URGENT = {"dagster/priority": "10"}  # A person is waiting.

crawl_site = dg.define_asset_job(
    "crawl_site",
    [assets.crawl],
    description="Crawl a site.",
    run_tags={"webmend/work": "crawl"},
)
inspect_site = dg.define_asset_job(
    "inspect_site",
    [assets.attempt_history, assets.routing_policy, assets.cases, assets.rollouts, assets.backfill],
    description="Judge a site's last crawl, open its cases, and advance its canaries.",
    run_tags=RETRIED,
)
repair_case = dg.define_asset_job(
    "repair_case",
    [assets.proposals, assets.replay, assets.changes],
    description="Take a case as far as it can go without a person.",
    run_tags=RETRIED,
)
refresh_overview = dg.define_asset_job(
    "refresh_overview", [overview], description="List what needs attention."
)


class DecisionConfig(dg.Config):
    case: str
    by: str = Field(description="Who decides.")
    why: str = Field("", description="Why, for the record.")
    commit: str = Field("", description="What was reviewed. A branch that has moved is refused.")


@dg.op
def approval(
    context: dg.OpExecutionContext, config: DecisionConfig, project: ProjectResource
) -> None:
    for note in catch_up(project):  # An edit on the forge moves the branch, as one here does.
        context.log.info(note)
    _require_reviewed_commit(project, config)
    try:
        case = changes.approve(project, config.case, by=config.by, why=config.why)
    except changes.GateError as error:
        raise dg.Failure(f"Not merged: the branch fails its replay.\n{error}") from None
    _show(context, project, case)


@dg.op
def rejection(
    context: dg.OpExecutionContext, config: DecisionConfig, project: ProjectResource
) -> None:
    _require_reviewed_commit(project, config)
    _show(context, project, changes.reject(project, config.case, by=config.by, why=config.why))


@dg.job(description="Merge a change, which starts its canary.", run_tags=URGENT)
def approve() -> None:
    approval()


@dg.job(description="Turn a change down. It is not offered again.", run_tags=URGENT)
def reject() -> None:
    rejection()


def _require_reviewed_commit(project: Project, decision: DecisionConfig) -> None:
    case = Cases(project.state).get(decision.case)
    tip = Repository(project).tip(case.branch) if case.state == "in_review" else None
    if tip and not tip.startswith(decision.commit):
        raise dg.Failure(
            f"{case.branch} has changed since you reviewed it. Reload the case's page."
        )


def _show(context: dg.OpExecutionContext, project: Project, case: Case) -> None:
    context.log.info(f"{case.id} is {case.state}.")
    register(context.instance, CASES, [case.id])
    context.log_event(page_event(project, case.id))


@dg.op
def sync_forge_and_webhooks(context: dg.OpExecutionContext, project: ProjectResource) -> None:
    assets.sync_and_log(project, context.log)


@dg.job(description="Update pull requests, pick up merges and closes, and send webhooks.")
def sync() -> None:
    sync_forge_and_webhooks()
