"""The start of a page's own content.

Reading stops as soon as there is enough to judge, so a large page costs no more than a small one.
"""

import re
from dataclasses import dataclass, field
from enum import IntEnum

from lxml.html import HtmlElement

from webmend.crawl.pagecheck.furniture import part_of

RICH = 500  # characters of running text; no notice needs as many
ENOUGH = 800  # characters of any text
MOST_ELEMENTS, DEEPEST = 2000, 200
UNSEEN = frozenset({"script", "style", "noscript", "template", "svg", "select", "head", "title"})
HEADINGS = frozenset({"h1", "h2", "h3", "h4"})
PRICE = re.compile(
    r"(?:[$€£¥₹₩₽₺]|\b(?:USD|EUR|GBP|CHF|kr))\s?\d"
    r"|\d\s?(?:[$€£円元₽₺원]|(?:USD|EUR|GBP|CHF|kr|zł|Kč|Ft|lei|руб)\b)"
)
PROMOTION = re.compile(r"\b(?:off|over|save|delivery|shipping|versand\w*|livraison)\b", re.I)
NONZERO = re.compile("[1-9]")


class Within(IntEnum):
    """Where a text stands. The greatest of its ancestors' counts."""

    PAGE = 0
    CONTENT = 1
    CARD = 2
    CONTROL = 3
    CODE = 4


WITHIN = {
    **dict.fromkeys(("main", "article"), Within.CONTENT),
    **dict.fromkeys(("a", "button", "label"), Within.CONTROL),
    **dict.fromkeys(("code", "pre"), Within.CODE),
}


@dataclass
class Outline:
    title: str
    heading: str = ""  # the first h1, or failing that the first lesser heading
    lead: list[str] = field(default_factory=list)  # what stands under the heading, before the next
    texts: list[str] = field(default_factory=list)  # all that was read, code samples aside
    size: int = 0
    prose: int = 0  # the part of `size` that is in no link or button
    priced: bool = False  # the lead has a price of its own
    elements: list[HtmlElement] = field(default_factory=list)
    top: tuple[int, int] | None = None  # the elements and texts before the first lesser heading
    overlays: list[HtmlElement] = field(default_factory=list)  # dialogs and banners that show

    @property
    def has_substance(self) -> bool:
        return self.priced or self.prose >= RICH

    def having(self, *tags: str) -> list[HtmlElement]:
        return [element for element in self.elements if element.tag in tags]


def words_of(element: HtmlElement) -> str:
    return " ".join(element.text_content()[:2000].split())


def is_price(text: str) -> bool:
    looks_so = len(text) < 28 and NONZERO.search(text) and PRICE.search(text)
    return bool(looks_so) and not PROMOTION.search(text)


def outline_of(root: HtmlElement) -> Outline:
    """Most pages show their substance right under the h1, which saves wading through menus."""
    title = words_of(found) if (found := root.find("head/title")) is not None else ""
    for heading in root.xpath("descendant::h1[1]"):  # `iter` would search on for a second one
        if (glance := _Reader(title).read_from(heading)).has_substance or glance.size >= ENOUGH:
            return glance
    reader = _Reader(title)
    reader.read(next(iter(root.xpath("descendant::main[1]")), root), Within.PAGE)
    return reader.outline


class _Reader:
    def __init__(self, title: str) -> None:
        self.outline = Outline(title)
        self.rank = "h9"  # of the heading so far
        self.leading = True
        self.subtitled = self.suggesting = False
        self.done = False

    def read_from(self, heading: HtmlElement) -> Outline:
        """The heading and what follows it, unless it is a logo or a dialog's."""
        line = [heading, *heading.iterancestors()]
        tags = [node.tag for node in line]
        within = Within.CONTENT if "main" in tags or "article" in tags else Within.PAGE
        line = line[: tags.index("main")] if "main" in tags else line
        if any(part_of(node, bool(within)) in ("around", "overlay") for node in line):
            return self.outline
        self.read(heading, within)
        for node in line:
            self._text(node.tail, within)
            for sibling in node.itersiblings():
                if self.done:
                    return self.outline
                self.read(sibling, within)
                self._text(sibling.tail, within)
        return self.outline

    def read(self, node: HtmlElement, within: Within, depth: int = 0) -> None:
        if not isinstance(tag := node.tag, str) or tag in UNSEEN or depth > DEEPEST:
            return
        part = part_of(node, within > Within.PAGE)
        if part == "overlay":
            self.outline.overlays.append(node)
        if part in ("around", "overlay"):
            return
        if tag in HEADINGS and self._is_the_heading(node, tag, within):
            return
        self.outline.elements.append(node)
        within = max(within, WITHIN.get(tag, within))
        if part == "card" and self.outline.heading:
            within = max(within, Within.CARD)
        # Links under a heading may suggest other pages, and the prices are then those pages'.
        self.suggesting = self.suggesting or (tag == "a" and node.get("href", "#")[:1] != "#")
        self._text(node.text, within, "price" in node.get("class", ""))
        for child in node:
            if self.done or len(self.outline.elements) > MOST_ELEMENTS:
                self.done = True
                return
            self.read(child, within, depth + 1)
            self._text(child.tail, within)

    def _is_the_heading(self, node: HtmlElement, tag: str, within: Within) -> bool:
        """Any other heading ends the lead, unless it is the one subtitle."""
        outline = self.outline
        if tag != "h1" and not outline.top:
            outline.top = len(outline.elements), len(outline.texts)
        if tag >= self.rank or (tag != "h1" and within >= Within.CONTROL):
            self.leading &= not (outline.lead or self.subtitled or within >= Within.CARD)
            self.subtitled = True
            return False
        if not (words := words_of(node)):
            return False
        outline.heading, outline.lead, self.rank = words, [], tag
        self.leading, self.subtitled, self.suggesting = True, False, False
        outline.elements.extend(node.iter("*"))
        outline.texts.append(words)
        outline.size += len(words)
        return True

    def _text(self, raw: str | None, within: Within, named_price: bool = False) -> None:
        if not raw or self.done or not (text := " ".join(raw[: 4 * ENOUGH].split())):
            return
        outline = self.outline
        outline.size += len(text)
        if within != Within.CODE:
            outline.texts.append(text)
        if within < Within.CARD or (within != Within.CONTROL and len(text) > 40):
            outline.prose += len(text)
            if self.leading and within != Within.CODE:
                outline.lead.append(text)
                if outline.heading and not self.suggesting and len(text) < 28:
                    outline.priced = self._ends_in_a_price(named_price)
        self.done = outline.has_substance or outline.size >= ENOUGH * (1 if outline.heading else 4)

    def _ends_in_a_price(self, named_price: bool) -> bool:
        """Its sign may stand in an element of its own, or be left to a stylesheet."""
        *before, text = self.outline.lead[-2:]
        sign = "$" if named_price else "".join(piece for piece in before if len(piece) < 4)
        return is_price(text) or is_price(sign + text)
