"""A page and a selector version to records: the one function behind crawl, replay and benchmark."""

from dataclasses import dataclass

from webmend.extract.page import Page
from webmend.extract.results import LAYOUT, Extraction, Node, Problem, Record, Value
from webmend.extract.select import select
from webmend.extract.values import read
from webmend.project import Family
from webmend.project.checks import RecordCheck
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Layout, Selectors

LINKS = Field(type="url", many=True, required=False)


@dataclass(frozen=True)
class Extractor:
    schema: Schema
    selectors: Selectors
    locale: str | None = None
    check: RecordCheck | None = None

    @classmethod
    def of(cls, family: Family, version: int | None = None) -> "Extractor":
        """For one of a family's versions, by default the stable one."""
        schema, track = family.schema(), family.selectors
        selectors = track.load(version or track.rollout().stable or 1, fields=schema.fields)
        return cls(schema, selectors, family.locale(), family.check())

    def __call__(self, page: Page) -> Extraction:
        index = self.layout_index(page)
        if index is None:
            return Extraction(None, page_problems=[Problem(LAYOUT, "schema", "no layout fits")])
        layout = self.selectors.layouts[index]
        rows: list[Node | None] = [*select(layout.rows, page)] if layout.rows else [None]
        records = [self._record(layout, page, row) for row in rows] if self.schema.fields else []
        links = {
            name: [str(url) for url in found] if isinstance(found, list) else []
            for name, selector in layout.follow.items()
            for found in [read(select(selector, page), LINKS, page).value]
        }
        return Extraction(index, records, links)

    def layout_index(self, page: Page) -> int | None:
        for index, layout in enumerate(self.selectors.layouts):
            if layout.since and not (page.fetched_at and page.fetched_at >= layout.since):
                continue
            if not layout.when or select(layout.when, page):
                return index
        return None

    def _record(self, layout: Layout, page: Page, row: Node | None) -> Record:
        values = {
            name: read(select(selector, page, row), field, page, self.locale, selector.scale)
            if (selector := layout.fields.get(name))
            else Value(None, reason="no selector")
            for name, field in self.schema.fields.items()
        }
        typed = {name: value.value for name, value in values.items()}
        problems = [
            Problem(name, "schema", f"required, but {value.reason}")
            for name, value in values.items()
            if value.value is None and self.schema.fields[name].required_in(typed)
        ]
        return Record(values, problems)
