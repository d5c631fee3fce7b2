"""One host's politeness: how many requests at once, how far apart, and when none at all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from webmend.crawl.retrieval.results import Refused
from webmend.project.site import Politeness

# A rate limit doubles the gap between requests, within these seconds, and each request narrows it.
LEAST_GAP, MOST_GAP, RECOVERY = 0.2, 5.0, 0.95
AFTER_ROBOTS = 10.0  # the most that a first page waits for a Crawl-delay


class HostThrottle:
    def __init__(self, rules: Politeness) -> None:
        self.delay = rules.delay
        self._gap = 0.0
        self._slots = asyncio.Semaphore(rules.concurrency)
        self._queue = asyncio.Lock()
        self._last_request = self._paused_until = float("-inf")

    @property
    def least_wait(self) -> float:
        """Seconds until the next request may go, if none is ahead of it."""
        return max(0.0, self._next_turn(0.0) - monotonic())

    def pause_ends_within(self, seconds: float) -> bool:
        """Before or after now."""
        return abs(self._paused_until - monotonic()) < seconds

    def pause(self, seconds: float, *, then_slower: bool = False) -> None:
        if then_slower and self._paused_until < monotonic():  # once for a burst of refusals
            self._gap = min(max(2 * self._gap, LEAST_GAP), MOST_GAP)
        if seconds:
            self._paused_until = max(self._paused_until, monotonic() + seconds)

    def slow_to(self, crawl_delay: float) -> None:
        self.delay = max(self.delay, crawl_delay)
        self.pause(min(crawl_delay, AFTER_ROBOTS))

    @asynccontextmanager
    async def turn(self, delay: float, deadline: float | None) -> AsyncIterator[None]:
        """Wait until a request may go. `delay` counts if it is longer than the host's own."""
        async with self._slots:
            async with self._queue:
                while (wait := self._next_turn(delay) - monotonic()) > 0:
                    if deadline and monotonic() + wait > deadline:
                        raise Refused("rate_limited", f"the host's next turn is in {wait:.0f} s")
                    await asyncio.sleep(wait)
                self._last_request = monotonic()
                self._gap *= RECOVERY
            yield

    def _next_turn(self, delay: float) -> float:
        return max(self._paused_until, self._last_request + max(self.delay, self._gap, delay))
