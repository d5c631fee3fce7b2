"""Say whether a site is healthy. `status`, Dagster's overview and the fleet all ask here."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from webmend.errors import UsageError
from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Health, Run
from webmend.project import Family, Project
from webmend.repair.detect import still_applies
from webmend.repair.health import alarms_of, judge

Condition = Literal["healthy", "unhealthy", "unknown"]
LATEST = """run IN (
    SELECT arg_max(run, started) FROM runs WHERE mode IN ('crawl', 'refresh')
    GROUP BY site, mode, state = 'running', coalesce(cached, 0) > 0
)"""
ROLLBACKS = "SELECT site, max(time) AS time FROM events WHERE kind = 'rolled_back' GROUP BY site"


@dataclass(frozen=True)
class SiteHealth:
    """A site is healthy only when a crawl has shown it. A person's decision shows nothing."""

    newest: Run | None = None  # It may still be running.
    run: Run | None = None  # the ended run that decides
    verdict: Health | None = None
    rolled_back: datetime | None = None  # the site's latest rollback

    @property
    def condition(self) -> Condition:
        if self.doubt:
            return "unknown"
        return "healthy" if self.verdict and self.verdict.healthy else "unhealthy"

    @property
    def doubt(self) -> str:
        """Say why the site's health is unknown, if it is."""
        if self.run is None:
            return "no crawl has ended yet"
        if self.verdict is None:
            return "its last crawl has not been judged yet"
        if self.verdict.healthy and self.verdict.dismissed:
            return "no crawl has ended since its alarm was dismissed"
        if self.verdict.healthy and self.rolled_back and self.rolled_back > self.run.started:
            return "no crawl has ended since its rollback"
        return ""

    @property
    def alarms(self) -> list[Alarm]:
        return alarms_of(self.verdict) if self.verdict else []


def health_of_sites(project: Project) -> dict[str, SiteHealth]:
    """Return the health of each site that has a file or a crawl, from the stored verdicts."""
    ledger, by_site = Ledger(project.state), defaultdict(list)
    runs = sorted(ledger.rows(Run, LATEST), key=lambda run: run.started)
    verdicts = {h.run: h for h in ledger.rows(Health, "run IN ?::VARCHAR[]", [r.run for r in runs])}
    rollbacks = {row["site"]: row["time"] for row in ledger.query(ROLLBACKS)}
    for run in runs:
        by_site[run.site].append(run)
    found = dict.fromkeys(project.site_names(), SiteHealth())
    for site, own in by_site.items():
        ended = _since_last_crawl([run for run in own if run.state != "running"])
        failing = (run for run in ended[:-1] if _still_fails(project, verdicts.get(run.run)))
        last = next(failing, ended[-1] if ended else None)
        verdict = verdicts.get(last.run) if last else None
        found[site] = SiteHealth(own[-1], last, verdict, rollbacks.get(site))
    return dict(sorted(found.items()))


def judge_latest(project: Project) -> dict[str, UsageError]:
    """Judge the runs that `scrapy crawl` left without a verdict. Return what stopped a site."""
    ledger, errors = Ledger(project.state), {}
    unjudged = f"{LATEST} AND state != 'running' AND run NOT IN (SELECT run FROM health)"
    for run in ledger.rows(Run, unjudged) if ledger.is_writable else ():
        try:
            judge(project, run)
        except UsageError as error:
            errors[run.site] = error
    return errors


def _since_last_crawl(ended: list[Run]) -> list[Run]:
    """Return the runs that count. A refresh or a cache sees only a part, so earlier ones do too."""
    crawls = (i for i, run in enumerate(ended) if run.mode == "crawl" and not run.cached)
    return ended[max(crawls, default=0) :]


def _still_fails(project: Project, verdict: Health | None) -> bool:
    """Tell whether a verdict is bad, and no new version has answered it since."""
    if verdict is None or verdict.healthy:
        return False
    alarms = alarms_of(verdict)
    try:
        return not alarms or any(
            still_applies(Family(project, verdict.site, alarm.family), alarm) for alarm in alarms
        )
    except UsageError:  # `status` names the file that cannot be read.
        return True
