"""This module tells a page's own content from menus, headers, footers, banners and dialogs."""

import re
from functools import lru_cache
from itertools import islice
from typing import Literal

from lxml.html import HtmlElement

from webmend.page.visibility import is_hidden

Region = Literal["content", "card", "boilerplate", "overlay"]

BY_TAG: dict[object, Region] = {
    "nav": "boilerplate",
    "footer": "boilerplate",
    "aside": "boilerplate",
    "dialog": "overlay",
}
BY_ROLE: dict[object, Region] = {
    "navigation": "boilerplate",
    "banner": "boilerplate",
    "contentinfo": "boilerplate",
    "search": "boilerplate",
    "complementary": "boilerplate",
    "dialog": "overlay",
    "alertdialog": "overlay",
}
BY_NAME: dict[Region, re.Pattern[str]] = {
    "overlay": re.compile(r"cookie|consent|onetrust|gdpr|didomi|drawer|modal|popup|flyout"),
    "boilerplate": re.compile(
        r"(?:^| )(?:site|global|main|page|top|mega)?[_-]?"
        r"(?:footer|nav|navbar|navigation|menu|breadcrumbs?)(?: |$)"
    ),
    "card": re.compile(r"card|tile|related|recommend|carousel|grid|promo|banner|strip"),
}
EDGES = frozenset({"header", "masthead", "top", "bottom", "sidebar"})
LANDMARKS = {
    "header": "header",
    "banner": "header",
    "footer": "footer",
    "contentinfo": "footer",
    "nav": "navigation",
    "navigation": "navigation",
}


def region_of(node: HtmlElement, in_content: bool) -> Region:
    """Classify an element. A `header` within the content counts as content."""
    tag = node.tag
    if tag in ("html", "body", "main"):
        return "content"
    identifier, classes = node.get("id", ""), node.get("class", "")
    part = BY_ROLE.get(node.get("role")) or BY_TAG.get(tag) or _by_name(identifier, classes)
    is_edge = not in_content and not EDGES.isdisjoint((tag, identifier, classes))
    if is_hidden(node) or (is_edge and _has(node, "a")):
        part = "boilerplate"
    elif tag == "li" and part == "content" and _has(node, "a"):
        part = "card"
    return "content" if part in ("boilerplate", "overlay") and _wraps_the_page(node) else part


def id_and_class(element: HtmlElement) -> str:
    return f"{element.get('id', '')} {element.get('class', '')}".lower()


@lru_cache(4096)
def _by_name(identifier: str, classes: str) -> Region:
    names = f"{identifier} {classes}".lower()
    return next((part for part, pattern in BY_NAME.items() if pattern.search(names)), "content")


def _has(node: HtmlElement, tag: str) -> bool:
    return next(node.iter(tag), None) is not None


def _wraps_the_page(node: HtmlElement) -> bool:
    """Tell whether it holds the content, being misnamed as boilerplate or lacking its end tag."""
    return _has(node, "h1") and any(True for _ in islice(node.iter("p"), 5, 6))


def landmark_of(element: HtmlElement) -> str | None:
    """Name the site's header, footer or navigation, if the element is one of those.

    An article or a section may have a header of its own, and that does not count.
    """
    landmark = LANDMARKS.get(element.get("role") or str(element.tag))
    is_own = (
        landmark and next(element.iterancestors("main", "article", "section"), None) is not None
    )
    return None if is_own else landmark
