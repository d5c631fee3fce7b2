"""This module finds the parts of a page that repeat, in its markup or in its JSON."""

import re
from collections import defaultdict
from dataclasses import dataclass

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.learn.xpaths import tag_of
from webmend.page import Node, Page
from webmend.page.embedded import documents_of, jmespath_of, walk
from webmend.project.selectors import Selector

PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z_-]*", re.A)
OUTSIDE_MENUS = "//body//*[*][not(ancestor-or-self::*[self::nav or self::footer or self::select])]"


@dataclass(frozen=True)
class Rows:
    selector: Selector
    nodes: list[Node]


def repeated(page: Page) -> list[Rows]:
    """Return every set of two or more similar items that have parts, the largest first."""
    selectors = [*_lists(page), *([] if page.json is not None else _siblings(page))]
    found = [Rows(selector, select(selector, page)) for selector in dict.fromkeys(selectors)]
    return sorted((rows for rows in found if len(rows.nodes) > 1), key=lambda r: -len(r.nodes))


def _lists(page: Page) -> list[Selector]:
    return [
        Selector.into(document, jmespath_of((*path, 0), every=True))
        for document in documents_of(page)
        for path, value in walk(document.data)
        if isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict)
    ]


def _siblings(page: Page) -> list[Selector]:
    kinds: dict[tuple[HtmlElement | None, str], list[HtmlElement]] = defaultdict(list)
    for element in page.root.xpath(OUTSIDE_MENUS):
        kinds[element.getparent(), str(element.tag)].append(element)
    return [
        Selector(xpath=xpath)
        for (parent, tag), group in kinds.items()
        if parent is not None and len(group) > 1 and tag.isalnum()
        for xpath in _xpaths(parent, group)
    ]


def _xpaths(parent: HtmlElement, group: list[HtmlElement]) -> list[str]:
    """Write XPaths for the rows, never relying only on a class that some of them lack."""
    tag = str(group[0].tag)
    whole = f"{tag}[td]" if tag == "tr" else tag
    shared = [name for name in _classes(group[0]) if all(name in _classes(e) for e in group)]
    common = [name for name in _classes(group[len(group) // 2]) if name not in shared]
    steps = [f"{tag}[has-class('{name}')]" for name in shared[:1] or common[:1]]
    return [f"{_anchor(parent)}/{step}" for step in (steps if shared else [whole, *steps])]


def _anchor(element: HtmlElement) -> str:
    tag, parent = tag_of(element), element.getparent()
    if PLAIN_NAME.fullmatch(name := element.get("id", "")):
        return f"//{tag}[@id='{name}']"
    if classes := _classes(element):
        return f"//{tag}[has-class('{classes[0]}')]"
    return f"//{tag}" if parent is None or tag in ("main", "body") else f"{_anchor(parent)}/{tag}"


def _classes(element: HtmlElement) -> list[str]:
    return [name for name in element.get("class", "").split() if PLAIN_NAME.fullmatch(name)]
