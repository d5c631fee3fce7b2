"""A fast crawl has a worker process check and read its pages, while it downloads the next ones."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from webmend.crawl.forked import ForkedFunction, can_fork
from webmend.crawl.pagecheck import PageVerdict, Received
from webmend.crawl.reader import FamilyReader, PageResult
from webmend.project.site import Site

SLOW_DELAY = 0.05  # seconds between requests, from which one core keeps up with the site

Examined = tuple[PageVerdict, PageResult | None]


class Worker:
    """The check and the selectors need the same parsed tree, so one job does both."""

    def __init__(self, site: Site, readers: Mapping[str, FamilyReader]) -> None:
        self._site, self._readers = site, readers
        for reader in readers.values():
            reader.load_baseline()  # DuckDB cannot be used after a fork.
        self._in_child = ForkedFunction(self._examine)

    async def connect(self, run: str) -> None:
        self._run = run
        await self._in_child.connect()

    async def examine(self, received: Received, asked: str, attempt: str) -> Examined | None:
        """Return a page's verdict and, if it is valid, its result. None means that this failed."""
        return await self._in_child((received, asked, self._run, attempt))

    def close(self) -> None:
        self._in_child.close()

    def _examine(self, job: tuple[Received, str, str, str]) -> Examined:
        received, asked, run, attempt = job
        page, verdict = received.page, received.check()
        family = self._site.family_of(page.url) or self._site.family_of(asked)
        if verdict.outcome != "valid" or not family:
            return verdict, None
        return verdict, self._readers[family].examine(page, run=run, attempt=attempt)


@contextmanager
def forked_worker(site: Site, readers: Mapping[str, FamilyReader]) -> Iterator[Worker | None]:
    """Give a worker, unless the crawl would gain nothing from one or cannot safely fork."""
    worker = None
    if site.politeness.delay < SLOW_DELAY and can_fork():
        with suppress(OSError):  # The system has no room for another process.
            worker = Worker(site, readers)
    try:
        yield worker
    finally:
        if worker:
            worker.close()
