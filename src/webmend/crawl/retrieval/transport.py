"""The transport sends one attempt with its guard, throttle and cookies, and follows redirects."""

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
from webmend.crawl.retrieval.results import (
    ADMIT,
    CONTEXT,
    TOO_LARGE,
    AttemptContext,
    Guard,
    Refused,
)
from webmend.page.limits import MAX_PAGE_BYTES
from webmend.project.site import host_of

MAX_REDIRECTS = 10


class Transport:
    def __init__(
        self, crawler: Crawler, plan: RetrievalPlan, engines: Engines, guard: Guard | None
    ) -> None:
        self.plan, self.engines, self.guard = plan, engines, guard
        self.throttles: dict[str | None, HostThrottle] = defaultdict(
            lambda: HostThrottle(plan.politeness)
        )
        self._defaults = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS") | {
            "User-Agent": crawler.settings["USER_AGENT"]
        }
        self._authorizations = {host_of(url): remember_credentials(url) for url in plan.start_urls}
        self._robots = Robots(self.download, self.throttles, self._defaults["User-Agent"])
        self._proxies = HttpProxyMiddleware()
        self._compression = HttpCompressionMiddleware(crawler=crawler)
        self._redirects = RedirectMiddleware(crawler.settings)
        self._refreshes = MetaRefreshMiddleware(crawler.settings)
        self._redirects.crawler = self._refreshes.crawler = crawler

    async def download(self, request: Request, ctx: AttemptContext) -> Response:
        """Follow redirects and return the decoded response. Raise Refused or the engine's error."""
        request = self._prepared(request, ctx)
        for hop in range(MAX_REDIRECTS + 1):
            try:
                await self.admit(request.url, ctx)
            except Refused as refusal:
                if not hop:
                    raise
                raise refusal.at_redirect(request.url) from None
            response = await self._exchange(request, ctx)
            if not (following := self._redirect_from(request, response)):
                return response
            request = following
        raise Refused("unknown", f"a redirect loop: more than {MAX_REDIRECTS} redirects")

    async def admit(self, url: str, ctx: AttemptContext) -> None:
        """Raise Refused for a page that must not be requested."""
        if self.guard and (reason := await asyncio.to_thread(self.guard, url)):
            raise Refused("blocked", reason)
        if not self.plan.covers(url):
            raise Refused("not_found", f"{host_of(url)} is not among the site's hosts")
        if ctx.for_robots or not self.plan.obeys_robots_at(url):
            return
        if not await self._robots.allow(url, ctx):
            # A page that only redirects to a forbidden one counts as gone.
            raise Refused("not_found" if ctx.requests else "blocked", "robots.txt disallows it")

    def _prepared(self, request: Request, ctx: AttemptContext) -> Request:
        engine, host = ctx.engine, host_of(request.url)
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
            engine.meta, download_timeout=ctx.timeout, download_maxsize=MAX_PAGE_BYTES
        )
        if engine.proxy:
            request.meta["proxy"] = engine.proxy
        return request

    async def _exchange(self, request: Request, ctx: AttemptContext) -> Response:
        handler = await self.engines.handler(ctx.name, ctx.engine)
        throttle = self.throttles[host_of(request.url)]
        async with nullcontext() if ctx.for_robots else throttle.turn(ctx.delay, ctx.deadline):
            sent = request.copy()
            if not ctx.requests:
                sent.headers.update(ctx.conditions)
            if ctx.engine.kind == "browser":
                sent.meta[CONTEXT], sent.meta[ADMIT] = ctx, self.admit
            else:
                ctx.cookies.attach(sent, ctx.engine.cookies)
                self._compression.process_request(sent)
            self._proxies.process_request(sent)
            ctx.requests += 1
            started = monotonic()
            try:
                response = await handler.download_request(sent)
            except DownloadCancelledError:
                raise Refused("unknown", TOO_LARGE) from None
            finally:
                ctx.seconds += monotonic() - started
        ctx.cookies.take(sent, response)
        return self._decoded(sent, response)

    def _decoded(self, request: Request, response: Response) -> Response:
        try:
            decoded = self._compression.process_response(request, response)
        except IgnoreRequest:
            raise Refused("unknown", f"{TOO_LARGE} once it is decompressed") from None
        except Exception as error:  # Each codec has its own exception class.
            raise ResponseDataLossError(f"it cannot be decompressed: {error}") from None
        assert isinstance(decoded, Response)
        if len(decoded.body) > MAX_PAGE_BYTES:
            raise Refused("unknown", TOO_LARGE)
        return decoded

    def _redirect_from(self, request: Request, response: Response) -> Request | None:
        result = self._redirects.process_response(request, response)
        if result is response and b"refresh" in response.body[:4096].lower():
            result = self._refreshes.process_response(request, response)
            if result.url == request.url:  # The page only reloads itself.
                return None
        return result if isinstance(result, Request) else None
