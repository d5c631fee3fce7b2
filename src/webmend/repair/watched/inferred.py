"""Selectors that stand in for a callback's own, which are Python and cannot be read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.history.cases import Case
from webmend.learn.examples import learn
from webmend.learn.tasks import Example
from webmend.project.schema import Schema, Unless
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.repair.results import RepairEvidence
from webmend.repair.run_data import FamilyRunData
from webmend.repair.watched.output import CallbackOutput

PAGES = 8


@dataclass(frozen=True)
class InferredSelectors:
    extractor: Extractor  # its schema has only the fields that it explains
    examples: list[Example]  # on which it gives just what the callback gave
    unexplained: dict[str, str]  # why, by field

    @property
    def targets(self) -> list[str]:
        layout = self.extractor.selectors.layouts[0]
        links = [FOLLOW + name for name in layout.follow]
        return [*([ROWS] if layout.rows else []), *layout.fields, *links]


def infer_selectors(
    schema: Schema, examples: Sequence[Example], targets: Collection[str]
) -> InferredSelectors:
    """Learnt from some of the examples, and believed only if it gives back all of them."""
    wanted = _narrowed(schema, targets)
    links = {t.removeprefix(FOLLOW) for t in targets if t.startswith(FOLLOW)}
    examples = [
        _trimmed(e, wanted, links)
        for e in varied(schema, examples)
        if e.records or not wanted.fields
    ]
    own_address = {name for name in wanted.fields if _is_own_address(name, examples)}
    proposal = learn(_narrowed(wanted, wanted.fields.keys() - own_address), examples[:PAGES])
    found = {
        name: selector
        for name, selector in proposal.selectors.items()
        if name not in wanted.fields or any(r[name] is not None for r in _records(examples))
    }
    unexplained = dict.fromkeys(own_address, "it is the page's own address")
    unexplained |= _misread(_extractor(wanted, found), examples)
    for name in wanted.fields.keys() - found.keys():
        unexplained.setdefault(name, proposal.notes.get(name, "no page shows it"))
    extractor = _extractor(wanted, {t: s for t, s in found.items() if t not in unexplained})
    links = set(extractor.selectors.layouts[0].follow)
    examples = [_trimmed(example, extractor.schema, links) for example in examples]
    return InferredSelectors(extractor, examples, dict(sorted(unexplained.items())))


def varied(schema: Schema, examples: Sequence[Example]) -> list[Example]:
    """The same examples, taking each variety in turn."""
    varieties: dict[object, list[Example]] = {}
    for example in sorted(examples, key=lambda example: example.page.url):
        first = example.records[0] if example.records else {}
        varieties.setdefault((schema.variety(first), frozenset(example.links)), []).append(example)
    return [example for example in chain(*zip_longest(*varieties.values())) if example]


def agrees(extractor: Extractor, example: Example, name: str) -> bool:
    read = [record.plain().get(name) for record in extractor(example.page).records]
    given = [record.get(name) for record in example.records]
    return extractor.schema.fields[name].kind.same(read, given)


def _misread(extractor: Extractor, examples: Sequence[Example]) -> dict[str, str]:
    return {
        name: f"no selector gives its value on {example.page.url}"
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
    return Extractor(_narrowed(schema, layout.fields), Selectors(layouts=[layout]))


def _narrowed(schema: Schema, names: Collection[str]) -> Schema:
    """A field is optional once the field that could excuse it is left out."""
    fields = {name: field for name, field in schema.fields.items() if name in names}
    for name, field in fields.items():
        if isinstance(field.required, Unless) and not field.required.unless.keys() <= fields.keys():
            fields[name] = field.model_copy(update={"required": False})
    return Schema(fields=fields)


def _trimmed(example: Example, schema: Schema, links: Collection[str]) -> Example:
    records = [{name: record.get(name) for name in schema.fields} for record in example.records]
    followed = {name: example.links.get(name, []) for name in links}
    return replace(example, records=records if schema.fields else [], links=followed)


def _records(examples: Sequence[Example]) -> list[dict[str, Any]]:
    return [record for example in examples for record in example.records]


def _is_own_address(name: str, examples: Sequence[Example]) -> bool:
    return all(record[name] == e.page.url for e in examples for record in e.records)


CHANGED_PAGES = 10


def gather_watched(
    case: Case, now: FamilyRunData, baseline: FamilyRunData | None
) -> RepairEvidence:
    """Its targets are only those that a stand-in for the callback's selectors explains."""
    before = CallbackOutput(now.family, baseline.run if baseline else "")
    links = [target for target in case.targets if target.startswith(FOLLOW)]
    known = infer_selectors(before.schema, before.examples(), [*before.schema.fields, *links])
    named = {url for alarm in case.alarms for url in alarm.urls}
    known_urls = {example.page.url for example in known.examples}
    visits = sorted((v for v in now.kept if v.url in named), key=lambda v: v.url not in known_urls)
    targets = [target for target in known.targets if target in case.targets]
    return RepairEvidence(
        known.extractor, targets, known.examples, now.pages(visits[:CHANGED_PAGES])
    )
