"""Summarize the start of a page's main content.

Reading stops as soon as there is enough to judge, so a large page costs no more than a small one.
"""

import re
from dataclasses import dataclass, field
from enum import IntEnum

from lxml.html import HtmlElement

from webmend.page import Page
from webmend.page.headline import headline_of
from webmend.page.money import has_money, is_named_price
from webmend.page.regions import region_of

RICH = 500  # No notice needs this many characters of running text.
ENOUGH = 800  # characters of any text
MAX_ELEMENTS, MAX_DEPTH = 2000, 200
UNSEEN = frozenset({"script", "style", "noscript", "template", "svg", "select", "head", "title"})
HEADINGS = frozenset({"h1", "h2", "h3", "h4"})
PROMOTION = re.compile(r"\b(?:off|over|save|delivery|shipping|versand\w*|livraison)\b", re.I)
NONZERO = re.compile("[1-9]")


class Within(IntEnum):
    """This says what encloses a text. The highest value among its ancestors applies."""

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
class ContentSummary:
    title: str
    heading: str = ""  # the first h1, or failing that the first lesser heading
    lead: list[str] = field(default_factory=list)  # the text from this heading to the next
    texts: list[str] = field(default_factory=list)  # all text read, except code samples
    size: int = 0
    prose: int = 0  # the part of `size` that is in no link or button
    priced: bool = False  # whether the lead has a price of its own
    elements: list[HtmlElement] = field(default_factory=list)
    top: tuple[int, int] | None = None  # element and text counts before the first lesser heading
    overlays: list[HtmlElement] = field(default_factory=list)  # visible dialogs and banners

    @property
    def has_substance(self) -> bool:
        return self.priced or self.prose >= RICH

    def having(self, *tags: str) -> list[HtmlElement]:
        return [element for element in self.elements if element.tag in tags]


def words_of(element: HtmlElement) -> str:
    return " ".join(element.text_content()[:2000].split())


def is_price(text: str) -> bool:
    looks_so = len(text) < 28 and NONZERO.search(text) and has_money(text)
    return bool(looks_so) and not PROMOTION.search(text)


def summarize(page: Page) -> ContentSummary:
    """Summarize a page, from its h1 if possible: most content is there, past the menus."""
    root, heading = page.root, headline_of(page)
    title = words_of(found) if (found := root.find("head/title")) is not None else ""
    if heading is not None and heading.tag == "h1":
        from_heading = _Reader(title).read_from(heading)
        if from_heading.has_substance or from_heading.size >= ENOUGH:
            return from_heading
    reader = _Reader(title)
    reader.read(next(iter(root.xpath("descendant::main[1]")), root), Within.PAGE)
    return reader.content


class _Reader:
    def __init__(self, title: str) -> None:
        self.content = ContentSummary(title)
        self.rank = "h9"  # the tag of the best heading so far
        self.leading = True
        self.subtitled = self.suggesting = False
        self.done = False

    def read_from(self, heading: HtmlElement) -> ContentSummary:
        """Read the heading and what follows it, unless it is a logo or belongs to a dialog."""
        line = [heading, *heading.iterancestors()]
        tags = [node.tag for node in line]
        within = Within.CONTENT if "main" in tags or "article" in tags else Within.PAGE
        line = line[: tags.index("main")] if "main" in tags else line
        if any(region_of(node, bool(within)) in ("boilerplate", "overlay") for node in line):
            return self.content
        self.read(heading, within)
        for node in line:
            self._text(node.tail, within)
            for sibling in node.itersiblings():
                if self.done:
                    return self.content
                self.read(sibling, within)
                self._text(sibling.tail, within)
        return self.content

    def read(self, node: HtmlElement, within: Within, depth: int = 0) -> None:
        if not isinstance(tag := node.tag, str) or tag in UNSEEN or depth > MAX_DEPTH:
            return
        part = region_of(node, within > Within.PAGE)
        if part == "overlay":
            self.content.overlays.append(node)
        if part in ("boilerplate", "overlay"):
            return
        if tag in HEADINGS and self._is_the_heading(node, tag, within):
            return
        self.content.elements.append(node)
        within = max(within, WITHIN.get(tag, within))
        if part == "card" and self.content.heading:
            within = max(within, Within.CARD)
        # Links under a heading may suggest other pages, and the prices are then those pages'.
        self.suggesting = self.suggesting or (tag == "a" and node.get("href", "#")[:1] != "#")
        self._text(node.text, within, is_named_price(node))
        for child in node:
            if self.done or len(self.content.elements) > MAX_ELEMENTS:
                self.done = True
                return
            self.read(child, within, depth + 1)
            self._text(child.tail, within)

    def _is_the_heading(self, node: HtmlElement, tag: str, within: Within) -> bool:
        """Take this as the page's heading if it is. Others end the lead, except one subtitle."""
        content = self.content
        if tag != "h1" and not content.top:
            content.top = len(content.elements), len(content.texts)
        if tag >= self.rank or (tag != "h1" and within >= Within.CONTROL):
            self.leading &= not (content.lead or self.subtitled or within >= Within.CARD)
            self.subtitled = True
            return False
        if not (words := words_of(node)):
            return False
        content.heading, content.lead, self.rank = words, [], tag
        self.leading, self.subtitled, self.suggesting = True, False, False
        content.elements.extend(node.iter("*"))
        content.texts.append(words)
        content.size += len(words)
        return True

    def _text(self, raw: str | None, within: Within, named_price: bool = False) -> None:
        if not raw or self.done or not (text := " ".join(raw[: 4 * ENOUGH].split())):
            return
        content = self.content
        content.size += len(text)
        if within != Within.CODE:
            content.texts.append(text)
        if within < Within.CARD or (within != Within.CONTROL and len(text) > 40):
            content.prose += len(text)
            if self.leading and within != Within.CODE:
                content.lead.append(text)
                if content.heading and not self.suggesting and len(text) < 28:
                    content.priced = self._ends_in_a_price(named_price)
        self.done = content.has_substance or content.size >= ENOUGH * (1 if content.heading else 4)

    def _ends_in_a_price(self, named_price: bool) -> bool:
        """Tell whether the lead ends in a price, whose sign may be a separate element or CSS."""
        *before, text = self.content.lead[-2:]
        sign = "$" if named_price else "".join(piece for piece in before if len(piece) < 4)
        return is_price(text) or is_price(sign + text)
