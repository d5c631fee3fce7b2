"""This module serves selectors that read XML or CSV as if it were HTML.

Stored versions have such selectors: for the text after an empty <link>, for a CDATA section's
brackets, or for the commas of a line. They are given the HTML parse that they were written for.
"""

import re
from collections import defaultdict

from lxml.html import HtmlElement

from webmend.page import Node, Page
from webmend.page.document import once_per_page
from webmend.project.selectors import Selector

ASKS_FOR_STRAY_TEXT = re.compile(
    r"CDATA|comment\(\)|(?:^|^\./|item/|::)(?:text|node)\(\)|item::text"
)
ASKS_FOR_MARKUP = re.compile(r"CDATA|\\\]|(?:src|href)=|(?<![?P])<|&#?\w+;")


def is_a_workaround(selector: Selector, page: Page, row: Node | None) -> bool:
    path = selector.xpath or selector.css or selector.in_
    if page.delimiter:
        return bool(selector.regex) and not path and row is None
    asks = ASKS_FOR_STRAY_TEXT.search(path or "") or ASKS_FOR_MARKUP.search(selector.regex or "")
    return page.is_xml and bool(asks)


@once_per_page
def as_html(page: Page) -> Page:
    return Page(page.url, f"<html>{page.text}".encode(), "text/html; charset=utf-8")


@once_per_page
def twins(page: Page) -> dict[HtmlElement | None, HtmlElement]:
    """Pair each element with itself in the HTML parse, where both have as many of its name."""
    ours, theirs = _by_tag(page), _by_tag(as_html(page))
    alike = (tag for tag in ours if len(ours[tag]) == len(theirs[tag]))
    return {one: twin for tag in alike for one, twin in zip(ours[tag], theirs[tag], strict=True)}


def _by_tag(page: Page) -> dict[object, list[HtmlElement]]:
    found: dict[object, list[HtmlElement]] = defaultdict(list)
    for element in page.root.iter("*"):
        found[element.tag].append(element)
    return found
