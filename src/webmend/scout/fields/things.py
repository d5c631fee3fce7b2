"""The things that a page describes to machines, each with the named spots that hold its values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.extract import Node, Page
from webmend.extract.select import select
from webmend.project.selectors import Selector
from webmend.skills.features.documents import LINKED_DATA, Document, Path, jmespath_of, leaves, walk

MAX_THINGS, MAX_SPOTS, MAX_STEPS = 60, 300, 5
TERM = re.compile(r"\w+", re.A)


@dataclass(frozen=True)
class Spot:
    keys: tuple[str, ...]  # the names that lead to it from its thing
    whole: Selector  # from the page
    part: Selector  # from its thing, when that is a row
    in_list: bool = False
    by_position: bool = False


@dataclass(frozen=True)
class Thing:
    """One, or several of a kind: those are rows."""

    selector: Selector
    nodes: list[Node]
    spots: list[Spot]


def in_documents(page: Page, documents: Sequence[Document]) -> Iterator[Thing]:
    places = dict.fromkeys(
        (document.holder, _joined(start, _loose(path, document) if path else ""))
        for document in documents
        for start, top in _tops(document)
        for path, value in walk(top)
        if isinstance(value, dict)
    )
    for holder, path in islice(places, MAX_THINGS):
        document = Document(holder, None)
        nodes = select(selector := document.selector(path or "@"), page)
        spots = (spot for node in nodes[:10] for spot in _spots(document, path, node.data))
        if nodes:
            yield Thing(selector, nodes, list(islice(dict.fromkeys(spots), MAX_SPOTS)))


def in_microdata(page: Page) -> Iterator[Thing]:
    for kind in dict.fromkeys(page.root.xpath("//*[@itemscope]/@itemtype")):
        if TERM.fullmatch(name := kind.rpartition("/")[2]):
            typed = f"*[re:test(@itemtype, '/{name}$')]"
            selector = Selector(xpath=f"//{typed}[not(ancestor::{typed})]")
            nodes = select(selector, page)
            items = (node.element for node in nodes[:10] if node.element is not None)
            spots = (spot for item in items for spot in _properties(item, str(selector)))
            yield Thing(selector, nodes, list(dict.fromkeys(spots)))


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


def _spots(document: Document, start: str, data: Any) -> Iterator[Spot]:
    for path, _ in leaves(data):
        keys = tuple(step for step in path if isinstance(step, str))
        if 0 < len(keys) <= MAX_STEPS and keys[-1] not in ("@type", "@context"):
            loose, exact = _loose(path, document), jmespath_of(path)
            in_list = len(keys) < len(path)
            yield Spot(keys, document.selector(_joined(start, loose)), _within(loose), in_list)
            if in_list and "[" not in start:
                whole = document.selector(_joined(start, exact))
                yield Spot(keys, whole, _within(exact), in_list, by_position=True)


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


def _properties(item: HtmlElement, start: str) -> Iterator[Spot]:
    for element in item.xpath(".//*[@itemprop][not(@itemscope)]"):
        scopes = element.xpath("ancestor::*[@itemscope]")
        keys = tuple(
            one.get("itemprop", "") for one in (*scopes[scopes.index(item) + 1 :], element)
        )
        if all(map(TERM.fullmatch, keys)):
            path = "".join(f"//*[@itemprop='{key}']" for key in keys)
            path += f"[count(ancestor::*[@itemscope])={len(scopes)}]"
            path += "/@content" if element.get("content") else ""
            yield Spot(keys, Selector(xpath=start + path), Selector(xpath=f".{path}"))
