"""The parts of the asset graph that run together."""

import dagster as dg

from webmend.orchestration.case_assets import changes, proposals, replay
from webmend.orchestration.overview import overview
from webmend.orchestration.site_assets import (
    attempt_history,
    backfill,
    cases,
    crawl,
    rollouts,
    routing_policy,
)

# Sensors ask for these once, so a run that was cut short must come back by itself.
RETRIED = {"dagster/max_retries": "2", "dagster/retry_strategy": "ALL_STEPS"}

crawl_site = dg.define_asset_job(
    "crawl_site",
    [crawl],
    description="Crawl a site.",
    run_tags={"webmend/work": "crawl"},
)
inspect_site = dg.define_asset_job(
    "inspect_site",
    [attempt_history, routing_policy, cases, rollouts, backfill],
    description="Judge a site's last crawl, open its cases, and advance its canaries.",
    run_tags=RETRIED,
)
repair_case = dg.define_asset_job(
    "repair_case",
    [proposals, replay, changes],
    description="Take a case as far as it can go without a person.",
    run_tags=RETRIED,
)
refresh_overview = dg.define_asset_job(
    "refresh_overview", [overview], description="List what needs attention."
)
