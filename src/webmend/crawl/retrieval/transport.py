"""The transport sends an attempt through Scrapy's downloader, and admits each of its requests."""

import asyncio
from contextlib import nullcontext
from time import monotonic
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future

from webmend.crawl.guard import Guard
from webmend.crawl.retrieval import cache
from webmend.crawl.retrieval.credentials import remember_credentials
from webmend.crawl.retrieval.engines import Engines
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.crawl.retrieval.politeness import ROBOTS_SLOT, Throttles
from webmend.crawl.retrieval.results import (
    ADMIT,
    CONTEXT,
    OPTIONS,
    RETRIEVER,
    AttemptContext,
    Refused,
    RobotsUnreachable,
    too_large,
)
from webmend.crawl.retrieval.robots import Robots
from webmend.crawl.retrieval.slots import in_its_slot
from webmend.crawl.retrieval.state import retry_after
from webmend.crawl.retrieval.verdicts import headers_of
from webmend.crawl.versions import CANCELLED
from webmend.project.site import host_of

MAX_REPLACEMENTS = 10  # by a project's middlewares, on top of the redirects
# The retriever does these jobs itself, so Scrapy's middlewares for them let its requests pass.
OWN_JOBS = {"dont_retry": True, "dont_merge_cookies": True, "dont_obey_robotstxt": True}


class Transport:
    def __init__(
        self, crawler: Crawler, plan: RetrievalPlan, engines: Engines, guard: Guard | None
    ) -> None:
        self.crawler, self.plan, self.engines, self.guard = crawler, plan, engines, guard
        settings = crawler.settings
        self.throttles = Throttles(plan.politeness, crawler)
        self._authorizations = {
            (scheme, host_of(url)): header
            for url in plan.start_urls
            if (header := remember_credentials(url))
            for scheme in (urlsplit(url).scheme, "https")  # A password for https stays encrypted.
        }
        self._robots_agent = settings["ROBOTSTXT_USER_AGENT"]
        self._usual_agent = settings["USER_AGENT"]  # A middleware may turn out to send another.
        self._robots = Robots(self.download, self.throttles, self._agent_of)
        self._max_redirects = settings.getint("REDIRECT_MAX_TIMES")
        self._is_guest = RETRIEVER not in settings  # in the crawl of a Python spider

    async def download(self, request: Request, ctx: AttemptContext) -> Response:
        """Return the response that the middlewares end on. Raise Refused or the engine's error."""
        request = self._prepared(request, ctx)
        ctx.agent = _user_agent(request)
        await self._admit_for_now(request.url, ctx)
        # The place is held through the redirects, so none overtakes a form on its way to a result.
        async with nullcontext() if ctx.for_robots else self.throttles.place(request.url, ctx):
            return await self._follow(request, ctx)

    async def admit(self, url: str, ctx: AttemptContext) -> None:
        """Raise Refused for a page that must not be requested."""
        if self.guard and (reason := await asyncio.to_thread(self.guard, url)):
            raise Refused("blocked", reason)
        if not (ctx.for_robots or ctx.for_sitemap or self.plan.covers(url)):
            raise Refused("not_found", f"{host_of(url)} is not among the site's hosts")
        if ctx.for_robots or not self.plan.obeys_robots_at(url):
            return
        if not await self._robots.allow(url, ctx):
            # A page that only redirects to a forbidden one counts as gone.
            raise Refused("not_found" if ctx.was_made else "blocked", "robots.txt disallows it")

    async def transmit(self, request: Request) -> Response:
        """Give the engine a request that has passed the middlewares and its downloader slot."""
        ctx: AttemptContext = request.meta[CONTEXT]
        if ctx.cache_only:
            raise ctx.cache_only
        with ctx.transmitting():
            await self._admit_agent(request, ctx)
            handler = await self.engines.handler(ctx.name, ctx.engine)
            if not ctx.for_robots:
                await self.throttles.of(request.url).turn(ctx.delay, ctx.deadline)
            sent, started = self._as_sent(request, ctx), monotonic()
            ctx.requests += 1
            try:
                response = await handler.download_request(sent)
            except CANCELLED:
                raise too_large(ctx.max_bytes) from None
            finally:
                ctx.seconds += (seconds := monotonic() - started)
        request.meta["download_latency"] = sent.meta.get("download_latency", seconds)
        ctx.status = response.status
        ctx.cookies.take(sent, response)
        if response.status >= 400:
            self.throttles.of(response.url).close_for(retry_after(headers_of(response)))
        return response

    async def _admit_for_now(self, url: str, ctx: AttemptContext) -> None:
        """Admit a request. While robots.txt is unreachable, only the cache may answer it."""
        ctx.cache_only = None
        try:
            await self.admit(url, ctx)
        except RobotsUnreachable as failure:
            if not (ctx.cache and self.crawler.settings.getbool("HTTPCACHE_ENABLED")):
                raise
            ctx.cache_only = failure

    def _agent_of(self, ctx: AttemptContext) -> str:
        return str(self._robots_agent or ctx.agent or self._usual_agent or "*")

    async def _admit_agent(self, request: Request, ctx: AttemptContext) -> None:
        """Ask robots.txt again if the middlewares have given a request an unexpected user agent."""
        expected, sent = self._agent_of(ctx), _user_agent(request)
        if not ctx.agent:
            self._usual_agent = sent
        ctx.agent = sent
        if self._agent_of(ctx) != expected:
            await self.admit(request.url, ctx)

    def _prepared(self, request: Request, ctx: AttemptContext) -> Request:
        engine, host = ctx.engine, host_of(request.url)
        authorization = self._authorizations.get((urlsplit(request.url).scheme, host))
        if "@" in (netloc := urlsplit(request.url).netloc):
            authorization = remember_credentials(request.url)
            request = request.replace(url=request.url.replace(netloc, netloc.rpartition("@")[2], 1))
        else:
            request = request.copy()
        if authorization:
            request.headers["Authorization"] = authorization
        request.headers.update(engine.headers)
        meta = request.meta
        meta.pop(OPTIONS, None)
        meta.update(OWN_JOBS | engine.meta | {CONTEXT: ctx})
        meta.update(download_timeout=ctx.timeout, download_maxsize=ctx.max_bytes)
        if engine.proxy:
            meta["proxy"] = engine.proxy
        if not ctx.cache:
            meta["dont_cache"] = True
        return request

    async def _follow(self, request: Request, ctx: AttemptContext) -> Response:
        for _ in range(self._max_redirects + MAX_REPLACEMENTS + 1):
            result = await self._exchange(request, ctx)
            if isinstance(result, Response):
                if len(result.body) > ctx.max_bytes:
                    raise too_large(ctx.max_bytes)
                return result
            try:
                _keep_post_at_its_host(request, result)
                await self._admit_for_now(result.url, ctx)
            except Refused as refusal:
                raise refusal.at_redirect(result.url) from None
            request = result if CONTEXT in result.meta else self._prepared(result, ctx)
        raise Refused("unknown", "a downloader middleware keeps replacing the request")

    async def _exchange(self, request: Request, ctx: AttemptContext) -> Response | Request:
        ctx.status = None
        if ctx.for_robots:
            request.meta.update(download_slot=ROBOTS_SLOT, autothrottle_dont_adjust_delay=True)
        try:
            if self._is_guest and ctx.engine.kind == "browser":
                return await in_its_slot(self.crawler, request, self.transmit)
            result = await maybe_deferred_to_future(self.crawler.engine.downloader.fetch(request))
        except IgnoreRequest as error:
            raise self._refusal(error) from None
        except asyncio.CancelledError:
            ctx.abandon()
            raise
        if isinstance(result, Request) and host_of(result.url) != host_of(request.url):
            result.meta.pop("download_slot", None)  # Otherwise it waits in the first host's slot.
        if ctx.cache:
            cache.note_use(ctx, request, result)
        return result

    def _refusal(self, error: IgnoreRequest) -> Refused:
        if "max redirections" in str(error):
            return Refused("unknown", f"a redirect loop: more than {self._max_redirects} redirects")
        return Refused("blocked", f"a downloader middleware dropped it: {error}".rstrip(": "))

    def _as_sent(self, request: Request, ctx: AttemptContext) -> Request:
        """Add to a copy what must not be carried through a redirect, or into the cache."""
        sent = request.copy()
        if not ctx.requests:
            sent.headers.update(ctx.conditions)
        if ctx.engine.kind == "browser":
            sent.meta[ADMIT] = self.admit
            sent.headers.pop(b"Accept-Encoding", None)
        elif (ctx.for_robots or ctx.for_sitemap) and not self.plan.covers(sent.url):
            for name in ctx.engine.headers:  # They may hold keys, which are for the site alone.
                if name.lower() != "user-agent":
                    sent.headers.pop(name, None)
        else:
            ctx.cookies.attach(sent, ctx.engine.cookies)
        return sent


def _user_agent(request: Request) -> str | None:
    return (request.headers.get("User-Agent") or b"").decode("latin-1") or None


def _keep_post_at_its_host(request: Request, following: Request) -> None:
    hosts = {(host_of(one.url) or "").removeprefix("www.") for one in (request, following)}
    if following.body and len(hosts) > 1:
        raise Refused("unknown", "a POST is never sent on to another host")
    if following.body and request.url.startswith("https:") and following.url.startswith("http:"):
        raise Refused("unknown", "a POST over https is never sent on over http")
