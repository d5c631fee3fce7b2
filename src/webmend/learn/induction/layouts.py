"""This module learns a whole layout: whether a page has rows, which they are, and its fields."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any

from webmend.extract import Extractor, Record
from webmend.extract.select import select
from webmend.learn.induction.fields import FieldChoices, choose_fields
from webmend.learn.induction.matches import ValueMatch, fits, matches_of
from webmend.learn.induction.row_sets import RowSet, row_sets
from webmend.learn.induction.strays import share_filled, without_strays
from webmend.learn.nesting import nested_examples, relative
from webmend.learn.targets import SearchScope, Target
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.elements import lineage
from webmend.page.outline import outline_of
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector, Selectors

Expected = Mapping[str, Container[object]]

NOTHING: Expected = {}
PAGES, ROWS, SETS = 16, 48, 5  # These are cost limits.


@dataclass(frozen=True)
class LearntLayout:
    layout: Layout
    faults: dict[str, str] = field(default_factory=dict)  # why a known field has no sure selector
    notes: dict[str, str] = field(default_factory=dict)  # what a reviewer should check
    score: float = 0


def learn_layout(
    schema: Schema,
    examples: Sequence[Example],
    locale: str | None,
    others: Sequence[Page] = (),
    expected: Expected = NOTHING,
) -> LearntLayout:
    """Learn a layout that gives the examples' values.

    `others` are further pages of their kind. `expected` has all the values of some fields, if those
    are known.
    """
    learner = LayoutLearner(schema, examples, locale, others, expected)
    is_a_listing = any(len(example.records) > 1 for example in examples)
    sets = [one for one in learner.row_sets(least=2) if is_a_listing or learner.is_a_list(one)]
    in_rows, count = learner.best_of(sets)
    if in_rows and is_a_listing:
        return in_rows
    if is_a_listing:
        why = "the records that are given for one page stand in no rows that repeat"
        return LearntLayout(Layout(), dict.fromkeys(examples[0].records[0], why))
    # Rows that lack one value still win, since a positional selector would read one row alone.
    if in_rows and count > 1 and len(in_rows.faults) <= 1:
        return in_rows
    return learner.whole_pages


def learn_nested(
    target: Target, examples: Sequence[Example], outer: Selector | None, others: Sequence[Page] = ()
) -> Selector | None:
    """Learn a nested field as a listing, of which an example gives every row."""
    schema = Schema(fields=target.field.fields or {})
    if not (inner := [one for one in nested_examples(examples, target.name) if one.records]):
        return None
    learner, pages = LayoutLearner(schema, inner, target.locale, others), [e.page for e in inner]
    for row_set in learner.row_sets(least=1)[: 2 * SETS]:
        learnt = learner.in_rows(row_set)
        rows = learnt.layout.rows and relative(learnt.layout.rows, outer, pages)
        read = ([r.plain() for r in learner.records(learnt.layout, page)] for page in pages)
        is_whole = all(fits(target.field, e.records, v) for e, v in zip(inner, read, strict=True))
        if rows and not learnt.faults and (outer or is_whole):
            return Selector(rows=rows, fields=learnt.layout.fields)
    return None


class LayoutLearner:
    def __init__(
        self,
        schema: Schema,
        examples: Sequence[Example],
        locale: str | None,
        others: Sequence[Page],
        expected: Expected = NOTHING,
    ) -> None:
        self.schema, self.examples, self.locale = schema, examples, locale
        self.expected = expected
        known = {example.page.url for example in examples}
        self.others = [page for page in others if page.url not in known][:PAGES]
        self.pages = [*(example.page for example in examples), *self.others]
        self._found: dict[object, list[ValueMatch]] = {}

    def find(self, name: str, page: Page, given: Any) -> list[ValueMatch]:
        if given is None or page.json is not None or self.schema.fields[name].fields:
            return []
        if (key := (name, page, str(given))) not in self._found:
            found = matches_of(Target.of(name, self.schema, self.locale), page, given)
            self._found[key] = self._clicked(name, page, found) or found
        return self._found[key]

    def _clicked(self, name: str, page: Page, found: list[ValueMatch]) -> list[ValueMatch]:
        """A page may show a value twice, and a person's click says which is meant."""
        places = (e.places[name] for e in self.examples if e.page is page and name in e.places)
        tree, place = page.root.getroottree(), next(places, None)
        clicked = {e for e in page.root.iter("*") if tree.getpath(e) == place} if place else set()
        around = {holder for one in clicked for holder in islice(lineage(one), 2)}
        return [
            m for m in found if m.element in around or not clicked.isdisjoint(lineage(m.element))
        ]

    def row_sets(self, least: int) -> list[RowSet]:
        return row_sets(self.examples, self.pages, self.find, least)

    def records(self, layout: Layout, page: Page) -> list[Record]:
        return Extractor(self.schema, Selectors(layouts=[layout]), self.locale)(page).records

    def is_a_list(self, row_set: RowSet) -> bool:
        """Tell whether a lone example is one of these rows, rather than its page's only record."""
        scope, fields = row_set.known[0], self.schema.fields
        given = {n for n, value in scope.recorded.items() if value and not fields[n].fields}
        key, outline = given.intersection(self.schema.key), outline_of(scope.page)
        inside = row_set.inside & given
        is_most = 2 * len(inside) > len(given)
        # A row that holds the key needs fewer fields, since the page may give the others.
        is_keyed = not key.isdisjoint(inside) and (len(inside) > 1 or len(given) < 3)
        if not (is_keyed if key else is_most):
            return False
        # One value alone repeats in the paragraphs of a text too, and in a table of facts.
        if len(inside) == 1 and (not key or len(select(row_set.selector, scope.page)) < 3):
            return False
        if scope.page.json is not None:  # An object with the values at its top is the record.
            whole = self.whole_pages
            singles = (one for n, one in whole.layout.fields.items() if not fields[n].many)
            return bool(whole.faults) or any("[" in str(one) for one in singles if not one.rows)
        headline = outline.headline
        if headline is None or len(outline.similar_elements(headline)) > 1:
            return True
        found = (self.find(name, scope.page, scope.recorded[name]) for name in row_set.inside)
        names = (match.element for some in found for match in some if not match.keys)
        return not any(headline in lineage(element) for element in names)

    def best_of(self, sets: Sequence[RowSet]) -> tuple[LearntLayout | None, int]:
        """Return the layout that reads the most records, and its most on one page."""
        tried: list[tuple[tuple[float, ...], LearntLayout, int]] = []
        for row_set in sets[:SETS]:
            learnt = self.in_rows(row_set)
            read = [self.records(learnt.layout, page) for page in self.pages]
            good = [{self._identity(r) for r in some if self._is_whole(r, learnt)} for some in read]
            spare = sum(map(len, read)) - sum(map(len, good))  # They fail, or repeat another row.
            score = learnt.score - str(learnt.layout.rows).count("[") - len(tried) / 2
            rank = -len(learnt.faults), len(set().union(*good)) - spare, score
            tried.append((rank, learnt, max(map(len, good))))
        return max(tried, key=lambda one: one[0])[1:] if tried else (None, 0)

    @cached_property
    def whole_pages(self) -> LearntLayout:
        known = [SearchScope(e.page, None, e.records[0]) for e in self.examples]
        others = [SearchScope(page) for page in self.others]
        return self._layout(None, choose_fields(self.schema, self.locale, known, others, self.find))

    def in_rows(self, row_set: RowSet) -> LearntLayout:
        taken = [(scope.page, scope.row) for scope in row_set.known]
        by_page = [
            [SearchScope(p, row) for row in select(row_set.selector, p) if (p, row) not in taken]
            for p in self.pages
        ]
        each = (_spread(scopes, -(-ROWS // len(by_page))) for scopes in by_page)
        others = [scope for some in zip_longest(*each) for scope in some if scope]
        rows = {s.row.element for some in (row_set.known, *by_page) for s in some if s.row}
        members = {row for row in rows if row is not None}
        choices = choose_fields(
            self.schema, self.locale, row_set.known, others[:ROWS], self.find, members
        )
        return self._without_strays(self._layout(row_set.selector, choices))

    def _identity(self, record: Record) -> str:
        values = record.plain()
        key = [values[name] for name in self.schema.key]
        return str(key if any(key) else values)

    def _is_whole(self, record: Record, learnt: LearntLayout) -> bool:
        values = record.plain()
        problems = (problem for problem in record.problems if problem.field in learnt.layout.fields)
        is_expected = all(values[name] in some for name, some in self.expected.items())
        return not any(problems) and share_filled(record) > 0 and is_expected

    def _layout(self, rows: Selector | None, choices: FieldChoices) -> LearntLayout:
        found = choices.selectors
        for name in (name for name, own in self.schema.fields.items() if own.fields):
            target = Target.of(name, self.schema, self.locale)
            if nested := learn_nested(target, self.examples, rows, self.others):
                found[name] = nested
            elif any(record.get(name) for one in self.examples for record in one.records):
                choices.faults[name] = "no rows were found that give just these records"
        fields = {name: found[name] for name in self.schema.fields if name in found}
        score = sum(one.score for one in choices.chosen.values())
        return LearntLayout(Layout(rows=rows, fields=fields), choices.faults, choices.notes, score)

    def _without_strays(self, learnt: LearntLayout) -> LearntLayout:
        layout = learnt.layout
        rows = {
            record.row.element: (page, record, self._is_whole(record, learnt))
            for page in self.pages
            for record in self.records(layout, page)
            if record.row and record.row.data is None and record.row.element is not None
        }
        narrower, notes = without_strays(layout, self.schema, rows)
        return replace(
            learnt, layout=layout.model_copy(update={"rows": narrower}), notes=learnt.notes | notes
        )


def _spread(scopes: list[SearchScope], count: int) -> list[SearchScope]:
    return scopes[:: -(-len(scopes) // count)] if scopes else []
