"""This module sums up what the schema and the known-good pages say about one target."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from lxml.html import HtmlElement

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.fieldtypes.base import NormalizedValue
from webmend.learn.data_paths import DataPaths
from webmend.learn.features import PHOTO, PICTURES, NodeFeatures
from webmend.learn.locations import CandidateLocation
from webmend.learn.reader import ScopeReader
from webmend.learn.targets import Target, layout_of, scopes_for
from webmend.learn.tasks import Example
from webmend.page.labels import label_of
from webmend.page.outline import Outline, outline_of
from webmend.page.words import Bag, phrase, shape_of, stems
from webmend.project.schema import Schema
from webmend.project.selectors import Selector

MAX_PAGES, MAX_ROWS_PER_PAGE, MAX_DATA_SCOPES = 5, 4, 3  # These are cost limits.
NUMBER_SIZE_SCALE = 1.5
LEAST_DISTINCT_VALUES, LEAST_DISTINCT_SHARE = 3, 0.8
SHORTEST_OTHER_TEXT = 4
# A name of one word has the weight 1, and the other words for a target have these.
NAME_WORD_WEIGHT, TYPE_WORD_WEIGHT, DESCRIPTION_WORD_WEIGHT = 0.7, 0.7, 0.6
FILLERS = stems("the and for with its that this how many when was what which one per each whether")
DENIAL = re.compile(r"\b(?:not|without|excluding|except|never)\b", re.IGNORECASE)


@dataclass(frozen=True)
class KnownOccurrence:
    """An occurrence is the target in one scope of a known-good page."""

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
        for example in having[:MAX_PAGES]:
            selector = target.selector_in(layout_of(current, example.page))
            scopes = scopes_for(target, current, [example], [example.page])[:MAX_ROWS_PER_PAGE]
            occurrences += [KnownOccurrence(ScopeReader(target, s), selector) for s in scopes]
        return cls(target, current.schema, occurrences)

    @cached_property
    def locations(self) -> list[tuple[ScopeReader, CandidateLocation]]:
        return [(seen.reader, seen.location) for seen in self.occurrences if seen.location]

    @cached_property
    def _first_elements(self) -> list[tuple[HtmlElement, Outline]]:
        return [(e, r.outline) for r, location in self.locations for e in location.elements[:1]]

    @cached_property
    def features(self) -> NodeFeatures | None:
        item_features = [reader.features(location) for reader, location in self.locations]
        return NodeFeatures.mean(item_features) if item_features else None

    @cached_property
    def count(self) -> float:
        """Return the logarithm of a list's usual length."""
        return fmean([math.log(len(location.nodes)) for _, location in self.locations] or [0])

    @cached_property
    def size_scale(self) -> float:
        """Return how far sizes may differ. A number ranges more widely than a text's length."""
        sizes = [reader.features(location).size for reader, location in self.locations]
        return max(max(sizes) - min(sizes), NUMBER_SIZE_SCALE if self.target.kind.is_number else 1)

    @cached_property
    def density(self) -> float | None:
        lists = [(r, location.elements) for r, location in self.locations if not location.datum]
        found = [reader.outline.density(elements) for reader, elements in lists if elements[1:]]
        return fmean(found) if found else None

    @cached_property
    def attributes(self) -> set[str | None]:
        return {location.nodes[0].attribute for _, location in self.locations}

    @cached_property
    def is_a_picture(self) -> bool:
        values = [reader.outline.text_of(location.nodes[0]) for reader, location in self.locations]
        tags = {element.tag for element, _ in self._first_elements}
        return bool(values) and (tags <= {*PICTURES} or all(map(PHOTO.search, values)))

    @cached_property
    def shape(self) -> re.Pattern[str] | None:
        texts = [reader.outline.text_of(location.nodes[0]) for reader, location in self.locations]
        return shape_of(texts) if self.target.field.kind.is_text else None

    @cached_property
    def labels(self) -> set[str]:
        """Return the labels that preceded the target."""
        return {label_of(element, outline) for element, outline in self._first_elements} - {""}

    @cached_property
    def meanings(self) -> frozenset[Hashable]:
        """Return the kinds of amount, such as a fee, that the target is or was labelled as."""
        classes = (element.get("class", "") for element, _ in self._first_elements)
        words = " ".join([self.target.name, *classes, *self.labels])
        named = self.target.kind.other_meanings
        return named(self.target.field.meaning) | named(phrase(words))

    @cached_property
    def varies(self) -> bool:
        """Tell whether nearly every known-good record had a value of its own."""
        values = {seen.reader.recorded[0].key for seen in self.occurrences if seen.location}
        needed = max(LEAST_DISTINCT_VALUES, LEAST_DISTINCT_SHARE * len(self.locations))
        return self.target.is_field and len(values) >= needed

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
        """Return the words of the recorded values, some of which other records will share."""
        values = (value for seen in self.occurrences for value in seen.reader.recorded)
        return frozenset(word for value in values for word in value.words)

    @cached_property
    def other_texts(self) -> frozenset[str]:
        """Return the texts on the known-good pages that were not this target."""
        pages = {seen.reader.scope.page for seen in self.occurrences if seen.location}
        runs = {run for page in pages for run in outline_of(page).runs}
        for reader, location in self.locations:
            for element in location.elements:
                runs.difference_update(reader.outline.runs_in(element))
        texts = (run for run in runs if len(run) >= SHORTEST_OTHER_TEXT)
        return frozenset(t for t in texts if NormalizedValue.of_text(t).key not in self.keys)

    @cached_property
    def builds(self) -> set[tuple[str, ...]]:
        """Return the structures of the target's old elements."""
        return {r.outline.build(e) for r, location in self.locations for e in location.elements}

    @cached_property
    def other_builds(self) -> set[tuple[str, ...]]:
        """Return the structures of the old elements that were neither around nor in the target."""
        found: set[tuple[str, ...]] = set()
        for reader, location in self.locations:
            near = {n for e in location.elements for n in (*e.iterancestors(), *e.iter("*"))}
            others = (e for e in reader.outline.within(reader.row) if e not in near)
            found.update(map(reader.outline.build, others))
        return found - self.builds

    @cached_property
    def wanted(self) -> Bag:
        """Weigh the words for the target. One that describes other fields too counts for less."""
        fields = self.schema.fields.values()
        uses = Counter(word for f in fields for word in stems(DENIAL.split(f.description)[0]))
        described = stems(DENIAL.split(self.target.field.description)[0]) - FILLERS
        name = "" if self.target.name == ROWS else self.target.name.removeprefix(FOLLOW)
        typed = dict.fromkeys(stems(self.target.kind.words), TYPE_WORD_WEIGHT)
        weighed = {word: DESCRIPTION_WORD_WEIGHT / (uses[word] or 1) ** 2 for word in described}
        named = dict.fromkeys(stems(name), 1 if len(stems(name)) == 1 else NAME_WORD_WEIGHT)
        return weighed | typed | named

    @cached_property
    def unwanted(self) -> frozenset[str]:
        """Return the words that the description rules out, and the other fields' names."""
        denied = DENIAL.split(self.target.field.description)[1:]
        others = self.schema.fields if self.target.is_field else ()
        return stems(" ".join([*denied, *others])) - FILLERS - self.wanted.keys()

    @cached_property
    def usual_doubts(self) -> set[tuple[str, str]]:
        return {doubt for reader, location in self.locations for doubt in reader.doubts(location)}

    @cached_property
    def paths(self) -> DataPaths:
        known = [seen.reader for seen in self.occurrences if seen.reader.recorded][:MAX_DATA_SCOPES]
        props = {element.get("itemprop", "") for element, _ in self._first_elements}
        return DataPaths(known, self.wanted, self.unwanted, props)


def _records(example: Example, target: str) -> bool:
    if target.startswith(FOLLOW):
        return bool(example.links.get(target.removeprefix(FOLLOW)))
    return any(target == ROWS or record.get(target) is not None for record in example.records)
