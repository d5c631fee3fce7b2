"""Report the health of every site, and what needs attention."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim

from webmend.crawl.admission import passed_over
from webmend.crawl.run import is_running
from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Health, Run, now
from webmend.operate.site_health import SiteHealth, health_of_sites, judge_latest
from webmend.project import Family, Project
from webmend.project.site import Schedule
from webmend.repair.detect import still_applies
from webmend.repair.health import alarms_of
from webmend.review.pulls.held import HeldChange, held_changes
from webmend.review.pulls.record import ForgeRecord
from webmend.review.repository import Repository
from webmend.secrets import scrub_text
from webmend.skills import Library

LATE = timedelta(hours=1)
SILENT = timedelta(minutes=15)
WAITING = {"open": "is open", "in_review": "waits for review", "needs_person": "needs a person"}


@dataclass(frozen=True)
class AttentionItem:
    site: str | None
    kind: str
    message: str
    fix: str


@dataclass(frozen=True)
class SiteStatus:
    site: str
    health: str  # healthy, unhealthy, or unknown until a crawl has shown which
    running: bool = False
    last_run: str | None = None
    last_crawled: datetime | None = None
    pages: int = 0
    records: int = 0
    quarantined: int = 0
    cases: list[str] = field(default_factory=list)
    doubt: str = ""  # why its health is unknown


@dataclass(frozen=True)
class Status:
    sites: list[SiteStatus]
    findings: list[AttentionItem]


def status(project: Project) -> Status:
    ledger, cases = Ledger(project.state), Cases(project.state).live()
    result = Status([], list(_bad_shared_files(project)))
    shared = {finding.message for finding in result.findings}
    unjudged = judge_latest(project)
    for site, health in health_of_sites(project).items():
        try:
            if site in unjudged:
                raise unjudged[site]
            if health.run and health.verdict:
                result.findings.extend(_unhealthy(project, health.run, health.verdict))
            result.findings.extend(_not_crawling(project, site, health.newest))
            _load_versions(project, site)
            result.findings.extend(_failing_canaries(project, site))
        except UsageError as error:
            if error.located not in shared:
                result.findings.append(AttentionItem(site, "bad_file", error.located, error.fix))
        result.sites.append(_row(site, health, cases))
    result.findings.extend([*_waiting(cases), *_unpushed(project), *_damaged(ledger)])
    result.findings.extend(forge_outage(project))
    for name, why in Library(project).attention().items():
        fix = f"webmend skills verify {name} URL, on a page that it is for; or delete the skill"
        result.findings.append(AttentionItem(None, "stale_skill", f"skill {name}: {why}", fix))
    return result


def _row(site: str, health: SiteHealth, cases: list[Case]) -> SiteStatus:
    run, newest = health.run, health.newest
    row = SiteStatus(
        site,
        health=health.condition,
        doubt=health.doubt,
        running=newest is not None and newest.state == "running",
        cases=[f"{case.id} ({case.state})" for case in cases if case.site == site],
    )
    if run is None:
        return row
    row = replace(row, last_run=run.run, last_crawled=run.started)
    return replace(row, pages=run.pages, records=run.records, quarantined=run.quarantined)


def _unhealthy(project: Project, run: Run, health: Health) -> Iterator[AttentionItem]:
    alarms = alarms_of(health)
    if not health.healthy and not alarms:
        message = f"its last crawl ended as {run.state}, with {run.pages} pages. {run.reason}"
        yield AttentionItem(run.site, "unhealthy", message, f"webmend events {run.run}")
    cases = {(c.kind, c.family): c for c in Cases(project.state).live() if c.site == run.site}
    for alarm in alarms:
        if still_applies(Family(project, run.site, alarm.family), alarm):
            examples = f"; see {' '.join(alarm.urls[:3])}" if alarm.urls else ""
            case = cases.get((alarm.kind, alarm.family))
            fix = _next_step(case)
            if run.mode == "refresh" and case is None:  # Only a full crawl can open a case.
                fix = f"webmend crawl {run.site}, then webmend repair"
            yield AttentionItem(run.site, "unhealthy", f"{alarm}{examples}", fix)


def _next_step(case: Case | None) -> str:
    if case is None or (case.state == "open" and case.alarms):
        return "webmend repair"
    if case.state == "approved" and case.callbacks:
        return f"its change is merged: scrapy crawl {case.site}, then webmend repair"
    if case.state == "approved":
        return "its canary is out: crawl, then webmend rollout advance"
    return f"webmend review show {case.id}"


def _bad_shared_files(project: Project) -> Iterator[AttentionItem]:
    """Report an invalid policy or checks file once, although it stops every site."""
    for load in (project.policy, lambda: project.check):
        try:
            load()
        except UsageError as error:
            yield AttentionItem(None, "bad_file", error.located, error.fix)


def _load_versions(project: Project, site: str) -> None:
    """Load the versions in use, so that an invalid file is found before the next crawl."""
    for family in project.families():
        if family.site == site:
            for version in family.selectors.rollout().in_use():
                Extractor.of(family, version)
    if project.site_path(site).exists():
        settings = project.site(site)
        for name in settings.families:
            strategies = Family(project, site, name).strategies
            for version in strategies.rollout().in_use():
                strategies.load(version, engines=settings.engines)


def _failing_canaries(project: Project, site: str) -> Iterator[AttentionItem]:
    for family in project.versioned_families():
        if family.site == site and (why := passed_over(family)):
            fix = "correct it, or run `webmend rollout advance` to roll it back"
            yield AttentionItem(site, "canary_passed_over", scrub_text(why), fix)


def _not_crawling(project: Project, site: str, newest: Run | None) -> Iterator[AttentionItem]:
    path = project.site_path(site)
    schedule = project.schedule(site)
    if newest and newest.state == "running":
        if path.exists() and not is_running(project, site):
            fix = f"webmend crawl {site} --resume"
            yield AttentionItem(site, "stalled", f"run {newest.run} died before its end", fix)
        elif _last_sign_of_life(project, newest) < now() - SILENT:
            message = f"run {newest.run} has made no request for {SILENT.seconds // 60} minutes"
            yield AttentionItem(site, "stalled", message, "stop its process, and crawl again")
    elif schedule:
        due, path = _last_due(schedule), path if path.exists() else project.policy_path
        since = newest.started if newest else datetime.fromtimestamp(path.stat().st_mtime, UTC)
        if since < due:
            message = f"the crawl that was due at {due:%Y-%m-%d %H:%M %Z} never ran"
            yield AttentionItem(site, "never_ran", message, "check that `webmend ui` is running")


def _last_sign_of_life(project: Project, run: Run) -> datetime:
    sql = "SELECT max(time) AS time FROM attempts WHERE time > ? AND run = ?"
    [last] = Ledger(project.state).query(sql, now() - SILENT, run.run)
    return last["time"] or run.started


def _last_due(schedule: Schedule) -> datetime:
    start = (now() - LATE).astimezone(ZoneInfo(schedule.timezone))
    return next(CronSim(schedule.cron, start, reverse=True))


def _waiting(cases: list[Case]) -> Iterator[AttentionItem]:
    for case in cases:
        if case.state in WAITING:
            message = f"case {case.id} {WAITING[case.state]}: {case.reason}"
            yield AttentionItem(case.site, case.state, message, _next_step(case))


def _unpushed(project: Project) -> list[AttentionItem]:
    with suppress(UsageError):  # A project that only watches needs no repository.
        repository = Repository(project)
        return [
            AttentionItem(
                None,
                "unpushed",
                f"{held} holds only here, so other machines do not follow it",
                _how_to_share(repository, held),
            )
            for held in held_changes(repository)
        ]
    return []


def forge_outage(project: Project) -> Iterator[AttentionItem]:
    with suppress(UsageError):  # An invalid policy is a finding of its own.
        forge = project.policy().forge
        if forge and (why := ForgeRecord.of(project, forge).outage):
            message = f"the last sync with the forge failed: {why}"
            yield AttentionItem(None, "forge_down", message, "webmend doctor")


def _how_to_share(repository: Repository, held: HeldChange) -> str:
    project = repository.project
    if not (forge := project.policy().forge):
        return f"git push {repository.remote()} {repository.base}"
    if pull := ForgeRecord.of(project, forge).rollouts.get(held.family):
        return f"{'reopen and merge' if pull.closed else 'merge'} {pull.url}"
    return "webmend review list, which pushes it or opens its pull request"


def _damaged(ledger: Ledger) -> Iterator[AttentionItem]:
    for path in ledger.folder.glob("*/*.damaged"):
        message = f"a damaged ledger segment was set aside: {path}"
        yield AttentionItem(None, "damaged", message, "restore it from a backup, or delete it")
