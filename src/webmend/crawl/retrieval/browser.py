"""The browser engine: a fresh context for each attempt, and a fresh browser after a crash."""

import asyncio
import uuid
from base64 import b64decode
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page
from playwright.async_api import TimeoutError as BrowserTimeout
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from webmend.crawl.retrieval.chromium import GRACE, Chromium
from webmend.crawl.retrieval.results import ADMIT, TRIP, AttemptContext, Guard, Refused
from webmend.crawl.retrieval.tab import Tab

MAX_TABS = 4
UNTRUSTED = (
    "the browser does not trust the certificate, and cannot use `ca_bundle`: "
    "add the authority to Chromium's own store (on Linux, with `certutil`)"
)


class BrowserHandler:
    lazy = True

    def __init__(self, crawler: Crawler, executable: str | None, guard: Guard | None) -> None:
        self.crawler, self.executable, self.guard = crawler, executable, guard
        self._chromium: Chromium | None = None
        self._starting = asyncio.Lock()
        self._tabs = asyncio.Semaphore(MAX_TABS)

    async def download_request(self, request: Request) -> Response:
        async with self._tabs:
            chromium, context = await self._running(), uuid.uuid4().hex
            try:
                return await self._visit(chromium, context, request)
            finally:
                await chromium.discard(context)

    async def close(self) -> None:
        if chromium := self._chromium:
            self._chromium = None
            await chromium.close()

    async def _running(self) -> Chromium:
        async with self._starting:
            if not self._chromium or not self._chromium.is_running:
                await self.close()
                self._chromium = Chromium(self.crawler, self.executable)
                await self._chromium.start(self.guard)
            return self._chromium

    async def _visit(self, chromium: Chromium, context: str, request: Request) -> Response:
        trip: AttemptContext = request.meta[TRIP]
        cookies = trip.cookies.for_browser(request, trip.engine.cookies)
        tab = Tab(request, trip, request.meta[ADMIT], self.guard)

        async def prepare(page: Page, _: Request) -> None:
            try:
                await tab.watch(page)
            except Exception:  # scrapy-playwright would only log it, and load the page unwatched
                await page.close()
                raise
            for cookie in cookies:
                with suppress(BrowserError):  # one that Chromium rejects must not cost the others
                    await page.context.add_cookies([cookie])

        request.meta.update(
            playwright=True,
            playwright_include_page=True,
            playwright_context=context,
            playwright_context_kwargs=_context_options(request),
            playwright_page_init_callback=prepare,
            playwright_page_goto_kwargs={
                "wait_until": "domcontentloaded",
                "timeout": trip.timeout * 1000,
            },
        )
        try:
            async with asyncio.timeout(trip.timeout + trip.engine.wait + GRACE):
                return await tab.read(await chromium.download_request(request))
        except (BrowserError, TimeoutError) as error:
            await chromium.check()
            if response := tab.without_content():
                return response
            raise tab.refusal or _translated(error, trip) from None


def _context_options(request: Request) -> dict[str, Any]:
    options: dict[str, Any] = {
        "user_agent": (request.headers["User-Agent"] or b"").decode(),
        "service_workers": "block",
    }
    if proxy := request.meta.get("proxy"):
        options["proxy"] = {"server": proxy}
        if credentials := request.headers.get("Proxy-Authorization"):
            user, _, password = b64decode(credentials.split()[-1]).decode("latin-1").partition(":")
            options["proxy"] |= {"username": user, "password": password}
    return options


def _translated(error: Exception, trip: AttemptContext) -> Exception:
    if isinstance(error, BrowserTimeout):
        return TimeoutError()
    if "ERR_TOO_MANY_REDIRECTS" in str(error):
        return Refused("unknown", "a redirect loop")
    if "ERR_CERT_AUTHORITY_INVALID" in str(error) and trip.engine.ca_bundle:
        return Refused("network_error", UNTRUSTED)
    return error
