"""Each run gets one verdict: its alarms, its suspect records, and whether it is a baseline."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from webmend.extract.fingerprints import ADVERT
from webmend.extract.results import FOLLOW
from webmend.history.baselines import baseline_for
from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.pages import PageStore
from webmend.history.spool import indexed, spooled
from webmend.history.tables import Event, Health, Run, Suspect, Visit, now
from webmend.project import Family, Project
from webmend.repair.health.callbacks import watched_alarms
from webmend.repair.health.carried import carried_suspects, pages_without_rows
from webmend.repair.health.comparison import Comparison
from webmend.repair.health.drift import doubted_values, drifted_fields
from webmend.repair.health.failures import changed_fingerprints, failed_checks
from webmend.repair.health.links import Coverage
from webmend.repair.health.nested import nested_shifts
from webmend.repair.health.retrieval import unread_sitemaps, unretrieved
from webmend.repair.health.rows import lost_rows
from webmend.repair.health.shifts import displaced_values, value_shifts
from webmend.repair.health.suspects import suspect, suspects
from webmend.repair.health.windows import idle_selectors, ignored_page_numbers
from webmend.repair.run_data import FamilyRunData

ENDED = "site = ? AND mode = 'crawl' AND state != 'running'"
UNJUDGED = f"{ENDED} AND state = 'complete' AND started < ? AND run NOT IN (SELECT run FROM health)"


def judge(project: Project, run: Run) -> Health:
    """Return the run's verdict. A run is judged once, so that does not change with the files."""
    ledger = Ledger(project.state)
    if judged := ledger.rows(Health, "run = ? AND time >= ?", run.run, run.time):
        return judged[0]
    # `scrapy crawl` leaves its runs unjudged, and one of them may be this run's baseline.
    for earlier in ledger.rows(Run, UNJUDGED, run.site, run.started):
        judge(project, earlier)
    families = _comparisons(project, run, with_cached=True)
    raised = _alarms(project, run, families)
    judged_at = now()
    held = spooled(_suspects(project, run, families, raised))
    carried = spooled(carried_suspects(families, held))
    if run.cached:  # Its cached pages hold back their own records, but raise no alarm.
        raised = _alarms(project, run, _comparisons(project, run, with_cached=False))
    alarms = list({(a.family, a.target): a for a in reversed(raised)}.values())[::-1]
    is_answered = run.pages > 0 or run.is_empty_window
    healthy = not alarms and is_answered and run.state not in ("unreachable", "failed")
    health = Health(
        run=run.run,
        site=run.site,
        healthy=healthy,
        baseline=healthy and run.is_whole and run.mode == "crawl",
        alarms=[alarm.model_dump() for alarm in alarms],
        judged=judged_at,
    )
    events = [
        Event(
            kind="alarm", reason=a.rule, site=run.site, family=a.family, run=run.run, detail=str(a)
        )
        for a in alarms
    ]
    _settle_pages(project, run, families, alarms, chain(held, carried))
    # Suspects count only once the verdict of the same time is there.
    ledger.add_many(replace(one, time=judged_at) for one in chain(held, carried))
    ledger.add(health, *events)
    return health


def alarms_of(health: Health) -> list[Alarm]:
    return [Alarm.model_validate(alarm) for alarm in health.alarms or ()]


def latest_run(project: Project, site: str) -> Run | None:
    """Return the last crawl, passing over those that used the cache and found nothing wrong."""
    runs = reversed(Ledger(project.state).rows(Run, ENDED, site))
    return next((run for run in runs if not (run.cached and judge(project, run).healthy)), None)


def accept(project: Project, run: Run, family: str) -> None:
    """Clear a family's alarms and release its records, on a person's word that the site is so now.

    A complete run becomes the family's baseline at once, whatever alarms other families have.
    """
    health = judge(project, run)
    others = [alarm.model_dump() for alarm in alarms_of(health) if alarm.family != family]
    Ledger(project.state).add(
        replace(
            health,
            time=now(),
            healthy=not others,
            baseline=not others and run.is_whole,
            alarms=others,
            dismissed=[*(health.dismissed or ()), family],
        )
    )


def _comparisons(project: Project, run: Run, *, with_cached: bool) -> list[Comparison]:
    limits, data = project.policy().thresholds, partial(FamilyRunData, with_cached=with_cached)
    return [
        Comparison(run, data(f, run.run), baseline_for(f, run), limits)
        for f in project.families()
        if f.site == run.site and f.selectors.versions()
    ]


def _alarms(project: Project, run: Run, families: list[Comparison]) -> list[Alarm]:
    alarms = [
        *unread_sitemaps(project, run),
        *unretrieved(project, run, project.policy().thresholds),
        *watched_alarms(project, run),
    ]
    for family in (family for family in families if family.now.visits):
        own = list(failed_checks(family))
        is_failing = bool(own)
        own += changed_fingerprints(family)
        own += value_shifts(
            family.now,
            family.before,
            family.pairs,
            family.limits,
            is_other_window=family.is_other_window,
        )
        own += nested_shifts(family.now, family.before, family.pairs, family.limits)
        own += [*displaced_values(family), *lost_rows(family), *doubted_values(family)]
        alarms += [*own, *drifted_fields(family, failing=is_failing)]
    alarms += pages_without_rows(families)
    if run.is_whole and run.mode == "crawl" and run.site in project.site_names():
        site = project.site(run.site)
        coverage = Coverage(site, [one for one in families if one.now.family.name in site.families])
        alarms += [*coverage.alarms(), *idle_selectors(coverage), *ignored_page_numbers(coverage)]
        alarms += [] if alarms else coverage.unreached_families()
    return alarms


def _suspects(
    project: Project, run: Run, families: list[Comparison], alarms: list[Alarm]
) -> Iterator[Suspect]:
    for family in families:
        yield from suspects(family, [a for a in alarms if a.family == family.now.family.name])
    # A Python callback's values have no fingerprints, so an alarm puts all of them in doubt.
    on_values = (a for a in alarms if a.kind == "selectors" and not a.target.startswith(FOLLOW))
    for name, rule in {alarm.family: alarm.rule for alarm in on_values}.items():
        if (data := FamilyRunData(Family(project, run.site, name), run.run)).family.is_watched:
            yield from (suspect(data, item, rule) for item in data.items)


def _settle_pages(
    project: Project,
    run: Run,
    families: list[Comparison],
    alarms: list[Alarm],
    held: Iterable[Suspect],
) -> None:
    """Keep all the pages of a family with an alarm, and elsewhere those with a suspect record."""
    alarmed = {alarm.family for alarm in alarms if alarm.kind == "selectors"}
    attempts = indexed((one.attempt, None) for one in held if one.rule != ADVERT)
    visits: list[Iterable[Visit]] = [family.now.visits.values() for family in families]
    if alarmed and run.spider:  # A callback's POST requests may share one address.
        visits.append(Ledger(project.state).visits("run = ? AND version = 0", run.run))
    needed = (v for v in chain(*visits) if v.family in alarmed or v.attempt in attempts)
    PageStore(project.state).settle(run.site, run.run, needed, is_over=run.state == "complete")
