"""Crawls with different arguments may share no URL, so links are compared by their kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qs, urlsplit

from webmend.crawl.paging import is_further_page, path_pattern
from webmend.extract.results import FOLLOW
from webmend.history.cases import Alarm
from webmend.learn.built_links import by_name
from webmend.learn.links import Link, links_of
from webmend.learn.targets import layout_of
from webmend.page import Page
from webmend.page.embedded import Path, leaves, walk
from webmend.page.listings import says_it_is_empty
from webmend.project.paging import NEXT
from webmend.repair.gate.reading import matches
from webmend.repair.health.comparison import Comparison
from webmend.repair.health.links import (
    LINKS_LOST,
    Coverage,
    has_new_cursor,
    linked_next_page,
    texts_beyond_the_frame,
)
from webmend.repair.health.rows import NEW_TEXTS, NOTICE_TEXTS


def idle_selectors(coverage: Coverage) -> Iterator[Alarm]:
    """Find link selectors that gave nothing in a whole crawl, on pages that still have links."""
    for family in (one for one in coverage.families if one.is_other_window):
        visits = family.now.largest_first(v for v in family.now.visits.values() if not v.problems)
        names = [name for name, count in family.now.link_counts.items() if not count]
        pages = [page for page, _ in family.read(visits)] if names and family.former_pages else []
        for name in names:
            selector = IdleSelector(coverage, family, name)
            if found := {page.url: why for page in pages if (why := selector.misses(page))}:
                detail = f"finds no link, though {next(iter(found.values()))}"
                yield family.now.alarm(FOLLOW + name, LINKS_LOST, detail, found)


def ignored_page_numbers(coverage: Coverage) -> Iterator[Alarm]:
    """Find lists whose second page now repeats the first, where no page used to repeat."""
    for family in (one for one in coverage.families if one.is_other_window):
        now, before = family.now.visits, family.before.visits
        pairs = [(parent, url) for parent, urls in family.now.links_found.items() for url in urls]
        repeated = [parent for parent, url in pairs if url in now and now[url].repeats]
        ended_otherwise = family.before.link_counts[NEXT] and not any(
            v.repeats for v in before.values()
        )
        further = {url for parent, url in pairs if is_further_page(url, parent)}
        if repeated and ended_otherwise and further.isdisjoint(repeated):
            detail = "the second page of a list shows the first again; check its parameter"
            yield family.now.alarm(FOLLOW + NEXT, "paging_repeats", detail, repeated)


@dataclass(frozen=True)
class IdleSelector:
    coverage: Coverage
    family: Comparison
    name: str

    def misses(self, page: Page) -> str:
        """Say what a page has that this selector should have found."""
        if layout_of(self.family.extractor, page).is_built(self.name):
            return self._lost_value(page)
        if self._is_paging:
            return self._further_page(page)
        if missed := [link.url for link in self._new_links(page) if self._is_alike(link)]:
            is_notice = says_it_is_empty(page)  # It may suggest a few others instead.
            return "" if is_notice and not self._has_items(page) else f"there is {missed[0]}"
        # The addresses have changed too, or what leads to them is no longer an anchor.
        is_lost = self._always_led_somewhere and self._has_items(page)
        return "the page has something to list" if is_lost else ""

    def _lost_value(self, page: Page) -> str:
        """A last page has no cursor either, but it has the cursor's key if the others did."""
        if found := by_name(self.family.extractor, page, self.name):
            return f"there is {found[0]}"
        gone = self._keys - {path for path, _ in walk(page.json)}
        return f"the key {min(gone, key=str)[-1]} is gone" if gone and self._has_items(page) else ""

    @cached_property
    def _keys(self) -> set[Path]:
        """Return the paths that held the value, and that every known-good page had."""
        former = [page for page, _ in self.family.former_pages]
        held = {
            path
            for page in former
            for node in matches(layout_of(self.family.extractor, page).follow.get(self.name), page)
            for path, value in leaves(page.json)
            if value == node.data and all(isinstance(step, str) for step in path)
        }
        return held.intersection(*({path for path, _ in walk(page.json)} for page in former))

    def _further_page(self, page: Page) -> str:
        if page.json is not None:
            is_named = self._recorded and has_new_cursor(self.family, page)
            return "the page names a next one" if is_named else ""
        # A link to the next day is none to the next page, and was passed over before.
        visited = self.family.before.visits
        passed = {_pattern(link.url) for link in self._passed_over if link.url not in visited}
        url = linked_next_page(page)
        is_lost = url and url not in self.coverage.reached and _pattern(url) not in passed
        return f"there is {url}" if is_lost and url and is_further_page(url, page.url) else ""

    def _new_links(self, page: Page) -> list[Link]:
        if page.json is not None:
            return []
        known, shape = {link.url for link in self._passed_over}, self.coverage.shape
        passed = {(link.place, shape(link.url)) for link in self._passed_over}
        return [
            link
            for link in links_of(page)
            if link.url not in known and link.url not in self.coverage.reached
            if link.place not in self.family.unfollowed_places
            if (link.place, shape(link.url)) not in passed
        ]

    def _is_alike(self, link: Link) -> bool:
        return self.coverage.site.covers(link.url) and self.coverage.shape(link.url) in self._shapes

    def _has_items(self, page: Page) -> bool:
        new = texts_beyond_the_frame(self.family, page)
        if says_it_is_empty(page):
            return page.json is None and new >= NOTICE_TEXTS
        return new >= NEW_TEXTS

    @cached_property
    def _recorded(self) -> list[tuple[str, str]]:
        """List the links that it found on the known-good pages, each with its page."""
        former = self.family.former_pages
        return [(url, page.url) for page, read in former for url in read.links.get(self.name, ())]

    @cached_property
    def _shapes(self) -> set[object]:
        return {self.coverage.shape(url) for url, _ in self._recorded}

    @cached_property
    def _is_paging(self) -> bool:
        """A selector that has never found a link is taken to be waiting for a second page."""
        family_of, own = self.coverage.site.family_of, self.family.now.family.name
        return all(family_of(u) == own and is_further_page(u, page) for u, page in self._recorded)

    @cached_property
    def _always_led_somewhere(self) -> bool:
        """Tell whether it is the list's own selector, rather than one for the odd attachment."""
        filled = (v for v in self.family.before.visits.values() if v.size)
        return all((visit.links or {}).get(self.name) for visit in filled)

    @cached_property
    def _passed_over(self) -> list[Link]:
        return [
            link
            for page, read in self.family.former_pages
            for link in (links_of(page) if page.json is None else ())
            if not any(link.url in urls for urls in read.links.values())
        ]


def _pattern(url: str) -> object:
    return path_pattern(url), frozenset(parse_qs(urlsplit(url).query))
