"""These checks find links and rows that go missing, so that a crawl shrinks without an error."""

from collections import defaultdict
from collections.abc import Iterator

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.history.cases import Alarm
from webmend.history.tables import Run, Visit
from webmend.project.policy import Thresholds
from webmend.repair.run_data import FamilyRunData


def lost_links_and_rows(
    now: FamilyRunData, baseline: FamilyRunData, limits: Thresholds
) -> Iterator[Alarm]:
    """Compare only the pages of both runs, so that a crawl that was cut short raises no alarm."""
    tallies: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for url in now.visits.keys() & baseline.visits.keys():
        after = _counts(now.visits[url])
        for target, count in _counts(baseline.visits[url]).items():
            if count and target in after and not now.visits[url].problems:
                tallies[target][url] = count, min(count, after[target])

    for target, by_url in tallies.items():
        had, has = map(sum, zip(*by_url.values(), strict=True))
        fewer = sorted(url for url, (before, after) in by_url.items() if after < before)
        # It is normal for a single list to run empty or lose a page.
        widespread = len(fewer) * 2 > len(by_url) or len(fewer) >= limits.min_records
        if widespread and had - has > limits.lost_share * had:
            detail = f"{has} found on the {len(by_url)} pages that had {had} in the baseline"
            yield now.alarm(target, "rows_lost" if target == ROWS else "links_lost", detail, fewer)


def _counts(visit: Visit) -> dict[str, int]:
    links = {FOLLOW + name: count for name, count in (visit.links or {}).items()}
    return links | {ROWS: visit.records}


def diverted_links(
    now: FamilyRunData, baseline: FamilyRunData, reached: set[str]
) -> Iterator[Alarm]:
    """Report links in a shrunk crawl that still match, but no longer lead where they did."""
    extractor = Extractor.of(now.family, baseline.version)
    diverted: dict[str, dict[str, bool]] = defaultdict(dict)
    for page in baseline.pages(visit for visit in baseline.kept if visit.url in now.visits):
        for name, links in extractor(page).links.items():
            if links and (now.visits[page.url].links or {}).get(name):
                diverted[name][page.url] = reached.isdisjoint(links)
    for name, by_url in diverted.items():
        urls = [url for url, lost in by_url.items() if lost]
        if len(urls) * 2 > len(by_url):
            detail = "the crawl has shrunk, and these links no longer lead where they did"
            yield now.alarm(FOLLOW + name, "crawl_shrank", detail, urls)


def has_shrunk(run: Run, baseline: Run | None, limits: Thresholds) -> bool:
    whole = run.state == "complete"
    return bool(baseline and whole and run.pages < (1 - limits.lost_share) * baseline.pages)
