"""Where a crawl's records go, as JSON Lines."""

import json
import sys
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from webmend.crawl.reader import as_record
from webmend.errors import UsageError
from webmend.history.tables import Item

STDOUT = Path("-")


class RecordWriter:
    """A file keeps its former content until there is a record, or the crawl is complete."""

    def __init__(self, path: Path, keyed: Container[str]) -> None:
        self.path, self._keyed = path, keyed
        self._written: set[int] = set()
        self._holds_former = path != STDOUT and path.is_file()
        self._file = sys.stdout.buffer if path == STDOUT else self._open(path)

    @staticmethod
    def _open(path: Path) -> BinaryIO:
        if path.suffix in (".csv", ".parquet", ".xlsx", ".xml"):
            fix = "name a .jsonl file; `webmend export` writes other formats"
            raise UsageError("a crawl writes JSON Lines", fix, path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return path.open("ab")
        except OSError as error:
            raise UsageError(f"cannot be written: {error.strerror}", "check -o", path) from None

    def write(self, items: Iterable[Item]) -> None:
        items = filter(self._is_new, items)
        if lines := [json.dumps(as_record(item), ensure_ascii=False) + "\n" for item in items]:
            self._clear()
            self._file.write("".join(lines).encode(errors="replace"))
            self._file.flush()

    def close(self, *, keep_former: bool) -> None:
        if not keep_former:
            self._clear()
        if self.path != STDOUT:
            with suppress(OSError):  # what is left to flush has failed before
                self._file.close()

    def _is_new(self, item: Item) -> bool:
        """Where listings overlap, a record with a key comes again with the very same values."""
        if item.family not in self._keyed:
            return True
        before = len(self._written)
        self._written.add(hash((item.family, json.dumps(item.record))))
        return len(self._written) > before

    def _clear(self) -> None:
        if self._holds_former:
            self._file.truncate(0)
            self._holds_former = False
