"""This module builds a new layout's guard and scope from marks that no single record owns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from lxml.html import HtmlElement

from webmend.learn.marks import STATE, Mark, marks, marks_of
from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import Reading, matches

TRIED = 25
NAMED_FIRST = {"id": 1, "class": 2, "": 3}


def find_guard(new: Sequence[Reading], old: Sequence[Page]) -> Selector | None:
    """Find a test that every new page passes and no old one does."""
    for guard in _guards(new, old):
        matches_new = all(matches(guard, reading.page) for reading in new)
        if matches_new and not any(matches(guard, page) for page in old):
            return guard
    return None


def _guards(new: Sequence[Reading], old: Sequence[Page]) -> Iterator[Selector]:
    depths = marks(new[0].page)
    added = _structural(marks_only_on([reading.page for reading in new], old), new)
    fields = new[0].extractor.schema.fields
    always = [name for name, field in fields.items() if field.required is True]
    around = Counter(mark for name in always for mark in set(_marks_around(new[0], name)))
    # What wraps only a price may be missing from a sold-out page that is not among these.
    unreliable = {mark for name in fields for mark in _marks_around(new[0], name)} - set(around)

    def rank(mark: Mark) -> tuple[object, ...]:
        named = NAMED_FIRST.get(mark.attribute, 0)
        return -around[mark], mark in unreliable, depths[mark], named, mark

    yield from (mark.selector() for mark in sorted(added, key=rank)[:TRIED])
    if old and new[0].page.json is None:
        yield from _absence_guards(new, old)


def _absence_guards(new: Sequence[Reading], old: Sequence[Page]) -> Iterator[Selector]:
    """Yield a test for a mark that every old page had, for a redesign that only removes names."""
    depths = marks(old[0])
    gone = marks_only_on(old, (reading.page for reading in new))
    for mark in sorted(_structural(gone, new), key=lambda mark: (depths[mark], mark))[:1]:
        if mark.tag and len(old) > 1:
            test = f"has-class('{mark.value}')" if mark.attribute == "class" else ""
            path = f"//{mark.tag}[{test}]" if test else mark.selector().xpath
            yield Selector(xpath=f"/*[not({path})]")


def find_scope(readings: Sequence[Reading]) -> Selector | None:
    """Find the nearest named block that holds every visible value, on every page."""
    names = readings[0].extractor.schema.fields
    chains = [
        [*element.iterancestors()]
        for name in names
        for element in visible_elements(readings[0], name)
    ]
    if len(chains) < 2:
        return None
    for block in (b for b in chains[0] if all(b in chain for chain in chains)):
        if block.tag in ("body", "html"):
            break
        for mark in _structural(list(marks_of(block)), readings):
            if all(len(matches(mark.selector(), reading.page)) == 1 for reading in readings):
                return mark.selector()
    return None


def visible_elements(reading: Reading, name: str) -> list[HtmlElement]:
    nodes = (node for r in reading.extraction.records for node in r.values[name].nodes[:1])
    elements = (node.element for node in nodes if node.element is not None)
    return [e for e in elements if e.tag not in ("script", "meta", "link", "title")]


def _marks_around(reading: Reading, name: str) -> Iterator[Mark]:
    for element in visible_elements(reading, name)[:1]:
        for holder in (element, *element.iterancestors()):
            yield from marks_of(holder)


def _structural(found: Collection[Mark], readings: Sequence[Reading]) -> list[Mark]:
    """Leave out the marks that name a state or spell a value of one of these records."""
    values = {
        _letters(value)
        for reading in readings
        for record in reading.records
        for value in record.values()
        if isinstance(value, str) and 3 <= len(value) <= 40
    } - {""}
    return [
        mark
        for mark in found
        if not STATE.search(mark.value or mark.attribute)
        and not any(value in _letters(mark.value) for value in values if len(value) >= 3)
    ]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def marks_only_on(pages: Sequence[Page], others: Iterable[Page]) -> set[Mark]:
    """Return the marks that all of `pages` have and none of `others` has."""
    return set(marks(pages[0])).intersection(*map(marks, pages)).difference(*map(marks, others))
