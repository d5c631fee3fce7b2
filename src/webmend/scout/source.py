"""A source says where a site's records come from, and how they are read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from webmend.extract import Extractor, Record
from webmend.learn.similarity import missing
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selectors
from webmend.project.strategy import Strategy
from webmend.skills.playbook import ProbeName

CHEAPEST_FIRST: dict[ProbeName, str] = {
    "json_ld": "JSON-LD in the server's HTML",
    "app_state": "JSON embedded in the server's HTML",
    "html": "the server's HTML",
    "api": "the page's own API call",
    "render": "the page as a browser renders it",
}


@dataclass(frozen=True)
class Source:
    probe: ProbeName
    strategy: Strategy
    extractor: Extractor
    examples: list[Example]  # They have no records if fields were matched by name alone.

    @property
    def layout(self) -> Layout:
        return self.extractor.selectors.layouts[0]

    @property
    def known_good(self) -> list[Example]:
        return [example for example in self.examples if example.records]

    def with_layouts(self, layouts: list[Layout]) -> "Source":
        extractor = replace(self.extractor, selectors=Selectors(layouts=layouts))
        return replace(self, extractor=extractor)

    def identities(self, page: Page) -> set[str]:
        """Return an identifying string for each of the page's records that passes its checks."""
        key, records = self.extractor.schema.key, self.extractor(page).records
        sound = (record.plain() for record in records if not record.problems)
        return {
            str([values[name] for name in key] or values)
            for values in sound
            if any(value is not None for value in values.values())
        }


def unmet(source: Source) -> list[str]:
    """List how the source fails its examples. A wrong example spoils all, so it is blamed alone."""
    failing = [example for example in source.examples if any(_faults(source, example))]
    wrong = [e for e in failing if any(missing(r.values(), e.page.text) for r in e.records)]
    return list(dict.fromkeys(fault for e in wrong or failing for fault in _faults(source, e)))


def whole_examples(source: Source) -> list[Example]:
    """Return the examples with an entry for each row, as the gate needs. Unknown rows are empty."""
    if not source.layout.rows:
        return source.known_good
    schema = source.extractor.schema
    return [
        replace(example, records=[_known(record, example, schema) for record in records])
        for example in source.known_good
        for records in [source.extractor(example.page).records]
    ]


def _known(record: Record, example: Example, schema: Schema) -> dict[str, Any]:
    return next((known for known in example.records if not _differences(record, known, schema)), {})


def _faults(source: Source, example: Example) -> Iterator[str]:
    records, schema = source.extractor(example.page).records, source.extractor.schema
    if not source.layout.fields or not records:
        yield "none of the fields was found"
        return
    for known in example.records or [{}]:
        record = min(records, key=lambda r: (len(_differences(r, known, schema)), len(r.problems)))
        differing = _differences(record, known, schema)
        for name in differing:
            read = record.plain()[name]
            found = "was not found" if read is None else f"reads as {read!r:.60}"
            yield f"{name} {known[name]!r:.60} {found}"
        yield from (f"{p.field}: {p.reason}" for p in record.problems if p.field not in differing)


def _differences(record: Record, known: Mapping[str, Any], schema: Schema) -> list[str]:
    values = record.plain()
    return [n for n, value in known.items() if not schema.fields[n].kind.same(values[n], value)]
