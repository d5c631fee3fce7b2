"""This module compares the texts that a query gives, its selector's values and the items' own."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, Literal
from urllib.parse import unquote

from webmend.fieldtypes import Context, FieldType, NoValue
from webmend.fieldtypes.base import MOSTLY, NormalizedValue
from webmend.fieldtypes.values import plain
from webmend.page import Node
from webmend.repair.watched.output import flattened

Takes = Literal["list", "joined", "first"]  # what the callback makes of several texts


class Likeness(IntEnum):
    NONE = 0
    CLOSE = 1
    SAME = 2


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def values_of(records: Iterable[dict[str, Any]], name: str) -> list[Any]:
    """Return all that items have under a name, which is dotted for a nested field."""
    return [value for record in records for value in dict(flattened(record)).get(name, [])]


def read_as(kind: FieldType, given: Iterable[Any], context: Context) -> list[Any]:
    """Read texts from a page, or a spider's own values. Those of another type are left out."""
    found = []
    for one in given:
        with suppress(NoValue):
            is_text = isinstance(one, str) and not kind.is_address
            value = kind.read(Node(None, one), context) if is_text else kind.read_item(one, context)
            found.append(plain(value))
    return found


def gives(
    kind: FieldType, texts: list[str], takes: Takes, wanted: list[Any], context: Context
) -> Likeness:
    """Tell how well a query's texts give a selector's values. Close ones differ only in signs."""
    is_tidy = takes == "list" or len(texts) <= len(wanted)
    if takes == "joined" and texts and (kind.is_text or len(wanted) < 2):
        texts, wanted = [" ".join(texts)], [" ".join(wanted)] if len(wanted) > 1 else wanted
    read = read_as(kind, texts[:1] if takes == "first" else texts, context)
    if not kind.is_text:
        return Likeness.SAME if kind.same(read, wanted) else Likeness.NONE
    if list(map(_squeezed, read)) == list(map(_squeezed, wanted)):
        return Likeness.SAME if is_tidy or takes == "joined" else Likeness.CLOSE
    return Likeness.CLOSE if list(map(_key, read)) == list(map(_key, wanted)) else Likeness.NONE


def made_from(kind: FieldType, own: list[Any], values: list[Any], context: Context) -> Likeness:
    """Tell whether items hold a selector's values, or are close by being cut or built from them."""
    if not (own and values):
        return Likeness.NONE
    keys = [_key(one) for one in values]
    if kind.is_text:
        is_same = _key("".join(map(str, own))) == "".join(keys) or {*map(_key, own)} <= {*keys}
    else:
        read = [_meaning(kind, one) for one in read_as(kind, own, context)]
        is_same = len(read) >= MOSTLY * len(own) and {*read} <= {
            _meaning(kind, one) for one in values
        }
    if is_same:
        return Likeness.SAME
    whole, parts = "\0".join(keys), [key for key in keys if len(key) > 1]
    related = (key in whole or any(part in key for part in parts) for key in map(_key, own) if key)
    return Likeness.CLOSE if any(map(_key, own)) and all(related) else Likeness.NONE


def cut_off(own: Sequence[Any], values: Sequence[Any]) -> set[str]:
    """Return what the callback took off the values, such as a label, with all digits alike."""
    pairs = zip(map(_squeezed, own), map(_squeezed, values), strict=False)
    return {re.sub(r"\d+", "0", value.replace(part, "")) for part, value in pairs if part in value}


def _meaning(kind: FieldType, value: Any) -> Any:
    """Python's `urljoin` leaves the backslashes and escapes that a browser would change."""
    if kind.is_address:
        return _squeezed(unquote(value)).replace("\\", "/")
    return kind.comparable(value)


def _squeezed(value: object) -> str:
    return "".join(str(value).split())


def _key(value: object) -> str:
    return NormalizedValue.of_text(str(value)).key
