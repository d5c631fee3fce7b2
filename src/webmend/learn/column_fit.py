"""This module scores how well a column fits a field, though it may share no value with the past.

The weights are hand-set, on half of the listing corpus and on the tests' sites.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from statistics import fmean
from urllib.parse import unquote, urlsplit

from webmend.extract import Record
from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.checks import doubts
from webmend.fieldtypes.values import Value, plain
from webmend.learn.columns import PageColumn
from webmend.learn.features import FILE_ENDING
from webmend.learn.profile import Profile
from webmend.learn.signals import mentions, near
from webmend.learn.targets import layout_of
from webmend.learn.tasks import RepairTask
from webmend.page import Node, Page
from webmend.page.elements import names_of
from webmend.page.inexact import undecorated, without_affixes
from webmend.page.labels import stated_label
from webmend.page.text import text_of
from webmend.page.words import Bag, cosine, dice, mean_bag, stems, tokens
from webmend.project.schema import Field

KNOWN = 300  # No more of the known values describe a field.
SHORTEST = 4  # A shorter known value stands inside another text by chance.
READABLE = 0.7  # A required field's column has a value in this share of the rows, strays aside.
ONE_OF_SEVERAL = re.compile(r"\[\d+\](?:/@\w+)?$")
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
    column: PageColumn
    score: float
    values: tuple[str | None, ...]  # in each row that is looked at


@dataclass(frozen=True)
class FieldModel:
    """This is what the schema and the known-good pages say that one field's column is like."""

    name: str
    task: RepairTask
    before: Sequence[tuple[Page, list[Record]]]  # a few known-good pages, as they were read

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.name, self.task.current, [])

    @property
    def field(self) -> Field:
        return self.profile.target.field

    @cached_property
    def known(self) -> dict[str, None]:
        return dict.fromkeys(self.known_items)

    @cached_property
    def known_items(self) -> list[str]:
        return _items(self.task.known_values(self.name))

    @cached_property
    def spread(self) -> Spread | None:
        texts = self.known_items[:KNOWN]
        return Spread.of(texts, addresses=self.field.kind.is_address) if texts else None

    @cached_property
    def old_cells(self) -> list[tuple[Page, Node | None, Value]]:
        found = ((p, r.row, r.values[self.name]) for p, records in self.before for r in records[:4])
        return [cell for cell in found if cell[2].value is not None]

    @cached_property
    def old_label(self) -> frozenset[str]:
        labels = Counter(
            stated_label(value.nodes[0], inline=True) for _, _, value in self.old_cells
        )
        return stems(max(labels, key=labels.__getitem__, default=""))

    @cached_property
    def old_names(self) -> frozenset[str]:
        elements = (value.nodes[0].element for _, _, value in self.old_cells)
        return stems(" ".join(names_of(one) for one in elements if one is not None))

    @cached_property
    def old_doubts(self) -> set[object]:
        return {
            doubt for page, row, value in self.old_cells for doubt in self._doubts(value, page, row)
        }

    def fits(
        self, columns: Sequence[PageColumn], page: Page, rows: Sequence[Node]
    ) -> Iterator[Fit]:
        """Score each column that can be the field. Its old regex may still cut the value out."""
        old = layout_of(self.task.current, page).fields.get(self.name)
        refused = list(map(str, self.task.refused(self.name)))
        for column in columns:
            options = [column]
            if old and old.regex and not column.selector.regex:
                cut = column.selector.model_copy(update={"regex": old.regex})
                cells = [select(cut, page, row) for row in rows]
                options.append(replace(column, selector=cut, cells=cells))
            allowed = (one for one in options if not refused or str(one.selector) not in refused)
            yield from filter(None, (self._fit(one, page, rows) for one in allowed))

    def _fit(self, column: PageColumn, page: Page, rows: Sequence[Node]) -> Fit | None:
        """Score a column, in points against its not being the field."""
        field, kind = self.field, self.field.kind
        is_a_link = (column.selector.xpath or "").endswith(("@href", "@src"))
        if kind.is_address != is_a_link and not page.is_xml_or_csv:  # There, addresses are text.
            return None
        is_own = (kind.is_text or kind.is_address) and len(self.known) > 0.9 * len(self.known_items)
        if column.is_outside and is_own:  # What each record has of its own heads no group.
            return None
        if field.many and ONE_OF_SEVERAL.search(column.selector.xpath or ""):
            return None
        texts = [text_of(cell[0]) if cell else "" for cell in column.cells]
        least = READABLE * len(texts) if field.required is True else 1
        if sum(map(kind.could_be, texts)) < least:
            return None
        found = [read(cell, field, page, self.task.current.locale) for cell in column.cells]
        filled = [plain(one.value) for one in found if one.value is not None]
        if len(filled) < max(least, READABLE * sum(map(bool, texts))):
            return None
        items = _items(filled)
        values = without_affixes(items, self.known) if kind.is_text else items
        if kind.is_text and self._holds_more_than_known(values):
            return None
        pairs = [(one, row) for one, row in zip(found, rows, strict=True) if one.value is not None]
        if any(self._doubts(one, page, row) - self.old_doubts for one, row in pairs[:DOUBTED_ROWS]):
            return None
        naming = self._of_names(column)
        score = self._of_values(values, texts) + naming - (values != items)
        score -= 3 * (naming < 0.5 and self._is_another_vocabulary(values))
        score -= 3 * abs(math.log(len(values) / len(filled) / self._items_in_a_row))
        score += self._of_links(values, column) if kind.is_address else 0
        score -= 2 * (1 - len(filled) / len(texts)) * (field.required is True) + column.is_outside
        # A field that takes one value may have taken the wrong one of several.
        score -= 1.5 * fmean(len(cell) > 1 for cell in column.cells) * (not field.many)
        answer = (None if one.value is None else as_text(plain(one.value)) for one in found)
        return Fit(column, score, tuple(answer))

    def _holds_more_than_known(self, values: list[str]) -> bool:
        """Tell whether the cells mostly have a known value among other words."""
        new = [value for value in values if undecorated(value) not in self.known]
        known = [text for text in islice(self.known, KNOWN) if len(text) >= SHORTEST]
        return 2 * sum(any(text in value for text in known) for value in new) > len(values)

    def _is_another_vocabulary(self, values: list[str]) -> bool:
        """Tell whether the field had a few words that recur, and the column has none of them."""
        old = self.spread
        if old is None or not self.field.kind.is_text or old.digits > 0.1:
            return False
        words = {word for value in values for word in tokens(value)}
        return 2 * len(self.known) <= len(self.known_items) and words.isdisjoint(old.words)

    @cached_property
    def _items_in_a_row(self) -> float:
        return (len(self.known_items) or 1) / (len(self.task.known_values(self.name)) or 1)

    def _doubts(self, value: Value, page: Page, row: Node | None) -> set[object]:
        return set(doubts(value, self.field, page, row=row, locale=self.task.current.locale))

    def _of_values(self, values: list[str], texts: list[str]) -> float:
        kind, old = self.field.kind, self.spread
        if old is None:
            return 0
        new = Spread.of(values, addresses=kind.is_address)
        shared = len(self.known.keys() & values) / len(set(values))
        score = 3 * shared * (not kind.has_few_values) * min(1, len(set(values)) / 4)
        # New records may share a date, but what told records apart still does.
        score -= (1.5 if kind.needs_country else 4) * max(0, abs(old.distinct - new.distinct) - 0.3)
        if kind.is_address:
            # That addresses had no file ending says little, since most kinds of address have none.
            ending = 1.3 + 0.7 * new.shape.get("", 0) if old.shape.get("", 0) > 0.5 else None
            score += ending or 2 * cosine(old.shape, new.shape)
            return score + 2.5 + 2 * cosine(old.words, new.words)
        if kind.is_text:
            score += 5 * (cosine(old.shape, new.shape) - 0.6) + 2 * cosine(old.words, new.words)
            score += 3 * near(old.length, new.length, 0.8)
            return score - 6 * max(0, abs(old.digits - new.digits) - 0.1)
        # The text reads as the type. The less else it holds, the likelier that is its purpose.
        score += 4 - max(0, fmean(math.log(len(text) + 2) for text in texts if text) - 3.3) * 2
        if not kind.is_number:
            return score
        # A number grows, but keeps its signs. One that told records apart never repeats.
        written = mean_bag(_shape(text_of(value.nodes[0])) for _, _, value in self.old_cells)
        score += 1.5 * cosine(written, mean_bag(map(_shape, filter(None, texts))))
        score -= 4 * (old.distinct == 1) * (1 - new.distinct)
        return score - 2.3 - abs(old.length - new.length)

    def _of_links(self, urls: list[str], column: PageColumn) -> float:
        """Tell a row's links apart by their captions, and by addresses that name the field."""
        old = mean_bag(_shape(_caption(value.nodes[0])) for _, _, value in self.old_cells)
        new = mean_bag(_shape(_caption(cell[0])) for cell in column.cells if cell)
        words = mean_bag(dict.fromkeys(stems(_address_text(url)), 1.0) for url in urls)
        return 1.5 * (cosine(old, new) - 0.4) + mentions(words, self.profile.wanted)

    def _of_names(self, column: PageColumn) -> float:
        label, wanted = stems(column.label), self.profile.wanted
        score = 3 * dice(label, self.old_label) + 2 * mentions(dict.fromkeys(label, 1), wanted)
        # A head with words of its own, such as "Date argued", may well mean something else.
        explained = len(label & {*wanted, *self.old_label}) / (len(label) or 1)
        score = score * explained**3 + 0.5 * (explained == 1)
        score += mentions(dict.fromkeys(stems(column.names), 1), wanted)
        score += len(self.old_names & stems(column.names)) / (len(self.old_names) or 1)
        return score - 1.5 * bool(label & self.profile.unwanted - self.old_label)


def _items(values: Sequence[object]) -> list[str]:
    return [str(one) for value in values for one in (value if isinstance(value, list) else [value])]


def as_text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _caption(link: Node) -> str:
    return text_of(Node(link.element))


def _shape(text: str) -> Bag:
    """Return the pairs of neighbouring kinds of character in a text, such as a digit and a dash."""
    kinds = re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "9", text[:200]))
    return dict.fromkeys((a + b for a, b in zip(f"^{kinds}", f"{kinds}$", strict=True)), 1.0)


def _address_text(url: str) -> str:
    parts = urlsplit(url)
    return unquote(parts.path) + "".join(f"?{key}" for key in re.findall(r"(\w+)=", parts.query))


def _ending(address: str) -> Bag:
    found = FILE_ENDING.search(address)
    return {found[0].lower() if found else "": 1}
