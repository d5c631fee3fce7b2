"""This module works out which of a survey's URLs hold records."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil

from webmend.page import Page
from webmend.scout.paths.addresses import shape_of, unpaged
from webmend.scout.paths.survey import SITEMAP, START, FoundUrl, Survey
from webmend.scout.source import Source
from webmend.skills.visitor import OPEN

SAMPLE, SAMPLE_IN_BROWSER = 16, 5
ALIKE = 0.6


@dataclass(frozen=True)
class SortedUrls:
    records: set[str]  # URLs, visited or not
    others: set[str]
    pages: list[Page]  # the records' pages, as the source retrieves them
    found: set[str]  # one entry for each record that the survey saw


def distinctive_shapes(source: Source) -> set[tuple[object, ...]]:
    """Return the URL shapes of the known records, except for a shape that is a bare name."""
    shapes = {shape_of(example.page.url) for example in source.examples}
    return set() if source.layout.rows else {s for s in shapes if s[1:] != (1, ())}


def sort_rows(survey: Survey, source: Source) -> SortedUrls:
    """Choose the listings to read. Of several that show the same records, the fullest wins."""
    survey.exhaust(lambda entry: entry.priority >= 0)
    shown = {url: source.identities(visit.page) for url, visit in survey.visited.items()}
    listings: dict[str, set[str]] = defaultdict(set)
    for url, identities in shown.items():
        listings[_listing_of(url)] |= identities
    found: set[str] = set()
    chosen: list[str] = []
    home = _listing_of(next(iter(survey.urls)))
    for listing in sorted(listings, key=lambda one: (-len(listings[one]), len(one))):
        # After a partial survey, the home page's rows may well be on a page that was missed.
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
    pages = [survey.visited[url].page for url in sorted(visited) if shown[url]]
    unvisited = _same_kinds(survey, visited, others - repeats) - shown.keys()
    return SortedUrls(visited | unvisited, others, pages, found)


def sort_pages(survey: Survey, source: Source) -> SortedUrls:
    """Find the record pages by reading a sample, which stands for other links of its kind."""
    known = _sort_sample(survey, source)
    if survey.is_slow:
        return known
    survey.exhaust(lambda entry: entry.priority >= 0 and entry.url not in known.records)
    return _sort_sample(survey, source)


def _sort_sample(survey: Survey, source: Source) -> SortedUrls:
    candidates = _candidates(survey, source)
    pages = _sampled(candidates, survey, source)
    records = _records_among(pages, survey, source)
    unread = {entry.url for entry in candidates} - pages.keys()
    others = (survey.visited.keys() - unread | pages.keys()) - records
    known = records | _same_kinds(survey, records, others)
    others |= _same_kinds(survey, others, records)
    return SortedUrls(
        known, others, [pages[u] for u in sorted(records)], known & survey.urls.keys()
    )


def _candidates(survey: Survey, source: Source) -> list[FoundUrl]:
    """Return URLs that are shaped like an example's, or as deep and linked from the same place."""
    shapes = {shape_of(example.page.url) for example in source.examples}
    entries = survey.urls.values()
    places = {entry.place for entry in entries if shape_of(entry.url) in shapes} - {SITEMAP}
    depths = {shape[1:] for shape in shapes}
    return [
        entry
        for entry in entries
        for shape in [shape_of(entry.url)]
        if shape in shapes or (entry.place in places and shape[1:] in depths)
    ]


def _sampled(candidates: list[FoundUrl], survey: Survey, source: Source) -> dict[str, Page]:
    """Fetch a sample of the pages that may be records, with the source's strategy."""
    visitor, by_kind = survey.visitor, defaultdict(list)
    for entry in candidates:
        by_kind[entry.kind].append(entry.url)
    size = SAMPLE_IN_BROWSER if visitor.is_slow(source.strategy) else SAMPLE
    share = size / (len(candidates) or 1)
    urls = [url for kind in by_kind.values() for url in _spread(kind, ceil(share * len(kind)))]
    urls = urls[: (visitor.budget.pages - visitor.budget.used) // 2]
    fetched = zip(urls, visitor.get_all(urls, source.strategy), strict=True)
    pages = {url: f.page for url, f in fetched if f.page and f.outcome in OPEN}
    seen = survey.visited if survey.strategy == source.strategy else {}
    examples = {example.page.url: example.page for example in source.examples}
    return {url: visit.page for url, visit in seen.items()} | pages | examples


def _records_among(pages: dict[str, Page], survey: Survey, source: Source) -> set[str]:
    """Pick record pages by several signs: categories show prices too, and records may lack one."""
    given, shapes = {e.page.url for e in source.examples}, distinctive_shapes(source)
    complete = {url for url, page in pages.items() if source.identities(page)}
    doubtful = complete | given | (shaped := {u for u in pages if shape_of(u) in shapes})
    alike = _alike(pages, given, [s.page for u, s in survey.visited.items() if u not in doubtful])
    sure = given | (complete & alike or complete)
    places = {survey.urls[url].place for url in sure & survey.urls.keys()} - {SITEMAP, START}
    beside = {
        link.place for url in sure & survey.visited.keys() for link in survey.visited[url].links
    }
    placed = {url for url, entry in survey.urls.items() if entry.place in places}
    listings = {
        url
        for url, visit in survey.visited.items()
        if any(link.place in places and link.place not in beside for link in visit.links)
    }
    signs = (complete, alike, shaped, placed)
    return sure | {url for url in pages if sum(url in sign for sign in signs) >= 2} - listings


def _alike(pages: dict[str, Page], given: set[str], others: list[Page]) -> set[str]:
    """Return the pages that are built like the given ones, ignoring site-wide markup."""
    marks = {url: _marks(page) for url, page in pages.items()}
    common = min(map(_marks, others), key=len, default=set())
    own = [marks[url] - common for url in given]
    return {url for url in pages if any(len(one & marks[url]) > ALIKE * len(one) for one in own)}


def _same_kinds(survey: Survey, these: set[str], those: set[str]) -> set[str]:
    """Return all URLs of the kinds that occur among `these` and not among `those`."""
    entries = survey.urls
    ours, theirs = ({entries[url].kind for url in urls & entries.keys()} for urls in (these, those))
    kinds = ours - theirs
    return {
        url for url, entry in entries.items() if entry.kind in kinds
    } - survey.unretrieved.keys()


def _marks(page: Page) -> set[str]:
    elements = page.root.xpath("//body//*") if page.json is None else ()
    return {f"{e.getparent().tag}>{e.tag}.{e.get('class', '').partition(' ')[0]}" for e in elements}


def _spread(urls: list[str], count: int) -> list[str]:
    return urls[:: ceil(len(urls) / count)]


def _listing_of(url: str) -> str:
    return unpaged(url).removesuffix("index.html").rstrip("/")
