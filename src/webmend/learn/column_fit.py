"""This module scores how well a column fits a field, though it may share no value with the past.

The weights are hand-set, on half of the listing corpus and on the tests' sites.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

from webmend.extract import Extraction, Extractor
from webmend.extract.values import read
from webmend.fieldtypes.checks import doubts
from webmend.fieldtypes.values import Value, plain
from webmend.learn.columns import Column
from webmend.learn.profile import Profile
from webmend.learn.signals import mentions, near
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.page.labels import stated_label
from webmend.page.text import text_of
from webmend.page.words import Bag, cosine, dice, mean_bag, stems, tokens

KNOWN = 300  # No more of the known values describe a field.
READABLE = 0.7  # A required field's column has a value in this share of the rows, strays aside.
DOUBTED_ROWS = 3  # So many of a column's cells go through the gate's stricter checks.


@dataclass(frozen=True)
class Spread:
    """This sums up a column's values: how they are written, and how much they differ."""

    shape: Bag
    words: Bag
    length: float
    digits: float
    distinct: float

    @classmethod
    def of(cls, values: Sequence[str], *, addresses: bool) -> "Spread":
        texts = list(map(_address_text, values)) if addresses else values
        some = values[:: 1 + len(values) // 12]
        return cls(
            mean_bag(map(_ending if addresses else _shape, texts)),
            mean_bag(dict.fromkeys((w for w in tokens(t) if not w.isdigit()), 1.0) for t in texts),
            fmean(math.log(len(text) + 2) for text in texts),
            fmean(sum(map(str.isdigit, text)) / (len(text) or 1) for text in texts),
            (len(set(some)) - 1) / (len(some) - 1) if some[1:] else 1,
        )


@dataclass(frozen=True)
class Fit:
    column: Column
    score: float
    values: tuple[str | None, ...]  # in each row that is looked at


@dataclass(frozen=True)
class FieldModel:
    """This is what the schema and the known-good pages say that one field's column is like."""

    name: str
    current: Extractor
    known_good: Sequence[Example]

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.name, self.current, [])

    @cached_property
    def known(self) -> list[str]:
        values = (
            record.get(self.name) for example in self.known_good for record in example.records
        )
        texts = [_text(value) for value in values if value is not None]
        return texts[:: 1 + len(texts) // KNOWN]

    @cached_property
    def spread(self) -> Spread | None:
        is_address = self.profile.target.kind.is_address
        return Spread.of(self.known, addresses=is_address) if self.known else None

    @cached_property
    def old_cells(self) -> list[tuple[Page, Node | None, Value]]:
        pages = (example.page for example in self.known_good[:2])
        records = (
            (page, record) for page in pages for record in read_once(self.current, page).records[:4]
        )
        return [
            (page, r.row, r.values[self.name])
            for page, r in records
            if r.values[self.name].value is not None
        ]

    @cached_property
    def old_label(self) -> frozenset[str]:
        labels = Counter(
            stated_label(value.nodes[0], inline=True) for _, _, value in self.old_cells
        )
        return stems(max(labels, key=labels.__getitem__, default=""))

    @cached_property
    def old_doubts(self) -> set[object]:
        return {
            doubt for page, row, value in self.old_cells for doubt in self._doubts(value, page, row)
        }

    def fit(self, column: Column, page: Page, rows: Sequence[Node]) -> Fit | None:
        """Score a column, in points against its not being the field. None means that it cannot be."""
        field, kind = self.profile.target.field, self.profile.target.kind
        if kind.is_address != ((column.selector.xpath or "").endswith(("@href", "@src"))):
            return None
        texts = [text_of(cell[0]) if cell else "" for cell in column.cells]
        least = READABLE * len(texts) if field.required is True else 1
        if sum(map(kind.could_be, texts)) < least:
            return None
        found = [read(cell, field, page, self.current.locale) for cell in column.cells]
        values = [_text(plain(one.value)) for one in found if one.value is not None]
        if len(values) < max(least, READABLE * sum(map(bool, texts))):
            return None
        pairs = [(one, row) for one, row in zip(found, rows, strict=True) if one.value is not None]
        if any(self._doubts(one, page, row) - self.old_doubts for one, row in pairs[:DOUBTED_ROWS]):
            return None
        score = self._of_values(values, texts) + self._of_names(column)
        score -= 2 * (1 - len(values) / len(texts)) * (field.required is True) + column.is_outside
        # A field that takes one value may have taken the wrong one of several.
        score -= 1.5 * fmean(len(cell) > 1 for cell in column.cells) * (not field.many)
        return Fit(
            column, score, tuple(None if v.value is None else _text(plain(v.value)) for v in found)
        )

    def _doubts(self, value: Value, page: Page, row: Node | None) -> set[object]:
        return set(
            doubts(value, self.profile.target.field, page, row=row, locale=self.current.locale)
        )

    def _of_values(self, values: list[str], texts: list[str]) -> float:
        kind, old = self.profile.target.kind, self.spread
        if old is None:
            return 0
        new = Spread.of(values, addresses=kind.is_address)
        shared = len(set(values) & set(self.known)) / len(set(values))
        score = 3 * shared * (not kind.has_few_values) * min(1, len(set(values)) / 4)
        # New records may share a date, but what told records apart still does.
        score -= (1.5 if kind.needs_country else 4) * max(0, abs(old.distinct - new.distinct) - 0.3)
        if kind.is_address:
            return score + 2.5 + 2 * cosine(old.shape, new.shape) + 2 * cosine(old.words, new.words)
        if kind.is_text:
            score += 5 * (cosine(old.shape, new.shape) - 0.6) + 2 * cosine(old.words, new.words)
            return (
                score
                + 3 * near(old.length, new.length, 0.8)
                - 6 * max(0, abs(old.digits - new.digits) - 0.1)
            )
        # The text reads as the type. The less else it holds, the likelier that is its purpose.
        score += 4 - max(0, fmean(math.log(len(text) + 2) for text in texts if text) - 3.3) * 2
        return score - kind.is_number * (1.5 + 2 * abs(old.length - new.length))

    def _of_names(self, column: Column) -> float:
        label, wanted = stems(column.label), self.profile.wanted
        score = 3 * dice(label, self.old_label) + 2 * mentions(dict.fromkeys(label, 1), wanted)
        score += mentions(dict.fromkeys(stems(column.names), 1), wanted)
        return score - 1.0 * bool(label & self.profile.unwanted - self.old_label)


def read_once(current: Extractor, page: Page) -> Extraction:
    """Read a page with the selectors that broke, once for all the fields."""
    if (known := _readings.get(page)) is None or known[0] is not current:
        known = _readings[page] = current, current(page)
    return known[1]


_readings: WeakKeyDictionary[Page, tuple[Extractor, Extraction]] = WeakKeyDictionary()


def _text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _shape(text: str) -> Bag:
    """Return the pairs of neighbouring kinds of character in a text, such as a digit and a dash."""
    kinds = re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "9", text[:200]))
    return dict.fromkeys((a + b for a, b in zip(f"^{kinds}", f"{kinds}$", strict=True)), 1.0)


def _address_text(url: str) -> str:
    parts = urlsplit(url)
    return unquote(parts.path) + "".join(f"?{key}" for key in re.findall(r"(\w+)=", parts.query))


def _ending(address: str) -> Bag:
    found = re.search(r"\.([A-Za-z]\w{1,3})(?:\?|$)", address)
    return {found[1].lower() if found else "": 1}
