"""A fingerprint says where a value stood and how it was written, and is stored beside it.

A site that only has new records gives the fingerprints that it always gave. One that is new is
evidence that the page has changed, and sometimes proves that the value has lost its meaning.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from webmend.extract.extractor import Extractor
from webmend.extract.results import Extraction, Record
from webmend.extract.select import json_items
from webmend.extract.values import read
from webmend.fieldtypes import Context
from webmend.fieldtypes.checks import Subject, fault
from webmend.page import Node, Page
from webmend.page.elements import lineage
from webmend.page.labels import stated_label
from webmend.project.schema import Field
from webmend.project.selectors import Layout, Selector

LABEL_CHANGED, UNIT_CHANGED, ADVERT = "label_changed", "unit_changed", "advert"
INSIDE = ": "  # This joins a nested field's name to that of the field which holds it.
USUAL_SHARE = 0.2  # A label that fewer of a field's values have is only some neighbour's text.
LAST_KEY = re.compile(r"""(.*?)(?:(?:^|\.)(?:\w+|"[^"]*")|\[-?\d+\])""")
NAME_KEYS, UNIT_KEYS = ("label", "name", "key"), ("unit", "units", "currency", "currencyCode")


class Fingerprint(NamedTuple):
    place: str = ""  # the element and its parent, or a digest of the neighbouring keys in JSON
    label: str = ""  # its label, or its column's head
    unit: str = ""  # its unit, its currency, or the order of a date's figures
    form: str = ""  # for text, roughly how long it is and how much of it is digits


def layout_key(layout: Layout) -> str:
    """Return a digest of a layout's selectors, which says what a stored record was read with."""
    return f"{zlib.crc32(layout.model_dump_json(include={'rows', 'fields'}).encode()):08x}"


def reading_of(layout: Layout | None, name: str) -> tuple[Selector | None, Selector | None]:
    """Return what decides where a layout reads a field."""
    outer, _, inner = name.partition(INSIDE)
    if layout and inner and name not in layout.fields:
        return reading_of(layout.nested(outer), inner)
    return (layout.rows, layout.fields.get(name)) if layout else (None, None)


def fingerprints(
    extractor: Extractor, page: Page, extraction: Extraction
) -> list[dict[str, Fingerprint]]:
    """Return the fingerprints of each record, by field."""
    layout = extractor.selectors.layouts[extraction.layout or 0]
    return _of_records(extractor, layout, page, extraction.records)


def _of_records(
    extractor: Extractor, layout: Layout, page: Page, records: Sequence[Record]
) -> list[dict[str, Fingerprint]]:
    fields = [(n, f) for n, f in extractor.schema.fields.items() if n in layout.fields]
    contexts = {name: Context(page, extractor.locale, None, f.meaning) for name, f in fields}
    found = [
        {n: _fingerprint(record, n, f, layout.fields[n], contexts[n]) for n, f in fields}
        for record in records
    ]
    for record, own in zip(records, found, strict=True):
        for name, rows in record.nested.items():
            for inner in _of_records(
                extractor.nested(name), layout.nested(name), page, _fullest(rows)
            ):
                own |= {f"{name}{INSIDE}{key}": one for key, one in inner.items()}
                places = " ".join(one.place for one in inner.values())
                own[name] = Fingerprint(f"{zlib.crc32(places.encode()):08x}")
    return found


def _fullest(rows: list[Record]) -> list[Record]:
    """Choose the nested record that stands for them all, if there is any."""
    return sorted(rows, key=lambda row: list(row.typed().values()).count(None))[:1]


def _fingerprint(
    record: Record, name: str, field: Field, selector: Selector, context: Context
) -> Fingerprint:
    value = record.values[name]
    if not value.nodes:
        return Fingerprint()
    node, label, beside = value.nodes[0], "", ""
    if selector.json_:
        holder = _holder(selector, record.row, context.page)
        place = f"{zlib.crc32(repr(sorted(holder)).encode()):08x}"
        beside = next((holder[k] for k in UNIT_KEYS if isinstance(holder.get(k), str)), "")
        if selector.json_.endswith("value"):
            label = next((holder[k] for k in NAME_KEYS if isinstance(holder.get(k), str)), "")
    else:
        blocks = () if node.element is None else islice(lineage(node.element), 2)
        place = " ".join(f"{b.tag!s}.{b.get('class', '').partition(' ')[0]}" for b in blocks)
        place = re.sub(r"\d+", "", place)
        if not (field.many or field.fields):
            label = stated_label(node, inline=not field.kind.is_text)
    if value.value is None:
        return Fingerprint(place, label)
    form = _form(value.value) if isinstance(value.value, str) and field.kind.is_text else ""
    return Fingerprint(place, label, field.kind.unit(node, beside or label, context), form)


def _holder(selector: Selector, row: Node | None, page: Page) -> Mapping[str, Any]:
    """Return the JSON object that holds a value. JSON in a script is not parsed again for this."""
    found, document = LAST_KEY.fullmatch(selector.json_ or ""), row.data if row else page.json
    holders = json_items(found[1] or "@", document) if found and not selector.in_ else []
    return holders[0] if holders and isinstance(holders[0], dict) else {}


def _form(text: str) -> str:
    digits = sum(map(str.isdigit, text[:60])) / len(text[:60] or " ")
    return f"{'digits' if digits > 0.4 else 'words'} {len(text).bit_length() // 2}"


@dataclass
class UsualFingerprints:
    """This counts the fingerprints that one layout gave on pages that are known to be good."""

    labels: dict[str, dict[str, float]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(float))
    )
    seen: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    _usual_labels: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, found: Fingerprint, weight: float = 1) -> None:
        """Count where a value stood. Its unit is added apart, since that outlasts a selector."""
        self.labels[name][found.label] += weight
        for part in ("place", "label", "form"):
            self.seen[name, part].add(getattr(found, part))

    def add_unit(self, name: str, found: Fingerprint) -> None:
        self.seen[name, "unit"].add(found.unit)

    def novelties(self, name: str, parts: Sequence[str]) -> list[str]:
        """Name the parts of a fingerprint that no known-good value of the field had."""
        if not self.labels[name]:
            return ["place"]
        pairs = zip(Fingerprint._fields, parts, strict=False)
        new = [part for part, value in pairs if value not in self.seen[name, part]]
        return [part for part in new if part != "label" or self.usual_labels(name)]

    def usual_labels(self, name: str) -> list[str]:
        labels = self.labels[name]
        if name not in self._usual_labels:
            total = sum(labels.values())
            least = max(min(2, total), USUAL_SHARE * total)
            usual = (label for label, count in labels.items() if label and count >= least)
            self._usual_labels[name] = sorted(usual, key=lambda label: -labels[label])
        return self._usual_labels[name]

    def doubts(
        self,
        extractor: Extractor,
        page: Page,
        record: Record,
        found: Mapping[str, Fingerprint],
        within: str = "",
    ) -> Iterator[dict[str, str]]:
        """Yield what a record's own page shows to be wrong with it, as the ledger stores that."""
        fields = extractor.schema.fields
        keys = {name: key for name in fields if (key := within + name) in found}
        for name, rows in record.nested.items():
            inner = extractor.nested(name)
            for row in _fullest(rows):
                for doubt in self.doubts(inner, page, row, found, within + name + INSIDE):
                    reason = doubt["field"] + INSIDE + doubt["reason"]
                    yield doubt | {"field": name, "reason": reason}
        for name, key in keys.items():
            now = found[key]
            if now.label not in self.labels[key] and (usual := self.usual_labels(key)):
                is_anothers = any(now.label in self.usual_labels(other) for other in keys.values())
                if is_anothers or _stands_elsewhere(extractor, page, record, name, usual):
                    where = f"at '{now.label}'" if now.label else "at no label"
                    reason = f"it is read {where}, and used to stand at '{usual[0]}'"
                    yield {"field": name, "rule": LABEL_CHANGED, "reason": reason}
            if not now.unit or now.unit in self.seen[key, "unit"]:
                continue
            # A record that has a field for the unit says for itself which one it is in.
            if fields[name].kind.needs_unit and any(fields[other].kind.is_unit for other in keys):
                continue
            units = sorted(self.seen[key, "unit"] - {""})
            if units and set(now.unit.split("/")).isdisjoint("/".join(units).split("/")):
                reason = (
                    f"it is written in {_short(now.unit)}, and used to be in {_short(units[0])}"
                )
                yield {"field": name, "rule": UNIT_CHANGED, "reason": reason}


def _short(unit: str) -> str:
    """Name only the commonest of the currencies that share a sign."""
    return unit.partition("/")[0]


def _stands_elsewhere(
    extractor: Extractor, page: Page, record: Record, name: str, labels: Sequence[str]
) -> bool:
    """Tell whether a field's usual label now has another value. Else it was only reworded."""
    field, own, row = extractor.schema.fields[name], record.values[name], record.row
    if own.nodes and own.nodes[0].data is not None:
        return any(f'"{label}"' in ((row and row.text) or page.text) for label in labels)
    block = row.element if row and row.element is not None else page.root
    elements = list(block.iter("*"))
    tails = (Node(e.getparent(), e.tail) for e in elements[1:] if e.tail and e.tail.strip())
    for node in (*map(Node, elements), *tails):
        if stated_label(node, inline=not field.kind.is_text) in labels:
            value = read([node], field, page, extractor.locale).value
            subject = Subject(node, field, page, row, locale=extractor.locale)
            if value is not None and value != own.value and not fault(subject):
                return True
    return False
