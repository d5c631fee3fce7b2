"""What surrounds a page's own content: menus, headers, footers, banners and dialogs."""

import re
from functools import lru_cache
from itertools import islice
from typing import Literal

from lxml.html import HtmlElement

Part = Literal["content", "card", "around", "overlay"]

BY_TAG: dict[object, Part] = {
    "nav": "around",
    "footer": "around",
    "aside": "around",
    "dialog": "overlay",
}
BY_ROLE: dict[object, Part] = {
    "navigation": "around",
    "banner": "around",
    "contentinfo": "around",
    "search": "around",
    "complementary": "around",
    "dialog": "overlay",
    "alertdialog": "overlay",
}
BY_NAME: dict[Part, re.Pattern[str]] = {
    "overlay": re.compile(r"cookie|consent|onetrust|gdpr|didomi|drawer|modal|popup|flyout"),
    "around": re.compile(
        r"(?:^| )(?:site|global|main|page|top|mega)?[_-]?"
        r"(?:footer|nav|navbar|navigation|menu|breadcrumbs?)(?: |$)"
    ),
    "card": re.compile(r"card|tile|related|recommend|carousel|grid|promo|banner|strip"),
}
EDGES = frozenset({"header", "masthead", "top", "bottom", "sidebar"})


def part_of(node: HtmlElement, in_content: bool) -> Part:
    """A `header` within the content is the content's own."""
    tag, attributes = node.tag, dict(node.items())
    if tag in ("html", "body", "main"):
        return "content"
    identifier, classes = attributes.get("id", ""), attributes.get("class", "")
    part = BY_ROLE.get(attributes.get("role")) or BY_TAG.get(tag) or _by_name(identifier, classes)
    is_edge = not in_content and not EDGES.isdisjoint((tag, identifier, classes))
    if _is_hidden(attributes) or (is_edge and _has_link(node)):
        part = "around"
    elif tag == "li" and part == "content" and _has_link(node):
        part = "card"
    return "content" if part in ("around", "overlay") and _wraps_the_page(node) else part


def names_of(element: HtmlElement) -> str:
    return f"{element.get('id', '')} {element.get('class', '')}".lower()


@lru_cache(4096)
def _by_name(identifier: str, classes: str) -> Part:
    names = f"{identifier} {classes}".lower()
    return next((part for part, pattern in BY_NAME.items() if pattern.search(names)), "content")


def _is_hidden(attributes: dict[str, str]) -> bool:
    return "hidden" in attributes or "display:none" in attributes.get("style", "").replace(" ", "")


def _has_link(node: HtmlElement) -> bool:
    return next(node.iter("a"), None) is not None


def _wraps_the_page(node: HtmlElement) -> bool:
    """It only looks like furniture, or its end tag is missing."""
    return next(node.iter("h1"), None) is not None and any(
        True for _ in islice(node.iter("p"), 5, 6)
    )
