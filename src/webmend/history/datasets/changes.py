"""What is new, changed or gone between two states of a table."""

from collections.abc import Iterator
from typing import Any

from webmend.history.datasets.entries import Entries, Entry
from webmend.history.datasets.keys import meaning
from webmend.history.datasets.table import Table


def changes(table: Table, before: Entries, after: Entries) -> Iterator[dict[str, Any]]:
    """Whole records, with what happened in `_meta`. Turning stale is no change."""
    for identity, entry in after.items():
        if identity not in before:
            yield table.record(entry, change="new")
        elif differences := _differences(table, before[identity], entry):
            yield table.record(entry, change="changed", changes=differences)
    for identity, entry in before.items():
        if identity not in after:
            yield table.record(entry, change="gone")


def _differences(table: Table, old: Entry, new: Entry) -> dict[str, dict[str, Any]]:
    fields = table.fields_of(new)
    return {
        name: {"old": old.values.get(name), "new": new.values.get(name)}
        for name in fields or old.values | new.values
        if meaning(old.values.get(name), fields.get(name))
        != meaning(new.values.get(name), fields.get(name))
    }
