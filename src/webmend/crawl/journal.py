"""A journal writes a crawl's rows and pages in batches, on a thread of its own."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from queue import Empty, Queue
from time import monotonic

from webmend.crawl.reader import PageResult
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.pages import PageStore, PendingPages
from webmend.history.retention import merge_if_crowded
from webmend.history.tables import Attempt, Row

INTERVAL = 1.0
NAP = 0.2  # seconds. To wake the thread for each entry would cost more than to write it.
MERGE_EVERY = 60  # batches, each of which adds a segment to several tables
BACKLOG = 500  # The bound makes a slow disk slow the crawl rather than fill the memory.


class Journal:
    """A journal calls `deliver` with each batch's rows once the ledger has them."""

    def __init__(
        self,
        ledger: Ledger,
        deliver: Callable[[Sequence[Row]], None] | None = None,
        pending: PendingPages | None = None,
        interval: float | None = None,
    ) -> None:
        self._interval = interval
        self.ledger, self.deliver, self.pending = ledger, deliver, pending
        self.fault: Exception | None = None
        self._queue: Queue[Row | PageResult | threading.Event | None] = Queue(BACKLOG)
        self._is_wanted = threading.Event()
        self._thread = threading.Thread(target=self._work, name="webmend-journal", daemon=True)
        self._thread.start()

    def add(self, entry: Row | PageResult) -> None:
        self._queue.put(entry)
        if self._queue.qsize() > BACKLOG / 2:
            self._is_wanted.set()

    def wait(self) -> None:
        """Wait until all that was added is on disk, or has failed to be written."""
        written = threading.Event()
        self._queue.put(written)
        self._is_wanted.set()
        written.wait()

    def flush(self) -> None:
        self.wait()
        self._raise_fault()

    def close(self) -> None:
        self._queue.put(None)
        self._is_wanted.set()
        self._thread.join()
        self._raise_fault()

    def _raise_fault(self) -> None:
        fault, self.fault = self.fault, None
        if fault and not isinstance(fault, BrokenPipeError):
            fix = "check the free space and the permissions; a crawl can then go on with --resume"
            raise UsageError(f"cannot write: {fault}", fix) from fault

    def _work(self) -> None:
        for batch in count(1):
            rows, request = self._gather()
            try:
                self._write(rows)
                if batch % MERGE_EVERY == 0:
                    merge_if_crowded(self.ledger)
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
                entry = self._queue.get(block=deadline is None)
            except Empty:
                self._is_wanted.wait(min(NAP, (deadline or 0) - monotonic()))
                self._is_wanted.clear()
                continue
            if entry is None or isinstance(entry, threading.Event):
                return rows, entry
            rows += self._rows_of(entry) if isinstance(entry, PageResult) else [entry]
            deadline = deadline or monotonic() + (self._interval or INTERVAL)
        return rows, threading.Event()

    def _rows_of(self, reading: PageResult) -> list[Row]:
        visit = reading.visit
        try:
            if reading.page and reading.keep:
                kept = reading.page.scrubbed()
                page = PageStore(self.ledger.state).keep(kept)
                visit = replace(visit, page=page, content_type=kept.content_type)
            elif reading.page and self.pending:
                self.pending.add(visit.attempt, reading.page)
        except Exception as error:
            self.fault = error
            return []
        return [visit, *reading.items]

    def _write(self, rows: list[Row]) -> None:
        if self.pending:
            self.pending.flush()
        # Attempts go first: a visit marks its page as done, so all else must be there by then.
        attempts = [row for row in rows if isinstance(row, Attempt)]
        for batch in (attempts, [row for row in rows if not isinstance(row, Attempt)]):
            if batch:
                self.ledger.add(*batch)
        if self.deliver:
            self.deliver(rows)
