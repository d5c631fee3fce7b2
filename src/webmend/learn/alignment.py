"""A listing is repaired by aligning two tables: the known-good records, and a page's new rows.

Old and new pages seldom share a record. So each set of rows is judged by whether its columns fit
the schema, whatever its markup is like, and all the fields are assigned at once, one column each.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, product
from statistics import fmean

from lxml.html import HtmlElement

from webmend.extract import Record
from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.extract.unread import unread_rows
from webmend.learn.column_fit import FieldModel, Fit, as_text
from webmend.learn.columns import ROW_SIZE, columns_of, looked_at, row_sets
from webmend.learn.row_selectors import row_xpaths
from webmend.learn.targets import layout_of
from webmend.learn.tasks import Proposal, RepairTask
from webmend.page import Node, Page
from webmend.page.elements import has_at_most
from webmend.page.listings import is_advert
from webmend.page.text import text_of
from webmend.project.schema import Field
from webmend.project.selectors import Layout, Selector, Selectors

# These are hand-set like the scores that they apply to, in column_fit.py.
FLOOR = 2.0  # A column needs this score to be taken for a field.
OPTIONAL_FLOOR = 3.5  # An optional field may well have no column.
MARGIN = 0.8  # An assignment needs this lead over one that gives a field other values.
MORE_ROWS = 1.2  # A set gains this much for each field, for each time that it is e times as long.
KNOWN_ROWS = 3.0  # A column gains this much if it gives each known row its earlier value.
LEFT_OUT = 0.1  # Of the rows that are much like records, no more than this share may be left out.
# These limit the cost of a search.
RIVALS = 3  # columns for each field
SETS = 4  # sets of rows that are tried in full
SELECTORS = 60  # for each of those


@dataclass(frozen=True)
class Alignment:
    """An alignment is one set of rows, with the columns that could hold each field."""

    page: Page
    rows: list[HtmlElement]
    sample: list[Node]  # the rows that are looked at
    fits: Mapping[str, list[Fit]]  # the best first

    @cached_property
    def assigned(self) -> dict[str, Fit]:
        return _assign(self.fits)

    @cached_property
    def score(self) -> float:
        """Rows that hold several records each fit as well as the records do, but are fewer."""
        filled = [
            sum(v is not None for v in fit.values) / len(fit.values)
            for fit in self.assigned.values()
        ]
        records = len(self.rows) * max(filled, default=1)
        length = math.log(min(records, 50) + records / 20)
        return _total(self.assigned) + MORE_ROWS * len(self.assigned) * length

    def wraps(self, other: "Alignment") -> bool:
        """Tell whether these rows mostly hold several of the other's, and so would lose records."""
        own = set(self.rows)
        inside = sum(not own.isdisjoint(row.iterancestors()) for row in other.rows)
        return inside >= 2 * len(own)

    def rival_of(self, name: str) -> Fit | None:
        """Return a column with other values, which would serve the field about as well."""
        own = self.assigned[name]
        others = [fit for fit in self.fits[name] if not _overlap(fit, own)]
        second = _assign({**self.fits, name: others})
        return second.get(name) if _total(self.assigned) - _total(second) < MARGIN else None


def align(task: RepairTask) -> Proposal:
    """Propose a listing's rows and the fields that have a clear column, or nothing."""
    page = max(task.changed, key=lambda one: len(one.body))
    old, fields = layout_of(task.current, page), task.current.schema.fields
    is_markup = page.json is None and old.rows and not old.rows.json_
    if not (is_markup and fields) or {ROWS, *fields}.isdisjoint(task.targets):
        return Proposal()
    before = [(one.page, task.current(one.page).records) for one in task.known_good[:2]]
    models = {name: FieldModel(name, task, before) for name in fields}
    # Rows that still give most of their records stay as they are.
    now = task.current(page).records
    is_settled = ROWS not in task.targets and 2 * sum(_is_like_a_record(r) for r in now) > len(now)
    own = [record.row.element for record in now if record.row and record.row.element is not None]
    for sets in ([] if ROWS in task.targets else [own], [] if is_settled else row_sets(page)):
        found = filter(None, (_aligned(task, page, rows, models) for rows in sets if rows))
        ranked = sorted(found, key=lambda one: -one.score)[:SETS]
        for alignment in (one for one in ranked if not one.wraps(ranked[0])):
            if proposal := _proposal(task, alignment, old):
                return proposal
    return Proposal()


def _proposal(task: RepairTask, alignment: Alignment, old: Layout) -> Proposal | None:
    columns = {name: _selector(alignment, name, old) for name in alignment.assigned}
    if not (rows := _rows_selector(task, alignment, columns, old)):
        return None
    if rows == old.rows:
        # In the same rows, a field that raised no alarm moves only if it counted its way there.
        moving = (n for n in columns if n in task.targets or counts(old.fields.get(n)))
        columns = {name: columns[name] for name in moving}
    notes = {name: _note(alignment.assigned[name]) for name in columns}
    for name in list(columns):
        if rival := alignment.rival_of(name):
            both = f"{columns.pop(name)} and {rival.column.selector}"
            notes[name] = f"it is ambiguous: the columns {both} fit about equally well"
    notes[ROWS] = f"the columns of these {len(select(rows, alignment.page))} rows fit the schema"
    return Proposal({ROWS: rows} | columns, notes)


def counts(selector: Selector | None) -> bool:
    """Tell whether a selector finds its node by position."""
    return bool(selector and re.search(r"\[\d+\]|:nth-", selector.xpath or selector.css or ""))


def _aligned(
    task: RepairTask, page: Page, rows: list[HtmlElement], models: Mapping[str, FieldModel]
) -> Alignment | None:
    sample = [Node(row) for row in looked_at(rows) if has_at_most(row, ROW_SIZE)]
    sample = [row for row in sample if not is_advert(row)]
    if len(sample) < 2:
        return None
    columns, fits = columns_of(page, sample, set(rows)), {}
    # Text fits nearly anywhere, so the other types rule a set out sooner.
    for name, model in sorted(models.items(), key=lambda pair: pair[1].field.kind.is_text):
        fits[name] = _best(model.fits(columns, page, sample), model.field)
        if model.field.required is True and not fits[name]:
            return None
    alignment = Alignment(page, rows, sample, _by_known_rows(fits, task))
    missing = (models[name].field for name in models.keys() - alignment.assigned.keys())
    return (
        alignment if alignment.assigned and all(f.required is not True for f in missing) else None
    )


def _by_known_rows(fits: dict[str, list[Fit]], task: RepairTask) -> dict[str, list[Fit]]:
    """Favour the columns that give rows, which are known by their keys, their earlier values."""
    key, assigned = task.current.schema.key, _assign(fits)
    if not key or not assigned.keys() >= set(key):
        return fits
    known = {tuple(as_text(r.get(name)) for name in key): r for r in task.known_records}
    records = [known.get(one, {}) for one in zip(*(assigned[n].values for n in key), strict=True)]

    def rescored(name: str, fit: Fit) -> Fit:
        pairs = zip(records, fit.values, strict=True)
        alike = [as_text(r[name]) == value for r, value in pairs if r.get(name) is not None]
        if len(alike) < 3 or name in key:
            return fit
        is_optional = task.current.schema.fields[name].required is not True
        return replace(fit, score=fit.score + KNOWN_ROWS * (fmean(alike) - 0.4 * is_optional))

    return {
        name: _best((rescored(name, fit) for fit in options), task.current.schema.fields[name])
        for name, options in fits.items()
    }


def _best(fits: Iterable[Fit], field: Field) -> list[Fit]:
    """Keep the best columns that could hold a field, each by the cheapest way to its values."""
    floor = FLOOR if field.required is True else OPTIONAL_FLOOR
    ranked = sorted(fits, key=lambda fit: (-round(fit.score, 1), fit.column.cost))
    distinct = {fit.values: fit for fit in reversed(ranked) if fit.score >= floor}
    return sorted(distinct.values(), key=lambda fit: -fit.score)[: 2 * RIVALS]


def _assign(fits: Mapping[str, Sequence[Fit]]) -> dict[str, Fit]:
    """Give each field a column of its own, so that their scores add up to the most."""
    partial: list[dict[str, Fit]] = [{}]
    for name, options in fits.items():
        grown = [
            chosen | {name: fit}
            for chosen, fit in product(partial, options[:RIVALS])
            if not any(_is_shared(fit, other) for other in chosen.values())
        ]
        partial = sorted([*grown, *partial], key=_total, reverse=True)[:30]
    return partial[0]


def _total(assigned: Mapping[str, Fit]) -> float:
    return sum(fit.score for fit in assigned.values())


def _is_shared(a: Fit, b: Fit) -> bool:
    """Tell whether two columns read the same text. A link's address is not its text."""
    pairs = [(x[0], y[0]) for x, y in zip(a.column.cells, b.column.cells, strict=True) if x and y]
    return 2 * sum(_holds(x, y) or _holds(y, x) for x, y in pairs) > len(pairs)


def _holds(outer: Node, inner: Node) -> bool:
    if outer.text is not None or inner.attribute or inner.element is None:
        return outer == inner
    return outer.element in (inner.element, *inner.element.iterancestors())


def _overlap(a: Fit, b: Fit) -> bool:
    """Tell whether two columns are the same answer, or one is a part of the other."""
    pairs = [(x, y) for x, y in zip(a.values, b.values, strict=True) if x and y]
    return 2 * sum(x in y or y in x for x, y in pairs) > len(pairs)


def _selector(alignment: Alignment, name: str, old: Layout) -> Selector:
    """Keep the old selector if it gives just this column, unless it counts where a head is."""
    column, former = alignment.assigned[name].column, old.fields.get(name)
    if former and not former.json_ and not (counts(former) and column.selector.column):
        cells = [select(former, alignment.page, row) for row in alignment.sample]
        ours, theirs = ([list(map(text_of, cell)) for cell in one] for one in (cells, column.cells))
        if ours == theirs:
            return former
    return Selector.model_validate(column.selector.model_dump(by_alias=True))


def _note(fit: Fit) -> str:
    label = f", which is headed '{fit.column.label}'" if fit.column.label else ""
    return f"its values and names fit this column{label}"


def _rows_selector(
    task: RepairTask, alignment: Alignment, fields: dict[str, Selector], old: Layout
) -> Selector | None:
    """Choose a selector for those rows of the set that are records."""
    page, layout = alignment.page, Layout(fields=fields)
    records = {row: task.current.record(layout, page, Node(row)) for row in alignment.rows}
    good = [row for row, record in records.items() if not record.problems and _filled(record)]
    # A row that has most of a record is no stray, and to leave it out would hide its loss.
    faulty = sum(bool(r.problems) and _is_like_a_record(r) for r in records.values())
    if len(good) < 2 or faulty > LEFT_OUT * len(good) * (ROWS in task.targets):
        return None
    wanted, allowed = set(good), {*good, *(row for row in records if is_advert(Node(row)))}
    written = (Selector(xpath=xpath) for xpath in row_xpaths(page, alignment.rows, good))
    for rows in filter(None, islice(chain([old.rows], written), SELECTORS)):
        found = {node.element for node in select(rows, page)}
        is_right = wanted <= found <= allowed and rows not in task.refused(ROWS)
        if is_right and _fits_other_pages(task, page, Layout(rows=rows, fields=fields)):
            return rows
    return None


def _fits_other_pages(task: RepairTask, page: Page, layout: Layout) -> bool:
    """A test that suits one page's rows may leave out another's."""
    extractor = replace(task.current, selectors=Selectors(layouts=[layout]))
    others = (other for other in task.changed if other is not page)
    return not any(unread_rows(extractor, other, extractor(other)) for other in others)


def _filled(record: Record) -> int:
    return sum(value.value is not None for value in record.values.values())


def _is_like_a_record(record: Record) -> bool:
    return 3 * _filled(record) > 2 * len(record.values)
