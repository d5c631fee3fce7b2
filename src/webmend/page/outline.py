"""An outline indexes a page once, for all that is asked of each of its elements."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

from lxml import etree
from lxml.html import HtmlElement

from webmend.page.document import Node, Page, once_per_page
from webmend.page.elements import HEADINGS
from webmend.page.headline import headline_of, headline_text
from webmend.page.text import NOT_TEXT
from webmend.page.visibility import is_hidden
from webmend.page.words import LABEL_LENGTH, Bag, stems, tokens
from webmend.page.xml import is_in_xml
from webmend.page.xml_names import without_namespaces

PERIPHERAL = frozenset(["nav", "footer", "aside", "dialog", "figcaption", "button", "select"])
NAMING = frozenset(["class", "id", "itemprop", "property", "name", "rel", "role", "slot"])
FADING = 0.65

Build = tuple[str, ...]
UNSEEN = NOT_TEXT | {"head"}
SETTING = 3  # pieces of text on each side


class ElementTraits(NamedTuple):
    names: Bag = {}  # its own and, more faintly, those of the elements around it
    build: Build = ()  # equal for the elements that one line of a template made
    landmarks: frozenset[str] = frozenset()  # the parts of the page's frame that it is in


class Markup:
    def __init__(self, elements: Iterable[HtmlElement], main: Collection[HtmlElement]) -> None:
        """Index `elements`, in document order. Those in `main` never count as landmarks."""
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
        """Return the share of another page's names that this one lacks: near 1 after a rebuild."""
        return len(old._counts.keys() - self._counts.keys()) / (len(old._counts) or 1)


def is_header(element: HtmlElement) -> bool:
    return element.tag == "tr" and element.find("td") is None


def marks_of(element: HtmlElement) -> list[str]:
    """Return the tag-and-name marks that an element may share with others of its kind."""
    named = [element.get(name) for name in ("itemprop", "data-testid", "rel")]
    marks = filter(None, (*named, *element.get("class", "").split()))
    return [f"{element.tag!s}.{mark}" for mark in marks][:4]


def _own_names(element: HtmlElement) -> set[str]:
    tag = str(element.tag)
    found = set(stems(tag) if len(tag) > 7 or is_in_xml(element) else ())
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


@once_per_page
def outline_of(page: Page) -> "Outline":
    return Outline(page)


class Outline:
    def __init__(self, page: Page) -> None:
        self.root, self.headline = page.root, headline_of(page)
        self.headline_text = headline_text(page)
        self.headline_words = frozenset(tokens(self.headline_text))
        self.runs: list[str] = []  # the pieces of text, in reading order
        self.owners: list[HtmlElement] = []  # the element that holds each piece
        self.spans: dict[HtmlElement, tuple[int, int]] = {}
        self._walk()
        self.offsets = [0, *accumulate(len(run) + 1 for run in self.runs)]
        self.text = cache(self._text)
        self.child_count = cache(self._child_count)
        self.matches = cache(_matches)

    def _walk(self) -> None:
        walker = etree.iterwalk(self.root, events=("start", "end", "comment"))
        for event, element in walker:
            if event == "start":
                self.spans[element] = (len(self.runs), 0)
                if element.tag in UNSEEN:
                    walker.skip_subtree()
                else:
                    self._add(element.text, element)
                continue
            if event == "end":
                self.spans[element] = (self.spans[element][0], len(self.runs))
            self._add(element.tail, element.getparent())

    def _add(self, text: str | None, owner: HtmlElement | None) -> None:
        if text and owner is not None and (words := text.split()):
            self.runs.append(" ".join(words))
            self.owners.append(owner)

    def span(self, element: HtmlElement) -> tuple[int, int]:
        """Return its first run and the one after its last. Unseen elements get their parent's."""
        if span := self.spans.get(element):
            return span
        return next((self.spans[e] for e in element.iterancestors() if e in self.spans), (0, 0))

    def length(self, element: HtmlElement) -> int:
        start, end = self.span(element)
        return self.offsets[end] - self.offsets[start]

    def length_of(self, node: Node) -> int:
        if node.text is None and node.element is not None:
            return self.length(node.element)
        return len(node.text or "")

    def runs_in(self, element: HtmlElement) -> list[str]:
        return self.runs[slice(*self.span(element))]

    def density(self, elements: Sequence[HtmlElement]) -> float:
        """Return the log of the elements' share of all the text from their first to their last."""
        stretch = self.offsets[self.span(elements[-1])[1]] - self.offsets[self.span(elements[0])[0]]
        return math.log((sum(map(self.length, elements)) + 20) / (abs(stretch) + 20))

    def setting(self, element: HtmlElement) -> float:
        """Return the log of the mean length of the text runs around it, which is high in prose."""
        start, end = self.span(element)
        before, after = max(0, start - SETTING), min(len(self.runs), end + SETTING)
        around = self.offsets[after] - self.offsets[before] - self.length(element)
        return math.log(4 + around / (2 * SETTING))

    def _child_count(self, parent: HtmlElement | None, tag: str) -> int:
        """Count an element's children that have this tag and some text."""
        children = () if parent is None else (child for child in parent if child.tag == tag)
        return sum(self.length(child) > 0 and not is_header(child) for child in children)

    def within(self, element: HtmlElement | None) -> list[HtmlElement]:
        """Return the elements that a reader could see inside one, or on the whole page."""
        if element is None:
            return list(self.spans)
        return [inner for inner in element.iter() if inner in self.spans]

    def _text(self, element: HtmlElement) -> str:
        return " ".join(self.runs_in(element))

    def text_of(self, node: Node) -> str:
        if node.text is not None or node.element is None:
            return node.text or ""
        return self.text(node.element) or node.element.text_content()

    @cached_property
    def _headings(self) -> list[HtmlElement]:
        return [e for e in self.spans if e.tag in HEADINGS and self.length(e)]

    @cached_property
    def _heading_ends(self) -> list[int]:
        return [self.spans[heading][1] for heading in self._headings]

    def heading_above(self, element: HtmlElement) -> HtmlElement | None:
        index = bisect_right(self._heading_ends, self.span(element)[0])
        return self._headings[index - 1] if index else None

    def run(self, index: int) -> str:
        return self.runs[index] if 0 <= index < len(self.runs) else ""

    def distance(self, element: HtmlElement, origin: HtmlElement | None) -> float:
        """Return how far after the origin an element is, on a signed logarithmic scale."""
        origin = self.headline if origin is None else origin
        start = 0 if origin is None else self.offsets[self.span(origin)[0]]
        gap = self.offsets[self.span(element)[0]] - start
        return math.copysign(math.log1p(abs(gap) / 60), gap)

    @cached_property
    def markup(self) -> Markup:
        main = () if self.headline is None else set(self.headline.iterancestors())
        return Markup(self.spans, main)

    def build(self, element: HtmlElement) -> Build:
        return self.markup[element].build

    @cached_property
    def _by_build(self) -> dict[Build, list[HtmlElement]]:
        similar_elements = defaultdict(list)
        for element in self.spans:
            if self.length(element) or element.get("href") or element.tag == "img":
                similar_elements[self.build(element)].append(element)
        return similar_elements

    def similar_elements(self, element: HtmlElement) -> list[HtmlElement]:
        """Return the elements that are built like this one."""
        return self._by_build.get(self.build(element), [element])


def _matches(context: HtmlElement, xpath: str) -> list[HtmlElement]:
    return list(context.xpath(without_namespaces(xpath) if is_in_xml(context) else xpath))
