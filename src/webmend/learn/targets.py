"""This module defines targets (fields, links and rows) and the scopes to search for them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.select import select
from webmend.fieldtypes import FieldType
from webmend.fieldtypes.base import NormalizedValue
from webmend.learn.similarity import record_words, row_words
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.page.headline import headline_text
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Layout, Selector

MAX_PAGES, MAX_ROWS_PER_PAGE, MAX_SCOPES = 12, 40, 60  # These are cost limits.
SAME_ROW = 0.5  # A row must hold this share of a record's distinctive words.


@dataclass(frozen=True)
class Target:
    name: str
    field: Field
    locale: str | None

    @classmethod
    def of(cls, name: str, schema: Schema, locale: str | None) -> "Target":
        if name == ROWS:
            return cls(name, Field(type="text", many=True, required=False), locale)
        if name.startswith(FOLLOW):
            return cls(name, Field(type="url", many=True, required=False), locale)
        return cls(name, schema.fields[name], locale)

    @cached_property
    def kind(self) -> FieldType:
        return self.field.kind

    @property
    def is_field(self) -> bool:
        return self.name != ROWS and not self.name.startswith(FOLLOW)

    def used(self, nodes: Sequence[Node]) -> tuple[Node, ...]:
        """Return all the nodes for a list, and only the first for a single value."""
        return tuple(nodes if self.field.many else nodes[:1])

    def selector_in(self, layout: Layout) -> Selector | None:
        if self.name == ROWS:
            return layout.rows
        if self.is_field:
            return layout.fields.get(self.name)
        return layout.follow.get(self.name.removeprefix(FOLLOW))


@dataclass(frozen=True, eq=False)
class SearchScope:
    """A scope is the page or row that holds one record."""

    page: Page
    row: Node | None = None
    recorded: Mapping[str, Any] = field(default_factory=dict)  # Its keys are targets.

    @property
    def is_data(self) -> bool:
        """Tell whether the scope is JSON, with no markup."""
        return self.page.json is not None or bool(self.row and self.row.data is not None)


def layout_of(current: Extractor, page: Page) -> Layout:
    """Return the layout that reads a page, or the newest if none fits."""
    return current.selectors.layouts[current.layout_index(page) or 0]


def scopes_for(
    target: Target, current: Extractor, examples: Sequence[Example], pages: Sequence[Page]
) -> list[SearchScope]:
    """Return the pages' scopes, which are rows for a field whose layout has them."""
    rows = (layout_of(current, page).rows if target.is_field else None for page in pages)
    return scopes_of(pages, rows, examples)


def scopes_of(
    pages: Sequence[Page], rows: Iterable[Selector | None], examples: Sequence[Example]
) -> list[SearchScope]:
    scopes = []
    for page, selector in zip(pages[:MAX_PAGES], rows, strict=False):
        scopes += row_scopes(page, selector, examples) if selector else [page_scope(page, examples)]
    return scopes[:MAX_SCOPES]


def page_scope(page: Page, examples: Sequence[Example]) -> SearchScope:
    example = next((e for e in examples if e.page is page), None) or _example_of(page, examples)
    if example is None:
        return SearchScope(page)
    links = {f"{FOLLOW}{name}": urls for name, urls in example.links.items()}
    record = example.records[0] if len(example.records) == 1 else {}
    return SearchScope(page, None, {**record, **links, ROWS: example.records})


def row_scopes(page: Page, rows: Selector, examples: Sequence[Example]) -> list[SearchScope]:
    own = [example for example in examples if example.page is page]
    records = [record for example in own or examples for record in example.records]
    marks = _distinctive_words(records)
    nodes = select(rows, page)[:MAX_ROWS_PER_PAGE]
    table = [[len(m & words) / (len(m) or 1) for m in marks] for words in map(row_words, nodes)]

    def record_in(shares: list[float]) -> Mapping[str, Any]:
        """Match a record to the row that has most of its words, whatever other rows share."""
        own = [i for i, share in enumerate(shares) if share == max(other[i] for other in table)]
        best = max(own, key=shares.__getitem__, default=None)
        return records[best] if best is not None and shares[best] >= SAME_ROW else {}

    return [
        SearchScope(page, row, record_in(shares)) for row, shares in zip(nodes, table, strict=True)
    ]


def _example_of(page: Page, examples: Sequence[Example]) -> Example | None:
    """Find the known-good page of the same record, by its URL or else by its headline."""
    for example in examples:
        if example.page.url == page.url:
            return example
    name = headline_text(page).casefold()
    named = [example for example in examples if headline_text(example.page).casefold() == name]
    headline = NormalizedValue.of_text(name).key
    if len(named) != 1 or len(named[0].records) != 1 or not headline:
        return None
    keys = (NormalizedValue.of_text(str(value)).key for value in named[0].records[0].values())
    return named[0] if headline in keys else None


def _distinctive_words(records: Sequence[Mapping[str, Any]]) -> list[frozenset[str]]:
    """Return each record's words, without those that many records share."""
    words = [record_words(record) for record in records]
    counts = Counter(word for each in set(words) for word in each)
    usual = {word for word, count in counts.items() if count > max(1, len(set(words)) / 3)}
    return [each - usual for each in words]
