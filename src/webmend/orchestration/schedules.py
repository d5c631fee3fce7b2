"""Build a Dagster schedule for each site whose file gives one."""

import hashlib
import re
from contextlib import suppress

import dagster as dg

from webmend.crawl.run import is_running
from webmend.errors import UsageError
from webmend.orchestration.jobs import crawl_site
from webmend.orchestration.partitions import SITES, register
from webmend.project import Project
from webmend.project.site import Schedule


def site_schedules(project: Project) -> list[dg.ScheduleDefinition]:
    """Return the schedules, skipping any broken site file, which the overview reports."""
    schedules = []
    for site in project.site_names():
        with suppress(UsageError, dg.DagsterInvalidDefinitionError):
            if schedule := project.site(site).schedule:
                schedules.append(_schedule(project, site, schedule))
    return schedules


def _schedule(project: Project, site: str, schedule: Schedule) -> dg.ScheduleDefinition:
    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if is_under_way(context.instance, project, site):
            return dg.SkipReason(f"A crawl of {site} is under way already.")
        register(context.instance, SITES, [site])
        return dg.RunRequest(partition_key=site)

    return dg.ScheduleDefinition(
        name=_name(site),
        description=f"From spiders/{site}.yaml.",
        job=crawl_site,
        cron_schedule=schedule.cron,
        execution_timezone=schedule.timezone,
        execution_fn=request,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def is_paused(instance: dg.DagsterInstance, site: str) -> bool:
    """Return whether a person has switched the site's schedule off."""
    states = instance.all_instigator_state()
    return any(state.name == _name(site) and not state.is_running for state in states)


def is_under_way(instance: dg.DagsterInstance, project: Project, site: str) -> bool:
    waiting = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING]
    runs = dg.RunsFilter(
        job_name=crawl_site.name, statuses=waiting, tags={"dagster/partition": site}
    )
    return instance.get_runs_count(runs) > 0 or is_running(project, site)


def _name(site: str) -> str:
    """Return the schedule's name. Dagster allows fewer characters than a site's name may have."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", site)
    digest = "" if plain == site else f"_{hashlib.sha256(site.encode()).hexdigest()[:4]}"
    return f"crawl_{plain}{digest}"
