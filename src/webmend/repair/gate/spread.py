"""What only several pages show about a field."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from webmend.fieldtypes import FieldType
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.repair.gate.reading import WARNING, Finding, Reading, shown

BY_CHANCE = 0.25  # one value on every page is believed if it is likelier than this


def spread(
    name: str, changed: Sequence[Reading], known_good: Sequence[Example], *, new: bool
) -> Iterator[Finding]:
    recorded = [r[name] for example in known_good for r in example.records if name in r]
    if not any(reading.output(name) for reading in changed):
        yield from _absence(name, changed, recorded, new=new)
        return
    if not changed[0].layout.rows:
        yield from _same_record(name, changed, new=new)
    if new:
        yield from _sameness(name, changed, [value for value in recorded if value is not None])


def _absence(
    name: str, changed: Sequence[Reading], recorded: list[Any], *, new: bool
) -> Iterator[Finding]:
    field = changed[0].extractor.schema.fields[name]
    records = [record for reading in changed for record in reading.records]
    if records and field.required and not any(map(field.required_in, records)):
        yield Finding(name, WARNING, "rightly absent from every changed page, so not tested there")
    elif new:
        yield Finding(name, "schema", "yields nothing on any changed page")
    elif len(records) > 1 and len(recorded) > 1 and None not in recorded:
        detail = "yields nothing on any changed page, while every known-good record has it"
        yield Finding(name, "schema", detail)
    elif len(dropped := list(_dropped(name, changed))) > 1:
        yield from dropped
    elif any(value is not None for value in recorded):
        yield Finding(name, WARNING, "yields nothing on any changed page, so not tested there")


def _dropped(name: str, changed: Sequence[Reading]) -> Iterator[Finding]:
    """Recorded values that no field reads now. After a sale, the was-price is read as the price."""
    kind = changed[0].extractor.schema.fields[name].kind
    for reading in changed:
        for then, now in reading.pairs:
            value = then.get(name)
            if value not in now.values() and _is_shown(value, kind, reading.page):
                detail = f"recorded {shown(value)}, read nothing, though the page still shows it"
                yield reading.finding(name, "regression", detail)


def _sameness(name: str, changed: Sequence[Reading], recorded: list[Any]) -> Iterator[Finding]:
    distinct = {reading.page.url: reading for reading in changed}.values()
    values = [value for reading in distinct for value in reading.output(name)]
    if len(values) < 2 or not recorded or any(value != values[0] for value in values):
        return
    before = [
        str(then[name])
        for reading in distinct
        for then, now in reading.pairs
        if then.get(name) is not None and now[name] is not None
    ]
    commonest = max(Counter(map(str, recorded)).values()) / len(recorded)
    unlikely = commonest ** (len(values) - 1) <= BY_CHANCE
    if len(set(before)) > 1 or (unlikely and len(before) < len(values)):
        alike = changed[0].extractor.schema.fields[name].kind.has_few_values
        detail = f"all {len(values)} records give {shown(values[0])}, where known-good ones differ"
        yield Finding(name, WARNING if alike else "semantics", detail)


def _same_record(name: str, changed: Sequence[Reading], *, new: bool) -> Iterator[Finding]:
    """A known-good URL still shows its record, though a value may really have changed."""
    schema = changed[0].extractor.schema
    kind = schema.fields[name].kind
    seen = [
        (reading, then[name], now[name])
        for reading in changed
        for then, now in reading.pairs
        if then.get(name) is not None
    ]
    differing = [(reading, then, now) for reading, then, now in seen if not kind.same(then, now)]
    for reading, then, now in differing:
        detail = f"recorded {shown(then)} for this URL, read {shown(now)}"
        if name in schema.key:
            yield reading.finding(name, "regression", f"{detail}: a key must not change")
        elif (
            new
            and len(differing) == len(seen)
            and _is_shown(then, kind, reading.page)
            and kind.is_far(then, now)
        ):
            yield reading.finding(name, "regression", f"{detail}, though the page still shows it")
        else:
            yield reading.finding(name, WARNING, detail)


def _is_shown(stored: object, kind: FieldType, page: Page) -> bool:
    return isinstance(stored, str) and kind.is_shown(stored, page)
