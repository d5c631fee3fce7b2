"""This module turns routes into page families, each with its pattern and its links."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from webmend.extract import Extractor
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selectors
from webmend.project.strategy import Strategy
from webmend.scout.investigation import DeadEndError
from webmend.scout.paths.addresses import is_a_first_page, is_distinctive, pattern_for, shape_of
from webmend.scout.paths.follow import with_links, with_paging
from webmend.scout.paths.route import SiteRoute
from webmend.scout.paths.survey import SITEMAP, VisitedPage

LISTING, FEED = "listing", "feed"


@dataclass(frozen=True)
class FamilyPlan:
    name: str
    urls: set[str]
    pages: list[Page]
    strategy: Strategy
    extractor: Extractor
    has_shells: bool = False  # Empty shells pass the page check only with a marker.
    match: str = ""

    @property
    def layout(self) -> Layout:
        return self.extractor.selectors.layouts[0]


def plan_families(routes: Mapping[str, SiteRoute]) -> list[FamilyPlan]:
    """Plan a family for each kind of record, and before them those that lead there."""
    families = [_of_records(name, route) for name, route in routes.items()]
    taken: set[str] = set()
    for family in families:
        if shared := sorted(family.urls & taken):
            problem = f"{shared[0]} holds two kinds of record, and a page is in one family"
            raise DeadEndError(problem, "make one kind a nested field of the other")
        taken |= family.urls
    every = list(routes.values())
    families = [*_of_listings(every, taken, list(routes)), *families]
    return _with_patterns([_with_links(family, every, taken) for family in families], every)


def _of_records(name: str, route: SiteRoute) -> FamilyPlan:
    source, survey = route.source, route.survey
    strategy = survey.strategy if source.layout.rows else source.strategy
    pages = {page.url: page for page in (*route.pages, *(e.page for e in source.examples))}
    urls = route.records or set(pages)
    first = survey.visitor.get(next(iter(pages)), strategy)
    has_shells = not strategy.engines and first.outcome == "empty_shell"
    return FamilyPlan(name, urls, list(pages.values()), strategy, source.extractor, has_shells)


def _of_listings(
    routes: Sequence[SiteRoute], taken: set[str], names: list[str]
) -> list[FamilyPlan]:
    """Part the listings into pages and feeds, since those have different links and paging."""
    families: dict[str, FamilyPlan] = {}
    for route in routes:
        visited = route.survey.visited
        for url in sorted(route.listings - taken or {*route.starts} - taken):
            like = visited.get(url) or visited.get(route.survey.first_of(url))
            name = listing_name(like.page if like else None, names)
            empty = Extractor(Schema(), Selectors(layouts=[Layout()]))
            family = families.setdefault(
                name, FamilyPlan(name, set(), [], route.survey.strategy, empty)
            )
            family.urls.add(url)
            if visit := visited.get(url):
                family.pages.append(visit.page)
                is_a_shell = visit.fetched.outcome == "empty_shell" and not family.strategy.engines
                families[name] = replace(family, has_shells=family.has_shells or is_a_shell)
        if (carried := route.source.carried) and (carry := route.source.extractor.schema.carry):
            if carry.source not in families or families[carry.source].extractor.schema.fields:
                problem = f"the listing that shows {carry.fields[0]} is read for other records"
                raise DeadEndError(problem, "scout the two kinds under different site names")
            families[carry.source] = replace(families[carry.source], extractor=carried)
    return list(families.values())


def listing_name(page: Page | None, taken: Sequence[str]) -> str:
    name = LISTING if page is None or page.json is None else FEED
    return f"{name}s" if name in taken else name


def _with_links(family: FamilyPlan, routes: Sequence[SiteRoute], records: set[str]) -> FamilyPlan:
    wanted: dict[str, set[str]] = defaultdict(set)
    for url, links in (pair for route in routes for pair in route.links.items()):
        wanted[url] |= links
    listings = {url for route in routes for url in route.listings}
    series = [one for route in routes for one in route.series if one.urls[0] in family.urls]
    linked = with_links(family.layout, _visits(family, routes), wanted, records, listings)
    linked = with_paging(linked, series)
    added = {key: getattr(linked, key) for key in ("follow", "requests", "paging")}
    layouts = [one.model_copy(update=added) for one in family.extractor.selectors.layouts]
    return replace(
        family, extractor=replace(family.extractor, selectors=Selectors(layouts=layouts))
    )


def _visits(family: FamilyPlan, routes: Sequence[SiteRoute]) -> list[VisitedPage]:
    visited = {url: visit for route in routes for url, visit in route.survey.visited.items()}
    return [visit for url, visit in visited.items() if url in family.urls]


def _with_patterns(families: list[FamilyPlan], routes: Sequence[SiteRoute]) -> list[FamilyPlan]:
    """Write patterns that leave out the later families, and whatever else the crawl will meet."""
    met = {
        url
        for family in families
        for visit in _visits(family, routes)
        for urls in Extractor(Schema(), family.extractor.selectors)(visit.page).links.values()
        for url in urls
    }
    others = {url for route in routes for url in route.others}
    for route in (route for route in routes if route.uses_sitemaps):
        met |= {entry.url for entry in route.survey.urls.values() if entry.place == SITEMAP}
    own = {url.partition("#")[0] for family in families for url in family.urls}
    shapes = {shape for shape in map(shape_of, own) if is_distinctive(shape)}
    met = {url.partition("#")[0] for url in met if routes[0].survey.site.covers(url)} - own
    # A page that was never read is not shut out from a family whose addresses it shares.
    strays = {u for u in met if u in others or shape_of(u) not in shapes or is_a_first_page(u)}
    strays.update(url for route in routes for url in route.left_out)
    planned = []
    for index, family in enumerate(families):
        later = {url for other in families[index + 1 :] for url in other.urls}
        is_a_list = bool(family.layout.rows) or not family.extractor.schema.fields
        match = pattern_for(family.urls, strays | later, paged=is_a_list)
        planned.append(replace(family, match=match))
    return planned
