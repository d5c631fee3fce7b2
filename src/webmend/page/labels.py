"""This module finds the words beside an element, and how likely they are to be its label."""

import math
import re
from itertools import chain, islice
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.page.document import Node
from webmend.page.elements import has_at_most, lineage
from webmend.page.outline import Outline
from webmend.page.tables import column_head, grid_head
from webmend.page.text import tidy
from webmend.page.words import LABEL_LENGTH, stems, tokens
from webmend.page.xml import is_in_xml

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
    A label may begin the element's own text, as in "Weight: 3 kg". A title may begin so too, so
    without `inline` that counts only among other such lines.
    """
    if (element := node.element) is None:
        return ""
    if is_in_xml(element):
        return f"{element.tag!s} {node.attribute or ''}".strip()
    # Several values may stand in one element, each as the bare text after its own label.
    before = next((child for child in element if node.text and child.tail == node.text), None)
    if before is not None and isinstance(before.tag, str) and before.tag != "br":
        text = before.text_content()
    elif (head := _head_above(element, 4)) is not None:
        text = head.text_content()
    elif not (text := _own_label(element, inline=inline)):
        blocks = list(islice(lineage(element), 3))
        head = next((one for one in map(grid_head, blocks[:2]) if one is not None), None)
        text = next(filter(None, map(_text_before, blocks)), "")
        if head is not None and not text.rstrip().endswith(":"):
            text = head.text_content()
        elif inline and not text.strip():
            text = _caption_after(element)
    text = tidy(text[:200]).removesuffix(":").strip().casefold()
    return text if len(text) <= LABEL_LENGTH and any(map(str.isalpha, text)) else ""


def _head_above(element: HtmlElement, levels: int) -> HtmlElement | None:
    cell = next((one for one in islice(lineage(element), levels) if one.tag == "td"), None)
    return None if cell is None else column_head(cell)


def _own_label(element: HtmlElement, *, inline: bool) -> str:
    text = element.text_content() if inline else element.text or ""
    if ":" not in text or not (found := INLINE_LABEL.match(tidy(text[:200]))):
        return ""
    lines = (one for one in (element.getprevious(), element.getnext()) if one is not None)
    is_a_fact = inline or any(
        one.tag == element.tag and INLINE_LABEL.match(tidy(one.text or "")) for one in lines
    )
    return found[1] if is_a_fact else ""


def _caption_after(element: HtmlElement) -> str:
    """Return the words under a figure, in one of several such pairs side by side."""
    parent, caption = element.getparent(), element.getnext()
    if parent is None or caption is None or len(parent) != 2 or not isinstance(caption.tag, str):
        return ""
    pairs = (one for one in (parent.getprevious(), parent.getnext()) if one is not None)
    is_one_of_several = any(_is_like(one, parent) and len(one) == 2 for one in pairs)
    return caption.text or "" if is_one_of_several and caption.tag not in ("a", "button") else ""


def _is_like(one: HtmlElement | None, other: HtmlElement) -> bool:
    return one is not None and (one.tag, one.get("class")) == (other.tag, other.get("class"))


def _is_a_pair(label: HtmlElement, value: HtmlElement) -> bool:
    """Tell whether two siblings are alone but for icons, or alternate with others like them."""
    if label.tag in ("dt", "th", "label"):
        return True
    if not _is_like(label, value) and (
        _is_like(value.getnext(), label) or _is_like(label.getprevious(), value)
    ):
        return True
    others = chain(label.itersiblings("*", preceding=True), value.itersiblings("*"))
    return not any(len(one) > 1 or one.text_content().strip() for one in others)


def _text_before(element: HtmlElement) -> str:
    """Return the label before an element, a space if other text is there, or "" if nothing is."""
    previous, parent = element.getprevious(), element.getparent()
    if parent is None:
        return ""
    text, is_a_pair = (parent.text if previous is None else previous.tail) or "", len(parent) <= 2
    if not text.strip(": \t\r\n\xa0") and previous is not None and isinstance(previous.tag, str):
        is_small = has_at_most(previous, 3) and previous.tag not in ("a", "del", "s", "h1")
        text = previous.text_content() + text if is_small else "-"
        is_a_pair = is_small and _is_a_pair(previous, element)
    if not text.strip():
        return ""
    return text if is_a_pair or text.rstrip().endswith(":") else " "
