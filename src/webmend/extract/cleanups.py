"""This module applies a selector's clean-ups to the text of its matches."""

from dataclasses import replace

from webmend.page import Node, Page
from webmend.page.limits import MAX_MATCHES, Unreadable
from webmend.page.text import filled, lines_of, text_of, tidy
from webmend.project.selectors import Selector


def cleaned(nodes: list[Node], selector: Selector, page: Page) -> list[Node]:
    """Split each match, then strip, replace and map each piece, and then join them all."""
    found = [
        piece
        for node in map(filled, nodes)
        for text in _split(node, selector.split, page)
        if (piece := _cleaned(node, tidy(text), selector))
    ]
    if selector.join is None or not found:
        return found
    return [_with_text(found[0], selector.join.join(filter(None, map(text_of, found))))]


def _split(node: Node, separator: str | None, page: Page) -> list[str]:
    if separator is None:
        return [text_of(node)]
    pieces = (_lines(node, page) if "\n" in separator else text_of(node)).split(separator)
    if len(pieces) > MAX_MATCHES:
        raise Unreadable(f"split: gives more than {MAX_MATCHES:,} pieces")
    return pieces


def _lines(node: Node, page: Page) -> str:
    """A line break counts in a CSV's cell and in XML's plain text, unlike in HTML."""
    element = node.element if node.text is None and page.is_xml_or_csv else None
    if element is None or len(element) or element.tag in ("p", "li"):
        return lines_of(node)
    return "\n".join((element.text or "").splitlines())


def _cleaned(node: Node, text: str, selector: Selector) -> Node | None:
    text = text.removeprefix(tidy(selector.strip or ""))
    for old, new in (selector.replace or {}).items():
        text = text.replace(old, new or "")
    text = tidy(text)
    for wording, value in (selector.map or {}).items():
        if tidy(wording).casefold() == text.casefold():
            # A person wrote the value as a crawl stores it, and not as the site's locale would.
            return None if value is None else replace(node, text=value, data=value)
    if text == text_of(node):
        return node  # The readers still need its markup, such as raised cents or a link's address.
    return _with_text(node, text) if text else None


def _with_text(node: Node, text: str) -> Node:
    return replace(node, text=text, data=None if node.data is None else text)
