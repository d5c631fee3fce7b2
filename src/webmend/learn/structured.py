"""The things that a page describes to machines, each with the named spots that hold its values."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.values import plain
from webmend.learn.names import affinity, currentness
from webmend.learn.similarity import missing
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.page.embedded import LINKED_DATA, Document, Path, jmespath_of, leaves, walk
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector

MAX_ITEMS, MAX_PROPERTIES, MAX_STEPS = 60, 300, 5
TERM = re.compile(r"\w+", re.A)


@dataclass(frozen=True)
class ItemProperty:
    keys: tuple[str, ...]  # the names that lead to it from its thing
    whole: Selector  # from the page
    part: Selector  # from its thing, when that is a row
    in_list: bool = False
    by_position: bool = False


@dataclass(frozen=True)
class StructuredItem:
    """One, or several of a kind: those are rows."""

    selector: Selector
    nodes: list[Node]
    properties: list[ItemProperty]


def in_documents(page: Page, documents: Sequence[Document]) -> Iterator[StructuredItem]:
    places = dict.fromkeys(
        (document.holder, _joined(start, _loose(path, document) if path else ""))
        for document in documents
        for start, top in _tops(document)
        for path, value in walk(top)
        if isinstance(value, dict)
    )
    for holder, path in islice(places, MAX_ITEMS):
        document = Document(holder, None)
        nodes = select(selector := Selector.into(document, path or "@"), page)
        properties = (
            prop for node in nodes[:10] for prop in _json_properties(document, path, node.data)
        )
        if nodes:
            yield StructuredItem(
                selector, nodes, list(islice(dict.fromkeys(properties), MAX_PROPERTIES))
            )


def in_microdata(page: Page) -> Iterator[StructuredItem]:
    for kind in dict.fromkeys(page.root.xpath("//*[@itemscope]/@itemtype")):
        if TERM.fullmatch(name := kind.rpartition("/")[2]):
            typed = f"*[re:test(@itemtype, '/{name}$')]"
            selector = Selector(xpath=f"//{typed}[not(ancestor::{typed})]")
            nodes = select(selector, page)
            items = (node.element for node in nodes[:10] if node.element is not None)
            properties = (
                prop for item in items for prop in _microdata_properties(item, str(selector))
            )
            yield StructuredItem(selector, nodes, list(dict.fromkeys(properties)))


def _tops(document: Document) -> Iterator[tuple[str, Any]]:
    """Scripts of linked data share one XPath, so only its type tells one thing from another."""
    data = document.data
    if document.holder != LINKED_DATA:
        yield "", data
        return
    tops = data.get("@graph", [data]) if isinstance(data, dict) else data
    for top in tops if isinstance(tops, list) else [tops]:
        kind = top.get("@type") if isinstance(top, dict) else None
        name = kind[0] if kind and isinstance(kind, list) else kind
        if isinstance(name, str) and TERM.fullmatch(name):
            test = '"@type"=={!r}' if kind == name else 'contains(to_array("@type"), {!r})'
            yield f'[@, "@graph"][] | [?{test.format(name)}]', top


def _json_properties(document: Document, start: str, data: Any) -> Iterator[ItemProperty]:
    for path, _ in leaves(data):
        keys = tuple(step for step in path if isinstance(step, str))
        if 0 < len(keys) <= MAX_STEPS and keys[-1] not in ("@type", "@context"):
            loose, exact = _loose(path, document), jmespath_of(path)
            in_list = len(keys) < len(path)
            yield ItemProperty(
                keys, Selector.into(document, _joined(start, loose)), _within(loose), in_list
            )
            if in_list and "[" not in start:
                whole = Selector.into(document, _joined(start, exact))
                yield ItemProperty(keys, whole, _within(exact), in_list, by_position=True)


def _loose(path: Path, document: Document) -> str:
    """For every item of a list, any key that is some record's own id, and one offer or several."""
    loose = re.sub(r'"[^"]*[\d:/][^"]*"', "*", jmespath_of(path, every=True))
    return (
        re.sub(r"\boffers(?=\.|$)", "offers[]", loose) if document.holder == LINKED_DATA else loose
    )


def _joined(start: str, path: str) -> str:
    return f"{start}.{path}" if start and path and not path.startswith("[") else start + path


def _within(path: str) -> Selector:
    """Only in a projection does `offers[]` take a single offer as well as a list."""
    return Selector.model_validate({"json": f"[@][].{path}" if "offers[]" in path else path})


def _microdata_properties(item: HtmlElement, start: str) -> Iterator[ItemProperty]:
    for element in item.xpath(".//*[@itemprop][not(@itemscope)]"):
        scopes = element.xpath("ancestor::*[@itemscope]")
        keys = tuple(
            one.get("itemprop", "") for one in (*scopes[scopes.index(item) + 1 :], element)
        )
        if all(map(TERM.fullmatch, keys)):
            path = "".join(f"//*[@itemprop='{key}']" for key in keys)
            path += f"[count(ancestor::*[@itemscope])={len(scopes)}]"
            path += "/@content" if element.get("content") else ""
            yield ItemProperty(keys, Selector(xpath=start + path), Selector(xpath=f".{path}"))


IN_CENTS = re.compile(r"cents?\b|cent[A-Z_]|minor|pence", re.I)


@dataclass(frozen=True)
class KnownRow:
    """A record's place, and what is known of it."""

    page: Page
    row: Node | None
    known: dict[str, Any]


@dataclass(frozen=True)
class StructuredMatcher:
    schema: Schema
    locale: str | None
    examples: Sequence[Example]  # with no records, if only names are to go by

    def layout(self, items_of: Callable[[Page], Iterable[StructuredItem]]) -> Layout | None:
        """For the thing that has the most of the fields; a single one before rows."""
        pages = dict.fromkeys(e.page for e in self.examples[:3])
        found = filter(None, (self._fit(item) for page in pages for item in items_of(page)))
        best = max(found, key=lambda f: (len(f[0].fields), not f[0].rows, f[1]), default=None)
        return best[0] if best else None

    def _fit(self, item: StructuredItem) -> tuple[Layout, float] | None:
        rows = item.selector if len(item.nodes) > 1 else None
        if not (known_rows := list(self._known_rows(rows))):
            return None
        chosen = {
            name: best
            for name in self.schema.fields
            if (best := self._choose(name, item, known_rows, in_rows=bool(rows)))
        }
        if all(prop.in_list for _, prop, _ in chosen.values()):  # the record is the list's item
            return None
        fields = {name: selector for name, (_, _, selector) in chosen.items()}
        return Layout(rows=rows, fields=fields), sum(score for score, _, _ in chosen.values())

    def _known_rows(self, rows: Selector | None) -> Iterator[KnownRow]:
        for example in self.examples:
            nodes: list[Node | None] = [*select(rows, example.page)] if rows else [None]
            if not example.records:
                yield from (KnownRow(example.page, node, {}) for node in nodes[:5])
            for record in example.records if nodes else ():
                row = min(nodes, key=lambda node: len(missing(record.values(), _row_text(node))))
                yield KnownRow(example.page, row, record)

    def _choose(
        self, name: str, item: StructuredItem, known_rows: list[KnownRow], *, in_rows: bool
    ) -> tuple[float, ItemProperty, Selector] | None:
        field, is_known = (
            self.schema.fields[name],
            any(s.known.get(name) is not None for s in known_rows),
        )
        fitting = []
        for prop in item.properties:
            score = affinity(name, field, prop.keys)
            if not is_known and (not score or prop.by_position):
                continue
            if (currentness(field, prop.keys) < 0) != (currentness(field, [name]) < 0):
                score -= 1
            for selector in self._scaled(
                name, prop, prop.part if in_rows else prop.whole, is_known
            ):
                values = [self._read(name, selector, known_row) for known_row in known_rows]
                if self._gives_back(name, values, known_rows) and (
                    is_known or self._is_sure(name, prop, selector, values)
                ):
                    fitting.append(
                        (score - 0.01 * len(prop.keys) - 0.1 * prop.by_position, prop, selector)
                    )
        return max(fitting, key=lambda one: one[0], default=None)

    def _scaled(
        self, name: str, prop: ItemProperty, selector: Selector, is_known: bool
    ) -> list[Selector]:
        if not (unit := self.schema.fields[name].kind.minor_unit):
            return [selector]
        in_cents = selector.model_copy(update={"scale": unit})
        if is_known:
            return [selector, in_cents]
        return [in_cents if IN_CENTS.search(" ".join(prop.keys)) else selector]

    def _read(self, name: str, selector: Selector, known_row: KnownRow) -> Any:
        nodes, field = select(selector, known_row.page, known_row.row), self.schema.fields[name]
        return plain(read(nodes, field, known_row.page, self.locale, selector.scale).value)

    def _gives_back(self, name: str, values: list[Any], known_rows: list[KnownRow]) -> bool:
        kind, pairs = self.schema.fields[name].kind, zip(values, known_rows, strict=True)
        return all(kind.same(value, s.known[name]) for value, s in pairs if name in s.known)

    def _is_sure(
        self, name: str, prop: ItemProperty, selector: Selector, values: list[Any]
    ) -> bool:
        """Outside schema.org, a price that is a whole number may well be in cents."""
        read_values = [value for value in values if value is not None]
        is_standard = prop.whole.in_ == LINKED_DATA or prop.whole.xpath
        if self.schema.fields[name].kind.minor_unit and not (is_standard or selector.scale):
            return any("." in str(value) for value in read_values)
        return bool(read_values)


def _row_text(node: Node | None) -> str:
    if node is None or node.data is not None or node.element is None:
        return str(node and node.data)
    return node.element.text_content()
