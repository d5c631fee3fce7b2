"""This module tells a page's own content from menus, headers, footers, banners and dialogs."""

import re
from functools import lru_cache
from itertools import islice, takewhile
from typing import Literal

from lxml.html import HtmlElement

from webmend.page.elements import HEADINGS, has_at_most
from webmend.page.text import tidy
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
TRAIL_SIZE = 60  # elements
LEAST_PROSE = 200  # characters
PROSE = ".//p//text()[not(ancestor::a)]"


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


def is_breadcrumbs(block: HtmlElement, headline: str) -> bool:
    """Tell whether the block is a trail to this page: it says so, or it ends with the title."""
    if not (has_at_most(block, TRAIL_SIZE) and _has(block, "a")):
        return False
    names = (block.get(name, "") for name in ("class", "id", "aria-label", "itemtype", "typeof"))
    if "breadcrumb" in " ".join(names).lower():
        return True
    steps = [step for text in block.itertext() if (step := tidy(text).strip(" /|>›»→"))]
    return len(steps) > 2 and steps[-1] == headline


def swallowed_by(landmark: HtmlElement) -> set[HtmlElement]:
    """Return the content that stands in a menu or a header only because an end tag is missing.

    Such a block holds the <main> element or most of the page's prose. Its own part comes first.
    """
    start = next(landmark.iter("main"), None)
    if start is None:
        own = _prose(landmark)
        if own < LEAST_PROSE or 2 * own <= _prose(landmark.getroottree().getroot()):
            return set()
        start = next(landmark.iter("article", "p", *HEADINGS))
    elements = list(landmark.iterdescendants())
    wrappers = takewhile(lambda block: block is not landmark, start.iterancestors())
    return {*wrappers, *elements[elements.index(start) :]}


def _prose(block: HtmlElement) -> int:
    return sum(len(text.strip()) for text in block.xpath(PROSE))
