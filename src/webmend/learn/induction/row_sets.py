"""This module lists the ways to divide pages into rows, such that each known record has one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.learn.induction.fields import Finder
from webmend.learn.induction.matches import ADDRESS_COST
from webmend.learn.json_shapes import row_paths
from webmend.learn.locations import LONGEST_LIST
from webmend.learn.similarity import missing, row_text, words_of
from webmend.learn.targets import SearchScope
from webmend.learn.tasks import Example
from webmend.learn.xpaths import StepNamer, XPathWriter
from webmend.page import Node, Page
from webmend.page.elements import lineage
from webmend.page.embedded import documents_of
from webmend.page.outline import outline_of
from webmend.project.selectors import Selector

# These are cost limits.
FIELDS, ANCHORS, LEVELS, PATHS, SETS_PER_LEVEL, ROWS_READ = 4, 3, 8, 30, 3, 20
MANY_ALIKE = 500


@dataclass(frozen=True)
class RowSet:
    selector: Selector
    known: list[SearchScope]  # the rows of the known records
    inside: frozenset[str]  # the fields whose values those rows hold
    size: float  # Of rows that hold the same fields, the smallest are the records.
    is_mixed: bool  # Most of its rows are built otherwise than the first known one.

    @property
    def block(self) -> object:
        return row.element if (row := self.known[0].row) else None


def row_sets(
    examples: Sequence[Example], pages: Sequence[Page], find: Finder, least: int
) -> list[RowSet]:
    """Return the sets with at least `least` rows on some page, those with the most fields first."""
    first = examples[0]
    drafts = [*_in_json(first.page), *_in_markup(first, pages, find)]
    found = []
    for selector in dict.fromkeys(drafts):
        counts = tuple(len(select(selector, page)) for page in pages)
        row_set = _placed(selector, examples, find) if max(counts) >= least else None
        if row_set and (least < 2 or _repeats(row_set, pages, find)):
            found.append((row_set, counts))
    # Blocks that only wrap one another are one way to divide a page.
    distinct: dict[object, RowSet] = {}
    for row_set, counts in sorted(
        found, key=lambda one: (one[0].is_mixed, -len(one[0].inside), one[0].size)
    ):
        distinct.setdefault((row_set.inside, counts), row_set)
    # Each block gets a turn before any gets a second selector.
    sets = list(distinct.values())
    turns = [sum(one.block is other.block for other in sets[:at]) for at, one in enumerate(sets)]
    order = sorted(range(len(sets)), key=lambda at: (-len(sets[at].inside), turns[at]))
    return [sets[at] for at in order]


def _in_json(page: Page) -> Iterator[Selector]:
    for document in documents_of(page):
        yield from (Selector.into(document, path) for path in row_paths(document.data))


def _in_markup(example: Example, pages: Sequence[Page], find: Finder) -> Iterator[Selector]:
    """Yield selectors for the blocks around the first record's rarest values."""
    page, record = example.page, example.records[0]
    if page.json is not None:
        return
    outline, places = outline_of(page), _places(page, record, find).values()
    namer = StepNamer(frozenset(), tuple(filter(None, map(words_of, record.values()))))
    anchors = [one for some in sorted(places, key=len)[:FIELDS] for one in some[:ANCHORS]]
    for block in dict.fromkeys(b for one in anchors for b in islice(lineage(one), LEVELS)):
        twin = next(block.itersiblings(str(block.tag)), block)
        # A second row rules out the classes that only the first one has.
        drafts = XPathWriter([block, twin], outline, namer).drafts()[:PATHS]
        drafts += XPathWriter([block], outline, namer).drafts()[: PATHS * (twin is not block)]
        if len(outline.similar_elements(block)) > MANY_ALIKE:
            # A search beneath each of many elements takes time by the square of their number.
            drafts = [xpath for xpath in drafts if "//" not in xpath[2:]] or drafts
        sets: dict[object, str] = {}
        for xpath in drafts:
            matched = tuple(tuple(outline_of(p).matches(p.root, xpath)) for p in pages[:4])
            sets.setdefault(matched, xpath)
        alike = partial(_are_alike, block)
        best = sorted(sets.values(), key=lambda xpath: not alike(outline.matches(page.root, xpath)))
        yield from (Selector(xpath=xpath) for xpath in best[:SETS_PER_LEVEL])


def _are_alike(block: HtmlElement, rows: Sequence[HtmlElement]) -> bool:
    """Tell whether each row is the block's sibling, or has its class or its parent's."""

    def kind(element: HtmlElement | None) -> object:
        return None if element is None else (element.tag, element.get("class", "").split()[:1])

    own, holder = kind(block) if block.get("class") else None, kind(block.getparent())
    return all(kind(row) == own or kind(row.getparent()) == holder for row in rows)


def _repeats(row_set: RowSet, pages: Sequence[Page], find: Finder) -> bool:
    """Tell whether several rows have what the known one has. A page's large blocks do not."""
    scope = row_set.known[0]
    block = scope.row.element if scope.row and scope.row.data is None else None
    if block is None or row_set.known[1:]:
        return True
    places = _places(scope.page, dict(scope.recorded), find)
    inside = ([e for e in places[name] if block in lineage(e)] for name in row_set.inside)
    kinds = [_kind(elements[0]) for elements in inside]
    for page in pages:
        rows = [row.element for row in select(row_set.selector, page)[:ROWS_READ]]
        firsts = (
            {
                next((e for e in row.iter(kind[0]) if _kind(e) == kind), None)
                for row in rows
                if row is not None
            }
            for kind in kinds
        )
        if 2 * sum(len(some - {None}) > 1 for some in firsts) > len(kinds) - (len(kinds) == 2):
            return True
    return False


def _kind(element: HtmlElement) -> tuple[str, ...]:
    name = re.sub(r"\d+", "", "".join(element.get("class", "").split()[:1]))
    return *(str(one.tag) for one in islice(lineage(element), 3)), name


def _places(page: Page, record: dict[str, Any], find: Finder) -> dict[str, list[HtmlElement]]:
    """Give the innermost elements that show each value."""
    places = {}
    for name, value in record.items():
        matches = sorted(find(name, page, value), key=lambda match: match.cost)
        # A small number stands in many addresses and attributes by chance.
        plain = (match for match in matches if match.cost <= matches[0].cost + ADDRESS_COST / 2)
        elements = dict.fromkeys(match.element for match in plain)
        holders = {holder for element in elements for holder in element.iterancestors()}
        places[name] = [element for element in elements if element not in holders]
    return {name: elements for name, elements in places.items() if elements}


def _placed(selector: Selector, examples: Sequence[Example], find: Finder) -> RowSet | None:
    """Give each known record the row that holds most of its values, and no other record."""
    known: list[SearchScope] = []
    inside: set[str] = set()
    outside: set[str] = set()
    for example in examples:
        rows = select(selector, example.page)[: 10 * LONGEST_LIST]
        for record in example.records:
            places = {} if selector.json_ else _places(example.page, record, find)
            holders = {n: {b for e in found for b in lineage(e)} for n, found in places.items()}
            held = [_held(row, record, holders) for row in rows]
            if not any(held):
                return None
            best = max(range(len(rows)), key=lambda at: len(held[at]))
            known.append(SearchScope(example.page, rows.pop(best), record))
            inside |= held[best]
            outside |= {name for name, value in record.items() if value} - held[best]
    first, builds = known[0].row, list(map(_build, select(selector, known[0].page)))
    is_mixed = 2 * builds.count(_build(first)) <= len(builds) > 2
    return RowSet(selector, known, frozenset(inside - outside), len(row_text(first)), is_mixed)


def _build(row: Node | None) -> list[object]:
    return (
        []
        if not row or row.element is None
        else [row.element.tag, *(e.tag for e in row.element[:1])]
    )


def _held(row: Node, record: dict[str, Any], holders: dict[str, set[HtmlElement]]) -> set[str]:
    if row.data is None:
        return {name for name, blocks in holders.items() if row.element in blocks}
    text = row_text(row)
    return {name for name, value in record.items() if value and not missing([value], text)}
