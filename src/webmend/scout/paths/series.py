"""A series is a list's pages, as far as the scout has read them."""

import re
from collections.abc import Callable, Set
from dataclasses import dataclass, field

from webmend.learn.links import links_of
from webmend.page.listings import total_beside
from webmend.scout.paths.addresses import is_avoided_from, is_further
from webmend.scout.paths.pagers import Pager, pagers_of
from webmend.scout.paths.survey import Survey, VisitedPage

TRIED, READ, READ_IN_BROWSER = 4, 25, 3  # pages: to compare pagers by, and of one list in all
PATIENCE = 5  # pages in a row that only show what other lists have shown

Items = Callable[[VisitedPage], set[str]]  # a page's records, or its links to them


@dataclass
class Series:
    urls: list[str]
    items: set[str]
    pager: Pager | None = None
    has_ended: bool = True
    runs_on: bool = False  # A page with nothing on it still links to a next one.
    missed: str = ""  # a further page with more on it, to which the pager does not lead
    size: int = 0  # of its first page
    total: int | None = None  # as that page states it
    spare: list[str] = field(default_factory=list)  # further pages that were seen, and not read


def series_from(survey: Survey, url: str, items: Items, known: Set[str] = frozenset()) -> Series:
    """Read a list from its first page on, with the pager that reaches the most of it."""
    first = survey.visited[url]
    best = Series([url], items(first))
    for pager in pagers_of(first.page, len(best.items)) if best.items and survey.hops else ():
        if best.pager and (pager.is_a_guess or not best.has_ended):
            break
        tried = _read(survey, url, pager, items, TRIED, frozenset())
        best = tried if len(tried.items) > len(best.items) else best
    if best.pager and not best.has_ended:
        limit = READ_IN_BROWSER if survey.is_slow else READ
        best = _read(survey, url, best.pager, items, limit, known)
    best.missed = _missed(survey, best, items) if best.pager and best.has_ended else ""
    best.size = len(items(first))
    best.total = total_beside(first.page, best.size) if best.size else None
    if (header := first.fetched.headers.get("x-total-count", "")).isdecimal():
        best.total = int(header[:12])
    return best


def _read(
    survey: Survey, url: str, pager: Pager, items: Items, limit: int, known: Set[str]
) -> Series:
    series, waiting, idle = Series([], set(), pager), [url], 0
    limit = min(limit, READ_IN_BROWSER) if survey.is_slow else limit
    seen = {url}
    while waiting:
        is_spent = survey.is_spent and len(series.urls) > 1
        if len(series.urls) >= limit or idle >= PATIENCE or is_spent:
            series.has_ended, series.spare = False, waiting
            break
        if not (visit := survey.visit_further(current := waiting.pop(0), url)):
            continue
        own = items(visit)
        keys = map(survey.visitor.fetcher.allow, pager.after(visit.page, len(own)))
        onward = [key for key in keys if key not in seen and _belongs(key, url, pager, survey)]
        if not own - series.items:
            series.runs_on |= bool(onward) and not own
            series.spare.append(current)
            continue
        idle = 0 if own - series.items - known else idle + 1
        series.urls.append(current)
        series.items |= own
        waiting += dict.fromkeys(onward)
        seen.update(onward)
    return series


def _missed(survey: Survey, series: Series, items: Items) -> str:
    """Look for a page of the list that is addressed like its second, but was not reached."""
    like = re.sub(r"\d+", "", series.urls[1])
    links = (link.url for link in links_of(survey.visited[series.urls[-1]].page))
    unread = (u for u in links if re.sub(r"\d+", "", u) == like and u not in series.urls)
    for url in list(dict.fromkeys(unread))[-2:]:
        if (visit := survey.visit_further(url, series.urls[0])) and items(visit) - series.items:
            return url
    return ""


def _belongs(key: str, first: str, pager: Pager, survey: Survey) -> bool:
    """On a page that was reached by a link, "next" may lead to the next article or category."""
    is_a_start = not survey.urls[first].hops
    is_ours = is_a_start or pager.paging or pager.request or is_further(key, first)
    is_ours = is_ours and not is_avoided_from(key, first)
    return bool(is_ours) and survey.site.covers(key) and key not in survey.samples
