"""This module evaluates a selector and returns its matches as nodes."""

import json
from dataclasses import replace
from itertools import islice
from typing import Any

import jmespath
import regex
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from lxml import etree
from lxml.html import HtmlElement
from parsel import css2xpath

from webmend.extract.cleanups import cleaned
from webmend.extract.workarounds import as_html, is_a_workaround, twins
from webmend.extract.xpaths import compiled
from webmend.page import Node, Page
from webmend.page.embedded import data_in
from webmend.page.limits import MAX_MATCHES, REGEX_SECONDS, Unreadable
from webmend.page.payloads import decoded_in
from webmend.page.tables import cell_under
from webmend.page.text import lines_of, text_of
from webmend.page.xml_names import for_xml
from webmend.project.selectors import NestedRows, Selector

TIDIED = regex.compile(r"(normalize-space|string)\(((?:[^()]++|\((?2)?\))+)\)")


class _Functions(Functions):
    """This adds `items` from JMESPath Community, since no standard function keeps a value's key."""

    @signature({"types": ["object"]})
    def _func_items(self, value: dict[str, Any]) -> list[list[Any]]:
        return [[key, inner] for key, inner in value.items()]


JMESPATH = jmespath.Options(custom_functions=_Functions())


def select(selector: Selector, page: Page, row: Node | None = None) -> list[Node]:
    """Return what a selector matches on a page, or within one of its rows."""
    if isinstance(selector, NestedRows):
        rows = select(selector.outer, page, row)
        return [node for outer in rows for node in _matches(selector, page, outer)]
    if selector.rows:
        return select(selector.rows, page, row)
    nodes = _matches(selector, page, row)
    return cleaned(nodes, selector, page) if selector.cleanups else nodes


def _matches(selector: Selector, page: Page, row: Node | None) -> list[Node]:
    nodes = _select(selector, page, row)
    if not page.is_xml_or_csv or not is_a_workaround(selector, page, row):
        return nodes
    if page.is_xml and any(map(text_of, nodes)):
        return nodes
    element = row.element if row else None
    if row and element not in twins(page):
        return nodes
    found = _select(selector, as_html(page), row and Node(twins(page)[element]))
    return [Node(element, text) for text in map(text_of, found) if text] or nodes


def _select(selector: Selector, page: Page, row: Node | None) -> list[Node]:
    if selector.constant:
        return [Node(None, selector.constant, data=selector.constant)]
    if in_cell := selector.column and ".":
        element = None if row is None else row.element
        if element is None or (cell := cell_under(element, selector.column)) is None:
            return []
        row = Node(cell)
    if selector.page:
        nodes = [Node(None, page.url.partition("#")[0])]
    elif selector.json_:
        nodes = _json(selector, selector.json_, page, row)
    elif path := (css2xpath(selector.css) if selector.css else selector.xpath or in_cell):
        nodes = _xpath(path, page, row)
    else:
        lines = lines_of(row or Node(page.root))
        return [Node(None, text) for text in _search(selector.regex or "", lines, MAX_MATCHES)]
    if not selector.regex:
        return nodes
    found = ((node, _search(selector.regex, text_of(node), limit=1)) for node in nodes)
    return [replace(node, text=texts[0]) for node, texts in found if texts]


def failed_test(selector: Selector, page: Page, row: Node | None) -> list[Node]:
    """Return a match for an XPath test that is false. Only to a boolean is that a value."""
    if row and row.data is not None:
        return []
    if selector.column and row and row.element is not None:
        row = Node(cell_under(row.element, selector.column))
    context = row.element if row else page.root
    if context is None or not selector.xpath:
        return []
    return [_node(False)] if _evaluate(selector.xpath, page, context) is False else []


def _evaluate(xpath: str, page: Page, context: HtmlElement) -> Any:
    try:
        for reading in for_xml(xpath) if page.is_xml else (xpath,):
            if result := compiled(reading)(context, len(page.body)):
                break
    except etree.XPathError as error:
        raise Unreadable(f"the XPath {xpath} fails on this page: {error}") from None
    return result


def _xpath(xpath: str, page: Page, row: Node | None) -> list[Node]:
    if tidied := TIDIED.fullmatch(xpath):
        return _xpath(tidied[2], page, row)[:1]  # This keeps the node, which the checks need.
    result = _evaluate(xpath, page, row.element if row and row.element is not None else page.root)
    matches = result if isinstance(result, list) else [result]
    if len(matches) > MAX_MATCHES:
        raise Unreadable(f"the XPath {xpath} has more than {MAX_MATCHES:,} matches")
    return [_node(match) for match in matches if match is not False and match != ""]


def _node(match: Any) -> Node:
    if hasattr(match, "tag"):
        return Node(match) if isinstance(match.tag, str) else Node(match.getparent(), match.text)
    if isinstance(match, bool | float):
        return Node(None, json.dumps(match).removesuffix(".0"), data=match)
    parent = match.getparent() if hasattr(match, "getparent") else None
    if parent is not None and match.is_tail:
        parent = parent.getparent()
    return Node(parent, str(match), getattr(match, "attrname", None))


def _json(selector: Selector, path: str, page: Page, row: Node | None) -> list[Node]:
    if not selector.in_:
        return _values(path, [(row.element, row.data) if row else (None, page.json)])
    # Plain JSON comes first, as it is far quicker to read and stored paths start from it.
    holders = _xpath(selector.in_, page, row)
    plain = _values(path, [(held.element, data_in(held)) for held in holders])
    return plain or _values(path, decoded_in(holders, page))


def _values(path: str, documents: list[tuple[HtmlElement | None, Any]]) -> list[Node]:
    return [
        Node(element, item if isinstance(item, str) else json.dumps(item), data=item)
        for element, document in documents
        for item in json_items(path, document)
        if item is not None
    ]


def json_items(path: str, document: Any) -> list[Any]:
    try:
        result = None if document is None else jmespath.search(path, document, JMESPATH)
    except (JMESPathError, TypeError):  # The data has another shape than the path expects.
        return []
    return result if isinstance(result, list) else [result]


def _search(pattern: str, text: str, limit: int) -> list[str]:
    """Return each match's first group that took part, or the whole match if it has no groups."""
    matches = regex.finditer(pattern, text, regex.MULTILINE, timeout=REGEX_SECONDS)
    try:
        return [
            next(filter(None, m.groups()), "" if m.groups() else m[0])
            for m in islice(matches, limit)
        ]
    except TimeoutError:
        raise Unreadable(f"the regex {pattern} ran for more than {REGEX_SECONDS:g} s") from None
