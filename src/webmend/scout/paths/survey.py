"""A survey walks a site and samples each kind of link, the most promising first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from webmend.crawl.fetcher import Fetched
from webmend.learn.links import Link, links_of
from webmend.learn.names import words
from webmend.page import Page
from webmend.project.site import Site
from webmend.project.strategy import Strategy
from webmend.scout.paths.addresses import (
    AVOIDED,
    PAGE_KEY,
    VIEW_KEY,
    is_beneath,
    is_distinctive,
    keys_of,
    narrows,
    shape_of,
    unpaged,
)
from webmend.scout.paths.data_links import Way, links_by, ways_in_data
from webmend.secrets import scrub_url
from webmend.skills import Visitor
from webmend.skills.visitor import OPEN

BARE = r"^[^?#]+"
# These are the places of URLs that no link gave.
START, SITEMAP, CALL, FURTHER = "start", "sitemap", "call", "further"
PATIENCE, MAX_VISITS = 3, 30  # pages of one kind: in a row with nothing new, and in all
BUDGET_SHARE = 0.5
PROMISING = frozenset(words("products catalogue catalog shop category collections all items next"))
UNPROMISING = frozenset(words("about contact terms privacy imprint help faq account careers blog"))

UrlKind = tuple[object, ...]


@dataclass(frozen=True)
class FoundUrl:
    """This is a URL, with where and how it was first found."""

    url: str
    place: str
    hops: int = 0
    parent: str | None = None
    priority: int = 0

    @cached_property
    def kind(self) -> UrlKind:
        return self.place, shape_of(self.url), self.priority


@dataclass(frozen=True)
class VisitedPage:
    url: str
    fetched: Fetched
    page: Page
    links: list[Link]


@dataclass
class Survey:
    visitor: Visitor
    site: Site
    strategy: Strategy
    hops: int
    topic: frozenset[str]  # the words in the fields' names and descriptions
    names: Collection[str]  # known records' values, which a link may have as its text
    samples: Collection[str]  # URLs that are known to exist
    sitemaps: Callable[[], Iterable[str]]  # It fetches their pages' URLs, once they are needed.
    skipped: Collection[UrlKind] = ()  # URL shapes that are known to be records
    urls: dict[str, FoundUrl] = field(default_factory=dict)
    visited: dict[str, VisitedPage] = field(default_factory=dict)
    unretrieved: dict[str, Fetched] = field(default_factory=dict)
    is_brief: bool = False  # A few pages of each list are enough.
    cut_short: bool = False  # The survey left a kind of page that still led to new ones.

    def __post_init__(self) -> None:
        self._waiting: dict[UrlKind, list[FoundUrl]] = defaultdict(list)
        self._visits: Counter[UrlKind] = Counter()
        self._idle: Counter[UrlKind] = Counter()
        self._shapes = set(map(shape_of, self.samples))
        self._in_data: dict[Way, None] = {}

    def add(self, urls: Iterable[str], place: str, hops: int = 0) -> None:
        for url in filter(self.site.covers, urls):
            self._add(FoundUrl(url, place, hops))

    def walk(self, beneath: str | None = None) -> "Survey":
        """Visit pages, if need be only those beneath one, until no kind brings anything new."""
        self.add(() if beneath else self.sitemaps(), SITEMAP, hops=1)
        return self.exhaust(
            lambda entry: (
                self._idle[entry.kind] < PATIENCE - self.is_slow
                and (not beneath or is_beneath(entry.url, beneath))
            )
        )

    def visit_all(self, kind: UrlKind) -> None:
        self.exhaust(lambda entry: entry.kind == kind)

    def visit_further(self, url: str, first: str) -> VisitedPage | None:
        """Visit a page of the list that begins at `first`. Paging costs no hop."""
        self._add(FoundUrl(url, FURTHER, self.urls[first].hops, first))
        if url not in self.visited and url not in self.unretrieved:
            self._visit(self.urls[url], self.urls[first].hops)
        return self.visited.get(url)

    def first_of(self, url: str) -> str:
        """Return a page of the same kind as one that was not visited."""
        entry = self.urls.get(url)
        return next((u for u in self.visited if entry and self.urls[u].kind == entry.kind), "")

    @property
    def starts(self) -> list[str]:
        return [url for url, entry in self.urls.items() if entry.place in (START, CALL)]

    @property
    def start(self) -> str:
        return next(iter(self.urls))

    @property
    def is_spent(self) -> bool:
        """Tell whether the rest of the budget is needed for the trial crawl."""
        return self.visitor.budget.share_used > BUDGET_SHARE

    def exhaust(self, is_wanted: Callable[[FoundUrl], bool]) -> "Survey":
        while True:
            firsts = (entries[0] for entries in self._waiting.values() if entries)
            due = [entry for entry in firsts if is_wanted(entry) and self._may_visit(entry)]
            if not due:
                return self
            kind = min(due, key=self._turn).kind
            entry = self._waiting[kind][-(self._visits[kind] % 2)]  # from both ends
            self._visit(entry, entry.hops)

    @property
    def is_slow(self) -> bool:
        return self.visitor.is_slow(self.strategy)

    def unvisited(self) -> list[FoundUrl]:
        return [entry for entries in self._waiting.values() for entry in entries]

    def varied(self) -> list[str]:
        """Return the first page of each kind, largest kind first, as that tends to be records."""
        sizes = Counter(entry.kind for entry in self.urls.values())
        firsts = {self.urls[url].kind: url for url in reversed(self.visited)}
        return [firsts[kind] for kind, _ in sizes.most_common() if kind in firsts]

    def _add(self, entry: FoundUrl) -> None:
        if entry.url not in self.urls:
            self.urls[entry.url] = entry
            self._waiting[entry.kind].append(entry)

    def _may_visit(self, entry: FoundUrl) -> bool:
        """Apply the limits on visits. A browser reads only two further pages of a listing."""
        visited = self._visits[entry.kind]
        is_further = unpaged(entry.url) != entry.url
        if entry.place == FURTHER:
            return False
        if not entry.hops:
            return True
        if shape_of(entry.url) in self.skipped or (self.is_slow and is_further and visited > 1):
            return False
        is_left = self.is_spent or visited >= MAX_VISITS
        self.cut_short |= is_left
        return not is_left

    def _visit(self, entry: FoundUrl, depth: int) -> None:
        url, fetched = entry.url, self.visitor.get(entry.url, self.strategy)
        self._waiting[entry.kind].remove(entry)
        self._visits[entry.kind] += 1
        self._idle[entry.kind] += 1
        if not fetched.page or fetched.outcome not in OPEN:
            self.unretrieved[url] = fetched
            return
        links = list(self.links_on(fetched.page)) if depth < self.hops else []
        self.visited[url] = VisitedPage(url, fetched, fetched.page, links)
        for link in (link for link in links if link.url not in self.urls):
            priority = self._priority(link, url)
            hops = max(depth + (unpaged(link.url) == link.url), 1)
            self._add(FoundUrl(link.url, link.place, hops, url, priority))
            if priority >= 0:
                self._idle[entry.kind] = 0

    def _turn(self, entry: FoundUrl) -> tuple[int, int]:
        return self._visits[entry.kind] - 2 * entry.priority, entry.hops

    def _priority(self, link: Link, parent: str) -> int:
        if narrows(link.url, parent):
            return -1
        if link.text in self.names:
            return 3
        said = set(words(f"{link.text} {link.url.split('/', 3)[-1]}"))
        is_like_a_sample = shape_of(link.url) in self._shapes
        return is_like_a_sample + bool(said & (self.topic | PROMISING)) - bool(said & UNPROMISING)

    def links_on(self, page: Page) -> Iterator[Link]:
        for link in (*(links_of(page) if page.json is None else ()), *self._data_links(page)):
            if self._is_avoided(link.url):
                continue
            if self.site.covers(link.url) and scrub_url(link.url) == link.url:
                yield from self._without_views(link, page)

    def _data_links(self, page: Page) -> Iterator[Link]:
        """Yield the links in the page's JSON, trying the selectors from earlier pages too."""
        self._in_data |= dict.fromkeys(ways_in_data(page, self.samples))
        yield from (link for way in self._in_data for link in links_by(way, page))

    def _is_avoided(self, url: str) -> bool:
        is_like_a_sample = shape_of(url) in self._shapes and is_distinctive(shape_of(url))
        return bool(AVOIDED.search(url)) and not is_like_a_sample

    def _without_views(self, link: Link, page: Page) -> Iterator[Link]:
        """Drop or strip a link to a sorted or filtered view: those add nothing, and may not end."""
        keys = keys_of(link.url)
        views = [key for key in keys if VIEW_KEY.fullmatch(key)]
        # Where the known records need no query, one only says where the visitor came from.
        plain = shape_of(link.url.partition("?")[0])
        is_tracked = bool(keys) and plain in self._shapes and is_distinctive(plain)
        if not (views or is_tracked) or shape_of(link.url) in self._shapes or link.template:
            yield link
        elif is_tracked or len(views) == len(keys):
            bare = link.selector.model_copy(update={"regex": BARE})
            yield replace(link, url=link.url.partition("?")[0], selector=bare)
        elif any(map(PAGE_KEY.fullmatch, keys)) or not narrows(link.url, page.url):
            yield link
