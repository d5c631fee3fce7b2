"""A source says where a site's records come from, and how they are read."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from webmend.extract import Extractor, Record
from webmend.learn.induction.matches import fits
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
    extractor: Extractor  # Its schema has only the fields that these pages give.
    examples: list[Example]  # They have no records if fields were matched by name alone.
    faults: dict[str, str] = field(default_factory=dict)  # why a field has no sure selector
    notes: dict[str, str] = field(default_factory=dict)  # what a reviewer should check
    is_induced: bool = False  # Its selectors can be chosen again, once more pages are known.
    precedent: str = ""  # This family of another site gave its selectors, so a short test will do.
    carried: Extractor | None = None  # It reads the listing's rows, for the schema's `carry`.

    @property
    def layout(self) -> Layout:
        return self.extractor.selectors.layouts[0]

    @property
    def known_good(self) -> list[Example]:
        return [example for example in self.examples if example.records]

    def with_layouts(self, layouts: list[Layout]) -> "Source":
        extractor = replace(self.extractor, selectors=Selectors(layouts=layouts))
        return replace(self, extractor=extractor)

    def with_schema(self, schema: Schema) -> "Source":
        return replace(self, extractor=replace(self.extractor, schema=schema))

    def identities(self, page: Page) -> set[str]:
        """Return an identifying string for each of the page's records that passes its checks."""
        key, records = self.extractor.schema.key, self.extractor(page).records
        sound = (record.plain() for record in records if not record.problems)
        return {
            str([values[name] for name in key] or values)
            for values in sound
            if any(value is not None for value in values.values())
        }


def without(schema: Schema, names: Collection[str]) -> Schema:
    fields = {name: one for name, one in schema.fields.items() if name not in names}
    key = schema.key if fields.keys() >= set(schema.key) else []
    return schema.model_copy(update={"fields": fields, "key": key})


def unmet(source: Source) -> list[str]:
    """List how the source fails its examples. A wrong example spoils all, so it is blamed alone."""
    failing = [example for example in source.examples if any(_faults(source, example))]
    wrong = [e for e in failing if any(missing(r.values(), e.page.text) for r in e.records)]
    return list(dict.fromkeys(fault for e in wrong or failing for fault in _faults(source, e)))


def whole_examples(source: Source) -> list[Example]:
    """Return the examples as the gate needs them: as they are read, with an entry for each row."""
    schema = source.extractor.schema
    return [
        replace(example, records=[_known(record, example, schema) for record in records])
        for example in source.known_good
        for records in [source.extractor(example.page).records]
    ]


def differences(values: Mapping[str, Any], known: Mapping[str, Any], schema: Schema) -> list[str]:
    given = (name for name in known if name in schema.fields)
    return [name for name in given if not fits(schema.fields[name], known[name], values.get(name))]


def _known(record: Record, example: Example, schema: Schema) -> dict[str, Any]:
    values = record.plain()
    known = next((one for one in example.records if not differences(values, one, schema)), {})
    return {name: values[name] for name in known if name in values}


def _faults(source: Source, example: Example) -> Iterator[str]:
    records, schema = source.extractor(example.page).records, source.extractor.schema
    if not source.layout.fields or not records:
        yield "none of the fields was found"
        return
    for known in example.records or [{}]:
        record = min(
            records, key=lambda r: (len(differences(r.plain(), known, schema)), len(r.problems))
        )
        differing = differences(record.plain(), known, schema)
        for name in differing:
            read = record.plain()[name]
            found = "was not found" if read is None else f"reads as {read!r:.60}"
            yield f"{name} {known[name]!r:.60} {found}"
        yield from (f"{p.field}: {p.reason}" for p in record.problems if p.field not in differing)
