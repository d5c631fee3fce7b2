"""This module matches a schema's fields to the items in a page's JSON and microdata."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.values import plain
from webmend.learn.induction.matches import fits
from webmend.learn.names import affinity, currentness
from webmend.learn.nesting import nested_examples, relative
from webmend.learn.similarity import missing, row_text
from webmend.learn.targets import SearchScope
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.page.embedded import LINKED_DATA, Document, Path, jmespath_of, leaves, walk
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Layout, Selector

# These are cost limits.
MAX_ITEMS, MAX_PROPERTIES, MAX_STEPS, MAX_PAGES, MAX_NODES, MAX_ROWS = 60, 300, 5, 3, 10, 5
# These only break ties, in favour of short paths and against positions.
KEY_PENALTY, POSITION_PENALTY, GAP_PENALTY = 0.01, 0.1, 0.1
IN_CENTS = re.compile(r"cents?\b|cent[A-Z_]|minor|pence", re.I)
TERM = re.compile(r"\w+", re.A)


@dataclass(frozen=True)
class ItemProperty:
    keys: tuple[str, ...]  # These names lead from the item to the value.
    whole: Selector  # This selector starts from the page.
    part: Selector  # This one starts from the item, when that is a row.
    in_list: bool = False
    by_position: bool = False


@dataclass(frozen=True)
class StructuredItem:
    """An item with several nodes is a set of rows."""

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
        found = (p for n in nodes[:MAX_NODES] for p in _json_properties(document, path, n.data))
        if nodes:
            yield StructuredItem(selector, nodes, list(dict.fromkeys(found))[:MAX_PROPERTIES])


def in_microdata(page: Page) -> Iterator[StructuredItem]:
    for kind in dict.fromkeys(page.root.xpath("//*[@itemscope]/@itemtype")):
        if TERM.fullmatch(name := kind.rpartition("/")[2]):
            typed = f"*[re:test(@itemtype, '/{name}$')]"
            selector = Selector(xpath=f"//{typed}[not(ancestor::{typed})]")
            nodes = select(selector, page)
            items = (node.element for node in nodes[:MAX_NODES] if node.element is not None)
            found = (prop for item in items for prop in _microdata_properties(item, str(selector)))
            yield StructuredItem(selector, nodes, list(dict.fromkeys(found)))


def _tops(document: Document) -> Iterator[tuple[str, Any]]:
    """Yield the top-level items with their paths. JSON-LD items differ only by their types."""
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
            whole = Selector.into(document, _joined(start, loose))
            yield ItemProperty(keys, whole, _within(loose), in_list)
            if in_list and "[" not in start:
                whole = Selector.into(document, _joined(start, exact))
                yield ItemProperty(keys, whole, _within(exact), in_list, by_position=True)


def _loose(path: Path, document: Document) -> str:
    """Write a path that takes every list item, any key that is an id, and one offer or many."""
    loose = re.sub(r'"[^"]*[\d:/][^"]*"', "*", jmespath_of(path, every=True))
    is_linked = document.holder == LINKED_DATA
    return re.sub(r"\boffers(?=\.|$)", "offers[]", loose) if is_linked else loose


def _joined(start: str, path: str) -> str:
    return f"{start}.{path}" if start and path and not path.startswith("[") else start + path


def _within(path: str) -> Selector:
    """Select from a row. `offers[]` takes a single offer only inside a projection."""
    return Selector.model_validate({"json": f"[@][].{path}" if "offers[]" in path else path})


def _microdata_properties(item: HtmlElement, start: str) -> Iterator[ItemProperty]:
    for element in item.xpath(".//*[@itemprop][not(@itemscope)]"):
        scopes = element.xpath("ancestor::*[@itemscope]")
        inner = (*scopes[scopes.index(item) + 1 :], element)
        keys = tuple(one.get("itemprop", "") for one in inner)
        if all(map(TERM.fullmatch, keys)):
            path = "".join(f"//*[@itemprop='{key}']" for key in keys)
            path += f"[count(ancestor::*[@itemscope])={len(scopes)}]"
            path += "/@content" if element.get("content") else ""
            yield ItemProperty(keys, Selector(xpath=start + path), Selector(xpath=f".{path}"))


@dataclass(frozen=True)
class StructuredMatcher:
    schema: Schema
    locale: str | None
    examples: Sequence[Example]  # They have no records when fields are matched by name alone.

    def layout(self, items_of: Callable[[Page], Iterable[StructuredItem]]) -> Layout | None:
        """Return the layout of the item with the most fields, preferring one item to rows."""
        pages = dict.fromkeys(e.page for e in self.examples[:MAX_PAGES])
        items = [list(items_of(page)) for page in pages]
        found = filter(None, (self._fit(item, others) for others in items for item in others))
        best = max(found, key=lambda f: (len(f[0].fields), not f[0].rows, f[1]), default=None)
        return best[0] if best else None

    def _fit(
        self, item: StructuredItem, others: Sequence[StructuredItem]
    ) -> tuple[Layout, float] | None:
        rows = item.selector if len(item.nodes) > 1 else None
        if not (scopes := list(self._scopes(rows))):
            return None
        chosen = {
            name: best
            for name, field in self.schema.fields.items()
            if not field.fields and (best := self._choose(name, item, scopes, in_rows=bool(rows)))
        }
        if all(prop.in_list for _, prop, _ in chosen.values()):  # The record is a list's item.
            return None
        fields = {name: selector for name, (_, _, selector) in chosen.items()}
        for name in (name for name, field in self.schema.fields.items() if field.fields):
            nested = (self._nested(name, item, other) for other in others if other is not item)
            if selector := max(
                filter(None, nested), key=lambda s: len(s.fields or ()), default=None
            ):
                fields[name] = selector
        return Layout(rows=rows, fields=fields), sum(score for score, _, _ in chosen.values())

    def _nested(self, name: str, outer: StructuredItem, item: StructuredItem) -> Selector | None:
        """Read a nested field from an item that stands inside the record's own."""
        field, pages = self.schema.fields[name], [example.page for example in self.examples]
        examples = [one for one in nested_examples(self.examples, name) if one.records]
        start, path = (one.selector.json_ or one.selector.xpath or "" for one in (outer, item))
        is_inside = outer.selector.in_ == item.selector.in_ and path.startswith(start.strip("@"))
        keys = TERM.findall(path.removeprefix(start))[-1:]
        if not (examples or (is_inside and keys and affinity(name, field, keys))):
            return None
        schema = Schema(fields=field.fields or {})
        inner = StructuredMatcher(schema, self.locale, examples or [Example(p, []) for p in pages])
        scopes = list(inner._scopes(item.selector))
        chosen = {own: inner._choose(own, item, scopes, in_rows=True) for own in schema.fields}
        fields = {own: best[2] for own, best in chosen.items() if best and not best[1].by_position}
        rows = relative(item.selector, outer.selector if len(outer.nodes) > 1 else None, pages)
        return Selector(rows=rows, fields=fields) if rows and fields and scopes else None

    def _scopes(self, rows: Selector | None) -> Iterator[SearchScope]:
        for example in self.examples:
            nodes: list[Node | None] = [*select(rows, example.page)] if rows else [None]
            if not example.records:
                yield from (SearchScope(example.page, node, {}) for node in nodes[:MAX_ROWS])
            for record in example.records if nodes else ():
                row = min(nodes, key=lambda node: len(missing(record.values(), row_text(node))))
                yield SearchScope(example.page, row, record)

    def _choose(
        self, name: str, item: StructuredItem, scopes: list[SearchScope], *, in_rows: bool
    ) -> tuple[float, ItemProperty, Selector] | None:
        field = self.schema.fields[name]
        is_known = any(scope.recorded.get(name) is not None for scope in scopes)
        fitting = []
        for prop in item.properties:
            score = affinity(name, field, prop.keys)
            if not is_known and (not score or prop.by_position):
                continue
            if (currentness(field, prop.keys) < 0) != (currentness(field, [name]) < 0):
                score -= 1
            score = score - KEY_PENALTY * len(prop.keys) - POSITION_PENALTY * prop.by_position
            for selector in _scaled(field, prop, prop.part if in_rows else prop.whole, is_known):
                values = [self._read(field, selector, scope) for scope in scopes]
                pairs = zip(values, (scope.recorded for scope in scopes), strict=True)
                agrees = all(fits(field, known[name], v) for v, known in pairs if name in known)
                if agrees and (is_known or _is_sure(field, prop, selector, values)):
                    # Of two keys that share the example's value, the one that all rows have wins.
                    rows = item.nodes[:MAX_NODES] if in_rows and field.required is True else []
                    gaps = sum(not select(selector, scopes[0].page, row) for row in rows)
                    fitting.append((score - GAP_PENALTY * gaps, prop, selector))
        return max(fitting, key=lambda one: one[0], default=None)

    def _read(self, field: Field, selector: Selector, scope: SearchScope) -> Any:
        nodes = select(selector, scope.page, scope.row)
        return plain(read(nodes, field, scope.page, self.locale, selector.scale).value)


def _scaled(field: Field, prop: ItemProperty, selector: Selector, is_known: bool) -> list[Selector]:
    if not (unit := field.kind.minor_unit):
        return [selector]
    in_cents = selector.model_copy(update={"scale": unit})
    if is_known:
        return [selector, in_cents]
    return [in_cents if IN_CENTS.search(" ".join(prop.keys)) else selector]


def _is_sure(field: Field, prop: ItemProperty, selector: Selector, values: list[Any]) -> bool:
    """Tell whether values were read. Outside schema.org, a whole price may be in cents."""
    is_standard = prop.whole.in_ == LINKED_DATA or prop.whole.xpath
    if field.kind.minor_unit and not (is_standard or selector.scale):
        return any("." in str(value) for value in values)
    return any(value is not None for value in values)
