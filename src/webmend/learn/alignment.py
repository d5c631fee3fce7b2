"""A listing is repaired by aligning two tables: the known-good records, and a page's new rows.

Old and new pages seldom share a record. So each set of rows is judged by whether its columns fit
the schema, whatever its markup is like, and all the fields are assigned at once, one column each.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice, product

from lxml.html import HtmlElement

from webmend.extract import Record
from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.learn.column_fit import FieldModel, Fit
from webmend.learn.columns import ROW_SIZE, columns_of, looked_at, row_sets
from webmend.learn.targets import layout_of
from webmend.learn.tasks import Proposal, RepairTask
from webmend.learn.xpaths import StepNamer, XPathWriter, tag_of
from webmend.page import Node, Page
from webmend.page.elements import has_at_most
from webmend.page.listings import is_advert
from webmend.page.outline import outline_of
from webmend.page.text import text_of
from webmend.project.selectors import Layout, Selector, Selectors

# These are hand-set like the scores that they apply to, in column_fit.py.
FLOOR = 2.0  # A column needs this score to be taken for a field.
MARGIN = 0.8  # An assignment needs this lead over one that gives a field other values.
MORE_ROWS = 1.2  # A set gains this much for each field, for each time that it is e times as long.
LEFT_OUT = 0.1  # Of the rows that are much like records, no more than this share may be left out.
# These limit the cost of a search.
RIVALS = 3  # columns for each field
SETS = 4  # sets of rows that are tried in full


@dataclass(frozen=True)
class Alignment:
    """An alignment is one set of rows, with the columns that could hold each field."""

    page: Page
    rows: list[HtmlElement]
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
        return _total(self.assigned) + MORE_ROWS * len(self.assigned) * math.log(
            min(records, 50) + records / 20
        )

    def rival_of(self, name: str) -> Fit | None:
        """Return a column with other values, which would serve the field about as well."""
        own = self.assigned[name]
        others = [fit for fit in self.fits[name] if not _overlap(fit, own)]
        second = _assign({**self.fits, name: others})
        return second.get(name) if _total(self.assigned) - _total(second) < MARGIN else None


def align(task: RepairTask) -> Proposal | None:
    """Propose the rows and every field of a listing. None means that no set of rows fits."""
    page = max(task.changed, key=lambda one: len(one.body))
    if page.json is not None or not task.current.schema.fields:
        return None
    old, fields = layout_of(task.current, page), task.current.schema.fields
    models = {name: FieldModel(name, task.current, task.known_good) for name in fields}
    required = {name for name, field in fields.items() if field.required is True}
    found = (_aligned(page, rows, models, required) for rows in row_sets(page))
    fitting = [one for one in found if one and one.assigned and required <= one.assigned.keys()]
    for alignment in sorted(fitting, key=lambda one: -one.score)[:SETS]:
        for name in alignment.assigned:
            if rival := alignment.rival_of(name):
                both = f"{alignment.assigned[name].column.selector} and {rival.column.selector}"
                note = f"it is ambiguous: the columns {both} fit {name} about equally well"
                return Proposal(notes=dict.fromkeys(task.targets, note))
        selectors = {name: _worded(alignment, name, old) for name in alignment.assigned}
        if rows := _rows_selector(task, alignment, selectors, old):
            notes = {name: _note(fit) for name, fit in alignment.assigned.items()}
            notes[ROWS] = f"the columns of these {len(select(rows, page))} rows fit the schema"
            return Proposal({ROWS: rows} | selectors, notes)
    return None


def _aligned(
    page: Page, rows: list[HtmlElement], models: Mapping[str, FieldModel], required: set[str]
) -> Alignment | None:
    sample = [
        row for row in looked_at(rows) if has_at_most(row, ROW_SIZE) and not is_advert(Node(row))
    ]
    if len(sample) < 2:
        return None
    columns, nodes, fits = columns_of(page, sample, set(rows)), list(map(Node, sample)), {}
    # Text fits nearly anywhere, so the other types rule a set out sooner.
    for name in sorted(models, key=lambda one: models[one].profile.target.kind.is_text):
        scored = filter(None, (models[name].fit(column, page, nodes) for column in columns))
        ranked = sorted(scored, key=lambda fit: (-round(fit.score, 1), fit.column.cost))
        distinct = {fit.values: fit for fit in reversed(ranked) if fit.score >= FLOOR}
        fits[name] = sorted(distinct.values(), key=lambda fit: -fit.score)[: 2 * RIVALS]
        if name in required and not fits[name]:
            return None
    return Alignment(page, rows, fits)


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
    return outer.element is inner.element or outer.element in inner.element.iterancestors()


def _overlap(a: Fit, b: Fit) -> bool:
    """Tell whether two columns are the same answer, or one is a part of the other."""
    pairs = [(x, y) for x, y in zip(a.values, b.values, strict=True) if x and y]
    return 2 * sum(x in y or y in x for x, y in pairs) > len(pairs)


def _worded(alignment: Alignment, name: str, old: Layout) -> Selector:
    """Keep the old selector if it still gives just this column, and is no mere position."""
    column, former = alignment.assigned[name].column, old.fields.get(name)
    selector = Selector.model_validate(column.selector.model_dump(by_alias=True))
    rows = [
        row
        for row in looked_at(alignment.rows)
        if has_at_most(row, ROW_SIZE) and not is_advert(Node(row))
    ]
    if former and not former.json_:
        cells = [select(former, alignment.page, Node(row)) for row in rows]
        texts = ([list(map(text_of, cell)) for cell in one] for one in (cells, column.cells))
        if next(texts) == next(texts):
            return former
    return selector


def _note(fit: Fit) -> str:
    label = f", which is headed '{fit.column.label}'" if fit.column.label else ""
    return f"its values and names fit this column{label}"


def _rows_selector(
    task: RepairTask, alignment: Alignment, fields: dict[str, Selector], old: Layout
) -> Selector | None:
    """Write a selector for the set's rows that are records, which leaves out heads and strays."""
    page, layout = alignment.page, Layout(fields=fields)
    extractor = replace(task.current, selectors=Selectors(layouts=[layout]))
    records = {row: extractor.record(layout, page, Node(row)) for row in alignment.rows}
    good = [row for row, record in records.items() if not record.problems and _filled(record)]
    # A row that has most of a record is no stray, and to leave it out would hide its loss.
    faulty = [row for row, r in records.items() if r.problems and 3 * _filled(r) > 2 * len(fields)]
    if len(good) < 2 or len(faulty) > LEFT_OUT * len(good):
        return None
    refused = [refusal.selector for refusal in task.refusals if refusal.target == ROWS]
    wanted, allowed = set(good), {*good, *(row for row in records if is_advert(Node(row)))}
    for selector in (
        old.rows,
        *(Selector(xpath=xpath) for xpath in islice(_row_xpaths(page, alignment.rows, good), 4000)),
    ):
        found = {node.element for node in select(selector, page)} if selector else set()
        if wanted <= found <= allowed and selector not in refused:
            return selector
    return None


def _filled(record: Record) -> int:
    return sum(value.value is not None for value in record.values.values())


def _row_xpaths(page: Page, rows: list[HtmlElement], good: list[HtmlElement]) -> Iterator[str]:
    """Yield XPaths for a set of rows, and then the same with one test or two of what a row has."""
    outline, namer = outline_of(page), StepNamer(frozenset(), ())
    writer = XPathWriter(good, outline, namer)
    bases = [
        *islice(writer.drafts(), 40),
        "/" + "/".join(tag_of(e) for e in reversed([good[0], *good[0].iterancestors()])),
    ]
    found = {base: outline.matches(outline.root, base) for base in bases}
    wanted = set(good)
    bases = [base for base in bases if wanted.issubset(found[base])]
    tests = [test for test in _tests(good[0]) if all(row.xpath(f"boolean({test})") for row in good)]
    passing = (
        {
            test: {
                row for base in bases[:8] for row in found[base] if row.xpath(f"boolean({test})")
            }
            for test in tests
        }
        if not any(set(found[b]) == wanted for b in bases)
        else {}
    )
    yield from (base for base in bases if len(found[base]) <= len(rows))
    for chosen in (*combinations(passing, 1), *combinations(passing, 2)):
        for base in bases[:8]:
            if set(found[base]).intersection(*map(passing.__getitem__, chosen)) == wanted:
                yield base + "".join(f"[{test}]" for test in chosen)


def _tests(row: HtmlElement) -> Iterator[str]:
    children = [tag_of(child) for child in row.iterchildren("*")]
    places = [f"{tag}[{children[: n + 1].count(tag)}]" for n, tag in enumerate(children[:12])]
    yield from dict.fromkeys(children)
    yield from (*places[1:], ".//a/@href", "not(th)", "not(.//table)")
    yield from (f"{place}//a/@href" for place in places)
    yield from (f"normalize-space({place})" for place in places)
    yield from (f"translate({place}, '0123456789', '') != {place}" for place in (".", *places))
    yield from (
        f"following-sibling::*[1][self::{tag_of(one)}]" for one in islice(row.itersiblings("*"), 1)
    )
