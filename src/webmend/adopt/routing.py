"""With WEBMEND_ROUTING, a browser fetches the pages that a spider's own requests do not get."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from weakref import WeakSet

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcache import HttpCacheMiddleware
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from scrapy.utils.asyncio import is_asyncio_available

from webmend.adopt.downloads import RENDERED, is_for_a_callback
from webmend.adopt.watch import Middleware, log
from webmend.crawl.retrieval.cookies import Cookies
from webmend.crawl.retrieval.engines import SPENT
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.crawl.retrieval.results import FetchOptions
from webmend.crawl.retrieval.retriever import Retriever
from webmend.crawl.retrieval.state import retry_after
from webmend.crawl.retrieval.verdicts import headers_of
from webmend.crawl.router import Router
from webmend.project.engines import BROWSER_BUDGET, COSTS, Engine
from webmend.project.site import Politeness

WORTH_A_BROWSER = ("empty_shell", "consent_wall", "blocked", "unknown")
# These headers describe the bytes on the wire, which differ from the browser's page.
WIRE_HEADERS = (
    *("content-encoding", "content-length", "transfer-encoding"),
    *("etag", "last-modified", "set-cookie"),
)


class BrowserFallback(Middleware):
    """This middleware retries a failed download in a browser, and keeps it if that fails too."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.retriever: Retriever | None = None
        self._tried: WeakSet[Request] = WeakSet()
        self._is_spent = False
        self._jars: dict[Hashable, Cookies] = defaultdict(Cookies)  # by meta["cookiejar"]
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def first(self, request: Request) -> Response | None:
        """Return the browser's page for a family whose plain requests keep failing."""
        with self.watch.logging_errors():
            if self.retriever and self._is_routed(request):
                route = self.retriever.router.order(self._family(request), request.url, COSTS)
                if route.engines[0] == "browser":
                    return await self._render(self.retriever, request, route.reason)
        return None

    async def process_response(self, request: Request, response: Response) -> Response:
        with self.watch.logging_errors():
            attempt = self.watch.attempts.get(request)
            if not (self.retriever and attempt and self._is_routed(request)):
                return response
            if not attempt.cached:
                self.retriever.router.observe(attempt.family, attempt.engine, attempt.outcome)
            if attempt.outcome in WORTH_A_BROWSER and not retry_after(headers_of(response)):
                why = f"after {attempt.outcome} from http"
                if rendered := await self._render(self.retriever, request, why):
                    self._cache(request, rendered)
                    return rendered
        return response

    async def _render(self, retriever: Retriever, request: Request, why: str) -> Response | None:
        self._tried.add(request)
        if SPENT in (retriever.engines.obstacle("browser") or "") and not self._is_spent:
            self._is_spent = True
            log.warning("WEBMEND_BROWSER_BUDGET is spent: callbacks get the plain responses")
        wanted = FetchOptions("browser", why, family=self._family(request))
        # Scrapy has put those of the request's cookies that it sends into the Cookie header.
        fetched = await retriever.retrieve(
            request.replace(cookies={}), replace(wanted, cookies=self._jar(request))
        )
        if not (fetched and fetched.valid_page and fetched.status):
            return None
        self.watch.supersede(request, fetched.attempts[-1])
        page, headers = fetched.valid_page, fetched.headers
        return responsetypes.from_content_type(page.content_type)(
            page.url,
            status=fetched.status,
            headers={name: value for name, value in headers.items() if name not in WIRE_HEADERS},
            body=page.body,
            flags=[RENDERED],
        )

    def _jar(self, request: Request) -> Cookies:
        """Return the jar for what pages set in the browser, which keeps sessions apart."""
        has_session = self.crawler.settings.getbool("COOKIES_ENABLED")
        if not has_session or request.meta.get("dont_merge_cookies"):
            return Cookies()
        return self._jars[request.meta.get("cookiejar")]

    def _cache(self, request: Request, rendered: Response) -> None:
        """Put the browser's page in the place of the failure that Scrapy's cache has stored."""
        cache = self.crawler.get_downloader_middleware(HttpCacheMiddleware)
        if cache and cache.policy.should_cache_request(request):
            cache.process_response(request, rendered)

    def _is_cache_only(self, request: Request) -> bool:
        cache = self.crawler.get_downloader_middleware(HttpCacheMiddleware)
        return bool(cache and cache.ignore_missing) and not request.meta.get("dont_cache")

    def _is_routed(self, request: Request) -> bool:
        if self._is_cache_only(request):
            return False
        meta = request.meta
        is_plain = (
            request.method == "GET" and not meta.get("playwright") and request not in self._tried
        )
        return is_plain and is_for_a_callback(request) and meta.get("webmend_routing", True)

    async def _open(self) -> None:
        watch = self.watch
        with watch.logging_errors():
            if not is_asyncio_available():
                log.warning("WEBMEND_ROUTING is off: it needs Scrapy's default, asyncio reactor")
            elif watch.journal:
                router = Router.load(watch.project, watch.site)
                retriever = Retriever(self._plan(), router, watch.journal, watch.run.run)
                await retriever.open(self.crawler)
                if obstacle := retriever.engines.obstacle("browser"):
                    log.warning("WEBMEND_ROUTING is off: %s", obstacle)
                else:
                    self.retriever = retriever

    async def _close(self) -> None:
        with self.watch.logging_errors():
            if self.retriever:
                await self.retriever.close()

    def _plan(self) -> RetrievalPlan:
        settings = self.crawler.settings
        politeness = Politeness(
            delay=0,  # The spider's downloader slots set the pace.
            concurrency=min(max(settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), 1), 4),
            obey_robots=settings.getbool("ROBOTSTXT_OBEY"),
        )
        budget = settings.getint("WEBMEND_BROWSER_BUDGET", BROWSER_BUDGET)
        own = {name: settings[name] for name in settings if str(name).startswith("PLAYWRIGHT_")}
        browser = Engine(kind="browser", budget=budget, settings=own)
        return RetrievalPlan(self.watch.site, politeness=politeness, engines={"browser": browser})


class BrowserFirst(Middleware):
    async def process_request(self, request: Request) -> Response | None:
        fallback = self.crawler.get_downloader_middleware(BrowserFallback)
        return await fallback.first(request) if fallback else None
