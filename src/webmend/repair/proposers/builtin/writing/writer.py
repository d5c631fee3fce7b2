"""XPaths for given elements, the one that a careful engineer would write first."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from webmend.repair.proposers.builtin.pages.outline import Outline
from webmend.repair.proposers.builtin.pages.words import LABEL_LENGTH, literal
from webmend.repair.proposers.builtin.writing.steps import Namer, Way, is_nameless, tag_of

POSITION = 1.4
UNANCHORED = 1.8  # a bare tag, or a test of the text, on a whole page
FIRST_OF_SEVERAL = 1.6
TOO_FRAGILE = 8.5
ANCESTORS = 10
LONGEST_DESCENT = 4
TRIES = 150


class Writer:
    """Writes for some elements of a page, or of one of its rows."""

    def __init__(
        self,
        elements: Sequence[HtmlElement],
        outline: Outline,
        namer: Namer,
        row: HtmlElement | None = None,
        attribute: str | None = None,
    ) -> None:
        self.elements, self.first = list(elements), elements[0]
        self.outline, self.namer, self.row, self.attribute = outline, namer, row, attribute
        self.start = "//" if row is None else ".//"
        self.steps = self._shared_steps()

    def xpaths(self) -> Iterator[Way]:
        """Those that match these elements and no others, cheapest first."""
        if self.first is self.row:
            yield 0, "."
            return
        drafts = {*self._anchored(), *self._labelled()}
        ranked = sorted((cost + len(xpath) / 150, xpath) for cost, xpath in drafts)
        loose: list[Way] = []
        for cost, xpath in islice(ranked, TRIES):
            while loose and loose[0][0] < cost:
                yield loose.pop(0)
            found = self._matches(xpath)
            if found == self.elements:
                yield cost, xpath
            elif self._are_copies(found):
                yield cost + 0.3, xpath
            elif len(self.elements) == 1 and found[:1] == self.elements:
                loose.append((cost + FIRST_OF_SEVERAL + min(len(found), 10) / 8, f"({xpath})[1]"))
                loose.sort()
        yield from loose

    def _are_copies(self, found: list[HtmlElement]) -> bool:
        """A page may show one value twice, for wide screens and for narrow."""
        if len(self.elements) > 1 or self.attribute or len(found) != 2 or self.first not in found:
            return False
        return self.outline.text(found[0]) == self.outline.text(found[1])

    def _matches(self, xpath: str) -> list[HtmlElement]:
        context = self.outline.root if self.row is None else self.row
        found = self.outline.matches(context, xpath)
        if self.attribute:
            return [element for element in found if element.get(self.attribute)]
        return [e for e in found if self.outline.length(e) or e in self.elements]

    def _shared_steps(self) -> list[Way]:
        last = {step for _, step in self.namer.steps(self.elements[-1])}
        steps = [(cost, step) for cost, step in self.namer.steps(self.first) if step in last]
        tag = tag_of(self.first)
        return [*steps, *((cost, f"{tag}[{test}]") for cost, test in self._content_tests())]

    def _content_tests(self) -> Iterator[Way]:
        """For elements without a name: what they hold, though never the value."""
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
                yield (
                    1.2 if inner == "td" else 2.4,
                    inner if self.first.find(inner) is not None else f".//{inner}",
                )
        elif self.attribute and self._is_label(text):
            yield 1.2, f"normalize-space()={literal(text)}"
        elif len(text) <= 2 * LABEL_LENGTH and text.isprintable():
            for words in re.findall(r"^[^\d:]{3,}(?=[\d:])|(?<=\d)\D{3,}$|[$€£¥₹]", text):
                mark = max(words.split(), key=len, default="")
                is_word = not mark.endswith(("-", "_")) and not re.search(
                    rf"{re.escape(mark)}\d", text
                )
                if mark and (is_word or len(mark) == 1) and not self.namer.is_private(mark):
                    yield 1.7, f"contains(., {literal(mark)})"

    def _anchored(self) -> Iterator[Way]:
        for cost, step in self.steps:
            is_vague = self.row is None and is_nameless(step)
            yield cost + UNANCHORED * is_vague, f"{self.start}{step}"
        nearer: list[Way] = []
        for depth, ancestor in enumerate(islice(self.first.iterancestors(), ANCESTORS)):
            descents = list(self._descents(ancestor))
            if ancestor is self.row:
                yield from ((cost + 0.5, f".{path}") for cost, path in descents)
                return
            anchors = [way for way in self.namer.steps(ancestor) if way[1] not in ("div", "span")]
            for cost, anchor in anchors[:3]:
                for more, path in (*descents, *nearer[:3]):
                    more += UNANCHORED / 2 * (is_nameless(anchor) or anchor == "main")
                    yield cost + more + 0.08 * depth, f"{self.start}{anchor}{path}"
            if anchors and descents:
                cheapest = min(descents)
                nearer.append((anchors[0][0] + cheapest[0], f"//{anchors[0][1]}{cheapest[1]}"))

    def _descents(self, ancestor: HtmlElement) -> Iterator[Way]:
        """The ways down from an ancestor. Below an anchor, a bare tag is as good as a name."""
        if ancestor is self.first:
            yield 0, ""
            return
        between: list[HtmlElement] = []
        for element in self.first.iterancestors():
            if element is ancestor:
                break
            between.insert(0, element)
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

    def _counted(self, chain: list[HtmlElement]) -> Iterator[Way]:
        """By position, counting only where the tag alone leaves a choice."""
        steps = []
        for element in chain:
            earlier = len(list(element.itersiblings(tag_of(element), preceding=True)))
            has_twins = earlier or next(element.itersiblings(tag_of(element)), None) is not None
            shared = element is self.elements[-1] or element in self.elements[-1].iterancestors()
            place = f"[{earlier + 1}]" if has_twins and shared else ""
            steps.append(f"/{tag_of(element)}{place}")
        positions = sum("[" in step for step in steps)
        if 0 < positions <= 2:
            yield 0.5 + 0.4 * len(steps) + POSITION * positions, "".join(steps)

    def _labelled(self) -> Iterator[Way]:
        for cost, label, path in self._labels():
            if self.row is None and len(self.elements) == 1:
                for more, step in self.steps:
                    yield cost + more + 1.3, f"{path}/following::{step}[1]"
            for climbs, holder in enumerate(islice((label, *label.iterancestors()), 5)):
                if holder is self.row:
                    break
                yield from (
                    (cost + 0.5 * climbs + more, f"{path}{'/..' * climbs}{onward}")
                    for more, onward in self._onward(holder)
                )
                if holder is self.first or holder in self.first.iterancestors():
                    break

    def _onward(self, holder: HtmlElement) -> Iterator[Way]:
        """From a label, or something around it, to the elements: inside it or beside it."""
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
        """Elements nearby whose words would be the same for any record, each with its XPath."""
        outline = self.outline
        start, end = outline.span(self.first)
        beside = [outline.owners[i] for i in (start - 1, start, end) if outline.run(i)]
        for index, label in enumerate(dict.fromkeys([*beside, outline.heading_above(self.first)])):
            if label is None or label is outline.headline or label in self.elements:
                continue
            text = " ".join(label.text_content().split())
            if self._is_label(text) and outline.span(label)[1] - outline.span(label)[0] == 1:
                telling = self.namer.bonus(text) or text.endswith(":") or label.tag in ("dt", "th")
                path = f"{self.start}{tag_of(label)}[normalize-space()={literal(text)}]"
                yield (1 if telling else 2.2) + 0.2 * index, label, path
        if self.row is None and outline.headline is not None and outline.headline.tag == "h1":
            yield 1.8, outline.headline, "//h1"

    def _is_label(self, text: str) -> bool:
        fits = 0 < len(text) <= LABEL_LENGTH and len(text.split()) <= 4 and text.isprintable()
        return fits and not re.search(r"\d", text) and not self.namer.is_private(text)
