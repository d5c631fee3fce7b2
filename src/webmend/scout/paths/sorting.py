"""This module works out which of a survey's links lead to records, by reading some of each kind."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import ceil

from webmend.extract.select import select
from webmend.learn.links import Link, place_of
from webmend.page import Page
from webmend.page.text import text_of
from webmend.scout.paths.addresses import is_distinctive, narrows, shape_of
from webmend.scout.paths.survey import FURTHER, SITEMAP, Survey, VisitedPage
from webmend.scout.source import Source
from webmend.skills.visitor import OPEN

SAMPLE, BRIEF_SAMPLE, LEAST_SAMPLE = 16, 5, 2  # pages, in all and of each group
ALIKE = 0.5  # A page is built like an example if this share of the fields stands where they did.
NEAR = 3  # A value's place is known by so many elements around it.

Group = tuple[str, tuple[object, ...]]  # Links with one place and one shape lead to one kind.


@dataclass
class Sorter:
    survey: Survey
    source: Source
    is_lenient: bool = False  # Selectors from one page alone may fail on pages of the same kind.
    pages: dict[str, Page] = field(default_factory=dict)  # as the source retrieves them
    groups: dict[Group, list[str]] = field(default_factory=dict)  # those that lead to records

    def __post_init__(self) -> None:
        self.pages |= {example.page.url: example.page for example in self.source.examples}
        self.given = set(self.pages)  # The examples may have further addresses.
        self._sorted: set[str] = set()  # the pages whose links have been sorted
        self.identities = cache(self.source.identities)
        self._places = cache(self._places_of_fields)

    @property
    def has_rows(self) -> bool:
        return self.source.layout.rows is not None

    @property
    def records(self) -> set[str]:
        """Return the URLs of the pages with records, whether they were read or not."""
        return {url for urls in self.groups.values() for url in urls} - self.left_out

    @property
    def left_out(self) -> set[str]:
        """Return the pages that stand among the records' links, and are of another kind."""
        listed = {url for urls in self.groups.values() for url in urls}
        read = () if self.has_rows else listed & self.pages.keys()
        return {
            url for url in read if not (self.identities(self.pages[url]) or self._is_alike(url))
        }

    def links(self, visit: VisitedPage) -> set[str]:
        """Return the page's links to records."""
        if visit.url not in self._sorted:
            self.sort()
        own = (link.url for link in visit.links if _group(link) in self.groups)
        return set(own) - self.left_out - {visit.page.url}

    def is_a_record(self, url: str) -> bool:
        """Tell a record's own page from a list that shows one in full, by what else it links to."""
        links = self.survey.visited[url].links if url in self.survey.visited else []
        lists = (k for k in links if _group(k) in self.groups and k.place not in self._in_the_frame)
        return (
            not self.has_rows and self.holds_records(url) and (url in self.given or not any(lists))
        )

    def holds_records(self, url: str) -> bool:
        if url not in self.pages and not self._fetched([url]):
            return False
        is_whole = bool(self.identities(self.pages[url]))
        if url not in self.given and self._repeated(self.pages[url]) > self._usually_repeated:
            return False  # It is a list that shows its records in full.
        return url in self.given or (self._is_alike(url) and (is_whole or self.is_lenient))

    def sort(self) -> None:
        """Read some of each group of links that could lead to records, and keep those that do."""
        every, self._sorted = self._groups(), set(self.survey.visited)
        self.given |= set(self._other_addresses(every))
        candidates = self._candidates(every)
        total = len({url for urls in candidates.values() for url in urls}) or 1
        is_brief = self.source.precedent or self.survey.visitor.is_slow(self.source.strategy)
        size = BRIEF_SAMPLE if is_brief else SAMPLE
        found = {}
        for group, urls in sorted(candidates.items(), key=lambda pair: -len(pair[1])):
            wanted = max(ceil(size * len(urls) / total), LEAST_SAMPLE + 2 * self.has_rows)
            if (read := self._sample(urls, wanted)) and self._leads_to_records(urls, read):
                found[group] = urls
        # Menus and related records stand on a record's own page too, and are no list of them all.
        own = {group: urls for group, urls in found.items() if group[0] not in self._in_the_frame}
        self.groups = own if own.keys() - {g for g in own if g[0] == SITEMAP} else found

    def _groups(self) -> dict[Group, list[str]]:
        groups: dict[Group, dict[str, None]] = defaultdict(dict)
        for url, visit in self.survey.visited.items():
            for link in visit.links:
                if link.url in self.given or (link.url != url and not narrows(link.url, url)):
                    groups[_group(link)][link.url] = None
        for entry in self.survey.urls.values():
            if entry.parent is None and entry.place != FURTHER and entry.url != self.survey.start:
                groups[entry.place, shape_of(entry.url)][entry.url] = None
        return {group: list(urls) for group, urls in groups.items()}

    def _other_addresses(self, groups: dict[Group, list[str]]) -> Iterator[str]:
        """Find an example that is linked under another address than the one that was given."""
        linked = {url for urls in groups.values() for url in urls}
        if self.has_rows or not linked.isdisjoint(self.given):
            return
        known = [self.identities(self.pages[url]) for url in self.given]
        names = {url.rstrip("/").rpartition("/")[2] for url in self.given}
        links = (link for visit in self.survey.visited.values() for link in visit.links)
        named = (link.url for link in links if link.text in self.survey.names)
        alike = (url for url in sorted(linked) if url.rstrip("/").rpartition("/")[2] in names)
        for url in self._fetched(list(dict.fromkeys([*alike, *named]))[:LEAST_SAMPLE]):
            if self.identities(self.pages[url]) in known:
                yield url

    def _candidates(self, groups: dict[Group, list[str]]) -> dict[Group, list[str]]:
        """Return the links that are shaped like an example's, or stand beside such links."""
        shapes = set(map(shape_of, self.given))
        if self.has_rows and self.given == {self.survey.start}:  # Its rows may be only a teaser.
            read = self._fetched(list(self.survey.visited))
            return {g: urls for g, urls in groups.items() if not set(read).isdisjoint(urls)}
        places = {place for place, shape in groups if shape in shapes} - {SITEMAP}
        depths = {shape[1:3] for shape in map(shape_of, self.given)}
        return {
            (place, shape): urls
            for (place, shape), urls in groups.items()
            if shape in shapes or (place in places and shape[1:3] in depths)
        }

    def _sample(self, urls: list[str], wanted: int) -> list[str]:
        unread = [url for url in urls if url not in self.pages]
        lacking = wanted - (len(urls) - len(unread))
        if self.survey.is_spent:
            lacking = min(lacking, LEAST_SAMPLE * (len(self.pages) < SAMPLE))
        if lacking > 0 and unread:
            self._fetched(unread[:: ceil(len(unread) / lacking)])
        return [url for url in urls if url in self.pages]

    def _fetched(self, urls: list[str]) -> list[str]:
        # Rows are read from the pages that the survey reads, which for an API are its calls.
        strategy = self.survey.strategy if self.has_rows else self.source.strategy
        for url, fetched in zip(urls, self.survey.visitor.get_all(urls, strategy), strict=True):
            if fetched.page and fetched.outcome in OPEN:
                self.pages.setdefault(url, fetched.page)
        return [url for url in urls if url in self.pages]

    def _leads_to_records(self, urls: list[str], read: list[str]) -> bool:
        holding = sum(map(self.holds_records, read))
        if self.has_rows:  # A post may well have no comments.
            return holding > 0
        is_given = not self.given.isdisjoint(urls)
        return 2 * (sum(map(self._is_alike, read)) if is_given else holding) > len(read)

    def _is_alike(self, url: str) -> bool:
        ours = self._places(self.pages[url])
        known = (self._places(example.page) for example in self.source.examples)
        is_shaped = is_distinctive(shape := shape_of(url)) and shape in map(shape_of, self.given)
        if is_shaped and self.identities(self.pages[url]):
            return True
        return any(len(ours & one) >= ALIKE * len(one) > 0 for one in known)

    def _repeated(self, page: Page) -> int:
        """Count the fields of one value for which the page has three or more."""
        fields, layout = self.source.extractor.schema.fields, self.source.layout
        singles = (one for n, one in layout.fields.items() if not (fields[n].many or one.join))
        texts = (set(map(text_of, select(one, page))) for one in singles if not self.has_rows)
        return sum(len(some) > 2 for some in texts)

    @cached_property
    def _usually_repeated(self) -> float:
        """A comment's date may repeat a field, but only a list repeats half of them."""
        own = max(self._repeated(example.page) for example in self.source.examples)
        return max(own, (len(self.source.layout.fields) - 1) / 2)

    def _places_of_fields(self, page: Page) -> set[tuple[str, ...]]:
        records = self.source.extractor(page).records
        return {
            (name, *("" if element is None else place_of(element)).split("<")[:NEAR])
            for record in records[:SAMPLE]
            for name, value in record.values.items()
            if value.value is not None and self.source.extractor.schema.fields[name].required
            for element in [node.element for node in value.nodes[:1]] or [None]
        } or {(name,) for r in records[:1] for name, v in r.plain().items() if v is not None}

    @cached_property
    def _in_the_frame(self) -> set[str]:
        own = (self.survey.links_on(example.page) for example in self.source.examples)
        return {link.place for links in own for link in links if link.element is not None}


def _group(link: Link) -> Group:
    return link.place, shape_of(link.url)
