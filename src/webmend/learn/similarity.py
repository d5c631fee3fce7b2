"""This module measures how similar values are, and whether a text or a row contains them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from webmend.fieldtypes import built_in_types
from webmend.fieldtypes.base import NormalizedValue
from webmend.page import Node
from webmend.page.words import dice, tokens

CHOICES = [choice for kind in built_in_types().values() for choice in kind.choices]
LEAST_LIKENESS = 0.15  # Values that are less alike than this count as unrelated.


def likeness(found: Sequence[NormalizedValue], expected: Sequence[NormalizedValue]) -> float:
    """Return 1 for the same items, at most 0.5 for similar ones, and 0 for unrelated ones."""
    if len(found) == len(expected) == 1:
        return score if (score := _alike(found[0], expected[0])) > LEAST_LIKENESS else 0
    left = list(expected)
    total = 0.0
    for normalized in found[: 3 * len(expected)]:
        scores = [_alike(normalized, other) for other in left]
        if (best := max(scores, default=0)) > LEAST_LIKENESS:
            total += best
            del left[scores.index(best)]
    return 2 * total / (len(found) + len(expected)) if total else 0.0


def _alike(a: NormalizedValue, b: NormalizedValue) -> float:
    if a.key == b.key:
        return 1
    if a.amount and b.amount:
        return min(a.amount / b.amount, b.amount / a.amount) / 2
    return dice(a.words, b.words) / 2


def row_likeness(rows: Sequence[NormalizedValue], records: Sequence[NormalizedValue]) -> float:
    """Return 1 when each row holds all the words of one record, and each record has its row."""
    best: dict[int, float] = {}
    for row in rows:
        shares = [len(record.words & row.words) / (len(record.words) or 1) for record in records]
        index = shares.index(max(shares))
        best[index] = max(best.get(index, 0), shares[index] ** 2)
    return 2 * sum(best.values()) / (len(rows) + len(records))


def words_of(data: Any) -> frozenset[str]:
    """Return every word in a record or a piece of JSON, leaving out the hosts of URLs."""
    if isinstance(data, Mapping):
        data = list(data.values())
    if isinstance(data, list):
        return frozenset().union(*map(words_of, data))
    return frozenset(() if data is None else tokens(re.sub(r"^https?://[^/]*", "", str(data))))


def record_words(record: Mapping[str, Any]) -> frozenset[str]:
    """Return the words that a record's row may hold, without codes such as `in_stock`."""
    return words_of([value for value in record.values() if value not in CHOICES])


def row_words(row: Node) -> frozenset[str]:
    if row.data is not None or row.element is None:
        words = words_of(row.data)
        cents = (word for word in words if word.isdecimal() and len(word) > 2)
        return words.union(*((word[:-2], word[-2:]) for word in cents))  # 1295 may be 12.95.
    return words_of(row.element.xpath(".//text() | .//@href | .//@src | .//@title"))


def row_text(row: Node | None) -> str:
    """Return a row's text and attribute values, for `missing` to search."""
    if row is None or row.data is not None or row.element is None:
        return str(row and row.data)
    return " ".join(row.element.xpath(".//text() | .//@*"))


NUMBER = re.compile(r"\d+(?:[.,'’\u00a0\u202f]\d+)*")
AMOUNT = re.compile(r"\D{0,4}\d[\d.,'’\s]*\D{0,4}")
NO_LITERAL = re.compile(rf"{'|'.join(CHOICES)}|[A-Z]{{3}}|\d{{4}}-\d\d-\d\d.*")


def missing(values: Iterable[object], text: str) -> list[str]:
    """Return the values that the text lacks. Codes and dates can be spelt any way, so they pass."""
    letters, amounts = _letters(text), set(map(_digits, NUMBER.findall(text)))
    return [
        value
        for value in map(str, _leaves(values))
        if not NO_LITERAL.fullmatch(value)
        and _letters(urlsplit(value).path if value.startswith("http") else value) not in letters
        and not (AMOUNT.fullmatch(value) and _digits(value) in amounts)
    ]


def _leaves(values: Iterable[object]) -> Iterator[object]:
    for value in values:
        if isinstance(value, list | dict):
            yield from _leaves(value.values() if isinstance(value, dict) else value)
        elif not isinstance(value, bool | None):
            yield value


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _digits(amount: str) -> str:
    return re.sub(r"\D", "", amount).strip("0")
