"""Write a crawl's results: rows to the ledger in batches on a thread, and records as JSON Lines."""

import json
import sys
import threading
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, Queue
from time import monotonic
from typing import BinaryIO

from webmend.crawl.reader import PageResult, as_record
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.pages import PageStore
from webmend.history.tables import Attempt, Item, Row

INTERVAL = 1.0
BACKLOG = 500  # The bound makes a slow disk slow the crawl rather than fill the memory.

STDOUT = Path("-")


class Journal:
    """A journal calls `deliver` with each batch's good records once the ledger has them."""

    def __init__(
        self, ledger: Ledger, deliver: Callable[[Sequence[Item]], None] | None = None
    ) -> None:
        self.ledger, self.deliver = ledger, deliver
        self.fault: Exception | None = None
        self._queue: Queue[Row | PageResult | threading.Event | None] = Queue(BACKLOG)
        self._thread = threading.Thread(target=self._work, name="webmend-journal", daemon=True)
        self._thread.start()

    def add(self, entry: Row | PageResult) -> None:
        self._queue.put(entry)

    def flush(self) -> None:
        """Wait until all that was added is on disk."""
        written = threading.Event()
        self._queue.put(written)
        written.wait()
        self._raise_fault()

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        self._raise_fault()

    def _raise_fault(self) -> None:
        fault, self.fault = self.fault, None
        if fault and not isinstance(fault, BrokenPipeError):
            fix = "check the free space and the permissions; a crawl can then go on with --resume"
            raise UsageError(f"cannot write: {fault}", fix) from fault

    def _work(self) -> None:
        while True:
            rows, request = self._gather()
            try:
                self._write(rows)
            except Exception as error:
                self.fault = error
            if request is None:
                return
            request.set()

    def _gather(self) -> tuple[list[Row], threading.Event | None]:
        """Collect a batch, and return it with the event to set, or with None to end the thread."""
        rows: list[Row] = []
        deadline = None
        while deadline is None or monotonic() < deadline:
            try:
                entry = self._queue.get(timeout=deadline and max(0, deadline - monotonic()))
            except Empty:
                break
            if entry is None or isinstance(entry, threading.Event):
                return rows, entry
            rows += self._rows_of(entry) if isinstance(entry, PageResult) else [entry]
            deadline = deadline or monotonic() + INTERVAL
        return rows, threading.Event()

    def _rows_of(self, reading: PageResult) -> list[Row]:
        visit = reading.visit
        if reading.keep:
            try:
                kept = reading.keep.scrubbed()
                page = PageStore(self.ledger.state).keep(kept)
            except Exception as error:
                self.fault = error
                return []
            visit = replace(visit, page=page, content_type=kept.content_type)
        return [visit, *reading.items]

    def _write(self, rows: list[Row]) -> None:
        # Attempts go first: a visit marks its page as done, so all else must be there by then.
        attempts = [row for row in rows if isinstance(row, Attempt)]
        for batch in (attempts, [row for row in rows if not isinstance(row, Attempt)]):
            if batch:
                self.ledger.add(*batch)
        if self.deliver:
            self.deliver([r for r in rows if isinstance(r, Item) and r.state == "delivered"])


class RecordWriter:
    """The writer keeps a file's old content until a record arrives or the crawl is complete."""

    def __init__(self, path: Path, keyed: Container[str]) -> None:
        self.path, self._keyed = path, keyed
        self._written: set[int] = set()
        self._has_old_content = path != STDOUT and path.is_file()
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
            fix = "check the path after -o"
            raise UsageError(f"cannot be written: {error.strerror}", fix, path) from None

    def write(self, items: Iterable[Item]) -> None:
        items = filter(self._is_new, items)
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

    def _is_new(self, item: Item) -> bool:
        """Tell whether an item is new, since overlapping listings repeat records with a key."""
        if item.family not in self._keyed:
            return True
        before = len(self._written)
        self._written.add(hash((item.family, json.dumps(item.record))))
        return len(self._written) > before

    def _clear(self) -> None:
        if self._has_old_content:
            self._file.truncate(0)
            self._has_old_content = False
