"""This module finds the words beside an element, and how likely they are to be its label."""

import math
import re
from itertools import islice
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.page.document import Node
from webmend.page.elements import has_at_most, lineage
from webmend.page.outline import Outline
from webmend.page.tables import column_head
from webmend.page.text import tidy
from webmend.page.words import LABEL_LENGTH, stems, tokens

# This stands for the page's headline, so that "just after the headline" is a label like any other.
HEADLINE = "<headline>"
CLOSE = 40  # characters of other text in the block that an element shares with its label
INLINE_LABEL = re.compile(r"([^\W\d][^\d:]{1,30}:)\s*\S")


class NearbyText(NamedTuple):
    text: str
    weight: float


def beside(element: HtmlElement, outline: Outline) -> tuple[NearbyText, NearbyText]:
    """Return the texts before and after an element."""
    if (header := _head_above(element, 2)) is not None:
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


def stated_label(node: Node, *, inline: bool) -> str:
    """Return a node's column head or its unmistakable label, in lower case and without colon.

    Unlike `label_of`, this needs no outline of the page, so a crawl can ask it of every value.
    With `inline`, the label may begin the element's own text, as in "Weight: 3 kg".
    """
    if (element := node.element) is None:
        return ""
    # Several values may stand in one element, each as the bare text after its own label.
    before = next((child for child in element if node.text and child.tail == node.text), None)
    if before is not None and isinstance(before.tag, str) and before.tag != "br":
        text = before.text_content()
    elif (head := _head_above(element, 4)) is not None:
        text = head.text_content()
    elif inline and (found := INLINE_LABEL.match(tidy(element.text_content()[:200]))):
        text = found[1]
    else:
        text = next(filter(None, map(_text_before, islice(lineage(element), 3))), "")
    text = tidy(text[:200]).removesuffix(":").strip().casefold()
    return text if len(text) <= LABEL_LENGTH and any(map(str.isalpha, text)) else ""


def _head_above(element: HtmlElement, levels: int) -> HtmlElement | None:
    cell = next((one for one in islice(lineage(element), levels) if one.tag == "td"), None)
    return None if cell is None else column_head(cell)


def _text_before(element: HtmlElement) -> str:
    """Return the label before an element, a space if other text is there, or "" if nothing is."""
    previous, parent = element.getprevious(), element.getparent()
    if parent is None:
        return ""
    text, is_a_pair = (parent.text if previous is None else previous.tail) or "", len(parent) <= 2
    if not text.strip(": \t\r\n\xa0") and previous is not None and isinstance(previous.tag, str):
        is_small = has_at_most(previous, 3) and previous.tag not in ("a", "del", "s", "h1")
        text = previous.text_content() + text if is_small else "-"
        is_a_pair = is_small and (is_a_pair or previous.tag in ("dt", "th", "label"))
    if not text.strip():
        return ""
    return text if is_a_pair or text.rstrip().endswith(":") else " "
