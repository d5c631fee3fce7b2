"""A survey, boiled down to what a crawl needs: where to start, which pages, and which links."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from os.path import commonprefix

from webmend.extract import Page
from webmend.project.selectors import Selector
from webmend.project.site import target_of
from webmend.project.strategy import Strategy
from webmend.scout.paths.addresses import keys_of, narrows, pattern_for, shape_of, unpaged
from webmend.scout.paths.sorting import Sorted, sort_pages, sort_rows
from webmend.scout.paths.survey import BARE, SITEMAP, Survey
from webmend.scout.source import Source
from webmend.skills.features.links import ANCHORS


@dataclass(frozen=True)
class Region:
    """A family to be."""

    match: str
    strategy: Strategy
    follow: dict[str, Selector]
    pages: list[Page]
    urls: set[str]
    has_shells: bool  # which only a marker would get past the page check


@dataclass(frozen=True)
class Chart:
    start_urls: list[str]
    uses_sitemaps: bool
    records: Region
    listings: Region | None
    found: set[str]  # one for each record that was come across
    survey: Survey


def draw(survey: Survey, source: Source) -> Chart:
    has_rows = source.layout.rows is not None
    known = (sort_rows if has_rows else sort_pages)(survey, source)
    doubles = {} if has_rows else _doubles(known.records, survey, source)
    bare = {twin for url, twin in doubles.items() if twin == url.partition("?")[0]}
    listed = _listings(survey, known)
    wanted = known.records - doubles.keys() | bare
    known = replace(known, found=known.found - doubles.keys() | bare)

    def region(urls: set[str], match: str, strategy: Strategy, pages: list[Page]) -> Region:
        visited = [] if strategy.api else [url for url in survey.stops if url in urls]
        follow = _follow(survey, visited, known.records | listed, wanted if not has_rows else ())
        if bare and follow:
            follow["records"] = follow.get("records", Selector(xpath=ANCHORS)).model_copy(
                update={"regex": BARE}
            )
        outcomes = (survey.visitor.get(page.url, strategy).outcome for page in pages[:3])
        shells = [url for url in visited if survey.stops[url].fetched.outcome == "empty_shell"]
        has_shells = not strategy.engines and (bool(shells) or "empty_shell" in outcomes)
        return Region(match, strategy, follow, pages, urls, has_shells)

    unwanted = known.others | listed | survey.shunned | doubles.keys()
    match = pattern_for(wanted, unwanted, paged=has_rows) if wanted else "^$"
    strategy = survey.strategy if has_rows else source.strategy
    records, listings = region(known.records, match, strategy, known.pages), None
    if listed:
        match = pattern_for(listed, [*survey.shunned, *doubles], paged=True)
        pages = [stop.page for url, stop in survey.stops.items() if url in listed]
        listings = region(listed, match, survey.strategy, pages)
    roots = [lead.url for lead in survey.leads.values() if not lead.hops]
    in_sitemap = (url for url, lead in survey.leads.items() if lead.place == SITEMAP)
    return Chart(
        start_urls=[url for url in roots if url in listed | known.records] or roots[:1],
        uses_sitemaps=not (listed | known.records).isdisjoint(in_sitemap),
        records=records,
        listings=listings,
        found=known.found,
        survey=survey,
    )


def _listings(survey: Survey, known: Sorted) -> set[str]:
    """The pages that lead to records, and their like."""
    leading = {
        url: known.records & {link.url for link in stop.links}
        for url, stop in survey.stops.items()
        if url not in known.records
    }
    in_menus = set.intersection(*leading.values()) if len(leading) > 1 else set()
    views = {url for url in leading if narrows(url, survey.leads[url].parent or url)}
    reached = {target for url in leading.keys() - views for target in leading[url]}
    # A filtered view has to bring records of its own.
    needed = {keys_of(unpaged(url)) for url in views if leading[url] - reached}
    idle = {keys_of(unpaged(url)) for url in views} - needed
    useful = [u for u in leading if leading[u] - in_menus and keys_of(unpaged(u)) not in idle]
    listed = {url for end in (*useful, *known.records) for url in _lineage(survey, end)}
    kinds = {survey.leads[url].kind for url in listed - known.records}
    listed |= {lead.url for lead in survey.unvisited() if lead.kind in kinds}
    return listed - known.records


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
    found = {}
    for pairs in suspects.values():
        # The last, since a page with no id at all may well show the first record.
        both = survey.visitor.get_all(list(pairs.items())[-1], source.strategy)
        ours, theirs = (one.page and source.identities(one.page) for one in both)
        is_telling = len(set(pairs.values())) > 1 or len(pairs) == 1
        found |= pairs if ours and ours == theirs and is_telling else {}
    return found


def _follow(
    survey: Survey, urls: list[str], wanted: set[str], records: Collection[str]
) -> dict[str, Selector]:
    """Anchors are taken wherever they stand, since the families' patterns do the choosing."""
    finds: dict[Selector, set[str]] = defaultdict(set)
    for url in urls:
        for link in survey.stops[url].links:
            if link.url in wanted and link.url != url:
                finds[link.selector].add(link.url)
    follow: dict[str, Selector] = {}
    covered: set[str] = set()
    for selector in sorted(
        finds, key=lambda s: (s.xpath != ANCHORS, bool(s.regex), -len(finds[s]))
    ):
        if finds[selector] - covered:
            covered |= finds[selector]
            for name, named in _named(selector, finds[selector], records):
                follow[name if name not in follow else f"{name}_{len(follow) + 1}"] = named
    return follow


def _named(
    selector: Selector, urls: set[str], records: Collection[str]
) -> Iterable[tuple[str, Selector]]:
    section = commonprefix([target_of(url) for url in records]).rpartition("/")[0] + "/"
    to_records = [url in records for url in urls]
    if selector.xpath == ANCHORS and any(to_records) and section != "/" and "'" not in section:
        test = f"contains(@href, '{section}')"
        records_only = selector.model_copy(update={"xpath": f"//a[{test}]/@href"})
        return ("records", records_only), (
            "listings",
            selector.model_copy(update={"xpath": f"//a[not({test})]/@href"}),
        )
    is_onward = all(unpaged(url) != url for url in urls) and selector.xpath != ANCHORS
    return [
        (
            "records"
            if all(to_records) and selector.xpath != ANCHORS
            else "next"
            if is_onward
            else "links",
            selector,
        )
    ]
