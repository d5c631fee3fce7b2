"""Which of a survey's addresses hold records."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from webmend.extract import Page
from webmend.scout.paths.addresses import is_first_page, shape_of, unpaged
from webmend.scout.paths.survey import SITEMAP, Survey
from webmend.scout.source import Source

SAMPLE, SAMPLE_IN_BROWSER = 16, 5
ALIKE = 0.6


@dataclass(frozen=True)
class Sorted:
    records: set[str]  # addresses, visited or not
    others: set[str]
    pages: list[Page]  # of the records, as their source has them
    found: set[str]  # one for each record that the survey came across


def distinctive_shapes(source: Source) -> set[tuple[object, ...]]:
    """Of the known records' addresses, where that is more than a bare name."""
    shapes = {shape_of(example.page.url) for example in source.examples}
    return set() if source.layout.rows else {s for s in shapes if s[1:] != (1, ())}


def sort_rows(survey: Survey, source: Source) -> Sorted:
    """Of listings that show the same records, only the fullest is read."""
    survey.exhaust(lambda lead: lead.promise >= 0)
    shown = {url: source.identities(stop.page) for url, stop in survey.stops.items()}
    listings: dict[str, set[str]] = defaultdict(set)
    for url, identities in shown.items():
        listings[_listing_of(url)] |= identities
    found: set[str] = set()
    chosen: list[str] = []
    for listing in sorted(listings, key=lambda one: (-len(listings[one]), len(one))):
        # Where not all was seen, a teaser's rows may well stand on a page that was left out.
        is_teaser = survey.cut_short and chosen and shape_of(listing) != shape_of(chosen[0])
        if listings[listing] - found and not is_teaser:
            chosen.append(listing)
            found |= listings[listing]
    repeats = {url for url in survey.leads if is_first_page(url) and _has_twin(url, survey.stops)}
    visited = {url for url in shown if _listing_of(url) in chosen} - repeats
    others = repeats | {url for url in shown if listings[_listing_of(url)]} - visited
    pages = [survey.stops[url].page for url in sorted(visited) if shown[url]]
    return Sorted(visited | _their_like(survey, visited, others) - repeats, others, pages, found)


def sort_pages(survey: Survey, source: Source) -> Sorted:
    """No one sign is enough: a category has a name and a price too, and a record may lack one."""
    pages = _sampled(survey, source)
    records = _records_among(pages, survey, source)
    if not survey.is_slow:
        kinds = {survey.leads[url].kind for url in records if url in survey.leads}
        mixed = {survey.leads[url].kind for url in survey.stops.keys() - records}
        survey.exhaust(lambda lead: lead.promise >= 0 and lead.kind not in kinds - mixed)
        pages = _sampled(survey, source)
        records = _records_among(pages, survey, source)
    others = survey.stops.keys() - records
    known = records | _their_like(survey, records, others)
    others |= _their_like(survey, others, records)
    return Sorted(
        known, others, [pages[url] for url in sorted(records)], known & survey.leads.keys()
    )


def _sampled(survey: Survey, source: Source) -> dict[str, Page]:
    """The pages that may be records, as the source has them."""
    examples = {example.page.url: example.page for example in source.examples}
    shapes = set(map(shape_of, examples))
    places = {lead.kind[0] for lead in survey.leads.values() if shape_of(lead.url) in shapes}
    by_kind = defaultdict(list)
    for lead in survey.leads.values():
        is_near = lead.kind[0] in places - {SITEMAP} and shape_of(lead.url)[1:] in {
            s[1:] for s in shapes
        }
        if shape_of(lead.url) in shapes or is_near:
            by_kind[lead.kind].append(lead.url)
    size = SAMPLE_IN_BROWSER if survey.visitor.is_slow(source.strategy) else SAMPLE
    total = sum(map(len, by_kind.values()))
    urls = [
        url for alike in by_kind.values() for url in _spread(alike, 1 + size * len(alike) // total)
    ]
    budget = survey.visitor.budget
    urls = [url for url in urls if url not in examples][: (budget.pages - budget.used) // 2]
    fetched = zip(urls, survey.visitor.get_all(urls, source.strategy), strict=True)
    pages = {url: f.page for url, f in fetched if f.page and f.outcome in ("valid", "empty_shell")}
    seen = {
        url: stop.page for url, stop in survey.stops.items() if survey.strategy == source.strategy
    }
    return seen | pages | examples


def _records_among(pages: dict[str, Page], survey: Survey, source: Source) -> set[str]:
    given = {example.page.url for example in source.examples}
    complete = {url for url, page in pages.items() if source.identities(page)}
    marks = {url: _marks(page) for url, page in pages.items()}
    start = next(iter(survey.stops), None)
    chrome = set.intersection(*marks.values()) | (
        marks.get(start or "", set()) if start not in complete else set()
    )
    own = [marks[url] - chrome for url in given]
    alike = {url for url in pages if any(len(one & marks[url]) > ALIKE * len(one) for one in own)}
    sure = given | (complete & alike if any(own) else complete)
    places = {survey.leads[url].kind[0] for url in sure if url in survey.leads} - {SITEMAP, "start"}
    beside = {link.place for url in sure & survey.stops.keys() for link in survey.stops[url].links}
    shapes = distinctive_shapes(source)

    def is_record(url: str) -> bool:
        stop, lead = survey.stops.get(url), survey.leads.get(url)
        lists_records = stop and any(link.place in places - beside for link in stop.links)
        signs = (
            url in complete,
            url in alike,
            shape_of(url) in shapes,
            lead and lead.kind[0] in places,
        )
        return url in sure or (sum(map(bool, signs)) >= 2 and not lists_records)

    return set(filter(is_record, pages))


def _their_like(survey: Survey, these: Collection[str], those: Collection[str]) -> set[str]:
    """The unvisited addresses of the kinds that only these are of."""
    ours, theirs = (
        {survey.leads[u].kind for u in urls if u in survey.leads} for urls in (these, those)
    )
    return {lead.url for lead in survey.unvisited() if lead.kind in ours - theirs}


def _marks(page: Page) -> set[str]:
    elements = page.root.xpath("//body//*") if page.json is None else ()
    return {f"{e.getparent().tag}>{e.tag}.{e.get('class', '').partition(' ')[0]}" for e in elements}


def _spread(urls: list[str], count: int) -> list[str]:
    return urls[:: -(-len(urls) // count)]


def _listing_of(url: str) -> str:
    return unpaged(url).removesuffix("index.html").rstrip("/")


def _has_twin(first_page: str, visited: Collection[str]) -> bool:
    return any(
        url == unpaged(url) and _listing_of(url) == _listing_of(first_page) for url in visited
    )
