"""What a page's markup says about each element: its names, its build and its part of the frame."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.page.visibility import is_hidden
from webmend.page.words import LABEL_LENGTH, Bag, stems

PERIPHERAL = frozenset(["nav", "footer", "aside", "dialog", "figcaption", "button", "select"])
NAMING = frozenset(["class", "id", "itemprop", "property", "name", "rel", "role", "slot"])
FADING = 0.65

Build = tuple[str, ...]


class ElementTraits(NamedTuple):
    names: Bag = {}  # its own and, more faintly, those of the elements around it
    build: Build = ()  # equal for the elements that one line of a template made
    landmarks: frozenset[str] = frozenset()  # the parts of the page's frame that it is in


class Markup:
    def __init__(self, elements: Iterable[HtmlElement], main: Collection[HtmlElement]) -> None:
        """`elements` come in document order. Those in `main` are no frame, whatever their tag."""
        self._counts: Counter[str] = Counter()
        self._traits: dict[HtmlElement | None, ElementTraits] = defaultdict(ElementTraits)
        for element in elements:
            outer, own = self._traits[element.getparent()], _own_names(element)
            self._counts.update(own)
            self._traits[element] = ElementTraits(
                {} if element.tag in ("html", "body") else _names(own, outer.names),
                (_make(element), *outer.build[:3]),
                frozenset() if element in main else outer.landmarks | _landmarks(element),
            )

    def __getitem__(self, element: HtmlElement) -> ElementTraits:
        return self._traits[element]

    def rarity(self, word: str) -> float:
        return 1 / (1 + math.log1p(self._counts[word] / 20))

    def lost_name_share(self, old: "Markup") -> float:
        """The share of another page's names that this one lacks: near 1 after a rebuild."""
        return len(old._counts.keys() - self._counts.keys()) / (len(old._counts) or 1)


def is_header(element: HtmlElement) -> bool:
    return element.tag == "tr" and element.find("td") is None


def marks_of(element: HtmlElement) -> list[str]:
    """What an element may share with others of its kind."""
    named = [element.get(name) for name in ("itemprop", "data-testid", "rel")]
    marks = filter(None, (*named, *element.get("class", "").split()))
    return [f"{element.tag!s}.{mark}" for mark in marks][:4]


def _own_names(element: HtmlElement) -> set[str]:
    tag = str(element.tag)
    found = set(stems(tag) if len(tag) > 7 else ())
    for name, value in element.items():
        if name in NAMING:
            found |= stems(value)
        elif name.startswith("data-") and len(value) <= LABEL_LENGTH and " " not in value:
            found |= stems(value) | stems(name[5:])
    return found


def _names(own: set[str], outer: Bag) -> Bag:
    fading = FADING if own else (1 + FADING) / 2
    faded = {word: weight * fading for word, weight in outer.items() if weight > 0.2}
    return faded | dict.fromkeys(own, 1.0)


def _make(element: HtmlElement) -> str:
    first_class = re.sub(r"\d+", "", next(iter(element.get("class", "").split()), ""))
    return f"{'thead' if is_header(element) else element.tag!s}.{first_class}"


def _landmarks(element: HtmlElement) -> set[str]:
    if is_hidden(element):
        return {"hidden"}
    return {str(element.tag)} if element.tag in PERIPHERAL else set()
