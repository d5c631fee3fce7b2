"""This module puts new selectors into the layout that broke, or into a new one in front of it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, LAYOUT, ROWS
from webmend.learn.marks import marks
from webmend.page import Page
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.repair.gate import examine
from webmend.repair.gate.reading import Reading, matches, read_changed, selectors_of
from webmend.repair.guards import find_guard, find_scope, marks_only_on, visible_elements
from webmend.repair.results import RepairEvidence


@dataclass(frozen=True)
class Placement:
    extractor: Extractor
    note: str = ""
    added: bool = False  # True if the first layout is new


@dataclass(frozen=True)
class Layouts:
    evidence: RepairEvidence

    @cached_property
    def before(self) -> list[Reading]:
        """Return the changed pages as the broken version reads them."""
        return read_changed(self.evidence.current, self.evidence.changed, self.evidence.known_good)

    @cached_property
    def affected(self) -> list[Reading]:
        """Return the changed pages, except those still built the old way, as in an A/B test."""
        failing = [reading for reading in self.before if reading.extraction.problems]
        targets = [target for target in self.evidence.targets if target != LAYOUT]
        failing = failing or [r for r in self.before if not all(map(r.output, targets))]
        if len(failing) in (0, len(self.before)):
            return self.before
        old = [example.page for example in self.evidence.known_good]
        new_marks = marks_only_on([reading.page for reading in failing], old)
        broken = {reading.extraction.layout for reading in failing}

        def is_like_them(reading: Reading) -> bool:
            shares_marks = not new_marks or not new_marks.isdisjoint(marks(reading.page))
            return reading.extraction.layout in broken and shares_marks

        return [r for r in self.before if r in failing or is_like_them(r)]

    @property
    def pages(self) -> list[Page]:
        return [reading.page for reading in self.affected]

    @cached_property
    def base(self) -> Layout:
        """Return the layout that these pages use or, if none fits, the one that reads them best."""
        layouts = self.evidence.current.selectors.layouts
        used = Counter(reading.extraction.layout for reading in self.affected)
        if (index := used.most_common(1)[0][0]) is not None:
            return layouts[index]

        def faults(layout: Layout) -> int:
            return sum(len(reading.extraction.problems) for reading in self._read(layout))

        return min(layouts, key=faults)

    def place(self, selectors: Mapping[str, Selector]) -> Placement:
        current = self.evidence.current
        layout = with_targets(self.base, selectors)
        stale = self._scope_is_stale(layout)
        unfit = any(reading.extraction.layout is None for reading in self.affected)
        if not (selectors or stale or unfit):
            return Placement(current)
        repaired = self._in_place(selectors, stale)
        is_shared = bool(self.evidence.other_designs)  # A change in place would reach them too.
        if not (stale or unfit or is_shared) and self._keeps_old_pages(repaired, selectors):
            return Placement(repaired, "mended in place: the selectors fit old and new pages")
        if not (guard := self._guard(layout)):
            return Placement(repaired, "mended in place: nothing tells new pages from old ones")
        layout = layout.model_copy(update=guard | ({"scope": None} if stale else {}))
        test = f"that match {layout.when}" if layout.when else f"fetched since {layout.since}"
        note = f"a new layout for pages {test}" + ("; the old scope is stale" if stale else "")
        return Placement(_using(current, [layout, *current.selectors.layouts]), note, added=True)

    def finish(self, placement: Placement, dropped: Collection[str]) -> Placement:
        """Replace a new layout's stale scope, and drop its fields that are still broken."""
        if not placement.added:
            return placement
        layout, *older = placement.extractor.selectors.layouts
        fields = {name: s for name, s in layout.fields.items() if name not in dropped}
        layout = layout.with_selectors(layout.rows, fields)
        if self.base.scope and not layout.scope:
            layout = layout.model_copy(update={"scope": find_scope(self._read(layout))})
        return replace(placement, extractor=_using(placement.extractor, [layout, *older]))

    def _in_place(self, selectors: Mapping[str, Selector], stale: bool) -> Extractor:
        current = self.evidence.current
        used = {reading.extraction.layout for reading in self.affected}
        unscoped = {"scope": None} if stale else {}
        layouts = [
            with_targets(layout, selectors).model_copy(update=unscoped) if index in used else layout
            for index, layout in enumerate(current.selectors.layouts)
        ]
        return _using(current, layouts)

    def _keeps_old_pages(self, repaired: Extractor, targets: Collection[str]) -> bool:
        current = self.evidence.current
        unaffected = [reading for reading in self.before if reading not in self.affected]
        if any(Reading(repaired, r.page).records != r.records for r in unaffected):
            return False
        faults = examine(repaired, self.evidence.known_good, (), current).faults
        return not faults or (ROWS not in targets and faults.keys().isdisjoint(targets))

    def _guard(self, layout: Layout) -> dict[str, object] | None:
        old = [example.page for example in self.evidence.known_good]
        old += [reading.page for reading in self.before if reading not in self.affected]
        if when := find_guard(self._read(layout), [*old, *self.evidence.other_designs]):
            return {"when": when, "since": None}
        times = [page.fetched_at for page in self.pages if page.fetched_at]
        if len(times) < len(self.pages) or self.evidence.other_designs:
            return None
        since = min(filter(None, [*times, self.evidence.broke_at]))
        # A later page that both layouts read alike, such as a sold-out one, may take either.
        current, new = self.evidence.current, self._using_only(layout)
        later = (page for page in old if page.fetched_at and page.fetched_at >= since)
        if any(_output(current, page) != _output(new, page) for page in later):
            return None
        fitted = all(reading.extraction.layout is not None for reading in self.affected)
        return {"when": layout.when if fitted else None, "since": since}

    def _scope_is_stale(self, layout: Layout) -> bool:
        """Tell whether the scope is gone or holds no value. One value outside it is just wrong."""
        if layout.scope is None:
            return False
        for reading in self._read(layout):
            blocks = [node.element for node in matches(layout.scope, reading.page)]
            names = reading.extractor.schema.fields
            values = [element for name in names for element in visible_elements(reading, name)]
            inside = (holder in blocks for e in values for holder in (e, *e.iterancestors()))
            if not blocks or (len(values) > 1 and not any(inside)):
                return True
        return False

    def _read(self, layout: Layout) -> list[Reading]:
        extractor = self._using_only(layout)
        return [Reading(extractor, page) for page in self.pages]

    def _using_only(self, layout: Layout) -> Extractor:
        return _using(self.evidence.current, [layout.unguarded()])


def _output(extractor: Extractor, page: Page) -> object:
    reading = Reading(extractor, page)
    return reading.records, reading.extraction.links


def with_targets(layout: Layout, selectors: Mapping[str, Selector]) -> Layout:
    merged = selectors_of(layout) | dict(selectors)
    rows = merged.pop(ROWS, None)
    follow = {t.removeprefix(FOLLOW): s for t, s in merged.items() if t.startswith(FOLLOW)}
    fields = {t: s for t, s in merged.items() if not t.startswith(FOLLOW)}
    return layout.with_selectors(rows, fields).model_copy(update={"follow": follow})


def _using(extractor: Extractor, layouts: list[Layout]) -> Extractor:
    return replace(extractor, selectors=Selectors(layouts=layouts))
