"""A selector's matches, as nodes."""

import json
from dataclasses import replace
from typing import Any

import jmespath
import regex
from parsel import css2xpath

from webmend.extract.embedded import data_in
from webmend.extract.page import Page
from webmend.extract.results import Node
from webmend.extract.values.text import text_of
from webmend.project.selectors import NAMESPACES, Selector


def select(selector: Selector, page: Page, row: Node | None = None) -> list[Node]:
    """What a selector matches on a page, or within one of its rows."""
    if selector.json_:
        nodes = _json(selector, selector.json_, page, row)
    else:
        nodes = _xpath(
            css2xpath(selector.css) if selector.css else selector.xpath or ".", page, row
        )
    if not selector.regex:
        return nodes
    found = ((node, regex.search(selector.regex, text_of(node), timeout=1)) for node in nodes)
    return [replace(node, text=match[min(1, match.re.groups)]) for node, match in found if match]


def _xpath(xpath: str, page: Page, row: Node | None) -> list[Node]:
    context = row.element if row and row.element is not None else page.root
    result: Any = context.xpath(xpath, namespaces=NAMESPACES)
    return [
        _node(match)
        for match in (result if isinstance(result, list) else [result])
        if match not in ("", False)
    ]


def _node(match: Any) -> Node:
    if hasattr(match, "tag"):
        return Node(match)
    parent = match.getparent() if hasattr(match, "getparent") else None
    if parent is not None and match.is_tail:
        parent = parent.getparent()
    return Node(parent, str(match), getattr(match, "attrname", None))


def _json(selector: Selector, path: str, page: Page, row: Node | None) -> list[Node]:
    if selector.in_:
        holders = _xpath(selector.in_, page, row)
        documents = [(holder.element, data_in(holder)) for holder in holders]
    else:
        documents = [(row.element, row.data) if row else (None, page.json)]
    nodes = []
    for element, document in documents:
        result = jmespath.search(path, document)
        for item in result if isinstance(result, list) else [result]:
            if item is not None:
                nodes.append(
                    Node(element, item if isinstance(item, str) else json.dumps(item), data=item)
                )
    return nodes
