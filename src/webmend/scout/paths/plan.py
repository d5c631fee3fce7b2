"""This module reduces a survey to a crawl plan: where to start, which pages, and which links."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from webmend.extract.select import select
from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.project.site import target_of
from webmend.project.strategy import Strategy
from webmend.scout.paths.addresses import keys_of, narrows, pattern_for, shape_of, unpaged
from webmend.scout.paths.follow import (
    endless_series,
    only_beside,
    paging_past_the_end,
    selectors_for,
    series_of,
)
from webmend.scout.paths.sorting import SortedUrls, distinctive_shapes, sort_pages, sort_rows
from webmend.scout.paths.survey import SITEMAP, Survey
from webmend.scout.source import Source


@dataclass(frozen=True)
class FamilyPlan:
    """This describes one page family that the crawl will have."""

    match: str
    strategy: Strategy
    follow: dict[str, Selector]
    pages: list[Page]
    urls: set[str]
    has_shells: bool  # Empty shells pass the page check only with a marker.


@dataclass(frozen=True)
class CrawlPlan:
    start_urls: list[str]
    uses_sitemaps: bool
    records: FamilyPlan
    listings: FamilyPlan | None
    found: set[str]  # one entry for each record that was seen
    left_out: list[str]  # These URLs look like records', but are neither records nor listings.
    survey: Survey


def plan_crawl(survey: Survey, source: Source) -> CrawlPlan:
    has_rows = source.layout.rows is not None
    known = (sort_rows if has_rows else sort_pages)(survey, source)
    duplicates = {} if has_rows else _duplicates(known.records, survey, source)
    records = {duplicates.get(url, url) for url in known.records}
    listed, traps = _listings(survey, known)
    if has_rows:  # Page 1 under a second URL leads to nothing new.
        listed = {url for url in listed if unpaged(url) not in known.records}
    wanted, unwanted = known.records | listed, survey.avoided | duplicates.keys() | traps

    def family(urls: set[str], match: str, strategy: Strategy, pages: list[Page]) -> FamilyPlan:
        visits = [
            visit for url, visit in survey.visited.items() if url in urls and not strategy.api
        ]
        follow = selectors_for(visits, wanted, () if has_rows else records, bare=bool(duplicates))
        follow = _ending(follow, set(map(unpaged, urls)), survey, source)
        fetched = [
            *(s.fetched for s in visits),
            *(survey.visitor.get(p.url, strategy) for p in pages[:1]),
        ]
        has_shells = not strategy.engines and any(f.outcome == "empty_shell" for f in fetched)
        return FamilyPlan(match, strategy, follow, pages, urls, has_shells)

    of_records = pattern_for(records, known.others | listed | unwanted, paged=has_rows)
    of_listings = pattern_for(listed, unwanted, paged=True)
    listings = [visit.page for url, visit in survey.visited.items() if url in listed]
    entries = [entry for entry in survey.urls.values() if entry.url in wanted]
    shapes = distinctive_shapes(source)
    return CrawlPlan(
        start_urls=[entry.url for entry in entries if not entry.hops] or list(survey.urls)[:1],
        uses_sitemaps=any(entry.place == SITEMAP for entry in entries),
        records=family(
            known.records, of_records, survey.strategy if has_rows else source.strategy, known.pages
        ),
        listings=family(listed, of_listings, survey.strategy, listings) if listed else None,
        found={duplicates.get(one, one) for one in known.found},
        left_out=sorted(url for url in known.others - listed if shape_of(url) in shapes),
        survey=survey,
    )


def _ending(
    follow: dict[str, Selector], firsts: set[str], survey: Survey, source: Source
) -> dict[str, Selector]:
    """Where paging goes on past the last record, follow it only from pages with records."""
    proof, visits = source.layout.rows or follow.get("records"), survey.visited
    if not proof or not proof.xpath:
        return follow
    empty = {
        url for url in visits if unpaged(url) in firsts and not select(proof, visits[url].page)
    }
    if not (paging := paging_past_the_end(survey, empty)):
        return follow
    return {
        name: one if one is proof else only_beside(proof.xpath, paging, one)
        for name, one in follow.items()
    }


def _listings(survey: Survey, known: SortedUrls) -> tuple[set[str], set[str]]:
    """Return the listings that lead to records, and the URLs of endless series to avoid."""
    leading = {
        url: known.records & {link.url for link in visit.links}
        for url, visit in survey.visited.items()
        if url not in known.records
    }
    endless = endless_series(survey, leading)
    leading = {url: ends for url, ends in leading.items() if series_of(url) not in endless}
    followed = [ends for url, ends in leading.items() if survey.was_followed(url)]
    in_menus = set.intersection(*followed) if len(followed) > 1 else set()
    views = {url for url in leading if narrows(url, survey.urls[url].parent or url)}
    reached = {target for url in leading.keys() - views for target in leading[url]}
    # A filtered view has to bring records of its own.
    needed = {keys_of(unpaged(url)) for url in views if leading[url] - reached}
    idle = {keys_of(unpaged(url)) for url in views} - needed
    useful = [u for u in leading if leading[u] - in_menus and keys_of(unpaged(u)) not in idle]
    elsewhere = known.records.difference(*(leading[url] for url in useful))
    listed = {url for end in (*useful, *elsewhere) for url in _lineage(survey, end)}
    endless -= set(map(series_of, listed | known.records))
    traps = {url for url in survey.urls if series_of(url) in endless}
    kinds = {survey.urls[url].kind for url in listed - known.records}
    listed |= {entry.url for entry in survey.unvisited() if entry.kind in kinds}
    return listed - known.records - traps, traps


def _lineage(survey: Survey, url: str | None) -> Iterator[str]:
    while url in survey.urls and url is not None:
        yield url
        url = survey.urls[url].parent


def _duplicates(records: set[str], survey: Survey, source: Source) -> dict[str, str]:
    """Map each duplicate URL of a record to its plainest URL, testing one of each shape."""
    plainest: dict[str, str] = {}
    for url in sorted(records, key=len):
        plainest.setdefault(target_of(url).rstrip("/").rpartition("/")[2], url)
    candidates: dict[object, dict[str, str]] = defaultdict(dict)
    for url in sorted(records):
        twin = plainest[target_of(url).rstrip("/").rpartition("/")[2]]
        twin = url.partition("?")[0] if keys_of(url) else twin
        if twin != url:
            candidates[shape_of(url)][url] = twin
    found: dict[str, str] = {}
    for pairs in candidates.values():
        # The last pair is tested, since a page with no id may well show the first record.
        both = survey.visitor.get_all(list(pairs.items())[-1], source.strategy)
        ours, theirs = (one.page and source.identities(one.page) for one in both)
        is_conclusive = len(set(pairs.values())) > 1 or len(pairs) == 1
        found |= pairs if ours and ours == theirs and is_conclusive else {}
    return found
