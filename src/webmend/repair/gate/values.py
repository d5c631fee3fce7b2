"""These checks judge a candidate on one page: failed checks, doubtful values and regressions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import zip_longest

from webmend.extract import Record
from webmend.extract.results import FOLLOW, LAYOUT, ROWS, Problem
from webmend.fieldtypes.checks import Sample, Subject, doubts
from webmend.fieldtypes.values import plain
from webmend.learn.tasks import Example
from webmend.page import Node
from webmend.page.text import text_of
from webmend.project.schema import Unless
from webmend.repair.gate.reading import WARNING, Finding, Reading, matches, shown

USUAL_PAGES = 5


def problems(reading: Reading) -> Iterator[Finding]:
    """Yield the problems that would quarantine the page's records in a crawl."""
    for problem in reading.extraction.page_problems:
        yield reading.finding(problem.field, problem.check, problem.reason)
    for record in reading.extraction.records:
        for problem in record.problems:
            if not _follows_from_another(problem, record, reading):
                yield reading.finding(problem.field, problem.check, problem.reason)
        for warning in record.warnings:
            yield reading.finding(warning.field, WARNING, warning.reason)


def _follows_from_another(problem: Problem, record: Record, reading: Reading) -> bool:
    """Tell whether a field is missing only while the field that could excuse it is broken."""
    field = reading.extractor.schema.fields.get(problem.field)
    if not (field and problem.check == "schema" and isinstance(field.required, Unless)):
        return False
    value = record.values[problem.field]
    return not value.nodes and any(p.field in field.required.unless for p in record.problems)


class StrictChecker:
    """This class runs the stricter checks, except those that known-good values fail too."""

    def __init__(self, known_good: Sequence[Reading]) -> None:
        self.known_good = known_good[:USUAL_PAGES]
        self.usual = cache(self._usual)

    def __call__(self, reading: Reading, targets: Collection[str]) -> Iterator[Finding]:
        for name, field in reading.extractor.schema.fields.items():
            if name not in targets:
                continue
            # An old price that is still on a page may well have become its former price.
            is_stable = field.kind.stability == 1
            unchanged = [then.get(name) for then, _ in reading.pairs if is_stable]
            for value, check, reason in _doubts(reading, name):
                if value not in unchanged and (check, reason) not in self.usual(name):
                    yield reading.finding(name, check, f"{shown(value)} {reason}")

    def _usual(self, name: str) -> set[tuple[str, str]]:
        return {
            (check, reason)
            for reading in self.known_good
            for value, check, reason in _doubts(reading, name)
            if any(then.get(name) == value for then, _ in reading.pairs)
        }


def objections(name: str, new: Sequence[Reading], old: Sequence[Reading]) -> Iterator[Finding]:
    """Ask the field's type to compare a new selector's values with the known-good ones."""
    kind = new[0].extractor.schema.fields[name].kind
    for sample, reason in kind.objections(list(_samples(name, new)), list(_samples(name, old))):
        yield Finding(name, "semantics", f"{sample.subject.page.url}: '{sample.value}' {reason}")


def _samples(name: str, readings: Sequence[Reading]) -> Iterator[Sample]:
    for reading in readings:
        field, locale = reading.extractor.schema.fields[name], reading.extractor.locale
        recorded, in_rows = [then.get(name) for then, _ in reading.pairs], bool(reading.layout.rows)
        for record in reading.extraction.records:
            found = record.values[name]
            if found.value is not None and not isinstance(found.value, list):
                subject = Subject(found.nodes[0], field, reading.page, locale=locale)
                is_expected = field.required_in(record.typed()) or not field.required
                yield Sample(
                    found.value, subject, in_rows, is_expected, plain(found.value) in recorded
                )


def _doubts(reading: Reading, name: str) -> Iterator[tuple[object, str, str]]:
    page, layout, extractor = reading.page, reading.layout, reading.extractor
    rows, scope = matches(layout.rows, page), matches(layout.scope, page)
    field = extractor.schema.fields[name]
    for record, row in zip_longest(reading.extraction.records, rows[: len(reading.records)]):
        value = record.values[name]
        if value.value is not None:
            value = replace(value, nodes=tuple(map(_innermost, value.nodes)))
            found = doubts(value, field, page, row=row, scope=scope, locale=extractor.locale)
            # A waived doubt must not count as usual, or it would excuse the next selector too.
            found = [doubt for doubt in found if doubt[0] not in layout.waived(name)]
            yield from ((record.plain()[name], check, reason) for check, reason in found)


def _innermost(node: Node) -> Node:
    """Narrow a regex match to its own element, so that a large block cannot hide that element."""
    if node.element is None or not node.text or node.attribute or node.data is not None:
        return node
    children = (Node(child) for child in node.element if isinstance(child.tag, str))
    holders = [child for child in children if node.text in text_of(child)]
    if len(holders) != 1:
        return node
    inner = _innermost(replace(holders[0], text=node.text))
    return Node(inner.element)


def regressions(reading: Reading, example: Example) -> Iterator[Finding]:
    label = f" (fixture {example.name})" if example.name else ""
    for target, detail in _differences(reading, example):
        yield reading.finding(target, "regression", detail + label)


def targets_in(example: Example) -> set[str]:
    """Return the targets for which a fixture has recorded values."""
    fields = {name for record in example.records for name in record}
    return fields | {FOLLOW + name for name in example.links} | {ROWS, LAYOUT}


def _differences(reading: Reading, example: Example) -> Iterator[tuple[str, str]]:
    if reading.extraction.layout is None:
        yield LAYOUT, "no layout fits this known-good page"
        return
    for name, recorded in example.links.items():
        found = reading.output(FOLLOW + name)
        if lost := [url for url in recorded if url not in found]:
            yield FOLLOW + name, f"{len(lost)} of {len(recorded)} links are lost, such as {lost[0]}"
        elif extra := [url for url in found if url not in recorded]:
            yield FOLLOW + name, f"follows {extra[0]}, which was not recorded"
    if len(reading.records) == len(example.records):
        yield from _changed_values(reading, example)
    elif reading.extractor.schema.fields and (example.records or reading.layout.rows):
        yield ROWS, f"recorded {len(example.records)} records, read {len(reading.records)}"


def _changed_values(reading: Reading, example: Example) -> Iterator[tuple[str, str]]:
    fields = reading.extractor.schema.fields
    for then, now in zip(example.records, reading.records, strict=True):
        for name, recorded in then.items():
            if name not in fields or recorded == now[name]:
                continue
            if not fields[name].kind.same(recorded, now[name]):
                yield name, f"recorded {shown(recorded)}, read {shown(now[name])}"
