"""Set what a target gave before beside what it gives now, and say where on a page it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from webmend.extract import Extractor, Record
from webmend.extract.results import FOLLOW, LAYOUT, ROWS
from webmend.fieldtypes.values import Value, plain
from webmend.learn.tasks import Example
from webmend.operate.comparison import CaseComparison
from webmend.page import Page
from webmend.page.numbering import number_of
from webmend.repair.gate.reading import Reading, matches, selectors_of

MAX_MARKS = 300  # for one target on one page


class Doubt(IntEnum):
    NONE = 0
    CHANGED = 1
    WARNED = 2
    SURPRISING = 3
    FAILS = 4


@dataclass(frozen=True)
class ValueRow:
    page: int  # its place among the comparison's pages
    url: str
    is_known_good: bool
    position: int | None  # among a listing's rows, from 1
    last_good: Any
    before: Any  # what the old version reads there now
    after: Any
    doubt: Doubt = Doubt.NONE
    why: str = ""


@dataclass(frozen=True)
class ValueTable:
    target: str
    rows: list[ValueRow]  # the doubtful first

    @property
    def doubtful(self) -> int:
        return sum(row.doubt > Doubt.CHANGED for row in self.rows)

    @property
    def current(self) -> list[ValueRow]:
        return [row for row in self.rows if not row.is_known_good]

    @property
    def filled(self) -> int:
        return sum(row.after is not None for row in self.current)


@dataclass(frozen=True)
class NodeMark:
    target: str
    number: int


def value_table(
    comparison: CaseComparison, target: str, new: Extractor, pages: Sequence[Page]
) -> ValueTable:
    known = {example.page.url: example for example in comparison.known_good}
    rows = []
    for page in pages:
        own = known.get(page.url, Example(page, []))
        is_known_good = page not in comparison.changed
        records = own.records if is_known_good else comparison.last_good.get(page.url, [])
        after = Reading(new, page, Example(page, records, own.links))
        before = Reading(comparison.old, page) if comparison.old else None
        compare = _of_field if target in new.schema.fields else _of_page
        number = comparison.pages.index(page)
        rows += [
            ValueRow(number, page.url, is_known_good, *one)
            for one in compare(target, before, after)
        ]
    return ValueTable(target, sorted(rows, key=lambda row: (-row.doubt, row.is_known_good)))


Compared = tuple[int | None, Any, Any, Any, Doubt, str]


def _of_field(name: str, before: Reading | None, after: Reading) -> Iterator[Compared]:
    kind, records = after.extractor.schema.fields[name].kind, after.extraction.records
    old = before.extraction.records if before and name in before.extractor.schema.fields else []
    old = old if len(old) == len(records) else []
    recorded = {id(now): then for then, now in after.pairs}
    if not records and (why := _fault(after, LAYOUT, ROWS)):
        yield None, None, None, None, Doubt.FAILS, why
    for index, (record, values) in enumerate(zip(records, after.records, strict=True)):
        if record.is_advert:
            continue
        then, now = recorded.get(id(values), {}).get(name), plain(record.values[name].value)
        doubt, why = _doubt(record, name)
        if then is not None and doubt < Doubt.SURPRISING and not kind.same(then, now):
            is_far = now is None or isinstance(now, list | dict) or kind.is_far(then, now)
            doubt = Doubt.SURPRISING if is_far else Doubt.CHANGED
            why = "it had a value" if now is None else "it has changed"
        position = index + 1 if record.row else None
        yield position, then, _shown(old[index].values[name]) if old else None, now, doubt, why


def _shown(value: Value) -> Any:
    """Where the old selector still matches, say why that gives no value."""
    is_refused = value.value is None and value.nodes
    return f"refused: {value.reason}" if is_refused else plain(value.value)


def _doubt(record: Record, name: str) -> tuple[Doubt, str]:
    for doubt, found in ((Doubt.FAILS, record.problems), (Doubt.WARNED, record.warnings)):
        if reason := next((one.reason for one in found if one.field == name), ""):
            return doubt, reason
    return Doubt.NONE, ""


def _of_page(target: str, before: Reading | None, after: Reading) -> Iterator[Compared]:
    """Rows and links are compared by their number."""
    assert after.known
    link, now = target.removeprefix(FOLLOW), after.output(target)
    then = after.known.records if target == ROWS else after.known.links.get(link, [])
    doubt, why = Doubt.NONE, _fault(after, LAYOUT, target)
    if why:
        doubt = Doubt.FAILS
    elif then and len(now) != len(then):
        doubt = Doubt.CHANGED if len(then) / 2 < len(now) < len(then) * 2 else Doubt.SURPRISING
        why = "the number has changed"
    old = before.output(target) if before else []
    yield None, _counted(target, then), _counted(target, old), _counted(target, now), doubt, why


def _counted(target: str, found: Sequence[Any]) -> str | None:
    if target == ROWS:
        return f"{len(found)} row{'s' * (len(found) > 1)}" if found else None
    urls = list(dict.fromkeys(found))
    return f"{len(urls)} links, from {urls[0]}" if urls[1:] else next(iter(urls), None)


def _fault(reading: Reading, *targets: str) -> str:
    return next((p.reason for p in reading.extraction.page_problems if p.field in targets), "")


def marks_on(page: Page, extractor: Extractor) -> list[NodeMark]:
    """List the nodes that a version reads on a page, for each of its targets."""
    reading = Reading(extractor, page)
    selectors, marks = selectors_of(reading.layout), []
    for target, selector in selectors.items():
        if target in extractor.schema.fields:
            records = reading.extraction.records
            nodes = [(node, one.row) for one in records for node in one.values[target].nodes]
        else:
            nodes = [(node, None) for node in matches(selector, page)]
        numbers = (number_of(page, *one, selector.json_ or "") for one in nodes[:MAX_MARKS])
        marks += [NodeMark(target, n) for n in dict.fromkeys(numbers) if n is not None]
    return marks
