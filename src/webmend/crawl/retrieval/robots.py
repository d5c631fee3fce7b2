"""robots.txt: read once for each host, with its Crawl-delay."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from time import monotonic
from urllib.parse import urljoin

from protego import Protego
from scrapy import Request
from scrapy.http import Response

from webmend.crawl.retrieval.results import AttemptContext
from webmend.crawl.retrieval.throttle import HostThrottle
from webmend.project.site import host_of

TIMEOUT, MAX_BYTES = 10.0, 512_000
LIFETIME, LIFETIME_OF_FAILURE = 3600.0, 120.0


class Robots:
    def __init__(
        self,
        download: Callable[[Request, AttemptContext], Awaitable[Response]],
        paces: Mapping[str | None, HostThrottle],
        agent: str,
    ) -> None:
        self.download, self.paces, self.agent = download, paces, agent
        self._rules: dict[str | None, tuple[Protego, float]] = {}
        self._reading: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def allow(self, url: str, trip: AttemptContext) -> bool:
        host = host_of(url)
        async with self._reading[host]:
            if host not in self._rules or self._rules[host][1] < monotonic():
                text, lifetime = await self._read(urljoin(url, "/robots.txt"), trip)
                self._rules[host] = Protego.parse(text), monotonic() + lifetime
                if delay := self._rules[host][0].crawl_delay(self.agent):
                    self.paces[host].slow_to(delay)
        return bool(self._rules[host][0].can_fetch(url, self.agent))

    async def _read(self, address: str, trip: AttemptContext) -> tuple[str, float]:
        """Its text, and for how long that holds. A file that cannot be had forbids nothing."""
        try:
            async with asyncio.timeout(min(TIMEOUT, trip.timeout)):
                response = await self.download(Request(address), trip.errand(for_robots=True))
        except Exception:  # the page's own attempt will meet the same fault, and report it
            return "", LIFETIME_OF_FAILURE
        if response.status != 200:
            return "", LIFETIME if response.status == 404 else LIFETIME_OF_FAILURE
        return response.body[:MAX_BYTES].decode("utf-8-sig", "replace"), LIFETIME
