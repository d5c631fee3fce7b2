"""The Dagster jobs: groups of assets, and the sync with the forge."""

import dagster as dg

from webmend.orchestration import assets
from webmend.orchestration.overview import overview
from webmend.orchestration.partitions import ProjectResource

# Sensors request these jobs only once, so an interrupted run must retry by itself.
RETRIED = {"dagster/max_retries": "2", "dagster/retry_strategy": "ALL_STEPS"}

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


@dg.op
def sync_forge_and_webhooks(context: dg.OpExecutionContext, project: ProjectResource) -> None:
    if warnings := assets.sync_and_log(project, context.log):  # Its sensor retries a failed run.
        raise dg.Failure("\n".join(warnings))


@dg.job(description="Update pull requests, pick up merges and closes, and send webhooks.")
def sync() -> None:
    sync_forge_and_webhooks()
