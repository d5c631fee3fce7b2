"""One attempt on the wire: where it may go, when, with which cookies, and through its redirects."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext
from time import monotonic
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.downloadermiddlewares.redirect import MetaRefreshMiddleware, RedirectMiddleware
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, ResponseDataLossError
from scrapy.http import Response

from webmend.crawl.retrieval.credentials import remember_credentials
from webmend.crawl.retrieval.engines import Engines
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.crawl.retrieval.politeness import HostThrottle, Robots
from webmend.crawl.retrieval.results import ADMIT, TOO_LARGE, TRIP, AttemptContext, Guard, Refused
from webmend.page.limits import MAX_PAGE_BYTES
from webmend.project.site import host_of

MAX_REDIRECTS = 10


class Transport:
    def __init__(
        self, crawler: Crawler, plan: RetrievalPlan, engines: Engines, guard: Guard | None
    ) -> None:
        self.plan, self.engines, self.guard = plan, engines, guard
        self.paces: dict[str | None, HostThrottle] = defaultdict(
            lambda: HostThrottle(plan.politeness)
        )
        self._defaults = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS") | {
            "User-Agent": crawler.settings["USER_AGENT"]
        }
        self._authorizations = {host_of(url): remember_credentials(url) for url in plan.start_urls}
        self._robots = Robots(self.download, self.paces, self._defaults["User-Agent"])
        self._proxies = HttpProxyMiddleware()
        self._compression = HttpCompressionMiddleware(crawler=crawler)
        self._redirects = RedirectMiddleware(crawler.settings)
        self._refreshes = MetaRefreshMiddleware(crawler.settings)
        self._redirects.crawler = self._refreshes.crawler = crawler

    async def download(self, request: Request, trip: AttemptContext) -> Response:
        """The decoded response at the end of the redirects. Raises Refused, or what went wrong."""
        request = self._dressed(request, trip)
        for hop in range(MAX_REDIRECTS + 1):
            try:
                await self.admit(request.url, trip)
            except Refused as refusal:
                if not hop:
                    raise
                raise refusal.at_redirect(request.url) from None
            response = await self._exchange(request, trip)
            if not (following := self._following(request, response)):
                return response
            request = following
        raise Refused("unknown", f"a redirect loop: more than {MAX_REDIRECTS} redirects")

    async def admit(self, url: str, trip: AttemptContext) -> None:
        """Raises Refused for a page that must not be requested."""
        if self.guard and (reason := await asyncio.to_thread(self.guard, url)):
            raise Refused("blocked", reason)
        if not self.plan.covers(url):
            raise Refused("not_found", f"{host_of(url)} is not among the site's hosts")
        if trip.for_robots or not self.plan.obeys_robots_at(url):
            return
        if not await self._robots.allow(url, trip):
            # A page that only leads to a forbidden one is as good as gone.
            raise Refused("not_found" if trip.requests else "blocked", "robots.txt disallows it")

    def _dressed(self, request: Request, trip: AttemptContext) -> Request:
        engine, host = trip.engine, host_of(request.url)
        authorization = self._authorizations.get(host)
        if "@" in (netloc := urlsplit(request.url).netloc):
            authorization = remember_credentials(request.url)
            request = request.replace(url=request.url.replace(netloc, netloc.rpartition("@")[2], 1))
        else:
            request = request.copy()
        if authorization:
            request.headers["Authorization"] = authorization
        request.headers.update(engine.headers)
        for name, value in self._defaults.items():
            request.headers.setdefault(name, value)
        request.meta.update(
            engine.meta, download_timeout=trip.timeout, download_maxsize=MAX_PAGE_BYTES
        )
        if engine.proxy:
            request.meta["proxy"] = engine.proxy
        return request

    async def _exchange(self, request: Request, trip: AttemptContext) -> Response:
        handler = await self.engines.handler(trip.name, trip.engine)
        pace = self.paces[host_of(request.url)]
        async with nullcontext() if trip.for_robots else pace.turn(trip.delay, trip.deadline):
            sent = request.copy()
            if not trip.requests:
                sent.headers.update(trip.conditions)
            if trip.engine.kind == "browser":
                sent.meta[TRIP], sent.meta[ADMIT] = trip, self.admit
            else:
                trip.cookies.attach(sent, trip.engine.cookies)
                self._compression.process_request(sent)
            self._proxies.process_request(sent)
            trip.requests += 1
            started = monotonic()
            try:
                response = await handler.download_request(sent)
            except DownloadCancelledError:
                raise Refused("unknown", TOO_LARGE) from None
            finally:
                trip.seconds += monotonic() - started
        trip.cookies.take(sent, response)
        return self._decoded(sent, response)

    def _decoded(self, request: Request, response: Response) -> Response:
        try:
            decoded = self._compression.process_response(request, response)
        except IgnoreRequest:
            raise Refused("unknown", f"{TOO_LARGE} once it is decompressed") from None
        except Exception as error:  # each codec has its own
            raise ResponseDataLossError(f"it cannot be decompressed: {error}") from None
        assert isinstance(decoded, Response)
        if len(decoded.body) > MAX_PAGE_BYTES:
            raise Refused("unknown", TOO_LARGE)
        return decoded

    def _following(self, request: Request, response: Response) -> Request | None:
        result = self._redirects.process_response(request, response)
        if result is response and b"refresh" in response.body[:4096].lower():
            result = self._refreshes.process_response(request, response)
            if result.url == request.url:  # a page that reloads itself
                return None
        return result if isinstance(result, Request) else None
