"""This module parses HTML as a browser would, as far as libxml2 can."""

from typing import cast

import parsel
from lxml.html import HtmlElement

STRAYS = " | ".join(
    f"head/{tag}" for tag in ("main", "article", "section", "header", "footer", "nav", "aside")
)


def parse_html(text: str) -> HtmlElement:
    return cast(HtmlElement, parsel.Selector(text=text, type="html").root)


def open_body(root: HtmlElement) -> HtmlElement:
    """Move HTML5 blocks to the body. Unlike browsers, libxml2 leaves them in an unclosed head."""
    if strays := root.xpath(STRAYS):
        if (body := root.find("body")) is None:
            root.append(body := root.makeelement("body"))
        body[:0] = strays
    return root
