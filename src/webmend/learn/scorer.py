"""This module lists one target's candidate locations in one scope, and computes their signals."""

import math
from collections.abc import Iterator
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import regex

from webmend.extract.results import ROWS
from webmend.fieldtypes.base import NormalizedValue
from webmend.fieldtypes.values import Value, plain
from webmend.learn import signals
from webmend.learn.data import Datum
from webmend.learn.features import FILE_ENDING, NodeFeatures
from webmend.learn.locations import LABELLED, CandidateLocation, label_cuts, locations_in
from webmend.learn.profile import Profile
from webmend.learn.reader import ScopeReader, sample
from webmend.learn.signals import Signals, near
from webmend.learn.similarity import likeness, row_likeness
from webmend.learn.targets import SearchScope
from webmend.learn.weights import tempered, weigh
from webmend.page import Node
from webmend.page.labels import label_of
from webmend.page.words import phrase, stems

STANDARD_ATTRIBUTES = (None, "content", "datetime", "href")
MAX_DATA_READ, MAX_DATA_MATCHES, MAX_CODES = 30, 4, 20  # These are cost limits.
LEAST_TRUST, LEAST_SHARE_OF_BEST_TRUST = 0.3, 0.7
LEAST_DATA_AGREEMENT = 0.5
DIGIT_CERTAINTY = 0.6  # A single digit is often equal by chance, so it proves only this much.
NEW_FIELD_EMBEDDED = 0.6  # This is `newly_embedded` for a field that has no old node.
# A text is not scored if it is this much longer or shorter than every known one.
LENGTH_RATIO, LENGTH_SLACK, LONGEST_TEXT = 8, 20, 5000


class DataMatch(NamedTuple):
    trust: float
    datum: Datum
    values: list[NormalizedValue]


class CandidateScorer(ScopeReader):
    def __init__(self, profile: Profile, scope: SearchScope, *, certain: bool = False) -> None:
        """`certain` means that the values were recorded from this very page."""
        super().__init__(profile.target, scope)
        self.profile = profile
        self._items: dict[int, tuple[NodeFeatures, Signals]] = {}
        self._certain = certain
        self._stability = 1 if certain else self.target.kind.stability

    @cached_property
    def data_matches(self) -> list[DataMatch]:
        """Return the embedded data that is likeliest to hold the target."""
        trusted = [(t, d) for d in self.data if (t := self.profile.paths.trust(d)) >= LEAST_TRUST]
        trusted.sort(key=lambda pair: -pair[0])
        found = [DataMatch(t, d, v) for t, d in trusted[:MAX_DATA_READ] if (v := self.values_in(d))]
        best = found[:MAX_DATA_MATCHES]
        return [match for match in best if match.trust >= LEAST_SHARE_OF_BEST_TRUST * best[0].trust]

    def locations(self) -> Iterator[CandidateLocation]:
        yield from filter(self._is_plausible, locations_in(self.scope, self.target, self._cuts))
        for datum in filter(self._is_relevant, self.data):
            yield CandidateLocation(self.target.used(datum.nodes), None, datum)

    def _is_relevant(self, datum: Datum) -> bool:
        """Tell whether a datum is worth scoring. Pages embed too much to score all of it."""
        profile = self.profile
        if any(datum is match.datum for match in self.data_matches):
            return True
        if self.scope.is_data or profile.was_data or self.target.kind.has_few_values:
            return bool(self.values_in(datum))
        if profile.shape and profile.shape.fullmatch(datum.nodes[0].text or ""):
            return True
        agreement = self._agrees(self.values_in(datum), self.recorded) if self.recorded else 0
        return agreement > LEAST_DATA_AGREEMENT

    @cached_property
    def _cuts(self) -> list[str]:
        """Return the old regexes, and those that drop a label from before an expected text."""
        profile, outline = self.profile, self.outline
        if not self.target.kind.is_text or self.target.name == ROWS:
            return profile.cuts
        recorded = self.scope.recorded.get(self.target.name) or []
        expected = [*map(str, recorded[:1] if isinstance(recorded, list) else [recorded])]
        expected += [outline.text_of(match.datum.nodes[0]) for match in self.data_matches]
        if profile.shape:
            expected += [c for run in outline.runs for c in profile.shape.findall(run)][:MAX_CODES]
        inline = (match[1] for run in outline.runs if (match := LABELLED.match(run)))
        naming = {text for text in inline if stems(text) and stems(text) <= profile.wanted.keys()}
        return [*profile.cuts, *label_cuts(expected, profile.labels | naming, outline)]

    def _is_plausible(self, location: CandidateLocation) -> bool:
        first = location.nodes[0]
        if first.attribute == "href" and self.target.kind.is_address and self.profile.is_a_picture:
            return bool(FILE_ENDING.search(first.text or "")) and self.normalized(first) is not None
        if not self.target.kind.is_text:
            return self.normalized(location.nodes[0]) is not None
        if self.target.name == ROWS and len(location.nodes) == 1 and len(self.recorded) != 1:
            return False
        low, high = self._lengths
        return low <= fmean(map(self.outline.length_of, sample(location.nodes))) <= high

    @cached_property
    def _lengths(self) -> tuple[float, float]:
        expected = [self.recorded, *(match.values for match in self.data_matches)]
        known = [fmean(len(value.key) for value in values) for values in expected if values]
        known += [math.exp(self.profile.features.size)] if self.profile.features else []
        if not any(known):
            return 1, LONGEST_TEXT
        return min(known) / LENGTH_RATIO, max(known) * LENGTH_RATIO + LENGTH_SLACK

    def holds_recorded_value(self, location: CandidateLocation) -> bool:
        """Tell whether it holds this record's recorded value, for a type that seldom changes."""
        return self._stability == 1 and likeness(self.values(location.nodes), self.recorded) == 1

    def fault(self, location: CandidateLocation, value: Value | None = None) -> str:
        """Return why the gate would doubt the location, as a phrase to follow "it"."""
        value = value or self.value(location.nodes)
        if value.value is None:
            return f"cannot be read: {value.reason}" if value.reason else "gives no value"
        if self.holds_recorded_value(location):
            return ""
        unusual = (d for d in self.doubts(location) if d not in self.profile.usual_doubts)
        return next((f"gives {plain(value.value)!r}, which {reason}" for _, reason in unusual), "")

    def is_old_neighbour(self, location: CandidateLocation) -> bool:
        """Tell whether it has the structure of something else on the known-good pages."""
        element = location.nodes[0].element
        if location.datum or element is None:
            return False
        return self.outline.build(element) in self.profile.other_builds

    def score(self, location: CandidateLocation) -> float:
        return weigh(self.signals(location))

    def signals(self, location: CandidateLocation) -> Signals:
        items = [self._item(location, node) for node in sample(location.nodes)]
        first, found = items[0]
        if len(items) > 1:
            found = {name: sum(s.get(name, 0) for _, s in items) / len(items) for name in found}
        found = found | signals.of_place(first, self.profile, is_data=bool(location.datum))
        if self.profile.features:
            size = sum(features.size for features, _ in items) / len(items)
            found["size"] = near(size, self.profile.features.size, self.profile.size_scale)
        elif not self.recorded:
            naming = max(value for name, value in found.items() if name.startswith("named_in_"))
            found["unnamed"] = max(0, 1 - 2 * naming)
        found |= self._of_value(location) | self._of_source(location)
        return found | self._of_list(location)

    def _of_value(self, location: CandidateLocation) -> Signals:
        found: Signals = {}
        values = self.values(location.nodes) if self.recorded or self.data_matches else []
        if self.recorded:
            alike = self._agrees(values, self.recorded)
            is_digit = not self._certain and len(self.recorded[0].key.removesuffix(".0")) == 1
            certainty = self._stability * (DIGIT_CERTAINTY if is_digit else 1)
            found |= tempered({"recorded_alike": alike, "recorded_equal": alike == 1}, certainty)
        if self.data_matches:
            best = self.data_matches[0].trust
            votes = [(m.trust / best, self._agrees(values, m.values)) for m in self.data_matches]
            equal = sum(vote for vote, alike in votes if alike == 1)
            agreement = {
                "data_alike": max(vote * alike for vote, alike in votes),
                "data_equal": equal / sum(vote for vote, _ in votes),
            }
            found |= tempered(agreement, best * self._stability**2)
        return found

    def _agrees(self, found: list[NormalizedValue], expected: list[NormalizedValue]) -> float:
        return (row_likeness if self.target.name == ROWS else likeness)(found, expected)

    def _of_source(self, location: CandidateLocation) -> Signals:
        profile, node = self.profile, location.nodes[0]
        found: Signals = {
            "rare_type": self.target.kind.has_few_values,
            "page_rebuilt": self._rebuilt,
        }
        if self.target.kind.has_lookalikes:
            meanings = self.target.kind.other_meanings(self._name_of(location))
            found["names_other_meaning"] = bool(meanings - profile.meanings)
        if location.datum:
            is_new = not (profile.was_data or self.scope.is_data)
            return found | {
                "newly_embedded": is_new * (1 if profile.features else NEW_FIELD_EMBEDDED),
                "path_held_other": profile.paths.held_other_values(location.datum),
                "partial_text": bool(location.datum.scale) and profile.features is None,
            }
        is_part = location.regex or (node.text is not None and not node.attribute)
        is_custom = not self.target.kind.is_address and node.attribute not in STANDARD_ATTRIBUTES
        text = self.outline.text_of(node)
        return found | {
            "new_attribute": is_custom and node.attribute not in profile.attributes,
            "partial_text": bool(is_part) and not profile.cuts and location.regex not in self._cuts,
            "includes_label": not is_part
            and any(regex.match(c, text, timeout=1) for c in self._cuts),
        }

    @cached_property
    def _rebuilt(self) -> float:
        old = (reader.outline.markup for reader, _ in self.profile.locations)
        return min((self.outline.markup.lost_name_share(markup) for markup in old), default=0)

    def _name_of(self, location: CandidateLocation) -> str:
        """Return the words of its keys, of its attribute, or of its class and label."""
        node = location.nodes[0]
        if location.datum or node.element is None:
            return phrase(" ".join(location.datum.keys[-3:] if location.datum else ()))
        label = label_of(node.element, self.outline)
        return phrase(node.attribute or f"{node.element.get('class', '')} {label}")

    def _of_list(self, location: CandidateLocation) -> Signals:
        if not self.target.field.many:
            return {}
        found = {}
        if self.profile.features:
            count = math.log(len(location.nodes))
            found["count"] = near(count, self.profile.count, signals.COUNT_SCALE)
        if location.elements and not location.datum and self.row is None:
            found |= signals.of_list(location.elements, self.outline, self.profile)
        return found

    def _item(self, location: CandidateLocation, node: Node) -> tuple[NodeFeatures, Signals]:
        features = self.features_of_item(location, node)
        if id(features) not in self._items:
            found = signals.of_item(features, self.profile, is_data=bool(location.datum))
            self._items[id(features)] = features, found | self._of_words(location, node)
        return self._items[id(features)]

    def _of_words(self, location: CandidateLocation, node: Node) -> Signals:
        profile, normalized = self.profile, self.normalized(node)
        has_words = self.target.kind.is_text or self.target.kind.is_address
        if not has_words or normalized is None or profile.features is None:
            return {}
        found = {
            "vocabulary": len(normalized.words & profile.vocabulary) / (len(normalized.words) + 1),
            "known_value": float(normalized.key in profile.keys and not self.recorded),
        }
        if profile.shape:
            found["code_pattern"] = bool(profile.shape.fullmatch(self.outline.text_of(node)))
        if location.datum or node.attribute or node.element is None or self.target.name == ROWS:
            return found
        runs = [node.text] if node.text else self.outline.runs_in(node.element)
        old_length = sum(len(run) for run in runs if run in profile.other_texts)
        found["was_other_text"] = old_length / (sum(map(len, runs)) or 1)
        return found
