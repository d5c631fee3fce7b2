"""Turn a valid page into its ledger rows, records and links. This module imports no Scrapy."""

import hashlib
import inspect
import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from webmend.crawl.admission import admitted, passed_over
from webmend.crawl.paging import path_pattern
from webmend.errors import UsageError
from webmend.extract import Extraction, Extractor, Problem, Record
from webmend.extract.fingerprints import ADVERT, UsualFingerprints, fingerprints, layout_key
from webmend.extract.results import FOLLOW, LAYOUT, ROWS
from webmend.history.baselines import baseline_of, usual_fingerprints
from webmend.history.tables import Event, Item, Run, Visit, now
from webmend.page import Page, PageRequest
from webmend.project import Family, Project
from webmend.project.paging import NEXT
from webmend.project.selectors import Layout
from webmend.project.site import Site, line_with
from webmend.secrets import MASK, mask_known, scrub_text, scrub_url

META = ("url", "family", "version")  # what a written record says of its origin
KEEP_FIRST, KEEP_PER_SHAPE, KEEP_MAX = 8, 2, 24  # good pages kept for a family in one run


@dataclass(frozen=True)
class PageResult:
    visit: Visit
    items: list[Item] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    page: Page | None = None  # not yet scrubbed
    keep: bool = False  # whether the page is kept whatever the verdict
    typed: list[dict[str, Any]] = field(default_factory=list)  # the records that passed
    posts: dict[str, PageRequest] = field(default_factory=dict)  # the links that are POSTs
    positions: dict[str, int] = field(default_factory=dict)  # each link's row, if that is carried
    next_pages: list[str] = field(default_factory=list)  # a list's links called `next`
    guessed: list[str] = field(default_factory=list)  # links that may be past their list's end
    shape: object = None  # equal for pages that put the same demands on selectors

    @property
    def records(self) -> list[dict[str, Any]]:
        """Return the records that their own page leaves in no doubt, as a crawl writes them."""
        return [as_record(i) for i in self.items if i.state == "delivered" and not i.doubts]


def as_record(item: Item) -> dict[str, Any]:
    return {**item.record, "_meta": {name: getattr(item, name) for name in META}}


class FamilyReader:
    """This reads a family's pages with the stable selectors, and a canary's slice with both."""

    def __init__(self, family: Family) -> None:
        self.family = family
        rollout = admitted(family, "selectors")
        self._extractors = {version: Extractor.of(family, version) for version in rollout.in_use()}
        # Asking again once the files are loaded also covers an edit that arrived in between.
        self.passed_over = scrub_text(passed_over(family))
        self.stable, self.canary = rollout.stable, None if self.passed_over else rollout.canary
        if self.passed_over:
            logging.getLogger("webmend").warning("%s", self.passed_over)
        self.schema = family.schema()
        family.require_selectors()
        self._fixture_urls = {fixture.recorded.url for fixture in family.fixtures()}
        self._sample = PageSample()
        self.is_carried = False  # whether another family takes values from its records

    def events(self, run: str) -> list[Event]:
        """Return what a run's ledger should say about the versions that it uses."""
        where: dict[str, Any] = {"site": self.family.site, "family": self.family.name, "run": run}
        event = Event(kind="canary_passed_over", reason=self.passed_over, **where)
        return [event] if self.passed_over else []

    @cached_property
    def digest(self) -> str:
        return digest_of(self.family, [self.stable])

    def read(self, page: Page, *, run: str, attempt: str) -> PageResult:
        return self.with_page(self.examine(page, run=run, attempt=attempt), page)

    def with_page(self, reading: PageResult, page: Page) -> PageResult:
        """Give a result its page, and keep that if the family's sample has room for it."""
        keep = reading.keep or self._sample.takes(reading.visit.url, reading.shape)
        return replace(reading, page=replace(page), keep=keep)  # The copy drops the parsed tree.

    def load_baseline(self) -> None:
        """Ask the ledger now for all that `examine` needs of it."""
        if self.schema.fields:
            _ = self._usual

    def examine(self, page: Page, *, run: str, attempt: str) -> PageResult:
        """Read a page. This depends on no other page of the run, so any process can do it."""
        url = _name_of(page, self._layouts)
        version, extraction = self.stable, self._extract(self.stable, page)
        found = [extraction]
        comparison: dict[str, Any] = {}
        if self.canary and (self.canary.takes(url) or self._may_be_the_canarys(extraction)):
            stable, canary = extraction, self._extract(self.canary.version, page)
            found.append(canary)
            comparison = _compare(stable, canary) | {"canary": self.canary.version}
            if not canary.problems or not version:
                version, extraction = self.canary.version, canary
        origin: dict[str, Any] = {
            "time": page.fetched_at or now(),
            "attempt": attempt,
            "run": run,
            "site": self.family.site,
            "family": self.family.name,
            "url": url,
            "version": version,
        }
        items = [
            Item(
                **origin,
                position=position,
                state="quarantined" if record.problems else "delivered",
                record=record.plain(),
                problems=_plain(record.problems),
                warnings=_plain(record.warnings),
                **evidence,
            )
            for position, (record, evidence) in enumerate(self._examined(version, page, extraction))
        ]
        quarantined = sum(item.state == "quarantined" for item in items)
        visit = Visit(
            **origin,
            **comparison,
            content_type=page.content_type,
            layout=extraction.layout,
            records=len(items) - quarantined,
            quarantined=quarantined,
            links={name: len(urls) for name, urls in extraction.links.items()},
            problems=_plain(extraction.problems),
            listed=_listed(url, items, extraction),
            request=page.request and page.request.stored(),
            next_url=page.next_url and scrub_url(page.next_url),
        )
        should_keep = (
            any(one.problems for one in found)
            or bool(self.schema.fields and not extraction.records)  # Its rows may have been lost.
            or url in self._fixture_urls
        )
        # The next page goes first, so that its links are known before the others run out.
        named = sorted((n for one in found for n in one.links.items()), key=lambda n: n[0] != NEXT)
        links = [link for _, urls in named for link in urls]
        pairs = zip(extraction.records, items, strict=True)
        typed = [record.typed() for record, item in pairs if record.passes and not item.doubts]
        extractor = self._extractors.get(version)
        layout = extractor.selectors.layouts[extraction.layout or 0] if extractor else Layout()
        lists = found if layout.rows or layout.paging else []
        return PageResult(
            visit,
            items,
            links,
            keep=should_keep,
            typed=typed,
            posts={key: post for one in found for key, post in one.posts.items()},
            positions=extractor.positions(page, extraction)
            if extractor and self.is_carried
            else {},
            next_pages=[link for one in lists for link in one.links.get(NEXT, ())],
            guessed=_guessed(layout, extraction),
            shape=self._shape(extraction),
        )

    def _may_be_the_canarys(self, stable: Extraction) -> bool:
        """A canary strategy may fetch a page outside its slice, for its own selectors to read."""
        is_unread = bool(stable.problems) or not (stable.records or any(stable.links.values()))
        return is_unread and self._has_canary_strategy

    @cached_property
    def _has_canary_strategy(self) -> bool:
        return self.family.strategies.rollout().canary is not None

    def _examined(
        self, version: int, page: Page, extraction: Extraction
    ) -> Iterator[tuple[Record, dict[str, Any]]]:
        """Yield each record with its item's fingerprints, and the doubts that those raise."""
        if not extraction.records:
            return
        extractor, key = (
            self._extractors[version],
            self._layout_keys[version][extraction.layout or 0],
        )
        usual = self._usual.get(key)
        for record, found in zip(
            extraction.records, fingerprints(extractor, page, extraction), strict=True
        ):
            doubts = [{"field": ROWS, "rule": ADVERT, "reason": "it is marked as an advert"}]
            if not record.is_advert:
                doubts = (
                    list(usual.doubts(extractor, page, record, found))
                    if usual and record.passes
                    else []
                )
            yield record, {"layout_key": key, "fingerprints": found, "doubts": doubts or None}

    @cached_property
    def baseline(self) -> Run | None:
        with suppress(UsageError, OSError):  # A Python spider goes on without its ledger.
            return baseline_of(self.family, now())
        return None

    @property
    def is_a_listing(self) -> bool:
        return any(layout.rows for layout in self._layouts) or not self.schema.fields

    @cached_property
    def _layouts(self) -> list[Layout]:
        return [layout for one in self._extractors.values() for layout in one.selectors.layouts]

    @cached_property
    def _usual(self) -> dict[str, UsualFingerprints]:
        return usual_fingerprints(self.family, self.baseline, list(self._extractors.values()))

    @cached_property
    def _layout_keys(self) -> dict[int, list[str]]:
        return {v: list(map(layout_key, e.selectors.layouts)) for v, e in self._extractors.items()}

    def _extract(self, version: int, page: Page) -> Extraction:
        if not version:
            return Extraction(None)
        try:
            return self._extractors[version](page)
        except Exception as error:  # The crawl goes on, since the repair needs its pages.
            problem = Problem(LAYOUT, "schema", f"{type(error).__name__}: {error}")
            return Extraction(None, page_problems=[problem])

    def _shape(self, extraction: Extraction) -> tuple[object, ...]:
        traits = {t for record in extraction.records for t in self.schema.variety(record.typed())}
        absent = frozenset(name for name, urls in extraction.links.items() if not urls)
        return extraction.layout, frozenset(traits), absent, len(extraction.records).bit_length()


def digest_of(family: Family, versions: Sequence[int]) -> str:
    """Hash every file that could make these versions read a page differently."""
    checks = family.project.root / "repair" / "checks.py"
    files = [family.schema_path, *map(family.selectors.path, versions), checks]
    own_types = (field.kind for field in family.schema().fields.values() if "." in field.type)
    files += [Path(inspect.getfile(type(kind))) for kind in own_types]
    contents = [path.read_bytes() for path in files if path.exists()]
    settings = (contents, *versions, family.locale(), family.strategies.rollout().stable)
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:8]


def _guessed(layout: Layout, extraction: Extraction) -> list[str]:
    """A page number is a guess, and so is a form's "next", which often stays on the last page."""
    posts, following = extraction.posts, extraction.links.get(NEXT, [])
    if layout.paging and layout.paging.counter:
        return following
    return [key for key, post in posts.items() if post.step or (post.source and key in following)]


def _name_of(page: Page, layouts: Iterable[Layout]) -> str:
    """A cursor with the name of a secret is masked, so its page is told apart by a digest."""
    url = scrub_url(page.url)
    cursors = (layout.paging.cursor for layout in layouts if layout.paging)
    if page.request or not any(f"{sign}{name}={MASK}" in url for name in cursors for sign in "?&"):
        return url
    return f"{url}#cursor-{zlib.crc32(mask_known(page.url.encode())):08x}"


def _listed(url: str, items: list[Item], extraction: Extraction) -> str | None:
    """Hash a page's records or else its lists of links, less those to other pages of its list."""
    links = (link for urls in extraction.links.values() if len(urls) > 1 for link in urls)
    listed: list[object] = [item.record for item in items]
    listed = listed or [link for link in links if path_pattern(link) != path_pattern(url)]
    return hashlib.sha256(ascii(listed).encode()).hexdigest()[:16] if listed else None


def readers_for(project: Project, name: str, site: Site) -> dict[str, FamilyReader]:
    """Build each family's reader, and refuse one that lacks selectors through a misspelling."""
    readers = {family: FamilyReader(Family(project, name, family)) for family in site.families}
    for reader in readers.values():
        if carry := reader.schema.carry:
            reader.family.record_fields()
            if carry.source not in readers:
                problem = f"'{reader.family.name}' carries values from '{carry.source}'"
                raise UsageError(problem, "add that family", project.site_path(name))
            readers[carry.source].is_carried = True
    bare = [family for family, one in readers.items() if not one.family.selectors.versions()]
    strays = [one.name for one in project.families(name) if one.name not in readers] if bare else []
    for family in bare:
        for stray in get_close_matches(family, strays, n=1):
            path = project.site_path(name)
            problem = f"the family '{family}' has no selectors"
            raise UsageError(problem, f"did you mean '{stray}'?", path, line_with(family, path))
    return readers


class PageSample:
    """This picks good pages to keep: the first few, a few of each shape, and a spread of others."""

    def __init__(self) -> None:
        self._shapes: Counter[object] = Counter()
        self._lowest = 2**32

    def takes(self, url: str, shape: object) -> bool:
        # Each new lowest hash is taken, since those thin out as a crawl goes on and recur next run.
        rank, taken = zlib.crc32(url.encode()), self._shapes.total()
        spreads, self._lowest = rank < self._lowest, min(rank, self._lowest)
        is_rare = self._shapes[shape] < (KEEP_PER_SHAPE if taken < 2 * KEEP_FIRST else 1)
        if taken < KEEP_FIRST * (2 if spreads else 1) or (is_rare and taken < KEEP_MAX):
            self._shapes[shape] += 1
            return True
        return False


def _compare(stable: Extraction, canary: Extraction) -> dict[str, Any]:
    differs = {
        name
        for ours, theirs in zip(stable.records, canary.records, strict=False)
        for name, value in ours.values.items()
        if value.value != theirs.values[name].value
    }
    if len(stable.records) != len(canary.records):
        differs.add(ROWS)
    for name in stable.links.keys() | canary.links.keys():
        if set(stable.links.get(name, [])) != set(canary.links.get(name, [])):
            differs.add(FOLLOW + name)
    return {
        "canary_passed": not canary.problems,
        "stable_passed": not stable.problems,
        "differs": sorted(differs),
    }


def _plain(problems: list[Problem]) -> list[dict[str, str]] | None:
    return [p.plain() | {"reason": scrub_text(p.reason)} for p in problems] or None
