"""This module infers selectors from a callback's output alone, so a verdict runs no code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.examples import learn
from webmend.learn.tasks import Example
from webmend.project.schema import Schema, Unless
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.repair.gate.reading import selectors_of
from webmend.repair.known_good import in_turn

PAGES = 8


@dataclass(frozen=True)
class InferredSelectors:
    extractor: Extractor  # Its schema has only the fields that it explains.
    examples: list[Example]  # On these pages it gives exactly what the callback gave.

    @property
    def targets(self) -> list[str]:
        return list(selectors_of(self.extractor.selectors.layouts[0]))


def infer_selectors(
    schema: Schema, examples: Sequence[Example], targets: Collection[str]
) -> InferredSelectors:
    """Learn selectors from some examples, and keep those that reproduce all the examples."""
    wanted = narrowed(schema, targets)
    links = {t.removeprefix(FOLLOW) for t in targets if t.startswith(FOLLOW)}
    examples = [
        _trimmed(e, wanted, links)
        for e in varied(schema, examples)
        if e.records or not wanted.fields
    ]
    records = [(example.page.url, record) for example in examples for record in example.records]
    own_address = {name for name in wanted.fields if all(r[name] == url for url, r in records)}
    proposal = learn(narrowed(wanted, wanted.fields.keys() - own_address), examples[:PAGES])
    found = {
        name: selector
        for name, selector in proposal.selectors.items()
        if name not in wanted.fields or any(record[name] is not None for _, record in records)
    }
    misread = _misread(_extractor(wanted, found), examples)
    extractor = _extractor(wanted, {t: s for t, s in found.items() if t not in misread})
    links = set(extractor.selectors.layouts[0].follow)
    examples = [_trimmed(example, extractor.schema, links) for example in examples]
    return InferredSelectors(extractor, examples)


def varied(schema: Schema, examples: Sequence[Example]) -> list[Example]:
    """Reorder the examples so that each variety of page comes in turn."""
    varieties: dict[object, list[Example]] = {}
    for example in sorted(examples, key=lambda example: example.page.url):
        first = example.records[0] if example.records else {}
        varieties.setdefault((schema.variety(first), frozenset(example.links)), []).append(example)
    return in_turn(varieties.values())


def agrees(extractor: Extractor, example: Example, name: str) -> bool:
    read = [record.plain().get(name) for record in extractor(example.page).records]
    given = [record.get(name) for record in example.records]
    return extractor.schema.fields[name].kind.same(read, given)


def _misread(extractor: Extractor, examples: Sequence[Example]) -> set[str]:
    return {
        name
        for example in examples
        for name in extractor.schema.fields
        if not agrees(extractor, example, name)
    }


def _extractor(schema: Schema, found: dict[str, Selector]) -> Extractor:
    layout = Layout(
        rows=found.get(ROWS),
        fields={name: found[name] for name in schema.fields if name in found},
        follow={t.removeprefix(FOLLOW): s for t, s in found.items() if t.startswith(FOLLOW)},
    )
    return Extractor(narrowed(schema, layout.fields), Selectors(layouts=[layout]))


def narrowed(schema: Schema, names: Collection[str]) -> Schema:
    """Keep only the named fields. One becomes optional if the field that excuses it is gone."""
    fields = {name: field for name, field in schema.fields.items() if name in names}
    for name, field in fields.items():
        if isinstance(field.required, Unless) and not field.required.unless.keys() <= fields.keys():
            fields[name] = field.model_copy(update={"required": False})
    return Schema(fields=fields)


def _trimmed(example: Example, schema: Schema, links: Collection[str]) -> Example:
    records = [{name: record.get(name) for name in schema.fields} for record in example.records]
    followed = {name: example.links.get(name, []) for name in links}
    return replace(example, records=records if schema.fields else [], links=followed)
