"""A series is a list's pages, as far as the scout has read them."""

import re
from collections.abc import Callable, Collection, Set
from dataclasses import dataclass, field, replace

from webmend.learn.links import links_of
from webmend.page.listings import says_it_goes_on, total_beside
from webmend.scout.paths.addresses import is_avoided_from, is_further
from webmend.scout.paths.pagers import Pager, pagers_of
from webmend.scout.paths.survey import Survey, VisitedPage

TRIED, READ, READ_IN_BRIEF = 4, 25, 3  # pages: to compare pagers by, and of one list in all
PATIENCE = 5  # pages in a row that only show what other lists have shown
PAST_THE_END = (204, 400, 416, 422)  # APIs answer so for a page after their last.

Items = Callable[[VisitedPage], set[str]]  # a page's records, or its links to them


@dataclass
class Series:
    urls: list[str]
    items: set[str]
    pager: Pager | None = None
    has_ended: bool = True
    runs_on: bool = False  # A page with nothing on it still links to a next one.
    is_plain: bool = True  # Its pages share an address and few items, unlike a site's next section.
    missed: str = ""  # This describes a further page with more on it, which is not reached.
    size: int = 0  # of its first page
    total: int | None = None  # as that page states it
    spare: list[str] = field(default_factory=list)  # further pages that were seen, and not read


def series_from(
    survey: Survey, url: str, items: Items, known: Set[str], records: Collection[str]
) -> Series:
    """Read a list from its first page on, with the pager that reaches the most of it.

    Other lists have shown the `known` items. No pager may lead to one of the `records`' pages.
    """
    first, reader = survey.visited[url], _SeriesReader(survey, url, items, records)
    best = Series([url], items(first))
    size, unread = len(best.items), ""
    if not (size and survey.hops):  # With no hops, one page is all that was asked for.
        return replace(best, size=size)
    for pager in pagers_of(first.page, size):
        if best.pager and (pager.is_a_guess or (best.is_plain and not best.has_ended)):
            break
        tried = reader.read(pager, TRIED)
        best = max(best, tried, key=lambda one: (len(one.urls) > 1, one.is_plain, len(one.items)))
        unread = unread or tried.missed
    if best.pager and not best.has_ended:
        best = reader.read(best.pager, READ, known)
    if best.pager:
        missed = (best.missed or reader.missed(best)) if best.has_ended else ""
    else:
        missed = unread or "the further pages that it says it has" * says_it_goes_on(first.page)
    header = first.fetched.headers.get("x-total-count", "")
    total = int(header[:12]) if header.isdecimal() else total_beside(first.page, size)
    return replace(best, size=size, total=total, missed=missed)


@dataclass(frozen=True)
class _SeriesReader:
    survey: Survey
    first: str
    items: Items
    records: Collection[str]

    def read(self, pager: Pager, limit: int, known: Set[str] = frozenset()) -> Series:
        survey, series, waiting, idle = self.survey, Series([], set(), pager), [self.first], 0
        limit = min(limit, READ_IN_BRIEF) if survey.is_brief else limit
        seen = {self.first}
        while waiting:
            is_spent = survey.is_spent and len(series.urls) > 1
            if len(series.urls) >= limit or idle >= PATIENCE or is_spent:
                series.has_ended, series.spare = False, waiting
                break
            if not (visit := survey.visit_further(current := waiting.pop(0), self.first)):
                # A crawl reports a later page that fails, but not one that it may not ask for.
                if len(series.urls) == 1 or survey.unretrieved[current].refused:
                    series.missed = series.missed or self._failure(current, pager)
                continue
            own = self.items(visit)
            keys = map(survey.visitor.fetcher.allow, pager.after(visit.page, len(own)))
            onward = [key for key in keys if key not in seen and self._belongs(key, pager)]
            if own - series.items:
                idle = 0 if own - series.items - known else idle + 1
                is_own = (
                    pager.paging or pager.request or is_further(current, self.first, is_a_list=True)
                )
                is_fresh = 2 * len(own - series.items) > len(own)
                series.is_plain &= current == self.first or bool(is_own and is_fresh)
                series.urls.append(current)
                series.items |= own
            else:
                series.spare.append(current)
                # A page that the site links on from may be a gap, where records were removed.
                is_linked_on = bool(onward and not own)
                if not (is_linked_on and not pager.paging and self._adds_to(series, onward[0])):
                    series.runs_on |= is_linked_on
                    continue
            waiting += dict.fromkeys(onward)
            seen.update(onward)
        return series

    def missed(self, series: Series) -> str:
        """Look for a page of the list that is addressed like its second, but was not reached."""
        like = re.sub(r"\d+", "", series.urls[1])
        links = (link.url for link in links_of(self.survey.visited[series.urls[-1]].page))
        unread = (u for u in links if re.sub(r"\d+", "", u) == like and u not in series.urls)
        return next((u for u in list(dict.fromkeys(unread))[-2:] if self._adds_to(series, u)), "")

    def _adds_to(self, series: Series, url: str) -> bool:
        visit = self.survey.visit_further(url, self.first)
        return bool(visit and self.items(visit) - series.items)

    def _failure(self, url: str, pager: Pager) -> str:
        """Describe a further page that could not be read, unless that is how the list ends."""
        fetched = self.survey.unretrieved[url]
        is_named = not pager.is_a_guess and is_further(url, self.first, is_a_list=True)
        if not is_named or fetched.outcome == "not_found" or fetched.status in PAST_THE_END:
            return ""
        return f"{url}, which gives {fetched.outcome} ({fetched.reason})"

    def _belongs(self, key: str, pager: Pager) -> bool:
        """On a page that was reached by a link, "next" may lead to the next article or category."""
        is_a_start = not self.survey.urls[self.first].hops
        is_ours = is_a_start or pager.paging or pager.request or is_further(key, self.first)
        is_barred = key in self.records or is_avoided_from(key, self.first)
        return bool(is_ours) and self.survey.site.covers(key) and not is_barred
