"""This module writes XPaths for elements. The lower an XPath's cost, the longer it should last.

The cost of each construct stands where that construct is written. All are set by hand, on a scale
where a meaningful class costs 1.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from webmend.page.money import SYMBOL
from webmend.page.outline import Outline
from webmend.page.words import (
    LABEL_LENGTH,
    is_generated,
    is_nameable,
    lasting_part,
    literal,
    stems,
    tokens,
)
from webmend.page.xml import XML_NAME, is_in_xml

CostedPath = tuple[float, str]

MEANT_FOR_MACHINES = re.compile(r"itemprop|property|name|rel|data-(?:test|qa|cy|automation).*")
DESCRIPTIVE = re.compile(r"id|role|itemtype|slot|aria-label|data-[\w-]+")
NAMED_STEP = re.compile(r"\[(?:@|contains\((?:@|concat)|normal|td\])")
SEMANTIC_TAGS = frozenset(["h1", "main", "article", "time", "title", "header", "address", "ins"])
# These classes describe an element's appearance or state, and not its meaning.
PRESENTATION = re.compile(
    r"[:\[/!]|\d|-(?:xs|sm|md|lg|x+l|auto|full|none|center|left|right|bold)\b|^.{1,2}(?:-\w+)?$"
    r"|^(?:flex|grid|col|row|text|font|bg|border|items|justify|block|inline|relative|absolute"
    r"|btn|button|clearfix|container|active|selected|current|first|last|odd|even|lazy\w*|is|has)(?:-|$)"
)
POSITION_COST, FIRST_OF_SEVERAL_COST = 1.4, 1.6
UNANCHORED_COST = 1.8  # This is added for a bare tag, or a test of the text, on a whole page.
TOO_FRAGILE = 8.5  # A selector that costs more is never proposed.
MAX_ANCESTORS, LONGEST_DESCENT, MAX_TRIES = 10, 4, 150  # These are cost limits on the search.
MAX_LABEL_WORDS = 4


def tag_of(element: HtmlElement) -> str:
    tag = str(element.tag)
    if re.fullmatch(r"[a-z][a-z0-9-]*", tag):
        return tag
    return tag if XML_NAME.fullmatch(tag) and is_in_xml(element) else "*"


def is_nameless(step: str) -> bool:
    return step not in SEMANTIC_TAGS and not NAMED_STEP.search(step)


@dataclass(frozen=True)
class StepNamer:
    wanted: frozenset[str]  # A name with one of these words for the target is a better anchor.
    record_values: tuple[frozenset[str], ...]  # These are the words of this one record's values.

    def steps(self, element: HtmlElement) -> list[CostedPath]:
        tag = tag_of(element)
        marked = [(cost, f"{tag}[{test}]") for cost, test in self._tests(element)]
        is_named = tag in SEMANTIC_TAGS or is_in_xml(element)
        return [*sorted(marked)[:7], (0.7 if is_named else 1.5, tag)]

    def repeats_value(self, text: str) -> bool:
        """Tell whether a name or a label repeats a value, so that no other record has it."""
        words = frozenset(tokens(text))
        squeezed = "".join(tokens(text))
        return any(
            value <= words or (len(words) > 1 and words <= value) or _spells(value, squeezed)
            for value in self.record_values
        )

    def _tests(self, element: HtmlElement) -> Iterator[CostedPath]:
        for name, value in element.items():
            if name == "class":
                yield from self._class_tests(value)
            elif not re.fullmatch(r"[a-z][a-z-]*", name) or is_generated(name):
                continue
            elif MEANT_FOR_MACHINES.fullmatch(name) and self._is_stable(value):
                yield 0.7 - self.bonus(value), f"@{name}={literal(value)}"
            elif DESCRIPTIVE.fullmatch(name):
                if self._is_stable(value) and not re.search(r"\d|^(?:true|false)$", value):
                    cost = 0.9 if name == "id" else 1.3
                    yield cost - self.bonus(value), f"@{name}={literal(value)}"
                elif name.startswith("data-"):
                    yield 1.8 - 2 * self.bonus(name), f"@{name}"

    def _class_tests(self, value: str) -> Iterator[CostedPath]:
        names = value.split()
        for index, name in enumerate(names):
            part = lasting_part(name) or name
            if not self._is_stable(part if part == name else f"{part}-"):
                continue
            cost = 1 + 0.05 * index - self.bonus(part) + 1.2 * bool(PRESENTATION.search(part))
            if part == value:
                yield cost, f"@class={literal(part)}"
            yield cost + 0.1, f"contains(@class, {literal(part)})"
            if part == name and len(names) > 1:
                yield cost + 0.9, f"contains(concat(' ', @class, ' '), {literal(f' {name} ')})"

    def _is_stable(self, value: str) -> bool:
        return is_nameable(value) and not is_generated(value) and not self.repeats_value(value)

    def bonus(self, name: str) -> float:
        return 0.3 * bool(stems(name) & self.wanted)


def _spells(value: frozenset[str], squeezed: str) -> bool:
    """Tell whether a name runs a value's words together, as `instock` does "In stock"."""
    return sum(map(len, value)) == len(squeezed) and all(word in squeezed for word in value)


class XPathWriter:
    """A writer writes XPaths for some elements of a page, or of one of its rows."""

    def __init__(
        self,
        elements: Sequence[HtmlElement],
        outline: Outline,
        namer: StepNamer,
        row: HtmlElement | None = None,
        attribute: str | None = None,
    ) -> None:
        self.elements, self.first = list(elements), elements[0]
        self.outline, self.namer, self.row, self.attribute = outline, namer, row, attribute
        self.start = "//" if row is None else ".//"
        self.steps = self._shared_steps()

    def xpaths(self) -> Iterator[CostedPath]:
        """Yield the XPaths that match these elements and no others, cheapest first."""
        if self.first is self.row:
            yield 0, "."
            return
        loose: list[CostedPath] = []
        for cost, xpath in self.untested():
            while loose and loose[0][0] < cost:
                yield loose.pop(0)
            found = self._matches(xpath)
            if found == self.elements:
                yield cost, xpath
            elif self._are_copies(found):
                yield cost + 0.3, xpath
            elif len(self.elements) == 1 and found[:1] == self.elements:
                total = cost + FIRST_OF_SEVERAL_COST + min(len(found), 10) / 8
                loose.append((total, f"({xpath})[1]"))
                loose.sort()
        yield from loose

    def untested(self) -> list[CostedPath]:
        """List the cheapest XPaths to the first element, by its ancestors or by a label."""
        drafts = {*self._anchored(), *self._labelled()}
        return sorted((cost + len(xpath) / 150, xpath) for cost, xpath in drafts)[:MAX_TRIES]

    def drafts(self) -> list[str]:
        """List XPaths that reach the first element, cheapest first, whatever else they match."""
        ranked = sorted({(cost + len(xpath) / 150, xpath) for cost, xpath in self._anchored()})
        return list(dict.fromkeys(xpath for _, xpath in ranked))

    def _are_copies(self, found: list[HtmlElement]) -> bool:
        """Tell whether the page shows the one value twice, as for wide and narrow screens."""
        if len(self.elements) > 1 or self.attribute or len(found) != 2 or self.first not in found:
            return False
        return self.outline.text(found[0]) == self.outline.text(found[1])

    def _matches(self, xpath: str) -> list[HtmlElement]:
        context = self.outline.root if self.row is None else self.row
        found = self.outline.matches(context, xpath)
        if self.attribute:
            return [element for element in found if element.get(self.attribute)]
        return [e for e in found if self.outline.length(e) or e in self.elements]

    def _shared_steps(self) -> list[CostedPath]:
        last = {step for _, step in self.namer.steps(self.elements[-1])}
        steps = [(cost, step) for cost, step in self.namer.steps(self.first) if step in last]
        tag = tag_of(self.first)
        return [*steps, *((cost, f"{tag}[{test}]") for cost, test in self._content_tests())]

    def _content_tests(self) -> Iterator[CostedPath]:
        """Yield predicates on what the elements contain, but never on the value itself."""
        text = self.outline.text(self.first)
        if self.attribute == "href":
            paths = [urlsplit(element.get("href", "")).path for element in self.elements]
            folder = re.match(r"/[^\W\d]+/", paths[0])
            if folder and paths[1:] and all(path.startswith(folder[0]) for path in paths):
                yield 1.6, f"contains(@href, {literal(folder[0])})"
        if len(self.elements) > 1:
            if self.first.get("class") is None:
                yield 2, "not(@class)"
            for inner in {tag_of(e) for e in islice(self.first.iterdescendants("*"), 8)}:
                path = inner if self.first.find(inner) is not None else f".//{inner}"
                yield 1.2 if inner == "td" else 2.4, path
        elif self.attribute and self._is_label(text):
            yield 1.2, f"normalize-space()={literal(text)}"
        elif len(text) <= 2 * LABEL_LENGTH and text.isprintable():
            for words in re.findall(rf"^[^\d:]{{3,}}(?=[\d:])|(?<=\d)\D{{3,}}$|{SYMBOL}", text):
                mark = max(words.split(), key=len, default="")
                is_code = mark.endswith(("-", "_")) or re.search(rf"{re.escape(mark)}\d", text)
                if mark and (not is_code or len(mark) == 1) and not self.namer.repeats_value(mark):
                    yield 1.7, f"contains(., {literal(mark)})"

    def _anchored(self) -> Iterator[CostedPath]:
        for cost, step in self.steps:
            is_vague = self.row is None and is_nameless(step) and not is_in_xml(self.first)
            yield cost + UNANCHORED_COST * is_vague, f"{self.start}{step}"
        nearer: list[CostedPath] = []
        for depth, ancestor in enumerate(islice(self.first.iterancestors(), MAX_ANCESTORS)):
            descents = list(self._descents(ancestor))
            if ancestor is self.row:
                yield from ((cost + 0.5, f".{path}") for cost, path in descents)
                return
            anchors = [way for way in self.namer.steps(ancestor) if way[1] not in ("div", "span")]
            for cost, anchor in anchors[:3]:
                for more, path in (*descents, *nearer[:3]):
                    more += UNANCHORED_COST / 2 * (is_nameless(anchor) or anchor == "main")
                    yield cost + more + 0.08 * depth, f"{self.start}{anchor}{path}"
            if anchors and descents:
                cheapest = min(descents)
                nearer.append((anchors[0][0] + cheapest[0], f"//{anchors[0][1]}{cheapest[1]}"))

    def _descents(self, ancestor: HtmlElement) -> Iterator[CostedPath]:
        """Yield the paths down from an ancestor. Below an anchor, a bare tag costs little."""
        if ancestor is self.first:
            yield 0, ""
            return
        between = [*takewhile(lambda e: e is not ancestor, self.first.iterancestors())][::-1]
        path = "".join(f"/{tag_of(element)}" for element in between)
        for cost, step in self.steps:
            cost = cost - 0.3 if "[" in step else min(cost, 0.9)
            yield cost + 0.05 + 0.3 * min(len(between), 3) * is_nameless(step), f"//{step}"
            if len(between) < LONGEST_DESCENT:
                yield cost + 0.4 * len(between), f"{path}/{step}"
            if len(between) > 1:
                yield cost + 0.6, f"//{tag_of(between[-1])}/{step}"
        if len(between) < LONGEST_DESCENT:
            yield from self._counted([*between, self.first])

    def _counted(self, chain: list[HtmlElement]) -> Iterator[CostedPath]:
        """Yield a path with positions, but only where the tag alone leaves a choice."""
        steps = []
        for element in chain:
            earlier = len(list(element.itersiblings(tag_of(element), preceding=True)))
            has_siblings = earlier or next(element.itersiblings(tag_of(element)), None) is not None
            shared = element is self.elements[-1] or element in self.elements[-1].iterancestors()
            place = f"[{earlier + 1}]" if has_siblings and shared else ""
            steps.append(f"/{tag_of(element)}{place}")
        positions = sum("[" in step for step in steps)
        if 0 < positions <= 2:
            yield 0.5 + 0.4 * len(steps) + POSITION_COST * positions, "".join(steps)

    def _labelled(self) -> Iterator[CostedPath]:
        for cost, label, path in self._labels():
            if self.row is None and len(self.elements) == 1:
                for more, step in self.steps:
                    yield cost + more + 1.3, f"{path}/following::{step}[1]"
            for climbs, holder in enumerate(islice((label, *label.iterancestors()), 5)):
                if holder is self.row:
                    break
                for more, onward in self._onward(holder):
                    yield cost + 0.5 * climbs + more, f"{path}{'/..' * climbs}{onward}"
                if holder is self.first or holder in self.first.iterancestors():
                    break

    def _onward(self, holder: HtmlElement) -> Iterator[CostedPath]:
        """Yield the paths from a label or its ancestor to elements inside or beside it."""
        for element in (self.first, *self.first.iterancestors()):
            if element is holder:
                yield from self._descents(element)
            elif element.getparent() is holder.getparent():
                after = element in holder.itersiblings()
                beside = f"/{'following' if after else 'preceding'}-sibling::{tag_of(element)}"
                for cost, path in self._descents(element):
                    yield cost + 0.4, f"{beside}[1]{path}"
                    yield cost + 0.5, f"{beside}{path}"

    def _labels(self) -> Iterator[tuple[float, HtmlElement, str]]:
        """Yield nearby elements whose text is the same for any record, with their XPaths."""
        outline = self.outline
        start, end = outline.span(self.first)
        beside = [outline.owners[i] for i in (start - 1, start, end) if outline.run(i)]
        for index, label in enumerate(dict.fromkeys([*beside, outline.heading_above(self.first)])):
            if label is None or label is outline.headline or label in self.elements:
                continue
            text = " ".join(label.text_content().split())
            if self._is_label(text) and outline.span(label)[1] - outline.span(label)[0] == 1:
                is_clear = self.namer.bonus(text) or text.endswith(":") or label.tag in ("dt", "th")
                path = f"{self.start}{tag_of(label)}[normalize-space()={literal(text)}]"
                # The cell beside one of a row's own is another column, whose values may recur.
                if is_clear or label.getparent() is not self.row or label.tag != "td":
                    yield (1 if is_clear else 2.2) + 0.2 * index, label, path
        if self.row is None and outline.headline is not None and outline.headline.tag == "h1":
            yield 1.8, outline.headline, "//h1"

    def _is_label(self, text: str) -> bool:
        fits = 0 < len(text) <= LABEL_LENGTH and len(text.split()) <= MAX_LABEL_WORDS
        is_words = text.isprintable() and any(map(str.isalpha, text)) and not re.search(r"\d", text)
        return fits and is_words and not self.namer.repeats_value(text)
