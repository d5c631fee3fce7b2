"""A route is the least set of pages that leads from the start to every record of one kind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from webmend.page import Page
from webmend.scout.paths.addresses import is_a_view, is_beneath, unpaged
from webmend.scout.paths.series import Series, series_from
from webmend.scout.paths.sorting import Sorter
from webmend.scout.paths.survey import FURTHER, SITEMAP, Survey, UrlKind, VisitedPage
from webmend.scout.source import Source
from webmend.skills import BudgetError


@dataclass
class SiteRoute:
    source: Source
    survey: Survey
    records: set[str] = field(default_factory=set)  # the pages that hold records
    listings: set[str] = field(default_factory=set)  # the pages that only lead to them
    links: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by their page
    series: list[Series] = field(default_factory=list)
    starts: list[str] = field(default_factory=list)
    uses_sitemaps: bool = False
    pages: list[Page] = field(default_factory=list)  # the records' pages that were read
    found: set[str] = field(default_factory=set)  # one entry for each record that was seen
    left_out: list[str] = field(default_factory=list)  # They stand among the records' links.
    others: set[str] = field(default_factory=set)  # They were read, and hold no records.
    aliases: set[str] = field(default_factory=set)  # the examples' addresses, as they are linked
    is_one_list: bool = False  # Nothing but the list at the start is read.

    @property
    def is_paged(self) -> bool:
        return any(series.pager for series in self.series)


class RouteFinder:
    def __init__(self, survey: Survey, source: Source, *, is_lenient: bool = False) -> None:
        self.survey, self.sorter = survey, Sorter(survey, source, is_lenient)
        self.route = SiteRoute(source, survey)

    def find(self) -> SiteRoute:
        """Take the list at the start for all that is wanted, if it can be. Else look further."""
        survey, sorter = self.survey, self.sorter
        survey.exhaust(lambda entry: not entry.hops)
        sorter.sort()
        lists = [url for url in survey.starts if url in survey.visited and self._is_a_list(url)]
        series = self._series(lists[0]) if len(lists) == 1 else None
        if series and series.pager and (self._has_the_examples(series) or not series.has_ended):
            self.route.is_one_list = True
            return self._finished([series])
        if lists == [survey.start] and urlsplit(unpaged(survey.start)).path.strip("/"):
            # A list that is not the home page stands for itself, and for the lists beneath it.
            chosen = self._cover(beneath=survey.start)
            if any(map(self._has_the_examples, chosen)):
                return self._finished(chosen)
        if not survey.hops and sorter.is_a_record(survey.start):
            self._reach([survey.start])
            return self._finished([])
        chosen = self._cover()
        if self._is_only_a_teaser(chosen):
            raise BudgetError("the budget did not last for a look beyond the start page's records")
        return self._finished(chosen)

    def _is_only_a_teaser(self, chosen: list[Series]) -> bool:
        """Tell whether the start page is the only list, with links that there was no budget for."""
        survey = self.survey
        if not survey.cut_short or [series.urls for series in chosen] != [[survey.start]]:
            return False
        read = {survey.urls[url].kind for url in (*survey.visited, *survey.unretrieved)}
        unread = (entry for entry in survey.unvisited() if entry.url not in self.sorter.records)
        return any(entry.priority >= 0 and entry.kind not in read for entry in unread)

    def _is_a_list(self, url: str) -> bool:
        if self._holds_rows(url):
            return True
        return not self.sorter.is_a_record(url) and len(self._links(self.survey.visited[url])) > 1

    def _links(self, visit: VisitedPage) -> set[str]:
        return self.sorter.links(visit)

    def _rows(self, visit: VisitedPage) -> set[str]:
        return self.sorter.identities(visit.page)

    def _holds_rows(self, url: str) -> bool:
        return self.sorter.has_rows and self.sorter.holds_records(url)

    def _series(self, url: str, known: Iterable[str] = ()) -> Series:
        if self._holds_rows(url):  # An example's page may then be any page of this list.
            return series_from(self.survey, url, self._rows, set(known), ())
        return series_from(self.survey, url, self._links, set(known), self.survey.samples)

    def _has_the_examples(self, series: Series) -> bool:
        given = self.sorter.given
        rows = {one for url in given for one in self.sorter.identities(self.sorter.pages[url])}
        return not series.items.isdisjoint(given | rows)

    def _cover(self, beneath: str | None = None) -> list[Series]:
        """Survey the site, and choose the fewest kinds of listing that reach every record."""
        survey, sorter = self.survey, self.sorter
        survey.walk(beneath)
        sorter.sort()
        kinds: dict[UrlKind, list[Series]] = defaultdict(list)
        known: set[str] = set()
        for kind in self._kinds_of_listing(beneath):
            survey.visit_all(kind)
            further = {url for some in kinds.values() for one in some for url in one.urls}
            for url in [url for url in survey.visited if survey.urls[url].kind == kind]:
                if url not in further:
                    kinds[kind].append(series := self._series(url, known))
                    further.update(series.urls + series.spare)
                    known |= series.items
        sorter.sort()
        chosen: list[Series] = []
        while kinds:
            reached = {one for series in chosen for one in (*series.items, *series.urls)}
            gains = {kind: _gain(some, reached) for kind, some in kinds.items()}
            if not gains[best := max(gains, key=gains.__getitem__)][0]:
                break
            chosen += kinds.pop(best)
        # A list that only lies on the way is read to its end too.
        parents = {url for series in chosen for url in self._lineage(series.urls[0])}
        left = (series for some in kinds.values() for series in some if series.pager)
        chosen += [
            s for s in left if parents.intersection(s.urls) and not self._holds_rows(s.urls[0])
        ]
        self.route.uses_sitemaps = not beneath and self._sitemaps_add_to(chosen)
        return chosen

    def _kinds_of_listing(self, beneath: str | None) -> list[UrlKind]:
        """List the kinds of page that show records or link to them, the nearest first."""
        survey, sorter, kinds = self.survey, self.sorter, {}
        for url, visit in survey.visited.items():
            entry = survey.urls[url]
            is_again = is_a_view(url, entry.parent or url) and url not in sorter.given
            is_further = entry.place == FURTHER or (entry.parent and unpaged(url) != url)
            if is_again or is_further or (beneath and not is_beneath(url, beneath)):
                continue
            is_listed = url in sorter.records or not entry.hops
            if (is_listed and self._holds_rows(url)) or self._links(visit):
                kinds[entry.kind] = entry.hops
        return sorted(kinds, key=kinds.__getitem__)

    def _sitemaps_add_to(self, chosen: list[Series]) -> bool:
        listed = {url for url in self.sorter.records if self.survey.urls[url].place == SITEMAP}
        reached = {one for series in chosen for one in (*series.items, *series.urls)}
        return bool(listed - reached - self.survey.unretrieved.keys())

    def _finished(self, chosen: list[Series]) -> SiteRoute:
        route, survey, sorter = self.route, self.survey, self.sorter
        for series in chosen:
            pages = {*series.urls, *series.spare}
            if self._holds_rows(series.urls[0]):
                route.records |= pages
                route.found |= series.items
                continue
            route.listings |= pages
            route.records |= series.items
            for url in series.urls:
                route.links[url] |= self._links(survey.visited[url])
        if route.uses_sitemaps:
            route.records |= {url for url in sorter.records if survey.urls[url].place == SITEMAP}
        firsts = [series.urls[0] for series in chosen]
        self._reach(firsts)
        route.series = list(chosen)
        if sorter.has_rows:
            self._read_rows(firsts)
        else:
            route.found = set(route.records)
        route.listings -= route.records
        route.starts = route.starts or [survey.start]
        visited = {url: visit.page for url, visit in survey.visited.items() if sorter.has_rows}
        read = visited | sorter.pages
        route.pages = [read[url] for url in sorted(route.records & read.keys())]
        read_alone = () if sorter.has_rows else list(sorter.pages)
        route.others = {url for url in read_alone if not sorter.holds_records(url)}
        route.left_out, route.aliases = sorted(sorter.left_out), sorter.given & route.records
        return route

    def _reach(self, firsts: list[str]) -> None:
        """Add the pages on the way to these, each with the others of its kind."""
        route, entries = self.route, self.survey.urls
        on_the_way = {url for first in firsts for url in self._lineage(first)}
        kinds = {entries[url].kind for url in on_the_way if entries[url].parent}
        unread = (entry.url for entry in self.survey.unvisited() if entry.kind in kinds)
        for url in dict.fromkeys([*sorted(on_the_way), *unread]):
            is_a_record = url in self.sorter.records or (
                url in self.survey.starts and self.sorter.is_a_record(url)
            )
            (route.records if is_a_record else route.listings).add(url)
            if parent := entries[url].parent:
                route.links[parent].add(url)
            elif entries[url].place == SITEMAP:
                route.uses_sitemaps = True
            else:
                route.starts.append(url)
        if route.uses_sitemaps and not route.starts:
            route.listings.add(self.survey.start)

    def _read_rows(self, firsts: list[str]) -> None:
        """Count the rows of the pages that a listing leads to, and see whether they go on."""
        route, pages = self.route, self.sorter.pages
        linked = sorted(route.records & pages.keys() - set(firsts))
        linked.sort(key=lambda url: -len(self.sorter.identities(pages[url])))
        further = {url for series in route.series for url in series.urls}
        for rank, url in enumerate(url for url in linked if url not in further):
            route.found |= self.sorter.identities(pages[url])
            if rank < 3 and self.survey.visit_further(url, url):
                route.series.append(series := self._series(url))
                route.records.update(series.urls + series.spare)
                route.found |= series.items

    def _lineage(self, url: str | None) -> Iterator[str]:
        while url is not None and url in self.survey.urls:
            yield url
            url = self.survey.urls[url].parent


def _gain(some: list[Series], reached: set[str]) -> tuple[int, int]:
    """Rank a kind of listing by the records that it adds, and then by how few pages it takes."""
    added = {item for series in some for item in series.items} - reached
    return len(added), -sum(len(series.urls) for series in some)
