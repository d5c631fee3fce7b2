"""A node's text, as a reader sees it."""

from collections.abc import Callable
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.page import Node, Page
from webmend.page.visibility import is_spoken_only, styles_of

NOT_TEXT = frozenset({"script", "style", "template", "noscript", "svg", "iframe"})
BLOCKS = frozenset(
    {
        *("address", "article", "aside", "blockquote", "br", "button", "caption", "dd", "details"),
        *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2"),
        *("h3", "h4", "h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol", "option"),
        *("p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
    }
)
# Where an element with no text keeps its value.
VALUE_ATTRIBUTES = ("content", "value", "datetime")
NEW_LINE = "\u2028"  # white space that the source's own line breaks are not taken for
ZERO_WIDTH = "\u00ad\u200b\u200e\u200f\u2060\ufeff"


class TextRun(NamedTuple):
    """A stretch of text, and the element that it stands directly in."""

    text: str
    element: HtmlElement | None


def text_of(node: Node) -> str:
    """Blocks are kept apart, and inline words whole. What is hidden or struck out is left out."""
    element = node.element
    if node.text is not None or element is None:
        return tidy(node.text or "")
    if not len(element):
        return tidy(element.text or "")
    styles = styles_of(element)

    def unseen(inner: HtmlElement) -> bool:
        return styles.hides(inner) or styles.strikes(inner)

    seen = _joined(runs_of(element, lambda inner: unseen(inner) or is_spoken_only(inner)))
    return seen or _joined(runs_of(element, unseen))


def lines_of(node: Node) -> str:
    """Its text with a line for each block."""
    if node.text is not None or node.element is None:
        return node.text or ""
    styles = styles_of(node.element)
    runs = runs_of(node.element, lambda inner: styles.hides(inner) or styles.strikes(inner))
    text = "".join([run.text for run in runs])
    return "\n".join(filter(None, map(tidy, text.split(NEW_LINE))))


def filled(node: Node) -> Node:
    """The node, or for an element without text, such as <meta>, the attribute with its value."""
    element = node.element
    if node.text is not None or element is None:
        return node
    holder = element[0] if len(element) == 1 and element[0].tag in ("meta", "input") else element
    for name in VALUE_ATTRIBUTES:
        if (value := holder.get(name)) and not text_of(node):
            return Node(holder, value, name)
    return node


def runs_of(element: HtmlElement, skip: Callable[[HtmlElement], bool]) -> list[TextRun]:
    """An element's text in order, with a line break around each block."""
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
    """What the markup of a page holds for a reader, addresses included."""
    xpath = (
        "//body//text()[not(ancestor::script or ancestor::style)] | //@href | //@src | //@content"
    )
    return " ".join(page.root.xpath(xpath))
