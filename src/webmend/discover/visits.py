"""Visit a few pages of each site among the results, and rank the sites by what was read."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import urldefrag

from w3lib.url import safe_url_string

from webmend.crawl.fetcher import Fetched, Fetcher
from webmend.discover.reading import SampleRecord, is_small, samples_of
from webmend.extract.links import links_at
from webmend.learn.rows import repeated
from webmend.page import Page
from webmend.page.limits import Unreadable
from webmend.project.schema import Schema
from webmend.project.selectors import Selector
from webmend.project.site import host_of
from webmend.review.markdown import one_line
from webmend.secrets import scrub_text, scrub_url

SITES_AT_ONCE, PAGES_A_SITE, HITS_A_SITE, ROW_SETS, MAX_LINKS = 8, 5, 2, 2, 100
LINK = "//a[not(contains(@rel, 'nofollow'))]/@href"
HOST = re.compile(r"[a-z0-9_.:-]+")


@dataclass
class FoundSite:
    url: str  # The scout starts here: at the hit that led to the best sample, after redirects.
    waiting: list[tuple[str, str | None]]  # Each URL has the hit that led to it, unless it is one.
    visited: set[str] = field(default_factory=set)
    sample: SampleRecord = field(default_factory=SampleRecord)
    ready_at: str | None = None  # From this hit the scout should need no example.
    pages: int = 0
    was_read: bool = False
    obstacle: str = "the page budget was used up"

    @property
    def host(self) -> str:
        return _host(self.url)

    @property
    def why_nothing(self) -> str:
        return "no record with these fields was found" if self.was_read else self.obstacle

    def wants_more(self, schema: Schema) -> bool:
        is_done = self.ready_at and len(self.sample.values) == len(schema.fields)
        return bool(self.waiting) and self.pages < PAGES_A_SITE and not is_done

    def take(self, fetched: Fetched, schema: Schema) -> None:
        """Learn from the first waiting URL's page, and choose where to look next."""
        url, hit = self.waiting.pop(0)
        self.visited.add(url)
        self.pages += bool(fetched.attempts)
        if not (page := fetched.valid_page):
            self.obstacle = one_line(scrub_text(f"{fetched.outcome}: {fetched.reason}"))
            if fetched.outcome == "rate_limited":
                self.waiting.clear()
            return
        # A site may have moved, but once it has answered, another host's values are not its own.
        if not (address := _usable(page.url)) or (self.was_read and _host(address) != self.host):
            self.obstacle = "it redirects to an address that holds a secret"
            return
        hit = hit or address
        self.url, self.was_read = self.url if self.was_read else hit, True
        self.visited.add(address)
        with suppress(Unreadable):  # The page is past a limit on its size or on time.
            self._read(page, schema, hit)
            self._add_links(page, hit)

    def _read(self, page: Page, schema: Schema, hit: str) -> None:
        for sample in samples_of(page, schema):
            if not self.sample.values or sample.merit(schema) > self.sample.merit(schema):
                self.sample, self.url = sample, hit
            if sample.needs_no_example:
                self.ready_at = self.ready_at or hit

    def _add_links(self, page: Page, hit: str) -> None:
        """A listing's rows lead to records, so they go before the menus, though after the hits."""
        sets = repeated(page) if is_small(page) else []
        lists = (one.selector.xpath for one in sets if one.selector.xpath)
        firsts = (next(self._links(page, rows + LINK), None) for rows in lists)
        in_rows = list(islice(filter(None, firsts), ROW_SETS))
        hits = [(url, via) for url, via in self.waiting if not via]
        queue = [*hits, *((url, hit) for url in in_rows), *self.waiting]
        for region in ("//main", "//nav", ""):
            queue += [(url, hit) for url in self._links(page, region + LINK)]
        unique: dict[str, str | None] = {}
        for url, via in queue:
            unique.setdefault(url, via)
        self.waiting = [(url, via) for url, via in unique.items() if url not in self.visited]

    def _links(self, page: Page, xpath: str) -> Iterator[str]:
        first = Selector(xpath=f"({xpath})[position() <= {MAX_LINKS}]")
        urls = filter(None, map(_usable, links_at(first, page)))
        return (url for url in urls if _host(url) == self.host and url not in self.visited)


def visit(
    fetcher: Fetcher,
    urls: list[str],
    schema: Schema,
    max_pages: int,
    progress: Callable[[str], None],
) -> list[FoundSite]:
    """Visit the sites in the search's order until the budget is spent, and return them ranked."""
    sites = _by_host(urls)
    # Unlike `fetch_all`, `fetch` gives up on a host whose robots.txt asks for a very long delay.
    with ThreadPoolExecutor(SITES_AT_ONCE) as pool:
        while (left := max_pages - sum(site.pages for site in sites)) > 0:
            due = [site for site in sites if site.wants_more(schema)][: min(left, SITES_AT_ONCE)]
            if not due:
                break
            wanted = [site.waiting[0][0] for site in due]
            for site, url, fetched in zip(
                due, wanted, pool.map(fetcher.fetch, wanted), strict=True
            ):
                progress(f"{fetched.outcome}: {one_line(url)}")
                site.take(fetched, schema)
    # The sort is stable, so the search's order breaks ties.
    return sorted(sites, key=lambda site: _rank(site, schema), reverse=True)


def _rank(site: FoundSite, schema: Schema) -> tuple[object, ...]:
    required, found, sure = site.sample.merit(schema)
    return bool(found), required, found, bool(site.ready_at), sure


def _by_host(urls: list[str]) -> list[FoundSite]:
    hits: dict[str, list[str]] = {}
    for url in dict.fromkeys(filter(None, map(_usable, urls))):
        hits.setdefault(_host(url), []).append(url)
    return [FoundSite(own[0], [(url, None) for url in own[:HITS_A_SITE]]) for own in hits.values()]


def _usable(url: str) -> str | None:
    """Return a web address with no secret in it, escaped, or else None.

    The escapes also keep `${NAME}` out of a site file, where it would be filled with a secret.
    """
    with suppress(ValueError):
        url = safe_url_string(urldefrag(url).url)
        host = host_of(url)
        if host and HOST.fullmatch(host) and scrub_url(url) == url:
            return url
    return None


def _host(url: str) -> str:
    return (host_of(url) or "").removeprefix("www.")
