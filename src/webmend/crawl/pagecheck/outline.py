"""The start of a page's own content, without the site's furniture.

Reading stops as soon as there is enough to judge, so a large page costs no more than a small one.
"""

import re
from dataclasses import dataclass, field

from lxml.html import HtmlElement

ENOUGH = 800  # characters of text
UNSEEN = frozenset({"script", "style", "noscript", "template", "svg", "select", "head", "title"})
AROUND = frozenset({"nav", "footer", "aside"})
ROLES_AROUND = frozenset({"navigation", "banner", "contentinfo", "search", "complementary"})
NAMED_AROUND = re.compile(
    r"(?:^|\s)(?:site|global|main|page|top|mega)?[_-]?(?:footer|nav|navbar|navigation|menu|breadcrumbs?)(?:\s|$)"
)
NAMED_OVERLAY = re.compile(r"cookie|consent|onetrust|gdpr|didomi|drawer|modal|popup|flyout")
HIDDEN = re.compile(r"display:\s*none")
HEADINGS = frozenset({"h1", "h2", "h3", "h4"})
CONTROLS = frozenset({"a", "button", "label"})
CARD = re.compile(r"card|tile|related|recommend|carousel|grid|promo|banner|strip")
PRICE = re.compile(
    r"(?:[$€£¥₹₩₽₺]|\b(?:USD|EUR|GBP|CHF|kr))\s?\d|\d\s?(?:[$€£円元₽₺원]|(?:USD|EUR|GBP|CHF|kr|zł|Kč|Ft|lei|руб)\b)"
)


@dataclass
class Outline:
    title: str = ""
    heading: str = ""  # the first h1, or failing that the first lesser heading
    lead: list[str] = field(default_factory=list)  # what stands under the heading, before the next
    texts: list[str] = field(default_factory=list)  # all that was read, code samples aside
    size: int = 0
    prose: int = 0  # the part of `size` that is in no link or button
    priced: bool = False  # the lead has a price of its own
    elements: list[HtmlElement] = field(default_factory=list)
    overlays: list[HtmlElement] = field(default_factory=list)  # dialogs and banners that show

    def having(self, *tags: str) -> list[HtmlElement]:
        return [element for element in self.elements if element.tag in tags]


def names_of(element: HtmlElement) -> str:
    return f"{element.get('id', '')} {element.get('class', '')}".lower()


def words_of(element: HtmlElement) -> str:
    return " ".join(element.text_content()[:2000].split())


def outline_of(root: HtmlElement) -> Outline:
    title = next(root.iter("title"), None)
    reader = _Reader(Outline(words_of(title) if title is not None else ""))
    main = next(root.iter("main"), None)
    if main is not None:
        reader.read(main, inner=True)
    else:
        reader.read(root, inner=False)
    return reader.outline


class _Reader:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.rank = "h9"  # of the heading so far
        self.leading = True

    def read(self, top: HtmlElement, *, inner: bool) -> None:
        # Each entry: an element or a text, and whether it is in content, a control, a card, code.
        pending: list[tuple[HtmlElement | str, bool, bool, bool, bool]]
        pending = [(top, inner, False, False, False)]
        while pending and self.outline.size < ENOUGH * (1 if self.outline.heading else 4):
            node, inner, control, card, code = pending.pop()
            if isinstance(node, str):
                self._text(node, control, card, code)
                continue
            if not isinstance(tag := node.tag, str) or tag in UNSEEN:
                continue
            names = names_of(node) if tag not in ("html", "body", "main") else ""
            if self._is_furniture(node, names, inner):
                continue
            self.outline.elements.append(node)
            if tag in HEADINGS and not control:
                self._heading(node)
            context = (
                inner or tag == "article",
                control or tag in CONTROLS,
                card or (self.rank == "h1" and (tag == "li" or bool(CARD.search(names)))),
                code or tag in ("code", "pre"),
            )
            for child in reversed(node):
                if child.tail and not child.tail.isspace():
                    pending.append((child.tail, *context))
                pending.append((child, *context))
            if node.text and not node.text.isspace():
                pending.append((node.text, *context))

    def _is_furniture(self, node: HtmlElement, names: str, inner: bool) -> bool:
        role = node.get("role")
        if node.get("hidden") is not None or HIDDEN.search(node.get("style", "")):
            return not _holds_content(node)
        if node.tag == "dialog" or role in ("dialog", "alertdialog") or NAMED_OVERLAY.search(names):
            if _holds_content(node):
                return False
            self.outline.overlays.append(node)
            return True
        around = node.tag in AROUND or role in ROLES_AROUND or NAMED_AROUND.search(names)
        return bool(around or (node.tag == "header" and not inner)) and not _holds_content(node)

    def _heading(self, node: HtmlElement) -> None:
        outline = self.outline
        if str(node.tag) < self.rank and (words := words_of(node)):
            if node.tag == "h1" or not outline.heading:
                outline.heading, outline.lead, outline.priced = words, [], False
                self.rank, self.leading = str(node.tag), True
                return
        self.leading = False

    def _text(self, text: str, control: bool, card: bool, code: bool) -> None:
        outline, text = self.outline, " ".join(text[: 2 * ENOUGH].split())
        outline.size += len(text)
        if not code:
            outline.texts.append(text)
        if control:
            return
        outline.prose += len(text)
        if self.leading and not code:
            outline.lead.append(text)
            if outline.heading and not card and len(text) < 40 and PRICE.search(text):
                outline.priced = True


def _holds_content(node: HtmlElement) -> bool:
    """A wrapper that only looks like furniture, or a header whose end tag is missing."""
    return next(node.iter("h1"), None) is not None and len(list(node.iter("p"))) > 5
