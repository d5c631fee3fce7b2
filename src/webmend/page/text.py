"""These functions return a node's text as a reader sees it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.page import Node, Page
from webmend.page.visibility import is_spoken_only, styles_of

# The last two hold the reading that is printed above a word in Chinese or Japanese.
NOT_TEXT = frozenset({"script", "style", "template", "noscript", "svg", "iframe", "rt", "rp"})
BLOCKS = frozenset(
    {
        *("address", "article", "aside", "blockquote", "br", "button", "caption", "dd", "details"),
        *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2"),
        *("h3", "h4", "h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol", "option"),
        *("p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
    }
)
# An element with no text keeps its value in one of these.
VALUE_ATTRIBUTES = ("content", "value", "datetime")
NEW_LINE = "\u2028"  # This white space cannot be confused with the source's own line breaks.
# A script in the browser would have filled this in.
UNFILLED = re.compile(r"(?:\{\{|%7B%7B).+?(?:\}\}|%7D%7D)|\$\{.+?\}|<%.+?%>|\{%.+?%\}")
ZERO_WIDTH = "\u00ad\u200b\u200e\u200f\u2060\ufeff"


class TextRun(NamedTuple):
    """A run is a stretch of text, with the element that directly holds it."""

    text: str
    element: HtmlElement | None


def text_of(node: Node) -> str:
    """Return the visible text that is not struck out, with blocks apart and inline words whole."""
    element = node.element
    if node.text is not None or element is None:
        return tidy(node.text or "")
    if not len(element):
        return tidy(element.text or "")
    unseen = styles_of(element).hides_or_strikes
    seen = _joined(runs_of(element, lambda inner: unseen(inner) or is_spoken_only(inner)))
    return seen or _joined(runs_of(element, unseen))


def lines_of(node: Node) -> str:
    """Return the node's text with a line for each block."""
    if node.text is not None or node.element is None:
        return node.text or ""
    runs = runs_of(node.element, styles_of(node.element).hides_or_strikes)
    text = "".join([run.text for run in runs])
    return "\n".join(filter(None, map(tidy, text.split(NEW_LINE))))


def filled(node: Node) -> Node:
    """Return the node or, for an element without text such as <meta>, its value attribute."""
    element = node.element
    if node.text is not None or element is None:
        return node
    holder = element[0] if len(element) == 1 and element[0].tag in ("meta", "input") else element
    for name in VALUE_ATTRIBUTES:
        if (value := holder.get(name)) and not text_of(node):
            return Node(holder, value, name)
    return node


def runs_of(element: HtmlElement, skip: Callable[[HtmlElement], bool]) -> list[TextRun]:
    """Return an element's text runs in order, with a line break around each block."""
    runs: list[TextRun] = []
    pending: list[HtmlElement | TextRun] = [element]
    while pending:
        item = pending.pop()
        if isinstance(item, TextRun):
            runs.append(item)
            continue
        if item.tag in BLOCKS:
            runs.append(TextRun(NEW_LINE, item))
            pending.append(TextRun(NEW_LINE, item))
        if item.text:
            runs.append(TextRun(item.text, item))
        for child in reversed(item):
            if child.tail:
                pending.append(TextRun(child.tail, item))
            if isinstance(child.tag, str) and child.tag not in NOT_TEXT and not skip(child):
                pending.append(child)
    return runs


def tidy(text: str) -> str:
    if not text.isascii():
        for mark in ZERO_WIDTH:
            text = text.replace(mark, "")
    return " ".join(text.split())


def _joined(runs: list[TextRun]) -> str:
    return tidy("".join([run.text for run in runs]))


def shown_text(page: Page) -> str:
    """Return all the text in a page's body, together with its URLs and `content` attributes."""
    xpath = (
        "//body//text()[not(ancestor::script or ancestor::style)] | //@href | //@src | //@content"
    )
    return " ".join(page.root.xpath(xpath))
