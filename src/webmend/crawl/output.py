"""This module writes a crawl's records as they come, in JSON Lines."""

import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from webmend.crawl.reader import as_record
from webmend.errors import UsageError
from webmend.history.tables import Item, Output, Row
from webmend.project.schema import Schema

STDOUT = Path("-")
SHEETS, UNKNOWN = (".csv", ".parquet"), (".xlsx", ".xml")


class StreamFilter:
    """This picks the records that may leave a crawl before its verdict."""

    def __init__(self, schemas: Mapping[str, Schema], *, suspect: bool = False) -> None:
        self._schemas, self._suspect = schemas, suspect
        self._seen: set[int] = set()

    def passes(self, item: Item) -> bool:
        """Leave out a repeated record that has a key, and a row that only leads to others."""
        if item.state != "delivered" or (item.doubts and not self._suspect):
            return False
        return self.is_new(item.family, item.record)

    def is_new(self, family: str, record: Mapping[str, Any]) -> bool:
        schema = self._schemas.get(family) or Schema()
        if not (schema.key and schema.deliver):
            return schema.deliver
        before = len(self._seen)
        self._seen.add(hash((family, json.dumps(record))))
        return len(self._seen) > before


def records_in(rows: Iterable[Row], items: StreamFilter | None) -> list[dict[str, Any]]:
    """Return the items that pass the filter or, if there is none, what pipelines made of them."""
    if items:
        return [as_record(row) for row in rows if isinstance(row, Item) and items.passes(row)]
    return [row.record for row in rows if isinstance(row, Output) and row.record is not None]


class RecordWriter:
    """The writer keeps a file's old content until a record arrives or the crawl is complete."""

    def __init__(self, path: Path, items: StreamFilter | None) -> None:
        require_json_lines(path)
        self.path, self._items = path, items
        self._has_old_content = path != STDOUT and path.is_file()
        self._file = sys.stdout.buffer if path == STDOUT else open_output(path)

    def write(self, rows: Iterable[Row]) -> None:
        records = records_in(rows, self._items)
        if lines := [json.dumps(record, ensure_ascii=False) + "\n" for record in records]:
            self._clear()
            self._file.write("".join(lines).encode(errors="replace"))
            self._file.flush()

    def close(self, *, keep_old: bool) -> None:
        if not keep_old:
            self._clear()
        if self.path != STDOUT:
            with suppress(OSError):  # Any data still unflushed has already failed to write.
                self._file.close()

    def _clear(self) -> None:
        if self._has_old_content:
            self._file.truncate(0)
            self._has_old_content = False


def require_json_lines(path: Path) -> None:
    if path.suffix.lower() in (*SHEETS, *UNKNOWN):
        fix = "name a .jsonl file; `webmend crawl -o` and `webmend export` write other formats"
        raise UsageError("a stream of records is JSON Lines", fix, path)


def open_output(path: Path) -> BinaryIO:
    """Open the file to append to it, so that it keeps its content for now."""
    if path.suffix.lower() in UNKNOWN:
        raise UsageError("a crawl cannot write this format", "use .jsonl, .csv or .parquet", path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")
    except OSError as error:
        fix = "check the path after -o"
        raise UsageError(f"cannot be written: {error.strerror}", fix, path) from None


def is_a_stream(path: Path) -> bool:
    """Tell whether the output is standard output, a pipe or a device, which cannot be replaced."""
    return path == STDOUT or (path.exists() and not (path.is_file() or path.is_dir()))
