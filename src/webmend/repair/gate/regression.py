"""Regression: a known-good page still gives what was recorded for it."""

from collections.abc import Iterator

from webmend.extract.results import FOLLOW, LAYOUT, ROWS
from webmend.learn.tasks import Example
from webmend.repair.gate.reading import Finding, Reading, shown


def regressions(reading: Reading, example: Example) -> Iterator[Finding]:
    label = f" (fixture {example.name})" if example.name else ""
    for target, detail in _differences(reading, example):
        yield reading.finding(target, "regression", detail + label)


def vouched_for(example: Example) -> set[str]:
    """The targets that a fixture has a say on."""
    fields = {name for record in example.records for name in record}
    return fields | {FOLLOW + name for name in example.links} | {ROWS, LAYOUT}


def _differences(reading: Reading, example: Example) -> Iterator[tuple[str, str]]:
    if reading.extraction.layout is None:
        yield LAYOUT, "no layout fits this known-good page"
        return
    for name, recorded in example.links.items():
        found = reading.output(FOLLOW + name)
        if lost := [url for url in recorded if url not in found]:
            yield FOLLOW + name, f"{len(lost)} of {len(recorded)} links are lost, such as {lost[0]}"
        elif extra := [url for url in found if url not in recorded]:
            yield FOLLOW + name, f"follows {extra[0]}, which was not recorded"
    if len(reading.records) == len(example.records):
        yield from _changed_values(reading, example)
    elif reading.extractor.schema.fields and (example.records or reading.layout.rows):
        yield ROWS, f"recorded {len(example.records)} records, read {len(reading.records)}"


def _changed_values(reading: Reading, example: Example) -> Iterator[tuple[str, str]]:
    fields = reading.extractor.schema.fields
    for then, now in zip(example.records, reading.records, strict=True):
        for name, recorded in then.items():
            if name not in fields or recorded == now[name]:
                continue
            if not fields[name].kind.same(recorded, now[name]):
                yield name, f"recorded {shown(recorded)}, read {shown(now[name])}"
