"""One host's politeness: how many requests at once, how far apart, and when none at all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from webmend.project.site import Politeness


class Pace:
    def __init__(self, rules: Politeness) -> None:
        self.delay = rules.delay
        self._slots = asyncio.Semaphore(rules.concurrency)
        self._queue = asyncio.Lock()
        self._last_request = self._paused_until = float("-inf")

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, monotonic() + seconds)

    def slow_to(self, delay: float) -> None:
        """For a Crawl-delay, which counts from the request that has just read it."""
        self.delay, self._last_request = max(self.delay, delay), monotonic()

    @asynccontextmanager
    async def turn(self, delay: float = 0.0) -> AsyncIterator[None]:
        """Wait until a request may go. `delay` counts if it is longer than the host's own."""
        async with self._slots:
            async with self._queue:
                while (wait := self._next_turn(delay) - monotonic()) > 0:
                    await asyncio.sleep(wait)
                self._last_request = monotonic()
            yield

    def _next_turn(self, delay: float) -> float:
        return max(self._paused_until, self._last_request + max(self.delay, delay))
