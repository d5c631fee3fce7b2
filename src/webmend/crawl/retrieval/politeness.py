"""Politeness is the limits on each host that Scrapy's downloader slots lack.

A slot spaces out requests by DOWNLOAD_DELAY or AutoThrottle. It cannot pause for a Retry-After or
follow a Crawl-delay, and without a delay it exceeds its concurrency.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic
from urllib.parse import urlsplit

from scrapy.crawler import Crawler

from webmend.crawl.retrieval.results import AttemptContext, Refused
from webmend.project.site import Politeness, host_of

# A rate limit doubles the gap between requests, within these seconds; each request narrows it.
MIN_GAP, MAX_GAP, RECOVERY = 0.2, 5.0, 0.95
MAX_FIRST_DELAY = 10.0  # the most that a first page waits for a Crawl-delay
ROBOTS_SLOT = "robots.txt"  # a downloader slot without a delay


class HostThrottle:
    def __init__(self, delay: float, concurrency: int, max_wait: float) -> None:
        self.max_wait = max_wait
        self.delay = delay  # the least, whatever jitter or a pause does to the slot's spacing
        self.places = asyncio.Semaphore(concurrency)
        self._gap = 0.0
        self._queue = asyncio.Lock()
        self._last_request = self._paused_until = self._closed_until = float("-inf")

    @property
    def min_wait(self) -> float:
        """Return the seconds until the next request may go, if none is queued ahead of it."""
        return max(0.0, self._next_turn(0.0) - monotonic())

    @property
    def long_closure(self) -> str | None:
        """Say for how long the host has asked to be left alone, if that is too long to wait."""
        if (left := self._closed_until - monotonic()) <= self.max_wait:
            return None
        return f"Retry-After asks for no request in the next {left:.0f} s, which is past max_wait"

    def close_for(self, seconds: float) -> None:
        """Obey a Retry-After."""
        if seconds > 0:
            self._closed_until = max(self._closed_until, monotonic() + seconds)

    def pause_ends_within(self, seconds: float) -> bool:
        """Tell whether a pause ends within this many seconds before or after now."""
        return abs(max(self._paused_until, self._closed_until) - monotonic()) < seconds

    def pause(self, seconds: float, *, then_slower: bool = False) -> None:
        if then_slower and self._paused_until < monotonic():  # A burst of refusals counts once.
            self._gap = min(max(2 * self._gap, MIN_GAP), MAX_GAP)
        if seconds:
            self._paused_until = max(self._paused_until, monotonic() + seconds)

    def slow_to(self, crawl_delay: float) -> None:
        self.delay = max(self.delay, crawl_delay)
        self.pause(min(crawl_delay, MAX_FIRST_DELAY))

    async def turn(self, delay: float, deadline: float | None) -> None:
        """Wait until a request may go. `delay` counts if it is longer than the host's own."""
        async with self._queue:
            while (wait := self.wait_before(delay, deadline)) > 0:
                await asyncio.sleep(wait)
            self._last_request = monotonic()
            self._gap *= RECOVERY

    def wait_before(self, delay: float, deadline: float | None) -> float:
        """Return the seconds until the next turn, or raise Refused if that is too late."""
        if reason := self.long_closure:
            raise Refused("rate_limited", reason)
        wait = self._next_turn(delay) - monotonic()
        if wait > 0 and deadline and monotonic() + wait > deadline:
            raise Refused("rate_limited", f"the host's next turn is in {wait:.0f} s")
        return wait

    def _next_turn(self, delay: float) -> float:
        spaced = self._last_request + max(self.delay, self._gap, delay)
        return max(self._paused_until, self._closed_until, spaced)


class Throttles:
    """This holds each host's throttle, under the stricter of the site's and Scrapy's limits."""

    def __init__(self, rules: Politeness, crawler: Crawler) -> None:
        self.rules, self.crawler = rules, crawler
        self.hosts: dict[str | None, HostThrottle] = {}
        self._places = asyncio.Semaphore(crawler.settings.getint("CONCURRENT_REQUESTS") or 2**16)

    def of(self, url: str) -> HostThrottle:
        if (host := host_of(url)) not in self.hosts:
            settings = self.crawler.settings
            slot = settings.getdict("DOWNLOAD_SLOTS").get(urlsplit(url).hostname, {})
            allowed = slot.get("concurrency", settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"))
            concurrency = max(1, min(self.rules.concurrency, allowed))
            self.hosts[host] = HostThrottle(self.rules.delay, concurrency, self.rules.max_wait)
        return self.hosts[host]

    @property
    def longest_delay(self) -> float:
        slots = self.crawler.engine.downloader.slots.values()
        return max([0.0, *(t.delay for t in self.hosts.values()), *(s.delay for s in slots)])

    @asynccontextmanager
    async def place(self, url: str, ctx: AttemptContext) -> AsyncIterator[None]:
        """Hold one of the places of the requests that may be under way at once."""
        throttle = self.of(url)
        async with throttle.places, self._places:
            throttle.wait_before(ctx.delay, ctx.deadline)  # A slot's wait cannot be cut short.
            yield
