"""Build a project's Dagster definitions."""

from pathlib import Path

import dagster as dg

from webmend.orchestration import assets, decisions, jobs, overview, sensors
from webmend.orchestration.executor import executor
from webmend.orchestration.schedules import site_schedules
from webmend.project import Project


def build_definitions(root: Path) -> dg.Definitions:
    return dg.Definitions(
        assets=dg.load_assets_from_modules([assets, overview], group_name="webmend"),
        jobs=[
            jobs.crawl_site,
            jobs.inspect_site,
            jobs.repair_case,
            jobs.refresh_overview,
            jobs.sync,
            *decisions.JOBS,
        ],
        schedules=site_schedules(Project(root)),
        sensors=[
            sensors.finished_crawls,
            sensors.live_cases,
            sensors.case_pages,
            sensors.watchdog,
            sensors.forge_and_webhooks,
            sensors.old_runs,
        ],
        # Each use gets a new project, so that a long-lived process sees the current checks.py.
        resources={
            "project": dg.ResourceDefinition(lambda _: Project(root)),
            "tracebacks": decisions.tracebacks,
        },
        executor=executor(),
    )
