"""Nodes to typed values. A reader gives one value, or raises `NoValue` with the reason."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal, InvalidOperation
from itertools import islice

from webmend.extract.markup import lineage
from webmend.extract.page import Page
from webmend.extract.results import Node, Typed, Value, plain
from webmend.extract.values.availability import read_availability
from webmend.extract.values.context import Ambiguous, Context, NoValue
from webmend.extract.values.currency import read_currency
from webmend.extract.values.dates import read_datetime
from webmend.extract.values.numbers import read_decimal, read_integer
from webmend.extract.values.price import is_selected, read_price
from webmend.extract.values.text import filled, text_of
from webmend.extract.values.urls import read_url
from webmend.project.schema import Field, FieldType


def _read_text(node: Node, context: Context) -> str:
    if isinstance(node.data, dict | list):
        raise NoValue("the match is a JSON structure, not text")
    if text := text_of(node):
        return text
    raise NoValue("the match has no text")


READERS: dict[FieldType, Callable[[Node, Context], Typed]] = {
    "text": _read_text,
    "integer": read_integer,
    "decimal": read_decimal,
    "price": read_price,
    "currency": read_currency,
    "availability": read_availability,
    "url": read_url,
    "datetime": read_datetime,
}
# A page often shows several of these, for variants or other products, so the first is a guess.
MUST_AGREE = ("price", "currency", "availability")


def read(
    nodes: Sequence[Node],
    field: Field,
    page: Page,
    locale: str | None = None,
    scale: Decimal | None = None,
) -> Value:
    """The value that a selector's matches hold, or None with the reason."""
    reader, context = READERS[field.type], Context(page, locale, scale, field.meaning)
    if not field.many and len(nodes) > 1:
        nodes = [node for node in nodes if _is_chosen(node)] or nodes
    takes_first = not field.many and not _are_rivals(nodes, field)
    found: list[tuple[Typed, Node]] = []
    reasons = []
    for node in nodes:
        try:
            found.append((reader(node if field.type == "url" else filled(node), context), node))
        except Ambiguous as doubt:
            return Value(None, tuple(nodes), str(doubt), ambiguous=True)
        except NoValue as lack:
            reasons.append(str(lack))
        if found and takes_first:
            break
    if not found:
        return Value(None, tuple(nodes), reasons[0] if reasons else "nothing matched")
    values, sources = [value for value, _ in found], tuple(node for _, node in found)
    if field.many:
        return Value(values, sources)
    if len(distinct := dict.fromkeys(values)) > 1:
        examples = ", ".join(str(plain(value)) for value in islice(distinct, 3))
        return Value(None, sources, f"the matches differ: {examples}", ambiguous=True)
    return Value(values[0], sources[:1])


def same(a: object, b: object, kind: FieldType) -> bool:
    """Whether two values, typed or plain, single or lists, are the same value."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(same(x, y, kind) for x, y in zip(a, b, strict=True))
    if a == b or a is None or b is None:
        return a == b
    try:
        if kind in ("integer", "decimal", "price"):
            return Decimal(str(a)) == Decimal(str(b))
        if kind == "datetime":
            return datetime.fromisoformat(str(a)) == datetime.fromisoformat(str(b))
    except (InvalidOperation, ValueError):
        return False
    return str(a) == str(b)


def _are_rivals(nodes: Sequence[Node], field: Field) -> bool:
    """Other types take their first match, unless all are worded alike, as a list of options is."""
    if field.type in ("text", "url") or len(nodes) < 2:
        return False
    wordings = {re.sub(r"[\d.,]+", "0", text_of(node)) for node in nodes}
    return field.type in MUST_AGREE or len(wordings) == 1


def _is_chosen(node: Node) -> bool:
    """Whether it belongs to the variant that the page has selected."""
    return node.element is not None and any(map(is_selected, islice(lineage(node.element), 3)))
