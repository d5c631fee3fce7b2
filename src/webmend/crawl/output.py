"""This module writes a crawl's records as JSON Lines."""

import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from webmend.crawl.reader import as_record
from webmend.errors import UsageError
from webmend.history.tables import Item
from webmend.project.schema import Schema

STDOUT = Path("-")


class RecordWriter:
    """The writer keeps a file's old content until a record arrives or the crawl is complete."""

    def __init__(self, path: Path, schemas: Mapping[str, Schema], *, suspect: bool = False) -> None:
        self.path, self._schemas, self._suspect = path, schemas, suspect
        self._written: set[int] = set()
        self._has_old_content = path != STDOUT and path.is_file()
        self._file = sys.stdout.buffer if path == STDOUT else open_output(path)

    def write(self, items: Iterable[Item]) -> None:
        items = filter(
            self._is_wanted, (item for item in items if self._suspect or not item.doubts)
        )
        if lines := [json.dumps(as_record(item), ensure_ascii=False) + "\n" for item in items]:
            self._clear()
            self._file.write("".join(lines).encode(errors="replace"))
            self._file.flush()

    def close(self, *, keep_old: bool) -> None:
        if not keep_old:
            self._clear()
        if self.path != STDOUT:
            with suppress(OSError):  # Any data still unflushed has already failed to write.
                self._file.close()

    def _is_wanted(self, item: Item) -> bool:
        """Leave out a repeated record that has a key, and a row that only leads to others."""
        schema = self._schemas.get(item.family) or Schema()
        if not (schema.key and schema.deliver):
            return schema.deliver
        before = len(self._written)
        self._written.add(hash((item.family, json.dumps(item.record))))
        return len(self._written) > before

    def _clear(self) -> None:
        if self._has_old_content:
            self._file.truncate(0)
            self._has_old_content = False


def open_output(path: Path) -> BinaryIO:
    """Open the file to append to it, so that it keeps its content for now."""
    if path.suffix in (".csv", ".parquet", ".xlsx", ".xml"):
        fix = "name a .jsonl file; `webmend export` writes other formats"
        raise UsageError("a crawl writes JSON Lines", fix, path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")
    except OSError as error:
        fix = "check the path after -o"
        raise UsageError(f"cannot be written: {error.strerror}", fix, path) from None


def is_a_stream(path: Path) -> bool:
    """Tell whether the output is standard output, a pipe or a device, which cannot be replaced."""
    return path == STDOUT or (path.exists() and not (path.is_file() or path.is_dir()))
