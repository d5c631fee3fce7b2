"""An extractor turns a page into records. Crawls, replays and benchmarks all use this one."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from webmend.extract.links import Links
from webmend.extract.merged_cells import refuse_shifted
from webmend.extract.results import LAYOUT, Extraction, Problem, Record
from webmend.extract.select import failed_test, select
from webmend.extract.values import read
from webmend.fieldtypes import Context
from webmend.fieldtypes.checks import Reason, Subject, fault
from webmend.fieldtypes.values import Typed, Value, plain, quoted
from webmend.page import Node, Page
from webmend.page.limits import MAX_ROWS, ROWS_SECONDS, Unreadable
from webmend.page.listings import is_advert
from webmend.project import Family, Project
from webmend.project.checks import RecordCheck
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Layout, Selectors

ASKS_FOR_ADVERTS = re.compile(r"\b(?:sponsored|promoted|is ad(?:vert\w*)?)\b")
MOST_ADVERTS = 3  # So many may outnumber the rows of a short list.


@dataclass(frozen=True)
class Extractor:
    schema: Schema
    selectors: Selectors
    locale: str | None = None
    check: RecordCheck | None = None
    project: Project | None = None  # Its own gate checks judge these selectors too.

    @classmethod
    def of(cls, family: Family, version: int | None = None) -> "Extractor":
        """Return the extractor for one of a family's versions, by default the stable one."""
        schema, track = family.schema(), family.selectors
        selectors = track.load(version or track.rollout().stable or 1, fields=schema.fields)
        return cls(schema, selectors, family.locale(), family.check(), family.project)

    def __call__(self, page: Page) -> Extraction:
        try:
            return self._extract(page)
        except Unreadable as error:
            return Extraction(None, page_problems=[Problem(LAYOUT, "schema", str(error))])

    def layout_index(self, page: Page) -> int | None:
        for index, layout in enumerate(self.selectors.layouts):
            if layout.since and not (page.fetched_at and page.fetched_at >= layout.since):
                continue
            if not layout.when or select(layout.when, page):
                return index
        return None

    def nested(self, name: str) -> "Extractor":
        """Return an extractor that reads a nested field's records as the rows of a listing."""
        if name not in self._nested:
            schema = Schema(fields=self.schema.fields[name].fields or {})
            layouts = [layout.nested(name) for layout in self.selectors.layouts]
            self._nested[name] = Extractor(schema, Selectors(layouts=layouts), self.locale)
        return self._nested[name]

    @cached_property
    def _nested(self) -> dict[str, "Extractor"]:
        return {}

    def _extract(self, page: Page) -> Extraction:
        if page.defect:
            raise Unreadable(page.defect)
        if (index := self.layout_index(page)) is None:
            raise Unreadable("no layout fits")
        layout = self.selectors.layouts[index]
        rows: list[Node | None] = [*select(layout.rows, page)] if layout.rows else [None]
        if len(rows) > MAX_ROWS:
            raise Unreadable(f"the page has more than {MAX_ROWS:,} rows")
        # A scope that matches nothing has nothing inside it.
        scope = (select(layout.scope, page) or [Node(None)]) if layout.scope else []
        rows = rows if self.schema.fields else []
        records = [self.record(layout, page, row, scope) for row in _in_time(rows)]
        refuse_shifted(records, layout.fields)
        records = self._marking_adverts(records)
        links = Links(layout, page, records)
        keys = {name: [link.key for link in found] for name, found in links.by_name.items()}
        posts = {one.key: one.post for found in links.by_name.values() for one in found if one.post}
        return Extraction(index, records, keys, links.problems, posts)

    def positions(self, page: Page, extraction: Extraction) -> dict[str, int]:
        """Give each link that belongs to a record the position of the first such record."""
        if not extraction.records:
            return {}
        links = Links(self.selectors.layouts[extraction.layout or 0], page, extraction.records)
        return {
            one.key if one.post else one.key.partition("#")[0]: at
            for one, at in reversed(list(links.positions()))
            if not extraction.records[at].is_advert
        }

    def _marking_adverts(self, records: list[Record]) -> list[Record]:
        """Where most rows are marked, or a field asks for the mark, the adverts are the records."""
        marked = [bool(record.row and is_advert(record.row)) for record in records]
        is_wanted = any(ASKS_FOR_ADVERTS.search(f.meaning) for f in self.schema.fields.values())
        is_usual = all(marked) or sum(marked) > max(len(records) / 2, MOST_ADVERTS)
        if not any(marked) or is_usual or is_wanted:
            return records
        return [
            replace(r, problems=[], warnings=r.problems + r.warnings, is_advert=True) if mark else r
            for r, mark in zip(records, marked, strict=True)
        ]

    def record(
        self, layout: Layout, page: Page, row: Node | None, scope: Sequence[Node] = ()
    ) -> Record:
        """Read and check the record of a page, or of one of its rows."""
        record = Record({}, row=row)
        for name, field in self.schema.fields.items():
            if field.fields and name in layout.fields:
                self._read_nested(record, name, layout, page, scope)
                continue
            value, failure = self._value(name, layout, page, row, scope)
            record.values[name] = value
            if failure:
                record.problems.append(Problem(name, failure[0], value.reason))
            elif not row and (warning := _disagreement(value, field, page)):
                record.warnings.append(Problem(name, "semantics", warning))
        self._check_presence(record)
        self._check_for_project(record)
        return record

    def _read_nested(
        self, record: Record, name: str, layout: Layout, page: Page, scope: Sequence[Node]
    ) -> None:
        """Read a field's own records. What is wrong with one of them is wrong with the field."""
        rows, many = select(layout.fields[name], page, record.row), self.schema.fields[name].many
        if len(rows) > MAX_ROWS:
            raise Unreadable(f"{name} has more than {MAX_ROWS:,} rows")
        if len(rows) > 1 and not many:
            reason = f"{len(rows)} rows match, and the field is not many"
            record.values[name] = Value(None, tuple(rows), reason, ambiguous=True)
            return
        inner, own = self.nested(name), layout.nested(name)
        found = record.nested[name] = [inner.record(own, page, r, scope) for r in _in_time(rows)]
        refuse_shifted(found, own.fields)
        values: list[Typed] = [one.typed() for one in found]
        value = (values if many else values[0]) if values else None
        record.values[name] = Value(value, tuple(rows), "" if rows else "no row matched")
        record.problems.extend(_owned_by(name, [p for one in found for p in one.problems]))
        record.warnings.extend(_owned_by(name, [p for one in found for p in one.warnings]))

    def _value(
        self, name: str, layout: Layout, page: Page, row: Node | None, scope: Sequence[Node]
    ) -> tuple[Value, Reason | None]:
        """Read a field, skipping matches with a fault. If only those have a value, say why."""
        field, selector = self.schema.fields[name], layout.fields.get(name)
        if not selector:
            return Value(None, reason="the layout has no selector for it"), None
        nodes, waived = select(selector, page, row), layout.waived(name)
        if not nodes and field.kind.is_a_test:
            nodes = failed_test(selector, page, row)
        faults = [
            fault(Subject(node, field, page, row, scope, self.locale), waived) for node in nodes
        ]
        sound = [node for node, found in zip(nodes, faults, strict=True) if not found]
        value = read(sound, field, page, self.locale, selector.scale)
        if value.value is not None or value.ambiguous:
            return value, None
        for node, failure in zip(nodes, faults, strict=True):
            seen = read([node], field, page, self.locale, selector.scale).value if failure else None
            if failure and seen is not None:
                reason = f"{quoted(str(plain(seen)))} {failure[1]}"
                return Value(None, (node,), reason), failure
        return value, None

    def _check_presence(self, record: Record) -> None:
        typed, failed = record.typed(), {problem.field for problem in record.problems}
        for name, value in record.values.items():
            if value.value is not None or name in failed:
                continue
            reason = f"ambiguous: {value.reason}" if value.ambiguous else value.reason
            if self.schema.fields[name].required_in(typed):
                reason = reason if value.ambiguous else f"required, but {reason}"
                record.problems.append(Problem(name, "schema", reason))
            elif value.ambiguous:
                record.warnings.append(Problem(name, "schema", reason))

    def _check_for_project(self, record: Record) -> None:
        if not self.check or record.problems:
            return
        for name, reason in self.check(record.typed()) or ():
            record.problems.append(Problem(name, "semantics", reason))
            if name in record.values:
                record.values[name] = Value(None, record.values[name].nodes, reason)


def _owned_by(name: str, problems: list[Problem]) -> list[Problem]:
    """Report the first problem of each nested field and check under the outer field's name."""
    firsts = {(p.field, p.check): p for p in reversed(problems)}.values()
    return [Problem(name, p.check, f"{p.field}: {p.reason}") for p in reversed(firsts)]


def _disagreement(value: Value, field: Field, page: Page) -> str | None:
    """Compare a visible value with the page's JSON-LD, which is often stale and so only warns."""
    if value.value is None or field.many or not field.kind.structured_name:
        return None
    told = field.kind.stated(Context(page, meaning=field.meaning))
    if not told or value.value in told:
        return None
    return f"the page shows {plain(value.value)}, but its structured data says {plain(told[0])}"


def _in_time(rows: Sequence[Node | None]) -> Iterator[Node | None]:
    deadline = time.process_time() + ROWS_SECONDS if len(rows) > 1 else None
    for row in rows:
        if deadline and time.process_time() > deadline:
            problem = f"the rows took more than {ROWS_SECONDS:g} s"
            raise Unreadable(f"{problem}: start a row's XPaths with .// and not with //")
        yield row
