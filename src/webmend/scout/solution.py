"""This module tests one source fully: a route to its pages, the gate, and a trial crawl."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from webmend.page import Page
from webmend.repair.results import Verdict
from webmend.review.scratch import failures_with
from webmend.scout.carrying import with_carried
from webmend.scout.investigation import DeadEndError, Investigation, Unfinished
from webmend.scout.paths.explorer import Explorer
from webmend.scout.paths.retrieval import find_route
from webmend.scout.paths.route import SiteRoute
from webmend.scout.proving import induced
from webmend.scout.settling import settle, with_key
from webmend.scout.site_draft import SiteDraft
from webmend.scout.source import Source, differences
from webmend.scout.trial import TrialCrawl, page_limit, try_out

HEAD_START = 4  # So many record pages start a short crawl, or it might end among the listings.
ATTEMPTS = 2  # Like any proposal, a source gets one revision.
SLACK = 0.02  # A list may change by this share while it is being read.


@dataclass(frozen=True)
class Solution:
    """This is a source and its route, which have passed the gate and a trial crawl."""

    route: SiteRoute
    site_draft: SiteDraft
    verdict: Verdict
    trial: TrialCrawl

    @property
    def source(self) -> Source:
        return self.route.source


def try_source(explorer: Explorer, source: Source) -> Solution:
    """Return the solution, or raise DeadEndError and leave the draft as far as it came."""
    investigation = explorer.investigation
    route = find_route(explorer, source, is_lenient=source.is_induced)
    if source.is_induced:
        sample = _to_learn_from(source, route.pages)
        source = induced(investigation, source.probe, source.strategy, source.examples, sample)
        route = find_route(explorer, source)
    route = replace(route, source=with_carried(investigation, route))
    if route.source.carried:
        route.uses_sitemaps = False  # No row leads to a page that only a sitemap lists.
    attempt = _SourceTest(explorer, replace(route, pages=_to_learn_from(source, route.pages)))
    try:
        return attempt.run()
    except DeadEndError as dead_end:
        investigation.leave(Unfinished(attempt.draft(), attempt.route, attempt.stage, dead_end))
        raise


@dataclass
class _SourceTest:
    explorer: Explorer
    route: SiteRoute
    stage: int = 0  # An attempt that came further leaves the better draft.

    @property
    def investigation(self) -> Investigation:
        return self.explorer.investigation

    def run(self) -> Solution:
        investigation, name = self.investigation, self.investigation.family.name
        self._check_route()
        doubted: list[str] = []
        for self.stage in range(1, ATTEMPTS + 1):
            source, verdict = settle(investigation, self.route.source, self.route.pages, doubted)
            self.route.source = source
            site_draft = self._replayed()
            trial = self._trial(site_draft)
            faults = [*map(DeadEndError, trial.faults), *self._shortfalls(trial)]
            counts = f"{trial.run.records} records from {trial.run.pages} pages"
            said = "; ".join(map(str, faults)) or counts
            investigation.log.note("trial crawl", said, passed=not faults)
            if not faults:
                if keyed := with_key(source, trial.records[name]):
                    with suppress(DeadEndError):
                        self.route.source = keyed
                        site_draft = self._replayed()
                return Solution(self.route, site_draft, verdict, trial)
            own = (alarm.target for alarm in trial.alarms if alarm.family == name)
            doubted = [target for target in own if target in source.extractor.schema.fields]
            if not (trial.failing[name] or doubted):
                break
            self.route.pages = [*trial.failing[name], *self.route.pages]
            self._learn_again()
        raise DeadEndError(f"it fails its trial crawl: {faults[0]}", faults[0].needs)

    def draft(self) -> SiteDraft:
        routes = self.investigation.routes | {self.investigation.family.name: self.route}
        return SiteDraft.of(self.investigation, routes, self.explorer)

    def _check_route(self) -> None:
        route, source = self.route, self.route.source
        if source.faults:
            faults = "; ".join(f"{name} {why}" for name, why in source.faults.items())
            is_open = source.faults.keys() <= source.layout.fields.keys()
            needs = "that value as the example's page shows it today, or a selector for it"
            raise DeadEndError(faults, "a second example, from that page" if is_open else needs)
        if not route.found:
            problem = f"no link and no sitemap leads from {route.starts[0]} to a record"
            needs = "a start URL that leads to the records, such as their list"
            if route.starts[0] in (example.page.url for example in source.examples):
                needs += ", an example from a page with several rows, or --hops 0 for this one page"
            raise DeadEndError(problem, needs)
        if len(route.left_out) > len(route.found):
            problem = f"most pages like the example cannot be read, such as {route.left_out[0]}"
            raise DeadEndError(problem)
        count = f"{len(route.survey.visited)} pages lead to {len(route.found)} records"
        self.investigation.log.note("survey", count)
        needs = "a way to the list's further pages in the draft's follow or paging"
        for series in (series for series in route.series if series.has_ended):
            first, found = series.urls[0], len(series.items)
            if series.total and found < (1 - SLACK) * series.total:
                raise DeadEndError(
                    f"{first} states a total of {series.total}, and {found} were found", needs
                )
            if series.missed:
                needs += ", or --hops 0 for the first page alone"
                raise DeadEndError(f"the paging of {first} does not lead to {series.missed}", needs)

    def _learn_again(self) -> None:
        """Choose the selectors again, now that pages are known on which they fail."""
        old = self.route.source
        if old.is_induced and not old.carried:
            with suppress(DeadEndError):
                pages = self.route.pages
                new = induced(self.investigation, old.probe, old.strategy, old.examples, pages)
                is_as_good = not new.faults and bool(new.layout.rows) == bool(old.layout.rows)
                self.route.source = new if is_as_good else old

    def _replayed(self) -> SiteDraft:
        site_draft, investigation = self.draft(), self.investigation
        files = site_draft.files()
        if failures := failures_with(investigation.project, investigation.assignment.site, files):
            raise DeadEndError(f"its files fail their replay: {failures[0]}")
        return site_draft

    def _trial(self, site_draft: SiteDraft) -> TrialCrawl:
        investigation, route = self.investigation, self.route
        budget, assignment = investigation.visitor.budget, investigation.assignment
        is_slow = any(family.strategy.engines for family in site_draft.families)
        trials = len(assignment.families) - len(investigation.routes)
        limit = page_limit(budget, is_brief=is_slow or bool(route.source.precedent), trials=trials)
        head_start = []
        if sum(len(family.urls) for family in site_draft.families) > limit:
            unlearnt = sorted(route.records - {page.url for page in route.pages})
            is_alone = not route.source.carried and not route.survey.strategy.api
            head_start = [url for url in unlearnt if is_alone and "#" not in url][:HEAD_START]
        files = site_draft.files()
        return try_out(investigation.project, assignment, files, budget, limit, head_start)

    def _shortfalls(self, trial: TrialCrawl) -> Iterator[DeadEndError]:
        """Yield what the crawl missed. Only a complete crawl has to find all the known records."""
        route, records = self.route, trial.records[self.investigation.family.name]
        if not trial.is_whole:
            return
        schema = self.investigation.schema
        known = [values for example in route.source.known_good for values in example.records]
        closest = min(
            (differences(a, b, schema) for a in records for b in known), key=len, default=[]
        )
        if closest and 2 * len(closest) < len(known[0]):
            yield DeadEndError(f"it gave the example another {closest[0]}")
        elif closest:
            problem = "no link and no sitemap leads to any of the examples"
            yield DeadEndError(problem, "a start URL that leads to them, such as their list")
        # A list of pages with rows counts the pages, and not the records.
        counts_records = not (route.source.layout.rows and route.listings)
        total = max((one.total or 0 for one in route.series if counts_records), default=0)
        if len(records) < (1 - SLACK) * total:
            yield DeadEndError(f"the site states a total of {total}, and it gave {len(records)}")
        elif len(records) < len(route.found) / 2:
            yield DeadEndError(f"it gave {len(records)} of the {len(route.found)} that were seen")


def _to_learn_from(source: Source, pages: list[Page]) -> list[Page]:
    """Hold back every third passing page, so that even a small site has some left to test on."""
    passing = [page for page in pages if not source.extractor(page).problems]
    return [page for page in pages if page not in passing[2::3]]
