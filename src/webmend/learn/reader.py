"""This module reads the values and features of one target's locations in one scope."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.base import NormalizedValue
from webmend.fieldtypes.checks import Reason, Subject, doubts, fault
from webmend.fieldtypes.values import Value
from webmend.learn.data import Datum, data_of, in_minor_units, scaled
from webmend.learn.features import NodeFeatures, features_of, features_of_data
from webmend.learn.locations import LONGEST_LIST, CandidateLocation
from webmend.learn.similarity import record_words, row_words
from webmend.learn.targets import SearchScope, Target
from webmend.page import Node
from webmend.page.outline import Outline, outline_of
from webmend.project.selectors import Selector

SAMPLE_SIZE = 8  # This is a cost limit on the items of a list that get signals.


class ScopeReader:
    def __init__(self, target: Target, scope: SearchScope) -> None:
        self.target, self.scope = target, scope
        self.row = scope.row.element if scope.row else None
        self._one = target.field.model_copy(update={"many": False})
        self._normalized: dict[object, NormalizedValue | None] = {}
        self._features: dict[object, NodeFeatures] = {}

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.scope.page)

    @cached_property
    def data(self) -> list[Datum]:
        data = data_of(self.scope.page, self.scope.row)
        unit = self.target.kind.minor_unit
        return [*data, *in_minor_units(data, unit)] if unit else data

    @cached_property
    def recorded(self) -> list[NormalizedValue]:
        """Return the values recorded for this scope, whether in a crawl's format or a page's."""
        value = self.scope.recorded.get(self.target.name)
        items = [] if value is None else value if isinstance(value, list) else [value]
        if self.target.name == ROWS:
            return [NormalizedValue("", record_words(record)) for record in items]
        return [normalized for item in items if (normalized := self._given(item))]

    def _given(self, item: Any) -> NormalizedValue | None:
        text = str(item)
        return self.normalized(Node(None, text, data=text)) or self.normalized(Node(None, text))

    def matches(self, selector: Selector) -> list[Node]:
        return self.without_faults(select(selector, self.scope.page, self.scope.row))

    def without_faults(self, nodes: list[Node]) -> list[Node]:
        """Drop the matches with a fault when there are several for one value, as a crawl does."""
        page, row, field = self.scope.page, self.scope.row, self.target.field
        if field.many or len(nodes) < 2:
            return nodes
        subjects = (Subject(node, field, page, row, (), self.target.locale) for node in nodes)
        return [subject.node for subject in subjects if not fault(subject)] or nodes

    def location(self, selector: Selector, nodes: Sequence[Node]) -> CandidateLocation | None:
        """Return the location of a selector's matches, without the empty ones."""
        filled = [n for n in nodes if n.data is not None or self.outline.text_of(n).strip()]
        if not (filled := [scaled(node, selector.scale) for node in filled or nodes]):
            return None
        first = filled[0].element
        is_data = selector.json_ or (first is not None and first not in self.outline.spans)
        keys = re.findall(r"[\w:]+", selector.json_ or str(selector))
        datum = Datum(None, None, tuple(keys), list(filled)) if is_data else None
        return CandidateLocation(self.target.used(filled), selector.regex, datum)

    def value(self, nodes: Sequence[Node], selector: Selector | None = None) -> Value:
        """Read the nodes as a crawl would."""
        if self.target.name == ROWS:
            return Value([self._text(node) for node in nodes] or None)
        scale = selector.scale if selector else None
        return read(nodes, self.target.field, self.scope.page, self.target.locale, scale)

    def doubts(self, location: CandidateLocation) -> list[Reason]:
        value = self.value(location.nodes)
        if value.value is None or not self.target.is_field:
            return []
        page, row, locale = self.scope.page, self.scope.row, self.target.locale
        return doubts(value, self.target.field, page, row=row, scope=(), locale=locale)

    def values(self, nodes: Sequence[Node]) -> list[NormalizedValue]:
        return [normalized for node in nodes if (normalized := self.normalized(node))]

    def values_in(self, datum: Datum) -> list[NormalizedValue]:
        """Return the datum's values that are of the target's type."""
        nodes = datum.nodes[: LONGEST_LIST if self.target.field.many else 1]
        if self.target.name == ROWS:
            return self.values([node for node in nodes if isinstance(node.data, dict)])
        return self.values([n for n in nodes if self.target.kind.could_be(self.outline.text_of(n))])

    def normalized(self, node: Node) -> NormalizedValue | None:
        data_id = id(node.data) if node.text == "" else None
        key = (node.element, node.text, node.attribute, data_id, node.data is None)
        if key not in self._normalized:
            self._normalized[key] = self._normalize(node)
        return self._normalized[key]

    def _normalize(self, node: Node) -> NormalizedValue | None:
        if self.target.name == ROWS:
            return NormalizedValue("", row_words(node))
        if self.target.kind.is_text:
            normalized = NormalizedValue.of_text(self.outline.text_of(node))
            return normalized if normalized.key else None
        value = read([node], self._one, self.scope.page, self.target.locale).value
        if value is None or isinstance(value, list):
            return None
        return self.target.kind.normalize(value)

    def features(self, location: CandidateLocation) -> NodeFeatures:
        """Average the items' features, but take the position and label of the first item."""
        item_features = [self.features_of_item(location, node) for node in sample(location.nodes)]
        first = item_features[0]
        if len(item_features) == 1:
            return first
        return NodeFeatures.mean(item_features)._replace(
            label=first.label, heading=first.heading, distance=first.distance
        )

    def features_of_item(self, location: CandidateLocation, node: Node) -> NodeFeatures:
        if location.datum or node.element is None:
            datum = location.datum or Datum(None, None, (), [node])
            features = features_of_data(self._text(node), datum, self.outline)
            return self._sized(features, node)
        key = (node.element, node.text, node.attribute)
        if key not in self._features:
            features = features_of(node, node.element, self.outline, self.row)
            self._features[key] = self._sized(features, node)
        return self._features[key]

    def _text(self, node: Node) -> str:
        """Return the node's text. An embedded object is serialised only if it may be a row."""
        text = self.outline.text_of(node)
        return (text or json.dumps(node.data)) if self.target.name == ROWS else text

    def _sized(self, features: NodeFeatures, node: Node) -> NodeFeatures:
        """Replace the text's length with the value's own size, for a type that has one."""
        normalized = None if self.target.kind.is_text else self.normalized(node)
        size = normalized.size if normalized else None
        return features if size is None else features._replace(size=size)


def sample(nodes: Sequence[Node]) -> Sequence[Node]:
    """Return a few evenly spaced nodes, starting with the first."""
    return nodes[:: -(-len(nodes) // SAMPLE_SIZE)]
