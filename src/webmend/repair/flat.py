"""Proposers only say where values stand, so they get flat tasks: no clean-up, constant or nesting.

What a person wrote is put back afterwards, and so no proposer can write a value through it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from webmend.extract import Extractor
from webmend.extract.results import ROWS
from webmend.learn.nesting import relative
from webmend.learn.targets import layout_of
from webmend.learn.tasks import Example, Proposal, RepairTask
from webmend.project.schema import Field
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.repair.gate.reading import selectors_of

FOR_A_PERSON = "only a person may write a constant, a clean-up or the page's own URL"


def flat(current: Extractor) -> Extractor:
    """Leave out what is not read from a node. Read as text what is cleaned up or is markup."""
    fields, layouts = current.schema.fields, current.selectors.layouts
    written = [(name, one) for layout in layouts for name, one in layout.fields.items()]
    gone = {n for n, one in written if one.is_given} | {n for n in fields if fields[n].fields}
    raw = {name: _as_text(fields[name], one) for name, one in written if one.cleanups}
    raw |= {n: _as_text(f, None) for n, f in fields.items() if f.kind.is_markup and n not in raw}
    if not (gone or raw):
        return current
    kept = {name: raw.get(name, field) for name, field in fields.items() if name not in gone}
    key = [name for name in current.schema.key if name in kept]
    return replace(
        current,
        schema=current.schema.model_copy(update={"fields": kept, "key": key}),
        selectors=Selectors(layouts=[_flat_layout(layout, gone) for layout in layouts]),
        check=None,
    )


def _as_text(field: Field, selector: Selector | None) -> Field:
    joins, splits = (selector.join is not None, selector.split) if selector else (False, None)
    many = joins or (field.many and not splits)
    return field.model_copy(update={"type": "text", "values": None, "many": many})


def _flat_layout(layout: Layout, gone: set[str]) -> Layout:
    fields = {name: one.bare for name, one in layout.fields.items() if name not in gone}
    requests = {n: one for n, one in layout.requests.items() if gone.isdisjoint(one.placeholders)}
    return layout.model_copy(update={"fields": fields, "requests": requests})


def flat_examples(
    examples: Sequence[Example], current: Extractor, view: Extractor
) -> list[Example]:
    """Give the known-good pages the texts that their values were made from."""
    if view is current:
        return list(examples)
    found = []
    for example in examples:
        texts = [record.plain() for record in view(example.page).records]
        if len(texts) != len(example.records):
            texts = [{} for _ in example.records]
        records = [
            {n: text[n] for n in text if n in record} | _unchanged(record, current, view)
            for record, text in zip(example.records, texts, strict=True)
        ]
        found.append(replace(example, records=records))
    return found


def _unchanged(record: Mapping[str, Any], current: Extractor, view: Extractor) -> dict[str, Any]:
    own = current.schema.fields
    return {n: v for n, v in record.items() if n in own and view.schema.fields.get(n) is own[n]}


def flat_task(task: RepairTask) -> RepairTask:
    current = task.current
    if (view := flat(current)) is current:
        return task
    gone = current.schema.fields.keys() - view.schema.fields.keys()
    return replace(
        task,
        current=view,
        targets=[target for target in task.targets if target not in gone],
        known_good=flat_examples(task.known_good, current, view),
        refusals=[
            replace(r, selector=r.selector.bare) for r in task.refusals if r.target not in gone
        ],
        earlier={
            url: [_unchanged(record, current, view) for record in records]
            for url, records in task.earlier.items()
        },
    )


def restored(proposal: Proposal, layout: Layout) -> Proposal:
    """Give each proposed selector the clean-ups, or the nested fields, of the one it replaces."""
    old, selectors, malformed = selectors_of(layout), {}, dict(proposal.malformed)
    for target, selector in proposal.selectors.items():
        former = old.get(target)
        if selector != selector.bare or selector.is_given or selector.rows:
            malformed[target] = FOR_A_PERSON
        elif former and former.rows:
            selectors[target] = former.model_copy(update={"rows": selector})
        else:
            selectors[target] = selector.model_copy(update=former.cleanups if former else {})
    return Proposal(selectors, proposal.notes, malformed)


def nested_selector(task: RepairTask, name: str, new: Mapping[str, Selector]) -> Selector | None:
    """Put the selectors that were found for a nested field's listing back into one."""
    layout = layout_of(task.current, task.changed[0])
    old = layout.fields.get(name)
    rows = relative(new[ROWS], layout.rows, task.changed) if ROWS in new else old and old.rows
    fields = {**((old and old.fields) or {}), **{n: one for n, one in new.items() if n != ROWS}}
    return Selector(rows=rows, fields=fields) if rows and fields else None
