"""One target in one scene: what each spot says, and how it looks."""

import json
import math
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from webmend.extract import Node, Value
from webmend.extract.checks import doubts, fault
from webmend.extract.checks.subject import Subject
from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.extract.values import read
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin.evidence.spots import LONGEST_LIST, Spot, could_be
from webmend.repair.proposers.builtin.evidence.targets import Scene, Target
from webmend.repair.proposers.builtin.pages.data import Datum, data_of, in_cents, scaled
from webmend.repair.proposers.builtin.pages.gists import Gist, record_words, row_words
from webmend.repair.proposers.builtin.pages.looks import Look, look_of, look_of_data
from webmend.repair.proposers.builtin.pages.outline import Outline, outline_of

LOOKED_AT = 8
NUMERIC = ("integer", "decimal", "price")


class Reader:
    def __init__(self, target: Target, scene: Scene) -> None:
        self.target, self.scene = target, scene
        self.row = scene.row.element if scene.row else None
        self._one = target.field.model_copy(update={"many": False})
        self._gists: dict[object, Gist | None] = {}
        self._looks: dict[object, Look] = {}

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.scene.page)

    @cached_property
    def data(self) -> list[Datum]:
        data = data_of(self.scene.page, self.scene.row)
        return [*data, *in_cents(data)] if self._one.type == "price" else data

    @cached_property
    def recorded(self) -> list[Gist]:
        """What was recorded for this scene's record, as a crawl writes it or as a page shows it."""
        value = self.scene.recorded.get(self.target.name)
        items = [] if value is None else value if isinstance(value, list) else [value]
        if self.target.name == ROWS:
            return [Gist("", record_words(record)) for record in items]
        return [gist for item in items if (gist := self._given(item))]

    def _given(self, item: Any) -> Gist | None:
        text = str(item)
        return self.gist(Node(None, text, data=text)) or self.gist(Node(None, text))

    def matches(self, selector: Selector) -> list[Node]:
        return self.sound(select(selector, self.scene.page, self.scene.row))

    def sound(self, nodes: list[Node]) -> list[Node]:
        """Of several matches for one value, a crawl passes over those with a fault."""
        page, row, field = self.scene.page, self.scene.row, self.target.field
        if field.many or len(nodes) < 2:
            return nodes
        subjects = (Subject(node, field, page, row, (), self.target.locale) for node in nodes)
        return [subject.node for subject in subjects if not fault(subject)] or nodes

    def spot(self, selector: Selector, nodes: Sequence[Node]) -> Spot | None:
        """A selector's matches, less the empty ones."""
        filled = [
            n for n in nodes if n.data is not None or self.outline.text_of(n).strip()
        ] or nodes
        if not filled:
            return None
        filled = [scaled(node, selector.scale) for node in filled]
        first = filled[0].element
        unseen = selector.json_ or (first is not None and first not in self.outline.spans)
        keys = re.findall(r"[\w:]+", selector.json_ or str(selector))
        datum = Datum(None, None, tuple(keys), list(filled)) if unseen else None
        return Spot(tuple(filled if self.target.field.many else filled[:1]), selector.regex, datum)

    def value(self, nodes: Sequence[Node], selector: Selector | None = None) -> Value:
        """As a crawl would read it."""
        if self.target.name == ROWS:
            return Value([self._text(node) for node in nodes] or None)
        scale = selector.scale if selector else None
        return read(nodes, self.target.field, self.scene.page, self.target.locale, scale)

    def doubts(self, spot: Spot) -> list[tuple[str, str]]:
        value = self.value(spot.nodes)
        if value.value is None or not self.target.is_field:
            return []
        page, row, locale = self.scene.page, self.scene.row, self.target.locale
        found = doubts(value, self.target.field, page, row=row, scope=(), locale=locale)
        return [(check, reason) for check, reason in found]

    def gists(self, nodes: Sequence[Node]) -> list[Gist]:
        return [gist for node in nodes if (gist := self.gist(node))]

    def testimony(self, datum: Datum) -> list[Gist]:
        """What a piece of embedded data holds, if it is of the target's type."""
        nodes = datum.nodes[: LONGEST_LIST if self.target.field.many else 1]
        if self.target.name == ROWS:
            return self.gists([node for node in nodes if isinstance(node.data, dict)])
        return self.gists([n for n in nodes if could_be(self._one.type, self.outline.text_of(n))])

    def gist(self, node: Node) -> Gist | None:
        key = (
            node.element,
            node.text,
            node.attribute,
            id(node.data) if node.text == "" else None,
            node.data is None,
        )
        if key not in self._gists:
            self._gists[key] = self._gist(node)
        return self._gists[key]

    def _gist(self, node: Node) -> Gist | None:
        if self.target.name == ROWS:
            return Gist("", row_words(node))
        if self._one.type == "text":
            gist = Gist.of_text(self.outline.text_of(node))
            return gist if gist.key else None
        value = read([node], self._one, self.scene.page, self.target.locale).value
        return None if value is None or isinstance(value, list) else Gist.of(value, self._one.type)

    def look(self, spot: Spot) -> Look:
        """A list has its first item's place and label, and the form of its items on average."""
        looks = [self.item_look(spot, node) for node in sample(spot.nodes)]
        first = looks[0]
        if len(looks) == 1:
            return first
        return Look.mean(looks)._replace(
            label=first.label, heading=first.heading, distance=first.distance
        )

    def item_look(self, spot: Spot, node: Node) -> Look:
        if spot.datum or node.element is None:
            datum = spot.datum or Datum(None, None, (), [node])
            text = self._text(node)
            return self._sized(look_of_data(text, datum.keys, len(datum.nodes), self.outline), node)
        key = (node.element, node.text, node.attribute)
        if key not in self._looks:
            look = look_of(node, node.element, self.outline, self.row)
            self._looks[key] = self._sized(look, node)
        return self._looks[key]

    def _text(self, node: Node) -> str:
        """An object in embedded data is written out only once it is looked at as a row."""
        text = self.outline.text_of(node)
        return (text or json.dumps(node.data)) if self.target.name == ROWS else text

    def _sized(self, look: Look, node: Node) -> Look:
        """A number's size is its amount, and a date's is its precision."""
        if self._one.type == "datetime":
            moment = self.value([node]).value
            return look._replace(
                size=isinstance(moment, datetime) * (1 + bool(getattr(moment, "tzinfo", 0)))
            )
        gist = self.gist(node) if self._one.type in NUMERIC else None
        return look._replace(size=math.log1p(abs(float(gist.key)))) if gist else look


def sample(nodes: Sequence[Node]) -> Sequence[Node]:
    """A few nodes from all over a list, the first among them."""
    return nodes[:: -(-len(nodes) // LOOKED_AT)]
