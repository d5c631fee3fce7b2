"""A page, indexed once for all that is asked of each element."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate
from weakref import WeakKeyDictionary

from lxml import etree
from lxml.html import HtmlElement

from webmend.extract import Node, Page
from webmend.repair.proposers.builtin.words import Bag, dice, stems, tokens

UNSEEN = frozenset(["head", "script", "style", "svg", "template", "noscript", "iframe"])
HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])
LANDMARKS = frozenset(["nav", "footer", "aside", "dialog", "figcaption", "button", "select"])
NAMING = frozenset(["class", "id", "itemprop", "property", "name", "rel", "role", "slot"])
# Stands for the page's own headline, so that "just after the headline" is a label like any other.
HEADLINE = "<headline>"
LABEL_LENGTH = 40
CLOSE = 40  # characters
FADING = 0.65
SETTING = 3  # pieces of text on each side

_outlines: WeakKeyDictionary[Page, "Outline"] = WeakKeyDictionary()


def outline_of(page: Page) -> "Outline":
    if page not in _outlines:
        _outlines[page] = Outline(page.root)
    return _outlines[page]


class Outline:
    def __init__(self, root: HtmlElement) -> None:
        self.root = root
        self.runs: list[str] = []  # the pieces of text, in reading order
        self.owners: list[HtmlElement] = []  # the element that holds each piece
        self.spans: dict[HtmlElement, tuple[int, int]] = {}
        self._walk()
        self.offsets = [0, *accumulate(len(run) + 1 for run in self.runs)]
        self.text = cache(self._text)
        self.own_names = cache(self._own_names)
        self.names = cache(self._names)
        self.landmarks = cache(self._landmarks)
        self.label_words = cache(self._label_words)
        self.build = cache(self._build)
        self.brood = cache(self._brood)
        self.marks = cache(_marks)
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
        while element not in self.spans:
            element = element.getparent()  # type: ignore[assignment]
        return self.spans[element]

    def length(self, element: HtmlElement) -> int:
        start, end = self.span(element)
        return self.offsets[end] - self.offsets[start]

    def length_of(self, node: Node) -> int:
        is_whole = node.text is None and node.element is not None
        return self.length(node.element) if is_whole else len(node.text or "")  # type: ignore[arg-type]

    def runs_in(self, element: HtmlElement) -> list[str]:
        return self.runs[slice(*self.span(element))]

    def density(self, elements: Sequence[HtmlElement]) -> float:
        """The logarithm of the elements' share of all the text from their first to their last."""
        stretch = self.offsets[self.span(elements[-1])[1]] - self.offsets[self.span(elements[0])[0]]
        return math.log((sum(map(self.length, elements)) + 20) / (abs(stretch) + 20))

    def setting(self, element: HtmlElement) -> float:
        """The logarithm of the length of the pieces of text around it: long in prose."""
        start, end = self.span(element)
        before, after = max(0, start - SETTING), min(len(self.runs), end + SETTING)
        around = self.offsets[after] - self.offsets[before] - self.length(element)
        return math.log(4 + around / (2 * SETTING))

    def _brood(self, parent: HtmlElement | None, tag: str) -> int:
        """How many children with this tag and some text an element has."""
        children = () if parent is None else (child for child in parent if child.tag == tag)
        return sum(self.length(child) > 0 and not is_header(child) for child in children)

    def within(self, element: HtmlElement | None) -> list[HtmlElement]:
        """The elements that a reader could meet inside one, or on the whole page."""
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
    def title(self) -> str:
        return " ".join((self.root.findtext(".//title") or "").split())

    @cached_property
    def headline(self) -> HtmlElement | None:
        """The heading that names the page's record: the one that the page's title repeats."""
        title = frozenset(tokens(self.title))

        def fitness(element: HtmlElement) -> float:
            words = frozenset(tokens(self.text(element)))
            return dice(words, title) + 0.5 * (element.tag == "h1")

        best = max(self._headings, key=fitness, default=None)
        return best if best is not None and fitness(best) >= 0.5 else None

    @cached_property
    def headline_text(self) -> str:
        return self.title if self.headline is None else self.text(self.headline)

    @cached_property
    def headline_words(self) -> frozenset[str]:
        return frozenset(tokens(self.headline_text))

    @cached_property
    def _headings(self) -> list[HtmlElement]:
        return [e for e in self.spans if e.tag in HEADINGS and self.length(e)]

    @cached_property
    def _heading_ends(self) -> list[int]:
        return [self.spans[heading][1] for heading in self._headings]

    def heading_above(self, element: HtmlElement) -> HtmlElement | None:
        index = bisect_right(self._heading_ends, self.span(element)[0])
        return self._headings[index - 1] if index else None

    def _label_words(self, text: str) -> frozenset[str]:
        if text == self.headline_text:
            return frozenset([HEADLINE])
        return stems(text) if len(text) <= LABEL_LENGTH else frozenset()

    def run(self, index: int) -> str:
        return self.runs[index] if 0 <= index < len(self.runs) else ""

    def beside(self, element: HtmlElement) -> tuple[tuple[str, float], tuple[str, float]]:
        """The texts before and after an element, each with how likely it is to be its label."""
        if (header := _column_header(element)) is not None:
            return (self.text(header), 1), ("", 0)
        start, end = self.span(element)
        before, after = self.run(start - 1), self.run(end)
        left, right = self._apart(element, start - 1), self._apart(element, end)
        before, after = (
            "" if ": " in text else text for text in (before, after)
        )  # they have theirs
        is_closest = left <= min(right, CLOSE)
        return (
            (before, 1 if is_closest or self._introduces(start - 1) else 0.4),
            (after, 0 if self._introduces(end) else 0.8 if right < min(left, CLOSE) else 0.2),
        )

    def _apart(self, element: HtmlElement, run: int) -> float:
        """How much other text the smallest block holds that holds an element and a nearby run."""
        for block in element.iterancestors():
            start, end = self.span(block)
            if start <= run < end:
                return self.length(block) - self.length(element)
        return math.inf

    def _introduces(self, run: int) -> bool:
        text = self.run(run)
        return bool(text) and (text.endswith(":") or self.owners[run].tag in ("dt", "th", "label"))

    def distance(self, element: HtmlElement, origin: HtmlElement | None) -> float:
        """How far after the origin an element stands, on a signed logarithmic scale."""
        origin = self.headline if origin is None else origin
        start = 0 if origin is None else self.offsets[self.span(origin)[0]]
        gap = self.offsets[self.span(element)[0]] - start
        return math.copysign(math.log1p(abs(gap) / 60), gap)

    def _own_names(self, element: HtmlElement) -> frozenset[str]:
        found = set(stems(str(element.tag)) if len(str(element.tag)) > 7 else ())
        for name, value in element.items():
            if name in NAMING:
                found |= stems(value)
            elif name.startswith("data-") and len(value) <= LABEL_LENGTH and " " not in value:
                found |= stems(value) | stems(name[5:])
        return frozenset(found)

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(word for element in self.spans for word in self.own_names(element))

    def _names(self, element: HtmlElement) -> Bag:
        """What the markup calls an element and, more faintly, what it calls those around it."""
        parent = element.getparent()
        own = self.own_names(element)
        if parent is None or element.tag == "body":
            return {}
        fading = FADING if own else (1 + FADING) / 2
        bag = {word: weight * fading for word, weight in self.names(parent).items() if weight > 0.2}
        return bag | dict.fromkeys(own, 1.0)

    def strangeness(self, old: "Outline") -> float:
        """The share of another page's names that this one lacks: near 1 after a rebuild."""
        lost = old._name_counts.keys() - self._name_counts.keys()
        return len(lost) / (len(old._name_counts) or 1)

    def rarity(self, word: str) -> float:
        return 1 / (1 + math.log1p(self._name_counts[word] / 20))

    def _landmarks(self, element: HtmlElement) -> frozenset[str]:
        """The parts of a page's frame that an element is in. What holds the headline is none."""
        if self.headline is not None and element in self.headline.iterancestors():
            return frozenset()
        parent = element.getparent()
        outer = frozenset() if parent is None else self.landmarks(parent)
        if element.get("hidden") is not None or "display:none" in _squeezed(element.get("style")):
            return outer | {"hidden"}
        return outer | {str(element.tag)} if element.tag in LANDMARKS else outer

    def _build(self, element: HtmlElement) -> tuple[str, ...]:
        """Equal for the elements that one line of a template made."""
        parent = element.getparent()
        first_class = re.sub(r"\d+", "", next(iter(element.get("class", "").split()), ""))
        outer = () if parent is None else self.build(parent)[:3]
        return (f"{'thead' if is_header(element) else element.tag!s}.{first_class}", *outer)

    @cached_property
    def _kin(self) -> dict[tuple[str, ...], list[HtmlElement]]:
        kin = defaultdict(list)
        for element in self.spans:
            if self.length(element) or element.get("href") or element.tag == "img":
                kin[self.build(element)].append(element)
        return kin

    def kin(self, element: HtmlElement) -> list[HtmlElement]:
        return self._kin.get(self.build(element), [element])


def is_header(element: HtmlElement) -> bool:
    return element.tag == "tr" and element.find("td") is None


def _column_header(element: HtmlElement) -> HtmlElement | None:
    cell = next(
        (e for e in (element, element.getparent()) if e is not None and e.tag == "td"), None
    )
    table = None if cell is None else next(cell.iterancestors("table"), None)
    top = None if table is None else next(table.iter("tr"), None)
    if cell is None or top is None or not is_header(top):
        return None
    column = len(list(cell.itersiblings("*", preceding=True)))
    headers = top.findall("th")
    return headers[column] if column < len(headers) > 1 else None


def _marks(element: HtmlElement) -> list[str]:
    """What an element may share with others of its kind."""
    named = [element.get(name) for name in ("itemprop", "data-testid", "rel")]
    return [
        f"{element.tag!s}.{name}" for name in (*named, *element.get("class", "").split()) if name
    ][:4]


def _matches(context: HtmlElement, xpath: str) -> list[HtmlElement]:
    return list(context.xpath(xpath))


def _squeezed(text: str | None) -> str:
    return (text or "").replace(" ", "")
