"""What the schema and the known-good pages say about one target."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.fieldtypes.base import NormalizedValue
from webmend.learn.data_paths import DataPaths
from webmend.learn.features import NodeFeatures
from webmend.learn.locations import CandidateLocation
from webmend.learn.reader import ScopeReader
from webmend.learn.targets import Target, layout_of, page_scope, row_scopes
from webmend.learn.tasks import Example
from webmend.page.labels import label_of
from webmend.page.outline import outline_of
from webmend.page.words import Bag, phrase, shape_of, stems
from webmend.project.schema import Schema
from webmend.project.selectors import Selector

PAGES = 5
ROWS_PER_PAGE = 4
FILLERS = stems("the and for with its that this how many when was what which one per each whether")
DENIAL = re.compile(r"\b(?:not|without|excluding|except|never)\b", re.IGNORECASE)


@dataclass(frozen=True)
class KnownOccurrence:
    """The target on a known-good page."""

    reader: ScopeReader
    selector: Selector | None

    @cached_property
    def location(self) -> CandidateLocation | None:
        if not (self.selector and self.reader.recorded):
            return None
        return self.reader.location(self.selector, self.reader.matches(self.selector))


@dataclass(frozen=True)
class Profile:
    target: Target
    schema: Schema
    occurrences: list[KnownOccurrence] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, current: Extractor, known_good: Sequence[Example]) -> "Profile":
        target = Target.of(name, current.schema, current.locale)
        having = sorted(known_good, key=lambda example: not _records(example, name))
        occurrences = []
        for example in having[:PAGES]:
            layout = layout_of(current, example.page)
            scopes = [page_scope(example.page, [example])]
            if layout.rows and target.is_field:
                scopes = row_scopes(example.page, layout.rows, [example])[:ROWS_PER_PAGE]
            occurrences += [
                KnownOccurrence(ScopeReader(target, s), target.selector_in(layout)) for s in scopes
            ]
        return cls(target, current.schema, occurrences)

    @cached_property
    def locations(self) -> list[tuple[ScopeReader, CandidateLocation]]:
        return [(seen.reader, seen.location) for seen in self.occurrences if seen.location]

    @cached_property
    def features(self) -> NodeFeatures | None:
        item_features = [reader.features(location) for reader, location in self.locations]
        return NodeFeatures.mean(item_features) if item_features else None

    @cached_property
    def count(self) -> float:
        """The logarithm of a list's usual length."""
        return fmean([math.log(len(location.nodes)) for _, location in self.locations] or [0])

    @cached_property
    def size_scale(self) -> float:
        """How far sizes may differ: a price ranges more widely than a text's length."""
        sizes = [reader.features(location).size for reader, location in self.locations]
        return max(max(sizes) - min(sizes), 1.5 if self.target.kind.is_number else 1)

    @cached_property
    def density(self) -> float | None:
        lists = [(r, location.elements) for r, location in self.locations if not location.datum]
        found = [reader.outline.density(elements) for reader, elements in lists if elements[1:]]
        return fmean(found) if found else None

    @cached_property
    def attributes(self) -> set[str | None]:
        return {location.nodes[0].attribute for _, location in self.locations}

    @cached_property
    def shape(self) -> re.Pattern[str] | None:
        texts = [reader.outline.text_of(location.nodes[0]) for reader, location in self.locations]
        return shape_of(texts) if self.target.field.kind.is_text else None

    @cached_property
    def labels(self) -> set[str]:
        """What stood close before it."""
        return {
            label_of(e, r.outline) for r, location in self.locations for e in location.elements[:1]
        } - {""}

    @cached_property
    def meanings(self) -> frozenset[Hashable]:
        """The kinds of amount, other than the price to pay, that it means or was called."""
        classes = (
            e.get("class", "") for _, location in self.locations for e in location.elements[:1]
        )
        words = " ".join([self.target.name, *classes, *self.labels])
        named = self.target.kind.other_meanings
        return named(self.target.field.meaning) | named(phrase(words))

    @cached_property
    def varies(self) -> bool:
        """Whether each known-good record had a value of its own."""
        values = {seen.reader.recorded[0].key for seen in self.occurrences if seen.location}
        return self.target.is_field and len(values) >= max(3, 0.8 * len(self.locations))

    @cached_property
    def keys(self) -> set[str]:
        return {normalized.key for seen in self.occurrences for normalized in seen.reader.recorded}

    @cached_property
    def was_data(self) -> bool:
        return any(location.datum for _, location in self.locations)

    @cached_property
    def cuts(self) -> list[str]:
        return sorted({location.regex for _, location in self.locations if location.regex})

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """The words of the recorded values, some of which other records will share."""
        normalized_list = (
            normalized for seen in self.occurrences for normalized in seen.reader.recorded
        )
        return frozenset(word for normalized in normalized_list for word in normalized.words)

    @cached_property
    def other_texts(self) -> frozenset[str]:
        """Texts that stood on the known-good pages and were not this target."""
        pages = {seen.reader.scope.page for seen in self.occurrences if seen.location}
        runs = {run for page in pages for run in outline_of(page).runs}
        for reader, location in self.locations:
            for element in location.elements:
                runs.difference_update(reader.outline.runs_in(element))
        return frozenset(
            r for r in runs if len(r) > 3 and NormalizedValue.of_text(r).key not in self.keys
        )

    @cached_property
    def builds(self) -> set[tuple[str, ...]]:
        """How the target's own elements were built."""
        return {
            reader.outline.build(e)
            for reader, location in self.locations
            for e in location.elements
        }

    @cached_property
    def other_builds(self) -> set[tuple[str, ...]]:
        """How the other elements were built, leaving out those around and inside the target."""
        found = set()
        for reader, location in self.locations:
            near = {
                other for e in location.elements for other in (*e.iterancestors(), *e.iter("*"))
            }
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
        typed = dict.fromkeys(stems(self.target.kind.words), 0.7)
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
        return {doubt for reader, location in self.locations for doubt in reader.doubts(location)}

    @cached_property
    def paths(self) -> DataPaths:
        known = [seen.reader for seen in self.occurrences if seen.reader.recorded][:3]
        props = {
            e.get("itemprop", "") for _, location in self.locations for e in location.elements[:1]
        }
        return DataPaths(known, self.wanted, self.unwanted, props)


def _records(example: Example, target: str) -> bool:
    if target.startswith(FOLLOW):
        return bool(example.links.get(target.removeprefix(FOLLOW)))
    return any(target == ROWS or record.get(target) is not None for record in example.records)
