"""Which of a survey's addresses hold records."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil

from webmend.page import Page
from webmend.scout.paths.addresses import shape_of, unpaged
from webmend.scout.paths.survey import SITEMAP, START, FoundUrl, Survey
from webmend.scout.source import Source

SAMPLE, SAMPLE_IN_BROWSER = 16, 5
ALIKE = 0.6


@dataclass(frozen=True)
class SortedUrls:
    records: set[str]  # addresses, visited or not
    others: set[str]
    pages: list[Page]  # of the records, as their source has them
    found: set[str]  # one for each record that the survey came across


def distinctive_shapes(source: Source) -> set[tuple[object, ...]]:
    """Of the known records' addresses, where that is more than a bare name."""
    shapes = {shape_of(example.page.url) for example in source.examples}
    return set() if source.layout.rows else {s for s in shapes if s[1:] != (1, ())}


def sort_rows(survey: Survey, source: Source) -> SortedUrls:
    """Of listings that show the same records, only the fullest is read."""
    survey.exhaust(lambda lead: lead.promise >= 0)
    shown = {url: source.identities(stop.page) for url, stop in survey.stops.items()}
    listings: dict[str, set[str]] = defaultdict(set)
    for url, identities in shown.items():
        listings[_listing_of(url)] |= identities
    found: set[str] = set()
    chosen: list[str] = []
    home = _listing_of(next(iter(survey.leads)))
    for listing in sorted(listings, key=lambda one: (-len(listings[one]), len(one))):
        # Where not all was seen, a teaser's rows may well stand on a page that was left out.
        is_teaser = survey.cut_short and chosen and listing == home
        if listings[listing] - found and not is_teaser:
            chosen.append(listing)
            found |= listings[listing]
    firsts = {_listing_of(url): rows for url, rows in shown.items() if unpaged(url) == url}
    repeats = {
        u for u in shown if unpaged(u) != u and shown[u] and shown[u] == firsts.get(_listing_of(u))
    }
    visited = {url for url in shown if _listing_of(url) in chosen} - repeats
    others = repeats | {url for url in shown if listings[_listing_of(url)]} - visited
    pages = [survey.stops[url].page for url in sorted(visited) if shown[url]]
    return SortedUrls(
        visited | _their_like(survey, visited, others - repeats) - shown.keys(),
        others,
        pages,
        found,
    )


def sort_pages(survey: Survey, source: Source) -> SortedUrls:
    """A sample is read, and stands for the other links of its kind."""
    known = _sort_sample(survey, source)
    if survey.is_slow:
        return known
    survey.exhaust(lambda lead: lead.promise >= 0 and lead.url not in known.records)
    return _sort_sample(survey, source)


def _sort_sample(survey: Survey, source: Source) -> SortedUrls:
    suspects = _suspects(survey, source)
    pages = _sampled(suspects, survey, source)
    records = _records_among(pages, survey, source)
    unread = {lead.url for lead in suspects} - pages.keys()
    others = (survey.stops.keys() - unread | pages.keys()) - records
    known = records | _their_like(survey, records, others)
    others |= _their_like(survey, others, records)
    return SortedUrls(
        known, others, [pages[u] for u in sorted(records)], known & survey.leads.keys()
    )


def _suspects(survey: Survey, source: Source) -> list[FoundUrl]:
    """Addresses that are built like an example's, or as deep and linked from the same place."""
    shapes = {shape_of(example.page.url) for example in source.examples}
    leads = survey.leads.values()
    places = {lead.place for lead in leads if shape_of(lead.url) in shapes} - {SITEMAP}
    depths = {shape[1:] for shape in shapes}
    return [
        lead
        for lead in leads
        for shape in [shape_of(lead.url)]
        if shape in shapes or (lead.place in places and shape[1:] in depths)
    ]


def _sampled(suspects: list[FoundUrl], survey: Survey, source: Source) -> dict[str, Page]:
    """Pages that may be records, as the source has them."""
    visitor, by_kind = survey.visitor, defaultdict(list)
    for lead in suspects:
        by_kind[lead.kind].append(lead.url)
    share = (SAMPLE_IN_BROWSER if visitor.is_slow(source.strategy) else SAMPLE) / (
        len(suspects) or 1
    )
    urls = [url for kind in by_kind.values() for url in _spread(kind, ceil(share * len(kind)))]
    urls = urls[: (visitor.budget.pages - visitor.budget.used) // 2]
    fetched = zip(urls, visitor.get_all(urls, source.strategy), strict=True)
    pages = {url: f.page for url, f in fetched if f.page and f.outcome in ("valid", "empty_shell")}
    seen = survey.stops if survey.strategy == source.strategy else {}
    examples = {example.page.url: example.page for example in source.examples}
    return {url: stop.page for url, stop in seen.items()} | pages | examples


def _records_among(pages: dict[str, Page], survey: Survey, source: Source) -> set[str]:
    """No one sign is enough: a category has a name and a price too, and a record may lack one."""
    given, shapes = {e.page.url for e in source.examples}, distinctive_shapes(source)
    complete = {url for url, page in pages.items() if source.identities(page)}
    doubtful = complete | given | (shaped := {u for u in pages if shape_of(u) in shapes})
    alike = _alike(pages, given, [s.page for u, s in survey.stops.items() if u not in doubtful])
    sure = given | (complete & alike or complete)
    places = {survey.leads[url].place for url in sure & survey.leads.keys()} - {SITEMAP, START}
    beside = {link.place for url in sure & survey.stops.keys() for link in survey.stops[url].links}
    placed = {url for url, lead in survey.leads.items() if lead.place in places}
    listings = {
        url
        for url, stop in survey.stops.items()
        if any(link.place in places and link.place not in beside for link in stop.links)
    }
    signs = (complete, alike, shaped, placed)
    return sure | {url for url in pages if sum(url in sign for sign in signs) >= 2} - listings


def _alike(pages: dict[str, Page], given: set[str], others: list[Page]) -> set[str]:
    """The pages that are built as the given ones are, leaving aside what the whole site has."""
    marks = {url: _marks(page) for url, page in pages.items()}
    common = min(map(_marks, others), key=len, default=set())
    own = [marks[url] - common for url in given]
    return {url for url in pages if any(len(one & marks[url]) > ALIKE * len(one) for one in own)}


def _their_like(survey: Survey, these: set[str], those: set[str]) -> set[str]:
    """The other addresses of the kinds that only these are of."""
    leads = survey.leads
    ours, theirs = ({leads[url].kind for url in urls & leads.keys()} for urls in (these, those))
    kinds = ours - theirs
    return {url for url, lead in leads.items() if lead.kind in kinds} - survey.barred.keys()


def _marks(page: Page) -> set[str]:
    elements = page.root.xpath("//body//*") if page.json is None else ()
    return {f"{e.getparent().tag}>{e.tag}.{e.get('class', '').partition(' ')[0]}" for e in elements}


def _spread(urls: list[str], count: int) -> list[str]:
    return urls[:: ceil(len(urls) / count)]


def _listing_of(url: str) -> str:
    return unpaged(url).removesuffix("index.html").rstrip("/")
