"""What the schema and the known-good pages say about one target."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.values.roles import Role, roles_named
from webmend.project.schema import Schema
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin.evidence.paths import Paths
from webmend.repair.proposers.builtin.evidence.reader import NUMERIC, Reader
from webmend.repair.proposers.builtin.evidence.spots import Spot
from webmend.repair.proposers.builtin.evidence.targets import (
    Target,
    layout_of,
    page_scene,
    row_scenes,
)
from webmend.repair.proposers.builtin.pages.gists import Gist
from webmend.repair.proposers.builtin.pages.labels import label_of
from webmend.repair.proposers.builtin.pages.looks import Look
from webmend.repair.proposers.builtin.pages.outline import outline_of
from webmend.repair.proposers.builtin.pages.words import Bag, shape_of, spaced, stems
from webmend.repair.proposers.interface import Example

PAGES = 5
ROWS_PER_PAGE = 4
FILLERS = stems("the and for with its that this how many when was what which one per each whether")
TYPE_WORDS = {
    "price": "price amount cost",
    "availability": "availability stock",
    "currency": "currency",
}
DENIAL = re.compile(r"\b(?:not|without|excluding|except|never)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Sighting:
    """The target on a known-good page."""

    reader: Reader
    selector: Selector | None

    @cached_property
    def spot(self) -> Spot | None:
        if not (self.selector and self.reader.recorded):
            return None
        return self.reader.spot(self.selector, self.reader.matches(self.selector))


@dataclass(frozen=True)
class Profile:
    target: Target
    schema: Schema
    sightings: list[Sighting] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, current: Extractor, known_good: Sequence[Example]) -> "Profile":
        target = Target.of(name, current.schema, current.locale)
        having = sorted(known_good, key=lambda example: not _records(example, name))
        sightings = []
        for example in having[:PAGES]:
            layout = layout_of(current, example.page)
            scenes = [page_scene(example.page, [example])]
            if layout.rows and target.is_field:
                scenes = row_scenes(example.page, layout.rows, [example])[:ROWS_PER_PAGE]
            sightings += [Sighting(Reader(target, s), target.selector_in(layout)) for s in scenes]
        return cls(target, current.schema, sightings)

    @cached_property
    def spots(self) -> list[tuple[Reader, Spot]]:
        return [(seen.reader, seen.spot) for seen in self.sightings if seen.spot]

    @cached_property
    def look(self) -> Look | None:
        looks = [reader.look(spot) for reader, spot in self.spots]
        return Look.mean(looks) if looks else None

    @cached_property
    def count(self) -> float:
        """The logarithm of a list's usual length."""
        return fmean([math.log(len(spot.nodes)) for _, spot in self.spots] or [0])

    @cached_property
    def size_scale(self) -> float:
        """How far sizes may differ: a price ranges more widely than a text's length."""
        sizes = [reader.look(spot).size for reader, spot in self.spots]
        return max(max(sizes) - min(sizes), 1.5 if self.target.field.type in NUMERIC else 1)

    @cached_property
    def density(self) -> float | None:
        lists = [(r, spot.elements) for r, spot in self.spots if not spot.datum]
        found = [reader.outline.density(elements) for reader, elements in lists if elements[1:]]
        return fmean(found) if found else None

    @cached_property
    def attributes(self) -> set[str | None]:
        return {spot.nodes[0].attribute for _, spot in self.spots}

    @cached_property
    def shape(self) -> re.Pattern[str] | None:
        texts = [reader.outline.text_of(spot.nodes[0]) for reader, spot in self.spots]
        return shape_of(texts) if self.target.field.type == "text" else None

    @cached_property
    def labels(self) -> set[str]:
        """What stood close before it."""
        return {label_of(e, r.outline) for r, spot in self.spots for e in spot.elements[:1]} - {""}

    @cached_property
    def roles(self) -> frozenset[Role]:
        """The kinds of amount, other than the price to pay, that it means or was called."""
        classes = (e.get("class", "") for _, spot in self.spots for e in spot.elements[:1])
        words = " ".join([self.target.name, *classes, *self.labels])
        return roles_named(self.target.field.meaning) | roles_named(spaced(words))

    @cached_property
    def varies(self) -> bool:
        """Whether each known-good record had a value of its own."""
        values = {seen.reader.recorded[0].key for seen in self.sightings if seen.spot}
        return self.target.is_field and len(values) >= max(3, 0.8 * len(self.spots))

    @cached_property
    def keys(self) -> set[str]:
        return {gist.key for seen in self.sightings for gist in seen.reader.recorded}

    @cached_property
    def was_data(self) -> bool:
        return any(spot.datum for _, spot in self.spots)

    @cached_property
    def cuts(self) -> list[str]:
        return sorted({spot.regex for _, spot in self.spots if spot.regex})

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """The words of the recorded values, some of which other records will share."""
        gists = (gist for seen in self.sightings for gist in seen.reader.recorded)
        return frozenset(word for gist in gists for word in gist.words)

    @cached_property
    def bystanders(self) -> frozenset[str]:
        """Texts that stood on the known-good pages and were not this target."""
        pages = {seen.reader.scene.page for seen in self.sightings if seen.spot}
        runs = {run for page in pages for run in outline_of(page).runs}
        for reader, spot in self.spots:
            for element in spot.elements:
                runs.difference_update(reader.outline.runs_in(element))
        return frozenset(r for r in runs if len(r) > 3 and Gist.of_text(r).key not in self.keys)

    @cached_property
    def builds(self) -> set[tuple[str, ...]]:
        """How the target's own elements were built."""
        return {reader.outline.build(e) for reader, spot in self.spots for e in spot.elements}

    @cached_property
    def other_builds(self) -> set[tuple[str, ...]]:
        """How the other elements were built, leaving out those around and inside the target."""
        found = set()
        for reader, spot in self.spots:
            near = {other for e in spot.elements for other in (*e.iterancestors(), *e.iter("*"))}
            found |= {
                reader.outline.build(e) for e in reader.outline.within(reader.row) if e not in near
            }
        return found - self.builds

    @cached_property
    def wanted(self) -> Bag:
        """Words for the target. One that describes other fields too says less."""
        fields = self.schema.fields.values()
        uses = Counter(word for f in fields for word in stems(DENIAL.split(f.description)[0]))
        described = stems(DENIAL.split(self.target.field.description)[0]) - FILLERS
        name = "" if self.target.name == ROWS else self.target.name.removeprefix(FOLLOW)
        typed = dict.fromkeys(stems(TYPE_WORDS.get(self.target.field.type, "")), 0.7)
        weighed = {word: 0.6 / (uses[word] or 1) ** 2 for word in described}
        return weighed | typed | dict.fromkeys(stems(name), 1 if len(stems(name)) == 1 else 0.7)

    @cached_property
    def unwanted(self) -> frozenset[str]:
        """The words that its description rules out, and the other fields' names."""
        denied = DENIAL.split(self.target.field.description)[1:]
        others = self.schema.fields if self.target.is_field else ()
        return stems(" ".join([*denied, *others])) - FILLERS - self.wanted.keys()

    @cached_property
    def usual_doubts(self) -> set[tuple[str, str]]:
        return {doubt for reader, spot in self.spots for doubt in reader.doubts(spot)}

    @cached_property
    def paths(self) -> Paths:
        known = [seen.reader for seen in self.sightings if seen.reader.recorded][:3]
        props = {e.get("itemprop", "") for _, spot in self.spots for e in spot.elements[:1]}
        return Paths(known, self.wanted, self.unwanted, props)


def _records(example: Example, target: str) -> bool:
    if target.startswith(FOLLOW):
        return bool(example.links.get(target.removeprefix(FOLLOW)))
    return any(target == ROWS or record.get(target) is not None for record in example.records)
