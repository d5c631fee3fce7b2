"""Build a Dagster schedule for each site and Python spider that has one."""

import hashlib
import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
from cronsim import CronSim

from webmend.crawl.run import is_running
from webmend.errors import UsageError
from webmend.orchestration.jobs import crawl_site
from webmend.orchestration.partitions import SITES, register
from webmend.project import Project
from webmend.project.site import Schedule


def site_schedules(project: Project) -> list[dg.ScheduleDefinition]:
    """Return the schedules, skipping any broken site file, which the overview reports."""
    schedules, sites = [], project.site_names()
    with suppress(UsageError):
        sites = sorted({*sites, *project.policy().schedules})
    for site in sites:
        with suppress(UsageError):
            if schedule := project.schedule(site):
                schedules.append(_schedule(project, site, schedule))
    return schedules


def _schedule(project: Project, site: str, schedule: Schedule) -> dg.ScheduleDefinition:
    cron, file = _for_dagster(schedule.cron), project.site_path(site)
    source = project.relative(file if file.exists() else project.policy_path)

    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if cron != schedule.cron and not _is_its_day(schedule, context.scheduled_execution_time):
            return dg.SkipReason(f"Today is not a day of '{schedule.cron}'.")
        if is_under_way(context.instance, project, site):
            return dg.SkipReason(f"A crawl of {site} is under way already.")
        register(context.instance, SITES, [site])
        return dg.RunRequest(partition_key=site)

    return dg.ScheduleDefinition(
        name=_name(site),
        description=f"'{schedule.cron}', from {source}.",
        job=crawl_site,
        cron_schedule=cron,
        execution_timezone=schedule.timezone,
        execution_fn=request,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def _for_dagster(cron: str) -> str:
    """Return a line that Dagster reads as webmend does, or else one for the same times every day.

    Dagster refuses `5L` and `LW`. It takes `6-6` for every value, and has its own way to step
    through weekdays, and to join a weekday with a day of the month.
    """
    cron = re.sub(r"\b(\w+)-\1\b(/\d+)?", r"\1", cron)
    minute, hour, day, _, weekday = cron.upper().split()
    is_plain = "*" in (day, weekday) and "L" not in day and not re.search("[#L/]", weekday)
    return cron if is_plain else f"{minute} {hour} * * *"


def _is_its_day(schedule: Schedule, tick: datetime) -> bool:
    day = tick.astimezone(ZoneInfo(schedule.timezone)).date()
    due = next(CronSim(schedule.cron, datetime.combine(day, time.min) - timedelta(seconds=1)), None)
    return due is not None and due.date() == day


def is_paused(instance: dg.DagsterInstance, site: str) -> bool:
    """Return whether a person has switched the site's schedule off."""
    states = instance.all_instigator_state()
    return any(state.name == _name(site) and not state.is_running for state in states)


def is_under_way(instance: dg.DagsterInstance, project: Project, site: str) -> bool:
    waiting = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING]
    if not project.site_path(site).exists():  # A Python spider's crawl holds no lock.
        waiting.append(dg.DagsterRunStatus.STARTED)
    runs = dg.RunsFilter(
        job_name=crawl_site.name, statuses=waiting, tags={"dagster/partition": site}
    )
    return instance.get_runs_count(runs) > 0 or is_running(project, site)


def _name(site: str) -> str:
    """Return the schedule's name. Dagster allows fewer characters than a site's name may have."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", site)
    digest = "" if plain == site else f"_{hashlib.sha256(site.encode()).hexdigest()[:4]}"
    return f"crawl_{plain}{digest}"
