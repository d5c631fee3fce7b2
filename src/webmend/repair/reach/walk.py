"""A walk follows a list on the live site as a crawl would, and counts what it reaches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from webmend.crawl.fetcher import Fetched
from webmend.crawl.paging import is_further_page
from webmend.extract import Extractor
from webmend.page import Page
from webmend.project.site import Site
from webmend.repair.gate.coverage import KEPT_SHARE
from webmend.repair.reach.known import Expected, identity_of

Fetch = Callable[[Sequence[str]], list[Fetched]]
MOST_PAGES = 6
NEARLY_ALL = 0.95
GONE_SAMPLE = 3


@dataclass
class Reach:
    expected: Expected
    site: Site  # with the addresses that were walked
    pages: list[Page] = field(default_factory=list)
    rows: set[str] = field(default_factory=set)
    onward: dict[str, str] = field(default_factory=dict)  # the family of each link's page
    is_cut_short: bool = False  # If so, the list goes on beyond the walk.
    is_held_up: bool = False  # If so, it came to a POST that only a crawl may send.
    rest_is_gone: bool = False  # If so, the known pages that it missed no longer exist.

    @property
    def found(self) -> set[str]:
        return {*self.rows, *self.onward}

    @property
    def regained(self) -> int:
        """Count what the failing crawl did not come to. A list's items do change, so any count."""
        return len(self.found - self.expected.kept)

    @property
    def is_enough(self) -> bool:
        known, found = len(self.expected.items), len(self.found)
        lost = len(self.expected.items - self.expected.kept)
        if self.is_cut_short:
            a_page = known / len(self.expected.pages)
            return bool(found) and self.regained >= KEPT_SHARE * min(lost, a_page)
        if self.rest_is_gone and (self.regained or not lost):
            return bool(found)
        is_back = self.regained >= KEPT_SHARE * lost and found >= KEPT_SHARE * known
        return is_back or (found >= NEARLY_ALL * known and bool(self.regained))

    @property
    def is_whole(self) -> bool:
        is_all = self.is_cut_short or len(self.found) >= len(self.expected.items)
        return is_all and self.is_enough

    def is_beyond(self, other: "Reach") -> bool:
        return (len(self.found), len(self.pages)) > (len(other.found), len(other.pages))

    def __str__(self) -> str:
        what = "rows" if self.rows or not self.expected.onward else "pages of records"
        where = f" on the list's first {len(self.pages)} pages" if self.is_cut_short else ""
        known = len(self.expected.items)
        return f"it reaches {len(self.found)} {what}{where}, and the last healthy crawl had {known}"


def walk(expected: Expected, start: str, site: Site, extractor: Extractor, fetch: Fetch) -> Reach:
    """Follow the links within the family. One that no family takes leads nowhere."""
    reach, waiting, seen = Reach(expected, site), [start], {start}
    is_a_listing, wanted = expected.own.is_a_listing, set(expected.onward.values())
    for _ in range(MOST_PAGES):
        if not waiting:
            break
        [fetched] = fetch([waiting.pop(0)])
        reach.is_held_up |= fetched.refused and fetched.outcome == "unknown"
        if not (page := fetched.valid_page):
            continue
        read = extractor(page)
        reach.pages.append(page)
        rows = (record.plain() for record in read.records if is_a_listing and record.passes)
        reach.rows.update(identity_of(extractor.schema, row) for row in rows)
        for url in (url for urls in read.links.values() for url in urls if site.covers(url)):
            if (family := site.family_of(url) or "") in wanted:
                reach.onward[url] = family
            elif family == expected.family and is_a_listing and url not in seen:
                seen.add(url)
                waiting.append(url)
        # What the failing crawl missed comes first, and then the list's own further pages.
        waiting.sort(key=lambda url: (url in expected.kept, not is_further_page(url, page.url)))
    reach.is_cut_short = reach.is_held_up or bool(waiting)
    if not reach.is_enough and reach.found and not reach.rows:
        missed = [url for url in expected.onward if url not in reach.onward]
        is_unmoved = len(missed) < len(expected.onward)
        sample = fetch(missed[:: 1 + len(missed) // GONE_SAMPLE]) if is_unmoved else []
        reach.rest_is_gone = bool(sample) and all(one.outcome == "not_found" for one in sample)
    return reach
