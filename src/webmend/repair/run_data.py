"""This module reads from the ledger what one run collected for one family."""

import json
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from heapq import nsmallest
from itertools import islice
from operator import itemgetter
from typing import Any

from webmend.crawl.paging import LINKS_FOUND
from webmend.extract.fingerprints import ADVERT, reading_of
from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.pages import PageStore
from webmend.history.spool import Selection, distinct, grouped, indexed, ordered, spooled
from webmend.history.tables import Visit
from webmend.page import Page
from webmend.project import Family
from webmend.project.schema import Schema

EXAMPLE_URLS = 20
ItemRow = dict[str, Any]
ITEMS = f"""SELECT url, attempt, position, version, state, record, doubts, layout_key,
    fingerprints::VARCHAR AS fingerprints, epoch_us(time) AS time,
    coalesce((doubts ->> '$[0].rule') = '{ADVERT}', false) AS is_advert
    FROM items WHERE run = ? AND family = ? AND state != 'recovered'"""


@dataclass(frozen=True)
class FamilyRunData:
    family: Family
    run: str  # empty for a baseline that does not exist
    # A page from the HTTP cache is no evidence of how the site is now.
    with_cached: bool = field(default=False, kw_only=True)

    @cached_property
    def schema(self) -> Schema:
        return self.family.schema()

    @cached_property
    def visits(self) -> Mapping[str, Visit]:
        if not self.run:
            return {}
        own = f"run = ? AND family = ? AND {self._is_included}"
        visits = Ledger(self.family.project.state).visits(own, self.run, self.family.name)
        return indexed((visit.url, visit) for visit in visits)

    @cached_property
    def items(self) -> Sequence[ItemRow]:
        """Return each record that was read, delivered or not. Adverts are not among them."""
        return self._rows[0]

    @property
    def adverts(self) -> Sequence[ItemRow]:
        return self._rows[1]

    @cached_property
    def _rows(self) -> tuple[Sequence[ItemRow], Sequence[ItemRow]]:
        if not self.run:
            return [], []
        carried = self.schema.carry.fields if self.schema.carry else ()

        def own_part(**row: Any) -> ItemRow:
            for name in carried:  # The listing answers for those.
                row["record"].pop(name, None)
            return row

        sql = f"{ITEMS} AND {self._is_included}"
        rows = Ledger(self.family.project.state).spool(
            sql, self.run, self.family.name, make=own_part
        )
        rows = ordered(rows, itemgetter("is_advert", "time", "position"))
        end = bisect(rows, False, key=itemgetter("is_advert"))
        return Selection(rows, range(end)), Selection(rows, range(end, len(rows)))

    @property
    def _is_included(self) -> str:
        return "true" if self.with_cached else "cached IS NOT true"

    @cached_property
    def links_found(self) -> Mapping[str, list[str]]:
        """Give the valid pages that the run first came upon through each of the family's pages."""
        if not self.run:
            return {}
        rows = Ledger(self.family.project.state).spool(LINKS_FOUND, self.run, self.family.name)
        groups = grouped(ordered(rows, itemgetter("time", "position")), itemgetter("parent"))
        return indexed((own[0]["parent"], [row["url"] for row in own]) for own in groups)

    @cached_property
    def redirects(self) -> dict[str, str]:
        """Give the address at which each page was read, where it was asked for at another."""
        sql = """SELECT attempts.url AS asked, visits.url AS url
            FROM visits JOIN attempts USING (attempt, run)
            WHERE run = ? AND visits.family = ? AND attempts.url != visits.url"""
        rows = Ledger(self.family.project.state).query(sql, self.run, self.family.name)
        return {row["asked"]: row["url"] for row in rows}

    def landed(self, url: str) -> str:
        return url if url in self.visits else self.redirects.get(url, url)

    @cached_property
    def link_counts(self) -> Counter[str]:
        """Count what each link selector found, also where that is nothing."""
        counts: Counter[str] = Counter()
        for visit in self.visits.values():
            counts.update(visit.links or {})
        return counts

    def largest_first(self, visits: Iterable[Visit] | None = None) -> Sequence[Visit]:
        """Sort pages by their bytes, so that a sample of searches is not all empty ones."""
        sql = "SELECT attempt, size FROM attempts WHERE run = ? AND family = ?"
        rows = Ledger(self.family.project.state).spool(sql, self.run, self.family.name)
        sizes = indexed((row["attempt"], row["size"]) for row in rows)
        chosen = spooled(self.visits.values() if visits is None else visits)
        return ordered(chosen, lambda visit: (-sizes.get(visit.attempt, 0),))

    def has_rows(self, url: str) -> bool:
        """Tell whether a page is a listing, which it may be with only one row."""
        visit = self.visits.get(url)
        return bool(visit and (visit.rows > 1 or (visit.version, visit.layout) in self._listings))

    @cached_property
    def _listings(self) -> set[tuple[int, int | None]]:
        track, used = self.family.selectors, {visit.version for visit in self.visits.values()}
        layouts = {version: track.load(version).layouts for version in used & {*track.versions()}}
        return {(v, i) for v in layouts for i, layout in enumerate(layouts[v]) if layout.rows}

    @cached_property
    def store(self) -> PageStore:
        return PageStore(self.family.project.state)

    @cached_property
    def version(self) -> int:
        """Return the selector version that was stable during the run."""
        stable = (visit.version for visit in self.visits.values() if visit.canary is None)
        return next(stable, None) or self.family.selectors.rollout().stable

    def reads_like(self, other: "FamilyRunData", name: str) -> bool:
        """Tell whether both runs read a field with the same selectors."""
        if self.version == other.version:
            return True
        track, versions = self.family.selectors, (self.version, other.version)
        if not set(versions) <= set(track.versions()):
            return False
        ours, theirs = ([reading_of(one, name) for one in track.load(v).layouts] for v in versions)
        return all(reading in theirs for reading in ours)

    @cached_property
    def kept(self) -> Sequence[Visit]:
        return spooled(visit for visit in self.visits.values() if visit.page)

    def has_page(self, url: str) -> bool:
        return url in self.visits and self.store.has(self.visits[url])

    def page(self, visit: Visit) -> Page | None:
        return self.store.page_of(visit)

    def pages(self, visits: Iterable[Visit]) -> list[Page]:
        return [page for visit in visits if (page := self.page(visit))]

    def first_pages(self, visits: Iterable[Visit], count: int) -> list[Page]:
        """Return the pages of the first few of these visits that still have theirs."""
        return self.pages(islice(filter(self.store.has, visits), count))

    def passing_pages(self) -> list[Page]:
        return self.pages(v for v in self.kept if v.version == self.version and not v.problems)

    def alarm(self, target: str, rule: str, detail: str, urls: Iterable[str] = ()) -> Alarm:
        """Make an alarm whose example URLs start with kept pages, since a repair can use those."""
        examples = nsmallest(EXAMPLE_URLS, distinct(urls), key=lambda url: not self.has_page(url))
        return Alarm(
            family=self.family.name,
            target=target,
            rule=rule,
            detail=detail,
            urls=examples,
            version=self.version,
        )


def records_as_text(items: Iterable[ItemRow]) -> Iterator[str]:
    return (str(item["record"]) for item in items)


@lru_cache(maxsize=1024)  # Most records have the same few fingerprints.
def parse_fingerprints(stored: str | None) -> dict[str, list[str]]:
    return dict(json.loads(stored or "{}"))
