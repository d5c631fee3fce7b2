"""These checks compare a field's values across the rows of a listing."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from webmend.extract import Record
from webmend.page.elements import lineage
from webmend.page.tables import column_head, head_text
from webmend.page.text import text_of
from webmend.page.words import dice, stems, tokens
from webmend.repair.gate.reading import Finding, Reading, shown

LEAST_ROWS = 4  # Fewer known rows than this may all have changed.
CHANGED_SHARE = 0.7
SHORTEST = 5  # A shorter value stands in a row by chance.


def in_rows(
    name: str, known_good: Sequence[Reading], changed: Sequence[Reading]
) -> Iterator[Finding]:
    for reading in (reading for reading in changed if reading.layout.rows):
        yield from _known_rows(name, reading)
        yield from _mixed_columns(name, reading)
        yield from _other_column(name, reading, known_good)


def _known_rows(name: str, reading: Reading) -> Iterator[Finding]:
    """Check the rows whose records are known by their keys."""
    kind = reading.extractor.schema.fields[name].kind
    # Counts, prices and stock change by themselves, and addresses change with a design.
    if kind.stability < 1 or kind.is_number or kind.is_address or kind.has_few_values:
        return
    pairs = [(then[name], now) for then, now in reading.pairs if then.get(name) and now[name]]
    other = [(then, now) for then, now in pairs if _is_another(then, now[name])]
    rows = dict(zip(map(id, reading.records), reading.extraction.records, strict=True))
    passed_over = [
        (then, now)
        for then, now in other
        if len(str(then)) >= SHORTEST and str(then) in _row_text(rows[id(now)])
    ]
    is_most = len(pairs) >= LEAST_ROWS and len(other) > CHANGED_SHARE * len(pairs)
    if is_most or len(passed_over) > 1:
        then, now = (passed_over or other)[0]
        count = f"{len(other)} of {len(pairs)} known rows get another value"
        yield reading.finding(name, "semantics", f"{count}: {shown(now[name])} for {shown(then)}")


def _is_another(then: Any, now: Any) -> bool:
    """A value that is only written otherwise, or is more precise, is still the same value."""
    a, b = tokens(str(then)), tokens(str(now))
    is_a_part = "".join(a) in "".join(b) or "".join(b) in "".join(a)
    is_wordy = not any(map(str.isdigit, a))
    is_same_day = str(then)[:10] == str(now)[:10] and str(then)[4:5] == "-"
    return not (is_a_part or is_same_day or (is_wordy and dice(frozenset(a), frozenset(b)) >= 0.5))


def _row_text(record: Record) -> str:
    if record.row is None or record.row.data is None:
        return text_of(record.row) if record.row else ""
    return json.dumps(record.row.data, ensure_ascii=False)


def _mixed_columns(name: str, reading: Reading) -> Iterator[Finding]:
    """Find a field that reads another's column in some rows, as where two tables differ."""
    own = _heads(name, reading)
    for other in reading.layout.fields if len(own) > 1 else ():
        theirs = _heads(other, reading)
        if len(theirs) == 1 and theirs <= own:
            detail = f"in some rows it reads the column '{min(theirs)}', which holds {other}"
            yield reading.finding(name, "semantics", detail)


def _other_column(name: str, reading: Reading, known_good: Sequence[Reading]) -> Iterator[Finding]:
    """Find a field of a few recurring words that now reads none of them, under a strange head."""
    field, heads = reading.extractor.schema.fields[name], _heads(name, reading)
    old = [str(value) for one in known_good for value in one.output(name)]
    if not (heads and old and field.kind.is_text) or 2 * len(set(old)) > len(old):
        return
    usual = " ".join(head for one in known_good for head in _heads(name, one))
    is_named = stems(" ".join(heads)) & stems(f"{field.meaning} {usual}")
    if not (is_named or {*tokens(" ".join(old))} & {*tokens(str(reading.output(name)))}):
        detail = f"the column '{min(heads)}' has neither its name nor any of its known values"
        yield reading.finding(name, "semantics", detail)


def _heads(name: str, reading: Reading) -> set[str]:
    firsts = (r.values[name].nodes[:1] for r in reading.extraction.records)
    elements = (node.element for nodes in firsts for node in nodes if node.element is not None)
    cells = (next((one for one in lineage(e) if one.tag == "td"), None) for e in elements)
    return {head_text(column_head(cell)) for cell in cells if cell is not None} - {""}
