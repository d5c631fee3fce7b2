"""A walk over a site that samples each kind of link, the most promising first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from webmend.crawl.fetcher import Fetched
from webmend.extract.select import select
from webmend.learn.links import Link, absolute, links_of
from webmend.learn.names import words
from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.project.site import Site
from webmend.project.strategy import Strategy
from webmend.scout.paths.addresses import (
    PAGE_KEY,
    SHUNNED,
    VIEW_KEY,
    keys_of,
    narrows,
    shape_of,
    unpaged,
)
from webmend.scout.paths.data_links import link_selectors
from webmend.secrets import scrub_url
from webmend.skills import Visitor

BARE = r"^[^?#]+"
START, SITEMAP, CALL = "start", "sitemap", "call"  # places that are on no page
PATIENCE, MOST = 3, 30  # pages of one kind: in a row with nothing new, and in all
BUDGET_SHARE = 0.5
PROMISING = frozenset(words("products catalogue catalog shop category collections all items next"))
UNPROMISING = frozenset(words("about contact terms privacy imprint help faq account careers blog"))

Kind = tuple[object, ...]


@dataclass(frozen=True)
class FoundUrl:
    """An address, as it was first found."""

    url: str
    place: str
    hops: int = 0
    parent: str | None = None
    promise: int = 0

    @cached_property
    def kind(self) -> Kind:
        return self.place, shape_of(self.url), self.promise


@dataclass(frozen=True)
class VisitedPage:
    fetched: Fetched
    page: Page
    links: list[Link]


@dataclass
class Survey:
    visitor: Visitor
    site: Site
    strategy: Strategy
    hops: int
    topic: frozenset[str]  # the words of the fields
    names: Collection[str]  # of known records, which a link may have as its text
    samples: Collection[str]  # addresses known to exist
    skipped: Collection[Kind] = ()  # shapes of address that are known to be records
    leads: dict[str, FoundUrl] = field(default_factory=dict)
    stops: dict[str, VisitedPage] = field(default_factory=dict)
    barred: dict[str, Fetched] = field(default_factory=dict)
    shunned: set[str] = field(default_factory=set)
    cut_short: bool = False  # it left a kind of page that still led to new ones

    def __post_init__(self) -> None:
        self._waiting: dict[Kind, list[FoundUrl]] = defaultdict(list)
        self._visited: Counter[Kind] = Counter()
        self._barren: Counter[Kind] = Counter()
        self._shapes = set(map(shape_of, self.samples))
        self._in_data: dict[Selector, None] = {}

    def add(self, urls: Iterable[str], place: str, hops: int = 0) -> None:
        for url in filter(self.site.covers, urls):
            self._add(FoundUrl(url, place, hops))

    def walk(self) -> "Survey":
        """Until no kind of link brings anything new."""
        return self.exhaust(lambda lead: self._barren[lead.kind] < PATIENCE - self.is_slow)

    def exhaust(self, is_wanted: Callable[[FoundUrl], bool]) -> "Survey":
        while True:
            firsts = (leads[0] for leads in self._waiting.values() if leads)
            due = [lead for lead in firsts if is_wanted(lead) and self._may_visit(lead)]
            if not due:
                return self
            kind = min(due, key=self._turn).kind
            self._visit(self._waiting[kind][-(self._visited[kind] % 2)])  # from both ends

    @property
    def is_slow(self) -> bool:
        return self.visitor.is_slow(self.strategy)

    def unvisited(self) -> list[FoundUrl]:
        return [lead for leads in self._waiting.values() for lead in leads]

    def was_followed(self, url: str) -> bool:
        """Whether its links are known: those of a page at the last hop are not read."""
        return url in self.stops and self.leads[url].hops < self.hops

    def varied(self) -> list[str]:
        """The first page of each kind, the largest kinds first: those tend to be the records."""
        sizes = Counter(lead.kind for lead in self.leads.values())
        firsts = {self.leads[url].kind: url for url in reversed(self.stops)}
        return [firsts[kind] for kind, _ in sizes.most_common() if kind in firsts]

    def _add(self, lead: FoundUrl) -> None:
        if lead.url not in self.leads:
            self.leads[lead.url] = lead
            self._waiting[lead.kind].append(lead)

    def _may_visit(self, lead: FoundUrl) -> bool:
        """To a browser, two further pages of a listing show well enough how it goes on."""
        visited = self._visited[lead.kind]
        is_further = unpaged(lead.url) != lead.url
        if not lead.hops:
            return True
        if shape_of(lead.url) in self.skipped or (self.is_slow and is_further and visited > 1):
            return False
        is_left = self.visitor.budget.share_used > BUDGET_SHARE or visited >= MOST
        self.cut_short |= is_left
        return not is_left

    def _visit(self, lead: FoundUrl) -> None:
        url, fetched = lead.url, self.visitor.get(lead.url, self.strategy)
        self._waiting[lead.kind].remove(lead)
        self._visited[lead.kind] += 1
        self._barren[lead.kind] += 1
        if not fetched.page or fetched.outcome not in ("valid", "empty_shell"):
            self.barred[url] = fetched
            return
        links = list(self._links(fetched.page)) if lead.hops < self.hops else []
        self.stops[url] = VisitedPage(fetched, fetched.page, links)
        for link in (link for link in links if link.url not in self.leads):
            promise = self._promise(link, url)
            is_onward = unpaged(link.url) != link.url and lead.hops  # the same listing still
            self._add(FoundUrl(link.url, link.place, lead.hops + (not is_onward), url, promise))
            if promise >= 0:
                self._barren[lead.kind] = 0

    def _turn(self, lead: FoundUrl) -> tuple[int, int]:
        return self._visited[lead.kind] - 2 * lead.promise, lead.hops

    def _promise(self, link: Link, parent: str) -> int:
        if narrows(link.url, parent):
            return -1
        if link.text in self.names:
            return 3
        said = set(words(f"{link.text} {link.url.split('/', 3)[-1]}"))
        is_like_a_sample = shape_of(link.url) in self._shapes
        return is_like_a_sample + bool(said & (self.topic | PROMISING)) - bool(said & UNPROMISING)

    def _links(self, page: Page) -> Iterator[Link]:
        for link in (*(links_of(page) if page.json is None else ()), *self._data_links(page)):
            if self._is_shunned(link.url):
                self.shunned.add(link.url)
            elif self.site.covers(link.url) and scrub_url(link.url) == link.url:
                yield from self._without_views(link, page)

    def _data_links(self, page: Page) -> Iterator[Link]:
        """What one page has shown about links in JSON is tried on every later one."""
        self._in_data |= dict.fromkeys(link_selectors(page, self.samples))
        for selector in self._in_data:
            for node in select(selector, page):
                if isinstance(node.data, str) and (url := absolute(page.url, node.data)):
                    yield Link(url, "", str(selector), selector)

    def _is_shunned(self, url: str) -> bool:
        is_like_a_sample = shape_of(url) in self._shapes and shape_of(url)[1:] != (1, ())
        return bool(SHUNNED.search(url)) and not is_like_a_sample

    def _without_views(self, link: Link, page: Page) -> Iterator[Link]:
        """A sorted or filtered view shows nothing new, and there may be no end of them."""
        keys = keys_of(link.url)
        views = [key for key in keys if VIEW_KEY.fullmatch(key)]
        if not views or shape_of(link.url) in self._shapes:
            yield link
        elif len(views) == len(keys):
            bare = link.selector.model_copy(update={"regex": BARE})
            yield replace(link, url=link.url.partition("?")[0], selector=bare)
        elif any(map(PAGE_KEY.fullmatch, keys)) or not narrows(link.url, page.url):
            yield link
