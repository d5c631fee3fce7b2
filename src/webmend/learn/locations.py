"""This module lists every location in a scope's markup that could hold a target's value."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise

import regex
from lxml.html import HtmlElement

from webmend.extract.results import ROWS
from webmend.fieldtypes import FieldType
from webmend.fieldtypes.base import SHORT
from webmend.fieldtypes.url import ADDRESS_ATTRIBUTE
from webmend.learn.data import Datum
from webmend.learn.targets import SearchScope, Target
from webmend.page import Node, Page
from webmend.page.outline import Outline, is_header, marks_of, outline_of
from webmend.page.words import tokens
from webmend.page.xml import XML_NAME

LONGEST_LIST, LIST_DEPTH, NAMED_ANCESTORS = 500, 7, 4  # These are cost limits.
MAX_LABEL_WORDS, MAX_RUNS, MAX_CHILDREN = 3, 4, 2  # Only short texts are split from their labels.
LABELLED = re.compile(r"([^\W\d][^\d:]{1,30}:)\s*\S")


@dataclass(frozen=True)
class CandidateLocation:
    nodes: tuple[Node, ...]
    regex: str | None = None  # If set, it cut the nodes' texts out of longer ones.
    datum: Datum | None = None  # It is set for embedded data.

    @cached_property
    def elements(self) -> list[HtmlElement]:
        return [node.element for node in self.nodes if node.element is not None]


def locations_in(
    scope: SearchScope, target: Target, cuts: Sequence[str]
) -> Iterator[CandidateLocation]:
    """Yield the locations in the markup. `cuts` are regexes to try on any short text."""
    if scope.is_data:
        return
    outline, kind = outline_of(scope.page), target.kind
    elements = outline.within(scope.row.element if scope.row else None)
    nodes = [node for element in elements for node in _nodes(element, kind, scope.page)]
    if target.field.many:
        items = [node for node in nodes if target.name != ROWS or _may_be_a_row(node)]
        for group in _lists(items, outline):
            yield CandidateLocation(group)
            yield from _cut(group, cuts, outline)
        return
    for node in nodes:
        yield CandidateLocation((node,))
        text = outline.text_of(node)
        if len(text) <= SHORT or node.attribute:
            yield from _cut((node,), dict.fromkeys([*cuts, *_own_cuts(node, text, kind)]), outline)


def label_cuts(texts: Iterable[str], known: Iterable[str], outline: Outline) -> list[str]:
    """Return regexes that drop a label such as "By", if it is known or precedes these texts."""
    ends = tuple(text for text in texts if text)
    runs = [run for run in outline.runs if run.endswith(ends)]
    starts = {run.removesuffix(end) for run in runs for end in ends if run.endswith(end)}
    labels = {*(f"{label} " for label in known), *starts}
    return [_after(label) for label in sorted(labels) if _is_label(label, outline)]


def _is_label(words: str, outline: Outline) -> bool:
    """Tell whether the words can be a label. The headline's words belong to one record."""
    fits = 0 < len(words.split()) <= MAX_LABEL_WORDS and not words[-1].isalnum()
    is_own = outline.headline_words.issuperset(tokens(words)) and ":" not in words
    return fits and not any(map(str.isdigit, words)) and not is_own


def _cut(
    nodes: Sequence[Node], patterns: Iterable[str], outline: Outline
) -> Iterator[CandidateLocation]:
    for pattern in patterns:
        found = []
        for node in nodes:
            text = outline.text_of(node)
            match = regex.search(pattern, text, timeout=1)
            if not match or (part := match[min(1, match.re.groups)]) == text:
                break
            found.append(replace(node, text=part))
        else:
            yield CandidateLocation(tuple(found), pattern)


def _nodes(element: HtmlElement, kind: FieldType, page: Page) -> Iterator[Node]:
    outline = outline_of(page)
    for name, value in element.items():
        if (kind.may_be_in(name) or (page.is_xml and XML_NAME.fullmatch(name))) and kind.could_be(
            value
        ):
            yield Node(element, value, name)
    if kind.is_address and page.is_xml_or_csv and kind.could_be(element.text or ""):
        yield Node(element)
    if kind.is_address or not (length := outline.length(element)):
        return
    if kind.is_fragment(element, page):
        return
    if kind.is_text or (length <= SHORT and kind.could_be(outline.text(element))):
        yield Node(element)
    start, end = outline.span(element)
    if 1 < end - start <= MAX_RUNS:
        own = [outline.runs[i] for i in range(start, end) if outline.owners[i] is element]
        if len(own) == 1 and kind.could_be(own[0]):
            yield Node(element, own[0])


def _may_be_a_row(node: Node) -> bool:
    return node.text is None and node.element is not None and not is_header(node.element)


def _own_cuts(node: Node, text: str, kind: FieldType) -> Iterator[str]:
    """Yield regexes for the text after an inline label, and for each of several numbers."""
    if node.attribute or node.element is None or len(node.element) > MAX_CHILDREN:
        return
    if kind.is_text and not len(node.element) and (match := LABELLED.match(text)):
        yield _after(match[1])
    yield from kind.cuts(text)


def _after(label: str) -> str:
    gap = r"\s+" if label.strip()[-1].isalnum() else r"\s*"
    return rf"^{regex.escape(label.strip(), literal_spaces=True)}{gap}(.+)"


def _lists(nodes: Iterable[Node], outline: Outline) -> Iterator[tuple[Node, ...]]:
    """Yield groups of nodes that share a structure, a name or an ancestor."""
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
    return node.attribute is None or bool(ADDRESS_ATTRIBUTE.fullmatch(node.attribute))


def _memberships(element: HtmlElement, outline: Outline) -> dict[Hashable, None]:
    """Return the element's groups, in an order that does not vary from run to run."""
    tag, marks = str(element.tag), marks_of(element)
    keys: list[Hashable] = [outline.build(element), *marks]
    ancestors = list(islice(element.iterancestors(), LIST_DEPTH))
    for depth, ancestor in enumerate(ancestors):
        keys += [(ancestor, mark) for mark in (tag, *marks[:2])]
        keys.append((ancestor, depth, tag, str(ancestors[0].tag)))
        if depth < NAMED_ANCESTORS:
            keys += [(mark, tag, depth) for mark in marks_of(ancestor)[:2]]
    return dict.fromkeys(keys)


def _nested(group: list[Node], outline: Outline) -> bool:
    if group[0].text is not None:
        return False
    spans = (outline.span(node.element) for node in group if node.element is not None)
    return any(following[0] < span[1] for span, following in pairwise(spans))
