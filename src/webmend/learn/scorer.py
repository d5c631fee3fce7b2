"""One target in one scene: the spots worth weighing, and the evidence for each."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import regex

from webmend.extract.results import ROWS
from webmend.fieldtypes.base import NormalizedValue
from webmend.learn import signals
from webmend.learn.data import Datum
from webmend.learn.features import NodeFeatures
from webmend.learn.locations import LABELLED, CandidateLocation, label_cuts, locations_in
from webmend.learn.profile import Profile
from webmend.learn.reader import ScopeReader, sample
from webmend.learn.signals import Signals, near
from webmend.learn.similarity import holding, likeness
from webmend.learn.targets import SearchScope
from webmend.learn.weights import tempered, weigh
from webmend.page import Node
from webmend.page.labels import label_of
from webmend.page.words import phrase, stems

BY_CHANCE = 0.6  # A single digit is often equal by chance, so it proves this much.
PUBLIC = ("content", "datetime", "href")  # attributes that are there to give a value
DATA_MATCHES = 4
LEAST_TRUST = 0.3
LENGTH_RATIO = 8  # a text this much longer or shorter than any that is known is not weighed


class DataMatch(NamedTuple):
    trust: float
    datum: Datum
    says: list[NormalizedValue]


class CandidateScorer(ScopeReader):
    def __init__(self, profile: Profile, scope: SearchScope, *, certain: bool = False) -> None:
        """`certain` is for values that were recorded from this very page."""
        super().__init__(profile.target, scope)
        self.profile = profile
        self._items: dict[int, tuple[NodeFeatures, Signals]] = {}
        self._certain = certain
        self._constancy = 1 if certain else self.target.kind.stability

    @cached_property
    def data_matches(self) -> list[DataMatch]:
        """The embedded data that best stands for the target."""
        trusted = [(t, d) for d in self.data if (t := self.profile.paths.trust(d)) >= LEAST_TRUST]
        trusted.sort(key=lambda pair: -pair[0])
        spoken = [DataMatch(t, d, says) for t, d in trusted[:30] if (says := self.values_in(d))]
        return [each for each in spoken[:DATA_MATCHES] if each.trust >= 0.7 * spoken[0].trust]

    def locations(self) -> Iterator[CandidateLocation]:
        yield from filter(self._is_plausible, locations_in(self.scope, self.target, self._cuts))
        for datum in filter(self._is_apt, self.data):
            yield CandidateLocation(
                tuple(datum.nodes[: None if self.target.field.many else 1]), None, datum
            )

    def _is_apt(self, datum: Datum) -> bool:
        """Embedded data is vast, so a piece needs something in its favour to be weighed at all."""
        profile = self.profile
        if any(datum is data_match.datum for data_match in self.data_matches):
            return True
        if self.scope.is_data or profile.was_data or self.target.kind.has_few_values:
            return bool(self.values_in(datum))
        if profile.shape and profile.shape.fullmatch(datum.nodes[0].text or ""):
            return True
        return bool(self.recorded) and self._agrees(self.values_in(datum), self.recorded) > 0.5

    @cached_property
    def _cuts(self) -> list[str]:
        """The old regex, and those that drop a label from before an expected text."""
        profile, outline = self.profile, self.outline
        if not self.target.kind.is_text or self.target.name == ROWS:
            return profile.cuts
        recorded = self.scope.recorded.get(self.target.name) or []
        expected = [*map(str, recorded[:1] if isinstance(recorded, list) else [recorded])]
        expected += [outline.text_of(data_match.datum.nodes[0]) for data_match in self.data_matches]
        if profile.shape:
            expected += [code for run in outline.runs for code in profile.shape.findall(run)][:20]
        inline = (match[1] for run in outline.runs if (match := LABELLED.match(run)))
        naming = {
            label for label in inline if stems(label) and stems(label) <= profile.wanted.keys()
        }
        return [*profile.cuts, *label_cuts(expected, profile.labels | naming, outline)]

    def _is_plausible(self, location: CandidateLocation) -> bool:
        if not self.target.kind.is_text:
            return self.normalized(location.nodes[0]) is not None
        if self.target.name == ROWS and len(location.nodes) == 1 and len(self.recorded) != 1:
            return False
        low, high = self._lengths
        return (
            low <= fmean([self.outline.length_of(node) for node in sample(location.nodes)]) <= high
        )

    @cached_property
    def _lengths(self) -> tuple[float, float]:
        expected = [self.recorded, *(data_match.says for data_match in self.data_matches)]
        known = [
            fmean(len(normalized.key) for normalized in normalized_list)
            for normalized_list in expected
            if normalized_list
        ]
        known += [math.exp(self.profile.features.size)] if self.profile.features else []
        if not any(known):
            return 1, 5000
        return min(known) / LENGTH_RATIO, max(known) * LENGTH_RATIO + 20

    def holds_recorded_value(self, location: CandidateLocation) -> bool:
        """Whether it holds what was recorded for this record, and that is not apt to change."""
        return (
            self._constancy == 1
            and likeness(self.normalized_list(location.nodes), self.recorded) == 1
        )

    def is_old_neighbour(self, location: CandidateLocation) -> bool:
        """Whether it is built just as something else on the known-good pages was."""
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
        found = found | signals.of_place(first, self.profile, unseen=bool(location.datum))
        if self.profile.features:
            size = sum(features.size for features, _ in items) / len(items)
            found["size"] = near(size, self.profile.features.size, self.profile.size_scale)
        elif not self.recorded:
            naming = max(
                found.get(name, 0)
                for name in ("named_in_markup", "named_in_keys", "named_in_label")
            )
            found["unnamed"] = max(0, 1 - 2 * naming)
        return (
            found | self._of_value(location) | self._of_source(location) | self._of_list(location)
        )

    def _of_value(self, location: CandidateLocation) -> Signals:
        found: Signals = {}
        normalized_list = (
            self.normalized_list(location.nodes) if self.recorded or self.data_matches else []
        )
        if self.recorded:
            alike = self._agrees(normalized_list, self.recorded)
            is_digit = not self._certain and len(self.recorded[0].key.removesuffix(".0")) == 1
            certainty = self._constancy * (BY_CHANCE if is_digit else 1)
            found |= tempered({"recorded_alike": alike, "recorded_equal": alike == 1}, certainty)
        if self.data_matches:
            best = self.data_matches[0].trust
            votes = [
                (w.trust / best, self._agrees(normalized_list, w.says)) for w in self.data_matches
            ]
            heard = {
                "data_alike": max(say * alike for say, alike in votes),
                "data_equal": sum(say for say, alike in votes if alike == 1)
                / sum(v[0] for v in votes),
            }
            found |= tempered(heard, best * self._constancy**2)
        return found

    def _agrees(
        self, normalized_list: Sequence[NormalizedValue], expected: Sequence[NormalizedValue]
    ) -> float:
        if self.target.name == ROWS and expected:
            return holding(
                [normalized.words for normalized in normalized_list],
                [normalized.words for normalized in expected],
            )
        return likeness(normalized_list, expected)

    def _of_source(self, location: CandidateLocation) -> Signals:
        profile, node = self.profile, location.nodes[0]
        found: Signals = {
            "rare_type": self.target.kind.has_few_values,
            "page_rebuilt": self._rebuilt,
        }
        if self.target.kind.has_lookalikes:
            meanings = self.target.kind.other_meanings(self._called(location))
            found["names_other_meaning"] = bool(meanings - profile.meanings)
        if location.datum:
            return found | {
                "newly_embedded": 0
                if profile.was_data or self.scope.is_data
                else 1
                if profile.features
                else 0.6,
                "path_held_other": profile.paths.held_other_values(location.datum),
                "partial_text": bool(location.datum.scale) and profile.features is None,
            }
        is_part = location.regex or (node.text is not None and not node.attribute)
        is_private = not self.target.kind.is_address and node.attribute not in (None, *PUBLIC)
        text = self.outline.text_of(node)
        return found | {
            "new_attribute": is_private and node.attribute not in profile.attributes,
            "partial_text": bool(is_part) and not profile.cuts and location.regex not in self._cuts,
            "includes_label": not is_part
            and any(regex.match(c, text, timeout=1) for c in self._cuts),
        }

    @cached_property
    def _rebuilt(self) -> float:
        old = (reader.outline.markup for reader, _ in self.profile.locations)
        return min((self.outline.markup.lost_name_share(markup) for markup in old), default=0)

    def _called(self, location: CandidateLocation) -> str:
        """The words of its keys, or of its attribute, its class and the label before it."""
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
            found["count"] = near(math.log(len(location.nodes)), self.profile.count, 1.5)
        if location.elements and not location.datum and self.row is None:
            found |= signals.of_list(location.elements, self.outline, self.profile)
        return found

    def _item(self, location: CandidateLocation, node: Node) -> tuple[NodeFeatures, Signals]:
        features = self.features_of_item(location, node)
        if id(features) not in self._items:
            found = signals.of_item(features, self.profile, unseen=bool(location.datum))
            self._items[id(features)] = features, found | self._of_words(location, node)
        return self._items[id(features)]

    def _of_words(self, location: CandidateLocation, node: Node) -> Signals:
        profile, normalized = self.profile, self.normalized(node)
        if (
            not (self.target.kind.is_text or self.target.kind.is_address)
            or normalized is None
            or profile.features is None
        ):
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
        stood_by = sum(len(run) for run in runs if run in profile.other_texts)
        found["was_other_text"] = stood_by / (sum(map(len, runs)) or 1)
        return found
