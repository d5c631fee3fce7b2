"""Read and apply each host's robots.txt, as RFC 9309 says."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic
from urllib.parse import urljoin

from protego import Protego
from scrapy import Request
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from webmend.crawl.retrieval.politeness import Throttles
from webmend.crawl.retrieval.results import AttemptContext, Refused, RobotsUnreachable
from webmend.crawl.retrieval.verdicts import of_error
from webmend.project.site import host_of

MAX_BYTES = 512_000
LIFETIME, LIFETIME_OF_REFUSAL = 3600.0, 120.0


@dataclass
class RobotsFile:
    rules: Protego | RobotsUnreachable
    expires: float
    agents: set[str] = field(default_factory=set)  # those whose Crawl-delay is in force


class Robots:
    def __init__(
        self,
        download: Callable[[Request, AttemptContext], Awaitable[Response]],
        throttles: Throttles,
        agent_of: Callable[[AttemptContext], str],
    ) -> None:
        self.download, self.throttles, self.agent_of = download, throttles, agent_of
        self._files: dict[str | None, RobotsFile] = {}
        self._reading: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def allow(self, url: str, ctx: AttemptContext) -> bool:
        """Tell whether the rules allow a URL. Raise RobotsUnreachable if they are not known."""
        host = host_of(url)
        async with self._reading[host]:
            if not (file := self._files.get(host)) or file.expires < monotonic():
                file = self._files[host] = await self._renewed(file, url, ctx)
        if isinstance(rules := file.rules, RobotsUnreachable):
            raise RobotsUnreachable(rules.outcome, str(rules))
        if (agent := self.agent_of(ctx)) not in file.agents:
            file.agents.add(agent)
            if delay := rules.crawl_delay(agent):
                self.throttles.of(url).slow_to(delay)
        return bool(rules.can_fetch(url, agent))

    async def _renewed(self, old: RobotsFile | None, url: str, ctx: AttemptContext) -> RobotsFile:
        throttle = self.throttles.of(url)
        if old or throttle.min_wait:  # Only the first request to a host needs no turn.
            await throttle.turn(0.0, ctx.deadline)
        try:
            text, lifetime = await self._read(urljoin(url, "/robots.txt"), ctx)
        except RobotsUnreachable as failure:
            if old and isinstance(old.rules, Protego):  # Rules that are known outlast an outage.
                return RobotsFile(old.rules, monotonic() + LIFETIME_OF_REFUSAL, old.agents)
            # The pages that are waiting share this failure, and their retries ask again.
            return RobotsFile(failure, monotonic() + 0.9 * self.throttles.rules.backoff)
        return RobotsFile(Protego.parse(text), monotonic() + lifetime)

    async def _read(self, address: str, ctx: AttemptContext) -> tuple[str, float]:
        """Return the file's text and how long to keep it. An unavailable file forbids nothing."""
        problem = "robots.txt cannot be read, so no page may be requested"
        try:
            async with asyncio.timeout(ctx.timeout):
                response = await self.download(
                    Request(address, NO_CALLBACK), ctx.without_browser(for_robots=True)
                )
        except Refused:  # Its redirects lead to nothing that may be asked for.
            return "", LIFETIME_OF_REFUSAL
        except Exception as error:  # A handler or a middleware may raise anything.
            failed = of_error(error, ctx.timeout)
            raise RobotsUnreachable(failed.outcome, f"{problem}: {failed.reason}") from None
        if response.status >= 500:
            raise RobotsUnreachable("server_error", f"{problem}: status {response.status}")
        if response.status >= 300:
            return "", LIFETIME if response.status == 404 else LIFETIME_OF_REFUSAL
        return response.body[:MAX_BYTES].decode("utf-8-sig", "replace"), LIFETIME
