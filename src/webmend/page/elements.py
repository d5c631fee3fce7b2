"""These functions describe one element: its ancestors, its size and its names."""

from collections.abc import Iterator
from functools import cache

from lxml import etree
from lxml.html import HtmlElement

from webmend.page.words import phrase

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
NAMING = frozenset({"class", "id", "itemprop", "data-testid", "data-test", "data-role"})


def lineage(element: HtmlElement) -> Iterator[HtmlElement]:
    """Yield the element and its ancestors below the body."""
    current: HtmlElement | None = element
    while current is not None and current.tag not in ("body", "html"):
        yield current
        current = current.getparent()


def has_at_most(element: HtmlElement, elements: int) -> bool:
    return not _nth_descendant(elements)(element)


def names_of(element: HtmlElement) -> str:
    """Return the element's classes, id and similar names, as lower-case words."""
    return phrase(" ".join([value for key, value in element.items() if key in NAMING]))


@cache
def _nth_descendant(n: int) -> etree.XPath:
    return etree.XPath(f"descendant::*[{n}]", regexp=False)


def is_selected(element: HtmlElement) -> bool:
    marks = (element.get(name) for name in ("aria-selected", "aria-checked"))
    return "true" in marks or "selected" in element.attrib or "checked" in element.attrib
