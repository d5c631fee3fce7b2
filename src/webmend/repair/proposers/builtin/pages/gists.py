"""Values reduced to what tells them apart, so that two can be found equal or merely close."""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple, get_args
from urllib.parse import unquote

from webmend.extract import Node
from webmend.extract.results import Typed
from webmend.project.schema import Availability, FieldType
from webmend.repair.proposers.builtin.pages.words import dice, tokens

TAGS = re.compile(r"</?[a-z][^<>]*>")
# The scheme, and what an image server adds to ask for another size or format.
RENDITION = re.compile(r"^\w+://|(?:-\d+x\d+|-scaled)?\.(?:jpe?g|png|webp|gif|avif)(?:\?.*)?$")
STRANGER = 0.15


class Gist(NamedTuple):
    key: str  # equal for equal values
    words: frozenset[str]  # shared by close ones
    amount: float | None = None  # of a price, which may have moved a little

    @classmethod
    def of_text(cls, text: str) -> "Gist":
        if "&" in text or "<" in text:
            text = TAGS.sub(" ", html.unescape(text))
        words = tokens(unicodedata.normalize("NFKC", text))
        return cls("".join(words), frozenset(words))

    @classmethod
    def of(cls, value: Typed, kind: FieldType) -> "Gist":
        if isinstance(value, datetime):
            moment = value.astimezone(UTC) if value.tzinfo else value
            return cls(f"{moment:%F %R}", frozenset([f"{value:%F}", f"{value:%M}"]))
        if isinstance(value, date):
            return cls(f"{value:%F}", frozenset([f"{value:%F}"]))
        if isinstance(value, int | Decimal):
            rounded = f"{value:.2f}" if kind == "price" else f"{value:.1f}"
            return cls(rounded, frozenset([rounded]), float(value) if kind == "price" else None)
        if kind == "url":
            address = RENDITION.sub("", unquote(value))
            return cls(address, frozenset(tokens(address.partition("/")[2])))
        return cls.of_text(value) if kind == "text" else cls(value, frozenset([value]))


def likeness(found: Sequence[Gist], expected: Sequence[Gist]) -> float:
    """1 for the same items, at most 0.5 for items that only share words, 0 for strangers."""
    if len(found) == len(expected) == 1:
        return score if (score := _alike(found[0], expected[0])) > STRANGER else 0
    left = list(expected)
    total = 0.0
    for gist in found[: 3 * len(expected)]:
        scores = [_alike(gist, other) for other in left]
        if (best := max(scores, default=0)) > STRANGER:
            total += best
            del left[scores.index(best)]
    return 2 * total / (len(found) + len(expected)) if total else 0.0


def _alike(a: Gist, b: Gist) -> float:
    if a.key == b.key:
        return 1
    if a.amount and b.amount:
        return min(a.amount / b.amount, b.amount / a.amount) / 2
    return dice(a.words, b.words) / 2


def holding(rows: Sequence[frozenset[str]], records: Sequence[frozenset[str]]) -> float:
    """1 when each row holds all the words of one record, and each record has its row."""
    best: dict[int, float] = {}
    for words in rows:
        shares = [len(record & words) / len(record) if record else 0 for record in records]
        index = shares.index(max(shares))
        best[index] = max(best.get(index, 0), shares[index] ** 2)
    return 2 * sum(best.values()) / (len(rows) + len(records))


def words_of(data: Any) -> frozenset[str]:
    """Every word in a record or a piece of JSON. An address counts without its host."""
    if isinstance(data, Mapping):
        data = list(data.values())
    if isinstance(data, list):
        return frozenset().union(*map(words_of, data))
    return frozenset(() if data is None else tokens(re.sub(r"^https?://[^/]*", "", str(data))))


def record_words(record: Mapping[str, Any]) -> frozenset[str]:
    """The words that its row may hold. `in_stock` is webmend's wording, and not the site's."""
    return words_of([value for value in record.values() if value not in get_args(Availability)])


def row_words(row: Node) -> frozenset[str]:
    if row.data is not None or row.element is None:
        words = words_of(row.data)
        cents = (word for word in words if word.isdecimal() and len(word) > 2)
        return words.union(*((word[:-2], word[-2:]) for word in cents))  # 1295 may be 12.95
    return words_of(row.element.xpath(".//text() | .//@href | .//@src | .//@title"))
