"""What the schema and the known-good pages say about one target."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from webmend.extract import Extractor, Node, Value
from webmend.extract.checks import doubts
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.select import select
from webmend.project.schema import Schema
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin.data import Datum, data_of
from webmend.repair.proposers.builtin.gists import Gist, likeness
from webmend.repair.proposers.builtin.looks import Look
from webmend.repair.proposers.builtin.outline import outline_of
from webmend.repair.proposers.builtin.reader import Reader
from webmend.repair.proposers.builtin.spots import Spot
from webmend.repair.proposers.builtin.targets import (
    Scene,
    Target,
    layout_of,
    page_scene,
    row_scenes,
)
from webmend.repair.proposers.builtin.words import Bag, cosine, stems
from webmend.repair.proposers.interface import Example

PAGES = 5
ROWS_PER_PAGE = 4
FILLERS = stems("the and for with its that this how many when was what which one per each whether")
DENIAL = re.compile(r"\b(?:not|without|excluding|except|never)\b", re.IGNORECASE)
# Keys that only unwrap a value: an author is the same field as an author's name.
WRAPPERS = frozenset(["name", "text", "url", "value", "itemListElement", "contentUrl", "src"])


@dataclass(frozen=True)
class Sighting:
    """The target on a known-good page."""

    reader: Reader
    selector: Selector | None

    @cached_property
    def spot(self) -> Spot | None:
        scene = self.reader.scene
        if not (self.selector and self.reader.recorded):
            return None
        return self.reader.spot(self.selector, select(self.selector, scene.page, scene.row))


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
    def was_data(self) -> bool:
        return any(spot.datum for _, spot in self.spots)

    @cached_property
    def cuts(self) -> list[str]:
        return list({spot.regex for _, spot in self.spots if spot.regex})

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
            for element in (node.element for node in spot.nodes if node.element is not None):
                runs.difference_update(reader.outline.runs[slice(*reader.outline.span(element))])
        own = {gist.key for seen in self.sightings for gist in seen.reader.recorded}
        return frozenset(run for run in runs if len(run) > 3 and Gist.of_text(run).key not in own)

    @cached_property
    def builds(self) -> set[tuple[str, ...]]:
        """How the target's own elements were built."""
        pairs = ((reader, node.element) for reader, spot in self.spots for node in spot.nodes)
        return {reader.outline.build(element) for reader, element in pairs if element is not None}

    @cached_property
    def other_builds(self) -> set[tuple[str, ...]]:
        """How the other elements were built, leaving out those around and inside the target."""
        found = set()
        for reader, spot in self.spots:
            own = [node.element for node in spot.nodes if node.element is not None]
            near = {other for e in own for other in (*e.iterancestors(), *e.iter("*"))}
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
        return {word: 0.6 / uses[word] for word in described} | dict.fromkeys(stems(name), 1)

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
    def _paths(self) -> dict[tuple[str, ...], float]:
        """The embedded paths that held the recorded values, and how faithfully."""
        agreement: dict[tuple[str, ...], list[float]] = {}
        for reader in [seen.reader for seen in self.sightings if seen.reader.recorded][:3]:
            best: dict[tuple[str, ...], float] = {}
            for datum in data_of(reader.scene.page, reader.scene.row):
                if gists := reader.testimony(datum):
                    path = _unwrapped(datum.keys)
                    best[path] = max(best.get(path, 0), likeness(gists, reader.recorded))
            for path, alike in best.items():
                agreement.setdefault(path, []).append(alike)
        return {path: min(1, 2 * fmean(alike) ** 1.3) for path, alike in agreement.items()}

    @cached_property
    def _held(self) -> dict[tuple[str, ...], float]:
        """A small number is met by chance, so its path must bear a fitting name as well."""
        chance = all(len(g.key) < 6 for seen in self.sightings for g in seen.reader.recorded)
        return {
            path: alike * (min(1, 0.5 + self._fitting(path)) if chance else 1)
            for path, alike in self._paths.items()
            if alike > 0.3
        }

    @cached_property
    def _itemprops(self) -> set[str | None]:
        nodes = (spot.nodes[0] for _, spot in self.spots)
        return {node.element.get("itemprop") for node in nodes if node.element is not None}

    def trust(self, datum: Datum) -> float:
        """How far a piece of embedded data can be taken for this target."""
        path = _unwrapped(datum.keys)
        if path in self._paths:
            return self._held.get(path, 0.5 * self._fitting(path))
        kindred = (
            alike
            for old, alike in self._held.items()
            if old[-1:] == path[-1:]
            and (old[-2:] == path[-2:] or len(old) == len(path) == 2 and self._fitting(path))
        )
        return max(0.85 * max(kindred, default=0), self._fitting(path))

    def _fitting(self, path: tuple[str, ...]) -> float:
        if not path or stems(path[-1]) & self.unwanted:
            return 0
        words = stems(path[-1])
        weights = [self.wanted.get(word, 0) for word in words] or [0]
        named = 1 if path[-1] in self._itemprops else (max(weights) + fmean(weights)) / 2
        context = any(stems(key) & self.wanted.keys() for key in path[:-1])
        return min(0.8, named * (1 + 0.4 * context)) * 0.85 ** max(0, len(path) - 2)


def _unwrapped(keys: tuple[str, ...]) -> tuple[str, ...]:
    while len(keys) > 2 and keys[-1] in WRAPPERS:
        keys = keys[:-1]
    return keys


def _records(example: Example, target: str) -> bool:
    if target.startswith(FOLLOW):
        return bool(example.links.get(target.removeprefix(FOLLOW)))
    return any(target == ROWS or record.get(target) is not None for record in example.records)
