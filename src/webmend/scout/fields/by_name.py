"""Selectors into structured data: by the names in it, and by known values where there are any."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from webmend.extract import Node, Page
from webmend.extract.results import plain
from webmend.extract.select import select
from webmend.extract.values import read, same
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector
from webmend.repair.proposers.interface import Example
from webmend.scout.fields.names import affinity, currentness
from webmend.scout.fields.things import Spot, Thing
from webmend.skills.features.documents import LINKED_DATA
from webmend.skills.features.values import missing

CENTS = Decimal("0.01")
IN_CENTS = re.compile(r"cents?\b|cent[A-Z_]|minor|pence", re.I)


@dataclass(frozen=True)
class Sighting:
    """A record's place, and what is known of it."""

    page: Page
    row: Node | None
    known: dict[str, Any]


@dataclass(frozen=True)
class Matcher:
    schema: Schema
    locale: str | None
    examples: Sequence[Example]  # with no records, if only names are to go by

    def layout(self, things_of: Callable[[Page], Iterable[Thing]]) -> Layout | None:
        """For the thing that has the most of the fields; a single one before rows."""
        things = dict.fromkeys(e.page for e in self.examples[:3])
        found = filter(None, (self._fit(thing) for page in things for thing in things_of(page)))
        best = max(found, key=lambda f: (len(f[0].fields), not f[0].rows, f[1]), default=None)
        return best[0] if best else None

    def _fit(self, thing: Thing) -> tuple[Layout, float] | None:
        rows = thing.selector if len(thing.nodes) > 1 else None
        if not (sightings := list(self._sightings(rows))):
            return None
        chosen = {
            name: best
            for name in self.schema.fields
            if (best := self._choose(name, thing, sightings, in_rows=bool(rows)))
        }
        if all(spot.in_list for _, spot, _ in chosen.values()):  # the record is the list's item
            return None
        fields = {name: selector for name, (_, _, selector) in chosen.items()}
        return Layout(rows=rows, fields=fields), sum(score for score, _, _ in chosen.values())

    def _sightings(self, rows: Selector | None) -> Iterator[Sighting]:
        for example in self.examples:
            nodes: list[Node | None] = [*select(rows, example.page)] if rows else [None]
            if not example.records:
                yield from (Sighting(example.page, node, {}) for node in nodes[:5])
            for record in example.records if nodes else ():
                row = min(nodes, key=lambda node: len(missing(record.values(), _text(node))))
                yield Sighting(example.page, row, record)

    def _choose(
        self, name: str, thing: Thing, sightings: list[Sighting], *, in_rows: bool
    ) -> tuple[float, Spot, Selector] | None:
        field, is_known = (
            self.schema.fields[name],
            any(s.known.get(name) is not None for s in sightings),
        )
        fitting = []
        for spot in thing.spots:
            score = affinity(name, field, spot.keys)
            if not is_known and (not score or spot.by_position):
                continue
            if field.type == "price" and (currentness(spot.keys) < 0) != (currentness([name]) < 0):
                score -= 1
            for selector in self._scaled(
                name, spot, spot.part if in_rows else spot.whole, is_known
            ):
                values = [self._read(name, selector, sighting) for sighting in sightings]
                if self._gives_back(name, values, sightings) and (
                    is_known or self._is_sure(name, spot, selector, values)
                ):
                    fitting.append(
                        (score - 0.01 * len(spot.keys) - 0.1 * spot.by_position, spot, selector)
                    )
        return max(fitting, key=lambda one: one[0], default=None)

    def _scaled(self, name: str, spot: Spot, selector: Selector, is_known: bool) -> list[Selector]:
        in_cents = selector.model_copy(update={"scale": CENTS})
        if self.schema.fields[name].type != "price":
            return [selector]
        if is_known:
            return [selector, in_cents]
        return [in_cents if IN_CENTS.search(" ".join(spot.keys)) else selector]

    def _read(self, name: str, selector: Selector, sighting: Sighting) -> Any:
        nodes, field = select(selector, sighting.page, sighting.row), self.schema.fields[name]
        return plain(read(nodes, field, sighting.page, self.locale, selector.scale).value)

    def _gives_back(self, name: str, values: list[Any], sightings: list[Sighting]) -> bool:
        kind, pairs = self.schema.fields[name].type, zip(values, sightings, strict=True)
        return all(same(value, s.known[name], kind) for value, s in pairs if name in s.known)

    def _is_sure(self, name: str, spot: Spot, selector: Selector, values: list[Any]) -> bool:
        """Outside schema.org, a price that is a whole number may well be in cents."""
        read_values = [value for value in values if value is not None]
        is_standard = spot.whole.in_ == LINKED_DATA or spot.whole.xpath
        if self.schema.fields[name].type == "price" and not (is_standard or selector.scale):
            return any("." in str(value) for value in read_values)
        return bool(read_values)


def _text(node: Node | None) -> str:
    if node is None or node.data is not None or node.element is None:
        return str(node and node.data)
    return node.element.text_content()
