"""A survey, boiled down to what a crawl needs: where to start, which pages, and which links."""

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
    """A family to be."""

    match: str
    strategy: Strategy
    follow: dict[str, Selector]
    pages: list[Page]
    urls: set[str]
    has_shells: bool  # which only a marker would get past the page check


@dataclass(frozen=True)
class CrawlPlan:
    start_urls: list[str]
    uses_sitemaps: bool
    records: FamilyPlan
    listings: FamilyPlan | None
    found: set[str]  # one for each record that was come across
    left_out: list[str]  # addressed like records, and yet neither records nor listings
    survey: Survey


def plan_crawl(survey: Survey, source: Source) -> CrawlPlan:
    has_rows = source.layout.rows is not None
    known = (sort_rows if has_rows else sort_pages)(survey, source)
    doubles = {} if has_rows else _doubles(known.records, survey, source)
    records = {doubles.get(url, url) for url in known.records}
    listed, traps = _listings(survey, known)
    if has_rows:  # page 1 under a second address leads nowhere else
        listed = {url for url in listed if unpaged(url) not in known.records}
    wanted, unwanted = known.records | listed, survey.shunned | doubles.keys() | traps

    def region(urls: set[str], match: str, strategy: Strategy, pages: list[Page]) -> FamilyPlan:
        stops = [stop for url, stop in survey.stops.items() if url in urls and not strategy.api]
        follow = selectors_for(stops, wanted, () if has_rows else records, bare=bool(doubles))
        follow = _ending(follow, set(map(unpaged, urls)), survey, source)
        fetched = [
            *(s.fetched for s in stops),
            *(survey.visitor.get(p.url, strategy) for p in pages[:1]),
        ]
        has_shells = not strategy.engines and any(f.outcome == "empty_shell" for f in fetched)
        return FamilyPlan(match, strategy, follow, pages, urls, has_shells)

    of_records = pattern_for(records, known.others | listed | unwanted, paged=has_rows)
    of_listings = pattern_for(listed, unwanted, paged=True)
    listings = [stop.page for url, stop in survey.stops.items() if url in listed]
    leads = [lead for lead in survey.leads.values() if lead.url in wanted]
    shapes = distinctive_shapes(source)
    return CrawlPlan(
        start_urls=[lead.url for lead in leads if not lead.hops] or list(survey.leads)[:1],
        uses_sitemaps=any(lead.place == SITEMAP for lead in leads),
        records=region(
            known.records, of_records, survey.strategy if has_rows else source.strategy, known.pages
        ),
        listings=region(listed, of_listings, survey.strategy, listings) if listed else None,
        found={doubles.get(one, one) for one in known.found},
        left_out=sorted(url for url in known.others - listed if shape_of(url) in shapes),
        survey=survey,
    )


def _ending(
    follow: dict[str, Selector], firsts: set[str], survey: Survey, source: Source
) -> dict[str, Selector]:
    """Where paging goes on past the last record, it is followed only from pages with records."""
    proof, stops = source.layout.rows or follow.get("records"), survey.stops
    if not proof or not proof.xpath:
        return follow
    empty = {url for url in stops if unpaged(url) in firsts and not select(proof, stops[url].page)}
    if not (paging := paging_past_the_end(survey, empty)):
        return follow
    return {
        name: one if one is proof else only_beside(proof.xpath, paging, one)
        for name, one in follow.items()
    }


def _listings(survey: Survey, known: SortedUrls) -> tuple[set[str], set[str]]:
    """The pages that lead to records, with their like, and those that only lead on and on."""
    leading = {
        url: known.records & {link.url for link in stop.links}
        for url, stop in survey.stops.items()
        if url not in known.records
    }
    endless = endless_series(survey, leading)
    leading = {url: ends for url, ends in leading.items() if series_of(url) not in endless}
    followed = [ends for url, ends in leading.items() if survey.was_followed(url)]
    in_menus = set.intersection(*followed) if len(followed) > 1 else set()
    views = {url for url in leading if narrows(url, survey.leads[url].parent or url)}
    reached = {target for url in leading.keys() - views for target in leading[url]}
    # A filtered view has to bring records of its own.
    needed = {keys_of(unpaged(url)) for url in views if leading[url] - reached}
    idle = {keys_of(unpaged(url)) for url in views} - needed
    useful = [u for u in leading if leading[u] - in_menus and keys_of(unpaged(u)) not in idle]
    elsewhere = known.records.difference(*(leading[url] for url in useful))
    listed = {url for end in (*useful, *elsewhere) for url in _lineage(survey, end)}
    endless -= set(map(series_of, listed | known.records))
    traps = {url for url in survey.leads if series_of(url) in endless}
    kinds = {survey.leads[url].kind for url in listed - known.records}
    listed |= {lead.url for lead in survey.unvisited() if lead.kind in kinds}
    return listed - known.records - traps, traps


def _lineage(survey: Survey, url: str | None) -> Iterator[str]:
    while url in survey.leads and url is not None:
        yield url
        url = survey.leads[url].parent


def _doubles(records: set[str], survey: Survey, source: Source) -> dict[str, str]:
    """Further addresses of a record, each with its plainest one. One of each shape is tested."""
    plainest: dict[str, str] = {}
    for url in sorted(records, key=len):
        plainest.setdefault(target_of(url).rstrip("/").rpartition("/")[2], url)
    suspects: dict[object, dict[str, str]] = defaultdict(dict)
    for url in sorted(records):
        twin = plainest[target_of(url).rstrip("/").rpartition("/")[2]]
        twin = url.partition("?")[0] if keys_of(url) else twin
        if twin != url:
            suspects[shape_of(url)][url] = twin
    found: dict[str, str] = {}
    for pairs in suspects.values():
        # The last, since a page with no id at all may well show the first record.
        both = survey.visitor.get_all(list(pairs.items())[-1], source.strategy)
        ours, theirs = (one.page and source.identities(one.page) for one in both)
        is_telling = len(set(pairs.values())) > 1 or len(pairs) == 1
        found |= pairs if ours and ours == theirs and is_telling else {}
    return found
