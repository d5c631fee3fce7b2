"""The sensors that take a failure to an open pull request with nobody involved.

Sensors read the ledger and the cases, not Dagster's own events, so work that was done from the
command line is carried on too.
"""

import hashlib
import json
from collections.abc import Mapping
from datetime import timedelta
from itertools import islice

import dagster as dg

from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import now
from webmend.operate.notify import unsent_news
from webmend.operate.status import status
from webmend.orchestration.case_page import page_event, page_mark
from webmend.orchestration.jobs import crawl_site, inspect_site, refresh_overview, repair_case, sync
from webmend.orchestration.partitions import CASES, SITES, ProjectResource, register
from webmend.orchestration.pruning import prune_runs
from webmend.orchestration.schedules import is_paused, is_under_way
from webmend.review.pulls import forge_mark

ON = dg.DefaultSensorStatus.RUNNING
OFTEN = 10  # seconds
PAGES_A_TICK = 20  # Dagster discards a tick that takes over a minute.
RUNS_A_TICK = 200
RETRY = timedelta(minutes=15)
STUCK = timedelta(minutes=5)
LATE = ("never_ran", "stalled")
REOPENED = "SELECT case_id, max(time) AS time FROM events WHERE kind = 'case_reopened' GROUP BY 1"
LAST_EVENTS = "SELECT case_id, max(time) AS time FROM events WHERE kind != 'notified' GROUP BY 1"
LAST_CRAWLS = """
    SELECT site, arg_max(run || ' ' || time, time) AS mark FROM runs
    WHERE mode = 'crawl' AND state != 'running' GROUP BY site
"""


@dg.sensor(job=inspect_site, default_status=ON, minimum_interval_seconds=OFTEN)
def finished_crawls(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> list[dg.RunRequest]:
    """Give each new site its partition, and inspect each crawl that has ended."""
    marks = {row["site"]: row["mark"] for row in Ledger(project.state).query(LAST_CRAWLS)}
    register(context.instance, SITES, [*project.site_names(), *marks])
    return [dg.RunRequest(partition_key=site) for site in _changed(context, marks)]


@dg.sensor(job=repair_case, default_status=ON, minimum_interval_seconds=OFTEN)
def live_cases(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> list[dg.RunRequest]:
    """Work on each case that is new, has new evidence, or had its change undone."""
    reopened = {row["case_id"]: row["time"] for row in Ledger(project.state).query(REOPENED)}
    marks = {c.id: (_evidence(c), reopened.get(c.id)) for c in Cases(project.state).live()}
    register(context.instance, CASES, list(marks))
    return [dg.RunRequest(partition_key=case_id) for case_id in _changed(context, marks)]


@dg.sensor(default_status=ON, minimum_interval_seconds=OFTEN)
def case_pages(context: dg.SensorEvaluationContext, project: ProjectResource) -> dg.SensorResult:
    """Keep each case's page up to date, wherever the case was decided."""
    latest = {row["case_id"]: row["time"] for row in Ledger(project.state).query(LAST_EVENTS)}
    cases = reversed(Cases(project.state).all())
    marks = {case.id: (page_mark(project, case), latest.get(case.id)) for case in cases}
    register(context.instance, CASES, list(marks))
    pages = [page_event(project, case_id) for case_id in _changed(context, marks, PAGES_A_TICK)]
    return dg.SensorResult(asset_events=pages)


@dg.sensor(jobs=[crawl_site, refresh_overview], default_status=ON, minimum_interval_seconds=30)
def watchdog(context: dg.SensorEvaluationContext, project: ProjectResource) -> list[dg.RunRequest]:
    """Start a crawl that never ran, resume one that died, and keep the overview up to date."""
    fleet = status(project)
    late = {f.site: f.message for f in fleet.findings if f.site and f.kind in LATE}
    never_ran = {f.site for f in fleet.findings if f.kind == "never_ran"}
    register(context.instance, SITES, list(late))
    requests = [
        dg.RunRequest(f"{site}: {message}", job_name=crawl_site.name, partition_key=site)
        for site, message in late.items()
        if (project.site_path(site).exists() or site in never_ran)
        and not (is_under_way(context.instance, project, site) or is_paused(context.instance, site))
    ]
    shown = (fleet.findings, [(one.site, one.health, one.doubt, one.cases) for one in fleet.sites])
    if _changed(context, {"overview": shown}):
        requests.append(dg.RunRequest(job_name=refresh_overview.name))
    return requests


@dg.sensor(job=sync, default_status=ON, minimum_interval_seconds=60)
def forge_and_webhooks(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> dg.RunRequest | dg.SkipReason:
    """Sync when the forge, the repository or a case has changed, or a webhook has news."""
    policy = project.policy()
    if not (policy.forge or policy.webhooks):
        return dg.SkipReason("repair/policy.yaml names no forge and no webhook.")
    last = next(iter(context.instance.get_run_records(dg.RunsFilter(job_name=sync.name), 1)), None)
    if last and not last.dagster_run.is_finished:
        return dg.SkipReason("A sync is under way.")
    news = unsent_news(project)
    changed = _changed(context, {"forge": forge_mark(project), "news": news})
    has_failed = last and not last.dagster_run.is_success and last.update_timestamp < now() - RETRY
    if (policy.forge and "forge" in changed) or (news and "news" in changed) or has_failed:
        return dg.RunRequest()
    return dg.SkipReason("Nothing has changed since the last sync.")


@dg.sensor(default_status=ON, minimum_interval_seconds=600)
def old_runs(context: dg.SensorEvaluationContext, project: ProjectResource) -> dg.SkipReason:
    """Delete Dagster's runs that are older than `retention.dagster_days`."""
    before = now() - timedelta(days=project.policy().retention.dagster_days)
    deleted = list(islice(prune_runs(context.instance, before), RUNS_A_TICK))
    return dg.SkipReason(f"Deleted {len(deleted)} old runs.")


def _evidence(case: Case) -> object:
    """Return a value that changes when a case is due for work.

    A case that stays open, because a model was down or a step died, is due every hour.
    """
    is_stuck = case.state == "open" and case.updated < now() - STUCK
    return case.runs[-1:], len(case.turned_down), is_stuck and f"{now():%F %H}"


def _changed(
    context: dg.SensorEvaluationContext, marks: Mapping[str, object], most: int | None = None
) -> list[str]:
    """Return up to `most` keys whose mark changed since the last tick. The rest come later."""
    before = json.loads(context.cursor or "{}")
    after = {key: hashlib.sha256(repr(m).encode()).hexdigest()[:8] for key, m in marks.items()}
    changed = [key for key, digest in after.items() if before.get(key) != digest][:most]
    context.update_cursor(
        json.dumps({k: after[k] if k in changed else before.get(k) for k in after})
    )
    return changed
