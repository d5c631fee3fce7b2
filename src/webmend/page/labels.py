"""This module finds the words beside an element, and how likely they are to be its label."""

import math
from itertools import islice
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.page.elements import lineage
from webmend.page.outline import Outline, is_header
from webmend.page.words import LABEL_LENGTH, stems, tokens

# This stands for the page's headline, so that "just after the headline" is a label like any other.
HEADLINE = "<headline>"
CLOSE = 40  # characters of other text in the block that an element shares with its label


class NearbyText(NamedTuple):
    text: str
    weight: float


def beside(element: HtmlElement, outline: Outline) -> tuple[NearbyText, NearbyText]:
    """Return the texts before and after an element."""
    if (header := _column_header(element)) is not None:
        return NearbyText(outline.text(header), 1), NearbyText("", 0)
    start, end = outline.span(element)
    left, right = _apart(element, start - 1, outline), _apart(element, end, outline)
    before = 1 if left <= min(right, CLOSE) or _introduces(start - 1, outline) else 0.4
    after = 0 if _introduces(end, outline) else 0.8 if right < min(left, CLOSE) else 0.2
    return _side(outline.run(start - 1), before), _side(outline.run(end), after)


def label_of(element: HtmlElement, outline: Outline) -> str:
    """Return the text before an element, if that is plainly about it."""
    before, _ = beside(element, outline)
    return before.text if before.weight == 1 else ""


def label_words(text: str, outline: Outline) -> frozenset[str]:
    if tokens(text) == tokens(outline.headline_text) != []:
        return frozenset([HEADLINE])
    return stems(text) if len(text) <= LABEL_LENGTH else frozenset()


def _side(text: str, weight: float) -> NearbyText:
    """Weigh a nearby text, but drop one like "Size: M", which has its own value already."""
    return NearbyText("" if ": " in text else text, weight)


def _apart(element: HtmlElement, run: int, outline: Outline) -> float:
    """Measure the other text in the smallest block that holds an element and a nearby run."""
    for block in element.iterancestors():
        start, end = outline.span(block)
        if start <= run < end:
            return outline.length(block) - outline.length(element)
    return math.inf


def _introduces(run: int, outline: Outline) -> bool:
    text = outline.run(run)
    return bool(text) and (text.endswith(":") or outline.owners[run].tag in ("dt", "th", "label"))


def _column_header(element: HtmlElement) -> HtmlElement | None:
    for cell in (each for each in islice(lineage(element), 2) if each.tag == "td"):
        table = next(cell.iterancestors("table"), cell)
        top = next(table.iter("tr"), cell)
        headers = top.findall("th") if is_header(top) else []
        column = len(list(cell.itersiblings("*", preceding=True)))
        if len(headers) > max(1, column):
            return headers[column]
    return None
