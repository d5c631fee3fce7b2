"""Politeness is each host's robots.txt, and the limits that Scrapy's downloader slots lack.

A slot spaces out requests by DOWNLOAD_DELAY or AutoThrottle. It cannot pause for a Retry-After or
follow a Crawl-delay, and without a delay it exceeds its concurrency.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import monotonic
from urllib.parse import urljoin, urlsplit

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from webmend.crawl.retrieval.results import AttemptContext, Refused
from webmend.project.site import Politeness, host_of

# A rate limit doubles the gap between requests, within these seconds; each request narrows it.
MIN_GAP, MAX_GAP, RECOVERY = 0.2, 5.0, 0.95
MAX_FIRST_DELAY = 10.0  # the most that a first page waits for a Crawl-delay
TIMEOUT, MAX_BYTES = 10.0, 512_000
LIFETIME, LIFETIME_OF_FAILURE = 3600.0, 120.0
ROBOTS_SLOT = "robots.txt"  # a downloader slot without a delay


class HostThrottle:
    def __init__(self, delay: float, concurrency: int) -> None:
        self.delay = delay  # the least, whatever jitter or a pause does to the slot's spacing
        self.places = asyncio.Semaphore(concurrency)
        self._gap = 0.0
        self._queue = asyncio.Lock()
        self._last_request = self._paused_until = float("-inf")

    @property
    def min_wait(self) -> float:
        """Return the seconds until the next request may go, if none is queued ahead of it."""
        return max(0.0, self._next_turn(0.0) - monotonic())

    def pause_ends_within(self, seconds: float) -> bool:
        """Tell whether a pause ends within this many seconds before or after now."""
        return abs(self._paused_until - monotonic()) < seconds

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
        wait = self._next_turn(delay) - monotonic()
        if wait > 0 and deadline and monotonic() + wait > deadline:
            raise Refused("rate_limited", f"the host's next turn is in {wait:.0f} s")
        return wait

    def _next_turn(self, delay: float) -> float:
        return max(self._paused_until, self._last_request + max(self.delay, self._gap, delay))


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
            self.hosts[host] = HostThrottle(self.rules.delay, concurrency)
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


class Robots:
    def __init__(
        self,
        download: Callable[[Request, AttemptContext], Awaitable[Response]],
        throttles: Throttles,
        agent: str,
    ) -> None:
        self.download, self.throttles, self.agent = download, throttles, agent
        self._rules: dict[str | None, tuple[Protego, float]] = {}
        self._reading: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def allow(self, url: str, ctx: AttemptContext) -> bool:
        host = host_of(url)
        async with self._reading[host]:
            if host not in self._rules or self._rules[host][1] < monotonic():
                text, lifetime = await self._read(urljoin(url, "/robots.txt"), ctx)
                self._rules[host] = Protego.parse(text), monotonic() + lifetime
                if delay := self._rules[host][0].crawl_delay(self.agent):
                    self.throttles.of(url).slow_to(delay)
        return bool(self._rules[host][0].can_fetch(url, self.agent))

    async def _read(self, address: str, ctx: AttemptContext) -> tuple[str, float]:
        """Return the file's text and how long to cache it. An unavailable file forbids nothing."""
        try:
            async with asyncio.timeout(min(TIMEOUT, ctx.timeout)):
                response = await self.download(
                    Request(address, NO_CALLBACK), ctx.without_browser(for_robots=True)
                )
        except Exception:  # The page's own attempt will hit the same error and report it.
            return "", LIFETIME_OF_FAILURE
        if response.status != 200:
            return "", LIFETIME if response.status == 404 else LIFETIME_OF_FAILURE
        return response.body[:MAX_BYTES].decode("utf-8-sig", "replace"), LIFETIME
