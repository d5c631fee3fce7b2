"""A comparison sets one family's part of a run beside its baseline and its known-good pages."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from webmend.extract import Extraction, Extractor
from webmend.extract.fingerprints import UsualFingerprints
from webmend.history.baselines import dismissed_as_empty, usual_fingerprints
from webmend.history.spool import distinct, grouped, spooled
from webmend.history.tables import Run, Visit
from webmend.learn.links import links_of, place_of
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.controls import SHADOW_HOSTS, lone_buttons, options_on
from webmend.page.dates import without_dates
from webmend.page.headline import headline_text
from webmend.project.policy import Thresholds
from webmend.repair.gate.reading import matches
from webmend.repair.known_good import known_good
from webmend.repair.run_data import FamilyRunData, ItemRow, parse_fingerprints

# Every page is compared by what the ledger has of it. Of those that differ, this many are parsed.
INSPECTED = 20
NEW = -1  # the position in the baseline of a record that it does not have
HOLDERS = f"//iframe | {SHADOW_HOSTS}"
HOLDERS += " | //div[not(node())][@id or @*[starts-with(name(), 'data-')]]"


@dataclass(frozen=True)
class RecordPair:
    """This is one record as the baseline had it, and as it is now."""

    item: ItemRow
    former: ItemRow

    @property
    def url(self) -> str:
        return str(self.item["url"])

    @property
    def before(self) -> Any:
        return self.former["record"]

    @property
    def after(self) -> Any:
        return self.item["record"]


def paired(
    before: FamilyRunData, now: FamilyRunData, positions: Sequence[int] | None = None
) -> Sequence[RecordPair]:
    """Pair each record with its former self, if it has one."""
    found = enumerate(_former_positions(before, now) if positions is None else positions)
    return spooled(RecordPair(now.items[a], before.items[b]) for a, b in found if b != NEW)


def _former_positions(before: FamilyRunData, now: FamilyRunData) -> Sequence[int]:
    """Find each record among the earlier ones. A page's only record is known by its URL."""
    key, fields = now.schema.key, now.schema.fields
    names = [name for name, field in fields.items() if field.kind.is_text or field.kind.is_address]

    def identity(data: FamilyRunData, item: ItemRow) -> Hashable:
        if key and data.has_rows(item["url"]):
            return tuple(str(item["record"].get(name)) for name in key)
        return item["url"], item["position"]

    def is_same_row(item: ItemRow, former: dict[str, Any]) -> bool:
        """Without a key, a row in the same place may well be another record."""
        is_known = bool(key) or not now.has_rows(item["url"])
        return is_known or any(item["record"].get(n) == former.get(n) is not None for n in names)

    found, known = array("q", [NEW]) * len(now.items), len(before.items)
    if not known:
        return found
    identities = spooled(identity(data, item) for data in (before, now) for item in data.items)
    for group in grouped(identities, lambda identity: identity):
        # Several rows may share a key, as a case does with each of its opinions.
        formers = {at: before.items[at]["record"] for at in group.positions if at < known}
        for at in (at - known for at in group.positions if formers and at >= known):
            item = now.items[at]
            same = (place for place, record in formers.items() if record == item["record"])
            place = next(same, group.positions[0])
            found[at] = place if is_same_row(item, formers[place]) else NEW
    return found


@dataclass(frozen=True)
class Comparison:
    run: Run
    now: FamilyRunData
    baseline: Run | None
    limits: Thresholds

    @cached_property
    def before(self) -> FamilyRunData:
        """Return the family's part of the baseline, which is empty if there is no baseline."""
        return FamilyRunData(self.now.family, self.baseline.run if self.baseline else "")

    @property
    def is_other_window(self) -> bool:
        """Tell whether the baseline had other arguments, so that its size says nothing."""
        return bool(self.baseline and self.baseline.arguments != self.run.arguments)

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor.of(self.now.family, self.now.version)

    @cached_property
    def pairs(self) -> Sequence[RecordPair]:
        return paired(self.before, self.now, self._positions)

    @cached_property
    def examples(self) -> list[Example]:
        return known_good(self.now.family, self.before if self.baseline else None)

    @cached_property
    def former_pages(self) -> list[tuple[Page, Extraction]]:
        """Return the baseline's kept pages or else the fixtures, as the selectors read them."""
        # Every page without a row is kept, and a search by postcode may have thousands.
        blank = [visit for visit in self.before.kept if not visit.size][:INSPECTED]
        pages = self.before.pages([*(visit for visit in self.before.kept if visit.size), *blank])
        pages = pages or [example.page for example in self.examples]
        if self.run.arguments and (empty := dismissed_as_empty(self.now.family)):
            data = FamilyRunData(self.now.family, empty)
            pages += data.pages(data.kept[:INSPECTED])
        return [(page, self.extractor(page)) for page in pages]

    @cached_property
    def unfollowed_places(self) -> set[str]:
        """Return where links stood that were not followed, as in a sidebar of popular records."""
        places, followed = set(), set()
        for page, read in self.former_pages:
            selectors = self.extractor.selectors.layouts[read.layout or 0].follow.values()
            elements = (node.element for one in selectors for node in matches(one, page))
            followed |= {place_of(element) for element in elements if element is not None}
            places |= {link.place for link in links_of(page)}
        return places - followed

    @cached_property
    def changed_visits(self) -> Sequence[Visit]:
        """List the stable version's pages that do not list just what they did in the baseline."""
        known = self.before.visits
        return spooled(
            visit
            for url, visit in self.now.visits.items()
            if visit.version == self.now.version and visit.canary is None
            if not (visit.listed and url in known and known[url].listed == visit.listed)
        )

    def read(self, visits: Iterable[Visit]) -> list[tuple[Page, Extraction]]:
        """Parse the first few of these pages again."""
        pages = self.now.first_pages(visits, INSPECTED)
        return [(page, self.extractor(page)) for page in pages]

    def new_texts(self, texts: Iterable[str], known: set[str]) -> set[str]:
        """Return the texts that are not known. Another window's heading has other dates in it."""
        if not self.is_other_window:
            return set(texts) - known
        locale = self.extractor.locale
        undated = {without_dates(text, locale) for text in known}
        return {text for text in texts if without_dates(text, locale) not in undated}

    def has_new_parts(self, page: Page, *, buttons: bool = False) -> bool:
        """Tell whether a page has gained a part that may hold or load what it no longer shows."""

        def parts(one: Page) -> set[object]:
            places = map(place_of, one.root.xpath(HOLDERS))
            scripts = range(len(one.root.xpath("//script")))
            return {*places, *scripts, *(lone_buttons(one) if buttons else ())}

        former = [one for one, _ in self.former_pages]
        if not former or page.json is not None:
            return False
        labels = {option.label for one in former for option in options_on(one)}
        is_a_chooser = (
            len(self.new_texts((option.label for option in options_on(page)), labels)) > 1
        )
        headlines = {headline_text(one) or "" for one in former}
        is_a_chooser &= bool(self.new_texts([headline_text(page) or ""], headlines))
        return is_a_chooser or bool(parts(page).difference(*map(parts, former)))

    def changed_fields(self) -> Iterator[tuple[ItemRow, set[str]]]:
        """Yield each record with the fields whose values the baseline does not confirm."""
        pairs = iter(self.pairs)
        for at, position in enumerate(self._positions):
            if position == NEW:
                item = self.now.items[at]
                yield item, set(item["record"])
            else:
                pair = next(pairs)
                yield pair.item, {n for n, v in pair.after.items() if v != pair.before.get(n)}

    def novelties(self, item: ItemRow, name: str) -> list[str]:
        """Name what is new in a value's fingerprint. With nothing to compare, its place is."""
        return self._novelties(item["layout_key"], item["fingerprints"], name)

    @property
    def has_reference(self) -> bool:
        known = (labels for usual in self._usual.values() for labels in usual.labels.values())
        return bool(self.before.items) or any(known)

    def is_many(self, urls: Iterable[str]) -> bool:
        """Tell whether so many of the family's pages are more than the odd one."""
        count, limits = len(distinct(urls)), self.limits
        return count > limits.failing_share * len(self.now.visits) or count >= limits.failing_count

    @cached_property
    def _positions(self) -> Sequence[int]:
        return _former_positions(self.before, self.now)

    @cached_property
    def _novelties(self) -> Callable[[str | None, str | None, str], list[str]]:
        def of(layout_key: str | None, fingerprints: str | None, name: str) -> list[str]:
            found = parse_fingerprints(fingerprints).get(name)
            usual = self._usual.get(layout_key or "")
            return usual.novelties(name, found) if usual and found else ["place"]

        return lru_cache(maxsize=1024)(of)

    @cached_property
    def _usual(self) -> dict[str, UsualFingerprints]:
        return usual_fingerprints(self.now.family, self.baseline, [self.extractor])
