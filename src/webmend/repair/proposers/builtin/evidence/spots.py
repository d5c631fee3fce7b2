"""Every place in a scene where a target's value could stand."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise

import regex
from lxml.html import HtmlElement

from webmend.extract import Node
from webmend.extract.results import ROWS
from webmend.project.schema import FieldType
from webmend.repair.proposers.builtin.evidence.targets import Scene, Target
from webmend.repair.proposers.builtin.pages.data import Datum
from webmend.repair.proposers.builtin.pages.markup import is_header, marks_of
from webmend.repair.proposers.builtin.pages.outline import Outline, outline_of
from webmend.repair.proposers.builtin.pages.words import tokens

SHORT = 100
LONGEST_LIST = 500
LIST_DEPTH = 7
ADDRESS = re.compile(
    r"href|content|[a-z-]*src(?:set)?|data-(?:url|href|image|original|zoom[a-z-]*)"
)
MACHINE_READABLE = re.compile(r"content|datetime|value|data-[a-z0-9_-]+")
# A cheap first look, since reading every element of a page as a date would take seconds.
SIGNS: dict[FieldType, re.Pattern[str]] = {
    "integer": re.compile(r"\d"),
    "decimal": re.compile(r"\d"),
    "price": re.compile(r"\d"),
    "datetime": re.compile(r"(?<!\d)(?:19|20)\d\d[-/.年]|[-/., ](?:19|20)\d\d(?![\d/-])|^1\d{9}$"),
    "url": re.compile(r"^(?!#|javascript:|data:|mailto:)(?:\S*[/.?]\S*|.* \d+[wx])$"),
}
LABELLED = re.compile(r"([^\W\d][^\d:]{1,30}:)\s*\S")
SPLIT_PRICE = re.compile(r"\D{0,4}\d[\d.,]* (?:[.,] ?)?\d\d\D{0,4}")
NUMBER = r"\d+(?:[.,]\d+)*"
WORDED_NUMBER = re.compile(rf"(?:([^\W\d]+)[:\s(]*)?(?<![\d.,/–-]){NUMBER}\s*([^\W\d]+)?")


@dataclass(frozen=True)
class Spot:
    nodes: tuple[Node, ...]
    regex: str | None = None  # what cut the nodes' texts out
    datum: Datum | None = None  # set for what no reader sees

    @cached_property
    def elements(self) -> list[HtmlElement]:
        return [node.element for node in self.nodes if node.element is not None]


def could_be(kind: FieldType, text: str) -> bool:
    if kind == "url":
        return bool(SIGNS[kind].search(text))
    if kind == "text":
        return bool(text.strip()) and not text.startswith(("http://", "https://"))
    return 0 < len(text) <= SHORT and (kind not in SIGNS or bool(SIGNS[kind].search(text)))


def spots_in(scene: Scene, target: Target, cuts: Sequence[str]) -> Iterator[Spot]:
    """Those in the markup. `cuts` are regexes worth trying on any short text."""
    if scene.is_data:
        return
    outline, kind = outline_of(scene.page), target.field.type
    elements = outline.within(scene.row.element if scene.row else None)
    nodes = [node for element in elements for node in _nodes(element, kind, outline)]
    if target.field.many:
        items = [node for node in nodes if target.name != ROWS or _may_be_a_row(node)]
        for group in _lists(items, outline):
            yield Spot(group)
            yield from _cut(group, cuts, outline)
        return
    for node in nodes:
        yield Spot((node,))
        text = outline.text_of(node)
        if len(text) <= SHORT or node.attribute:
            yield from _cut((node,), dict.fromkeys([*cuts, *_own_cuts(node, text, kind)]), outline)


def label_cuts(texts: Iterable[str], known: Iterable[str], outline: Outline) -> list[str]:
    """Regexes that drop a label such as "By": a known one, or one seen before these texts."""
    ends = tuple(text for text in texts if text)
    runs = [run for run in outline.runs if run.endswith(ends)]
    starts = {run.removesuffix(end) for run in runs for end in ends if run.endswith(end)}
    labels = {*(f"{label} " for label in known), *starts}
    return [_after(label) for label in sorted(labels) if _is_label(label, outline)]


def _is_label(words: str, outline: Outline) -> bool:
    """A word of the headline is no label: it belongs to this one record."""
    fits = 0 < len(words.split()) <= 3 and not words[-1].isalnum()
    is_own = outline.headline_words.issuperset(tokens(words)) and ":" not in words
    return fits and not any(map(str.isdigit, words)) and not is_own


def _cut(nodes: Sequence[Node], patterns: Iterable[str], outline: Outline) -> Iterator[Spot]:
    for pattern in patterns:
        found = []
        for node in nodes:
            text = outline.text_of(node)
            match = regex.search(pattern, text, timeout=1)
            if not match or (part := match[min(1, match.re.groups)]) == text:
                break
            found.append(replace(node, text=part))
        else:
            yield Spot(tuple(found), pattern)


def _nodes(element: HtmlElement, kind: FieldType, outline: Outline) -> Iterator[Node]:
    for name, value in element.items():
        if _may_hold(name, kind) and could_be(kind, value):
            yield Node(element, value, name)
    if kind == "url" or not (length := outline.length(element)):
        return
    if kind == "price" and _is_fragment(element, outline):
        return
    if kind == "text" or (length <= SHORT and could_be(kind, outline.text(element))):
        yield Node(element)
    start, end = outline.span(element)
    if 1 < end - start <= 4:
        own = [outline.runs[i] for i in range(start, end) if outline.owners[i] is element]
        if len(own) == 1 and could_be(kind, own[0]):
            yield Node(element, own[0])


def _may_be_a_row(node: Node) -> bool:
    return node.text is None and node.element is not None and not is_header(node.element)


def _is_fragment(element: HtmlElement, outline: Outline) -> bool:
    """Whether it holds only the units or only the cents of a price that is set in parts."""
    parent = element.getparent()
    whole = outline.text(parent) if parent is not None and outline.length(parent) < 20 else ""
    return bool(SPLIT_PRICE.fullmatch(whole)) and not SPLIT_PRICE.fullmatch(outline.text(element))


def _may_hold(attribute: str, kind: FieldType) -> bool:
    if kind == "url":
        return bool(ADDRESS.fullmatch(attribute))
    if kind == "availability" and attribute == "href":
        return True
    return bool(MACHINE_READABLE.fullmatch(attribute)) or attribute == "title"


def _own_cuts(node: Node, text: str, kind: FieldType) -> Iterator[str]:
    """What follows a label in the same text, and each number of several by the word beside it."""
    if node.attribute or node.element is None or len(node.element) > 2:
        return
    if kind == "text" and not len(node.element) and (match := LABELLED.match(text)):
        yield _after(match[1])
    if kind in ("integer", "decimal") and len(re.findall(NUMBER, text)) > 1:
        for before, unit in WORDED_NUMBER.findall(text):
            yield from ([rf"{before}[:\s(]*({NUMBER})(?!\s*[\d/–-])"] if before else [])
            yield from ([rf"(?<![\d/–-])({NUMBER})\s*{unit}"] if unit else [])


def _after(label: str) -> str:
    gap = r"\s+" if label.strip()[-1].isalnum() else r"\s*"
    return rf"^{regex.escape(label.strip(), literal_spaces=True)}{gap}(.+)"


def _lists(nodes: Iterable[Node], outline: Outline) -> Iterator[tuple[Node, ...]]:
    """Nodes that are built alike, or that are alike and under one ancestor."""
    groups: dict[Hashable, list[Node]] = defaultdict(list)
    for node in nodes:
        if node.element is not None and (node.text is None or _listed(node)):
            for key in _memberships(node.element, outline):
                groups[key, node.attribute, node.text is None].append(node)
    distinct = {tuple(map(id, group)): group for group in groups.values()}
    for group in distinct.values():
        if len(group) <= LONGEST_LIST and not _nested(group, outline):
            yield tuple(group)


def _listed(node: Node) -> bool:
    return node.attribute is None or bool(ADDRESS.fullmatch(node.attribute))


def _memberships(element: HtmlElement, outline: Outline) -> dict[Hashable, None]:
    """The groups that an element belongs to, in an order that does not vary from run to run."""
    tag, marks = str(element.tag), marks_of(element)
    keys: list[Hashable] = [outline.build(element), *marks]
    ancestors = list(islice(element.iterancestors(), LIST_DEPTH))
    for depth, ancestor in enumerate(ancestors):
        keys += [(ancestor, mark) for mark in (tag, *marks[:2])]
        keys.append((ancestor, depth, tag, str(ancestors[0].tag)))
        if depth < 4:
            keys += [(mark, tag, depth) for mark in marks_of(ancestor)[:2]]
    return dict.fromkeys(keys)


def _nested(group: list[Node], outline: Outline) -> bool:
    if group[0].text is not None:
        return False
    spans = (outline.span(node.element) for node in group if node.element is not None)
    return any(following[0] < span[1] for span, following in pairwise(spans))
