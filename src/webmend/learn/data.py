"""This module lists a page's embedded JSON and meta tags, as paths that hold values."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from webmend.page import Node, Page
from webmend.page.embedded import MAX_DEPTH, MAX_LEAVES, Document, documents_of, jmespath_key
from webmend.page.words import is_generated, is_nameable, literal
from webmend.project.selectors import Selector

LEAST_MINOR_AMOUNT = 100
PAIR_NAMES = ("name", "label", "key")
KIND_NAMES = ("kind", "type")  # These name an item only in a list where no two are the same.
LONGEST_TUPLE = 3


@dataclass
class Datum:
    holder: str | None  # This is the script's or tag's XPath, or None for a JSON page or row.
    path: str | None  # This is a JMESPath, or None for a tag.
    keys: tuple[str, ...]
    nodes: list[Node] = field(default_factory=list)
    scale: Decimal | None = None  # The nodes already hold the scaled amounts.

    def selector(self, *, first: bool = False) -> Selector:
        if self.path is None:
            return Selector(xpath=f"({self.holder})[1]" if first else self.holder)
        path = f"{self.path} | [0]" if first else self.path
        return Selector.model_validate({"in": self.holder, "json": path, "scale": self.scale})


_data: WeakKeyDictionary[Page, list[Datum]] = WeakKeyDictionary()


def data_of(page: Page, row: Node | None = None) -> list[Datum]:
    if row is not None:
        return _columns([Document(None, row.data, row.element)]) if row.data is not None else []
    if page not in _data:
        _data[page] = [*_columns(documents_of(page)), *(_tags(page) if page.json is None else ())]
    return _data[page]


def in_minor_units(data: list[Datum], unit: Decimal) -> Iterator[Datum]:
    """Yield the whole numbers in the data, read as amounts of a currency's minor unit."""
    for datum in data:
        if all(type(node.data) is int and node.data >= LEAST_MINOR_AMOUNT for node in datum.nodes):
            yield replace(datum, nodes=[scaled(node, unit) for node in datum.nodes], scale=unit)


def scaled(node: Node, scale: Decimal | None) -> Node:
    if scale is None or not (node.text or "").isdecimal():
        return node
    return replace(node, text=(amount := str(Decimal(node.text or 0) * scale)), data=amount)


def _tags(page: Page) -> list[Datum]:
    found: dict[str, Datum] = {}
    for tag in page.root.xpath("//meta[@content][@property or @name] | //head/link[@rel][@href]"):
        mark = next(name for name in ("property", "name", "rel") if tag.get(name) is not None)
        if not is_nameable(tag.get(mark)):
            continue
        attribute = "content" if tag.tag == "meta" else "href"
        xpath = f"//{tag.tag}[@{mark}={literal(tag.get(mark))}]/@{attribute}"
        datum = found.setdefault(xpath, Datum(xpath, None, (tag.tag, tag.get(mark))))
        datum.nodes.append(Node(tag, tag.get(attribute), attribute))
    titles = [Node(title) for title in page.root.xpath("//head/title")]
    return [*found.values(), *([Datum("//head/title", None, ("title",), titles)] if titles else [])]


def _columns(documents: list[Document]) -> list[Datum]:
    columns: dict[tuple[str | None, str], Datum] = {}
    for found in documents:
        holder, element, document = found.holder, found.element, found.data
        # JSON-LD scripts share one XPath, so only their types tell them apart.
        is_linked = holder and _types_of(document)
        values = _walk([document], "[@]", ()) if is_linked else _walk(document, "", ())
        for path, keys, value in islice(values, MAX_LEAVES):
            datum = columns.setdefault((holder, path), Datum(holder, path, keys))
            shown = "" if isinstance(value, dict) else value
            text = shown if isinstance(shown, str) else json.dumps(shown)
            datum.nodes.append(Node(element, text, data=value))
    return list(columns.values())


def _walk(
    value: Any, path: str, keys: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    if value is None or len(keys) > MAX_DEPTH:
        return
    if isinstance(value, list):
        if 1 < len(value) <= LONGEST_TUPLE and any(isinstance(item, float) for item in value):
            # In `[lon, lat]` the first number is no likelier to be the field than the second.
            for index, item in enumerate(value):
                yield from _walk(item, f"{path}[{index}]", keys)
        names = (*PAIR_NAMES, *(key for key in KIND_NAMES if _tells_apart(key, value)))
        for item in value:
            step, name = _item_step(item, names, outermost=not keys)
            yield from _walk(item, _flat(path) + step, (*keys, *name))
        return
    if not isinstance(value, dict) or path.endswith("]"):
        yield path or "@", keys, value
    if isinstance(value, dict):
        for key, inner in value.items():
            if key == "@graph" or (is_nameable(key) and not is_generated(key)):
                step = jmespath_key(key)
                named = keys if key == "@graph" else (*keys, key)
                yield from _walk(inner, f"{path}.{step}" if path else step, named)


def _flat(path: str) -> str:
    """Flatten a list inside a list's items, so that every path gives one plain list."""
    return f"{path}[] | " if "[" in path.removeprefix("[@]") else path


def _tells_apart(key: str, items: list[Any]) -> bool:
    return len({str(item.get(key)) for item in items if isinstance(item, dict)}) == len(items)


def _item_step(
    item: Any, names: tuple[str, ...], *, outermost: bool
) -> tuple[str, tuple[str, ...]]:
    """Return the step that picks a list's item by its type or its name, or else picks all."""
    if outermost and (kind := _types_of(item)):
        written = f"'{kind[0]}'" if isinstance(item["@type"], str) else f"`{json.dumps(kind)}`"
        return f'[?"@type"=={written}]', (kind[0],)
    if isinstance(item, dict) and "value" in item:
        for key in names:
            if isinstance(name := item.get(key), str) and re.fullmatch(r"[\w -]{1,40}", name):
                return f"[?{key}=='{name}']", (name,)
    return "[]", ()


def _types_of(item: Any) -> list[str]:
    """Return a JSON-LD item's types, if all of them are safe to write in a path."""
    kind = item.get("@type") if isinstance(item, dict) else None
    kinds: list[Any] = kind if isinstance(kind, list) else [kind]
    return kinds if all(isinstance(k, str) and k.isalnum() for k in kinds) else []
