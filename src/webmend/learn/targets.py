"""Fields, links and rows, seen alike: each is a target that is looked for in scenes."""

from collections import Counter
from collections.abc import Mapping, Sequence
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

ROWS_PER_PAGE = 40
SAME_ROW = 0.5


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

    def selector_in(self, layout: Layout) -> Selector | None:
        if self.name == ROWS:
            return layout.rows
        if self.is_field:
            return layout.fields.get(self.name)
        return layout.follow.get(self.name.removeprefix(FOLLOW))


@dataclass(frozen=True, eq=False)
class SearchScope:
    """Where one record stands: a page, or one of its rows."""

    page: Page
    row: Node | None = None
    recorded: Mapping[str, Any] = field(default_factory=dict)  # by target, if the record is known

    @property
    def is_data(self) -> bool:
        """Whether it is JSON through and through, with nothing for a reader to see."""
        return self.page.json is not None or bool(self.row and self.row.data is not None)


def layout_of(current: Extractor, page: Page) -> Layout:
    """The layout that reads a page. One that fits none is compared with the newest."""
    return current.selectors.layouts[current.layout_index(page) or 0]


def page_scope(page: Page, examples: Sequence[Example]) -> SearchScope:
    twin = next((e for e in examples if e.page is page), None) or _twin(page, examples)
    if twin is None:
        return SearchScope(page)
    links = {f"{FOLLOW}{name}": urls for name, urls in twin.links.items()}
    record = twin.records[0] if len(twin.records) == 1 else {}
    return SearchScope(page, None, {**record, **links, ROWS: twin.records})


def row_scopes(page: Page, rows: Selector, examples: Sequence[Example]) -> list[SearchScope]:
    own = [example for example in examples if example.page is page]
    records = [record for example in own or examples for record in example.records]
    marks = _distinctive_words(records)

    nodes = select(rows, page)[:ROWS_PER_PAGE]
    table = [[len(m & words) / (len(m) or 1) for m in marks] for words in map(row_words, nodes)]

    def record_in(shares: list[float]) -> Mapping[str, Any]:
        """A record is in the row that has the most of it, however much its neighbours share."""
        own = [i for i, share in enumerate(shares) if share == max(other[i] for other in table)]
        best = max(own, key=shares.__getitem__, default=None)
        return records[best] if best is not None and shares[best] >= SAME_ROW else {}

    return [
        SearchScope(page, row, record_in(shares)) for row, shares in zip(nodes, table, strict=True)
    ]


def _twin(page: Page, examples: Sequence[Example]) -> Example | None:
    """The known-good page of the same record, which a redesign may have given a new address."""
    for example in examples:
        if example.page.url == page.url:
            return example
    name = headline_text(page).casefold()
    named = [example for example in examples if headline_text(example.page).casefold() == name]
    headline = NormalizedValue.of_text(name).key
    if len(named) == 1 and len(named[0].records) == 1 and headline:
        values = named[0].records[0].values()
        return (
            named[0]
            if any(NormalizedValue.of_text(str(v)).key == headline for v in values)
            else None
        )
    return None


def _distinctive_words(records: Sequence[Mapping[str, Any]]) -> list[frozenset[str]]:
    """For each record, its words less those that many records share."""
    words = [record_words(record) for record in records]
    counts = Counter(word for each in set(words) for word in each)
    usual = {word for word, count in counts.items() if count > max(1, len(set(words)) / 3)}
    return [each - usual for each in words]
