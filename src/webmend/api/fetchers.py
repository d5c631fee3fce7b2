"""The server's fetchers: one for each site, and one for all other URLs."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from webmend.crawl.fetcher import Fetcher, Guard, site_of
from webmend.project import Project

RENEWED_AFTER = 600.0  # seconds; a new fetcher has today's policy, selectors and strategies


class Fetchers:
    def __init__(self, project: Project, guard: Guard) -> None:
        self._project, self._guard = project, guard
        self._lock = threading.Lock()
        self._current: dict[str | None, tuple[Fetcher, float]] = {}
        self._users: Counter[Fetcher] = Counter()  # being the current one counts as a use

    @contextmanager
    def lend(self, url: str) -> Iterator[Fetcher]:
        site = site_of(self._project, url)
        with self._lock:
            former, opened = self._current.get(site, (None, 0.0))
            if former and monotonic() - opened < RENEWED_AFTER:
                fetcher, former = former, None
            else:
                fetcher = Fetcher(self._project, site, guard=self._guard).__enter__()
                self._current[site] = fetcher, monotonic()
                self._users[fetcher] += 1
            self._users[fetcher] += 1
        try:
            if former:
                self._give_back(former)
            yield fetcher
        finally:
            self._give_back(fetcher)

    def close(self) -> None:
        while self._current:
            self._give_back(self._current.popitem()[1][0])

    def _give_back(self, fetcher: Fetcher) -> None:
        with self._lock:
            self._users[fetcher] -= 1
            if self._users[fetcher]:
                return
            del self._users[fetcher]
        fetcher.__exit__()
