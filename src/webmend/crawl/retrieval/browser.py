"""The browser engine: scrapy-playwright's handler, with a fresh context for each attempt."""

import asyncio
import uuid
from base64 import b64decode
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, Page
from playwright.async_api import Error as BrowserError
from playwright.async_api import Request as BrowserRequest
from playwright.async_api import TimeoutError as BrowserTimeout
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from webmend.crawl.retrieval.engines import BROWSER_HINT
from webmend.crawl.retrieval.results import Refused
from webmend.crawl.retrieval.tab import Tab, intercept
from webmend.crawl.retrieval.trip import ADMIT, TRIP, Guard, Trip
from webmend.project.site import host_of

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
]
GRACE = 5.0  # seconds past its own limits after which a page counts as hung


class BrowserHandler(ScrapyPlaywrightDownloadHandler):  # type: ignore[misc]
    def __init__(self, crawler: Crawler, executable: str | None, guard: Guard | None) -> None:
        super().__init__(crawler)
        self.guard = guard
        self.config.launch_options = {
            "executable_path": executable,
            "args": QUIET,
            "handle_sigint": False,
        }
        self.config.navigation_timeout_ms = 0  # each attempt has its own limit
        self.process_request_headers = _headers_for
        self._running: Browser | None = None
        self._starting = asyncio.Lock()

    async def download_request(self, request: Request) -> Response:
        trip: Trip = request.meta[TRIP]
        await self._start()
        tab = Tab(trip, request.meta[ADMIT], self.guard)
        cookies = trip.cookies.for_browser(request, trip.engine.cookies)
        context = uuid.uuid4().hex

        async def prepare(page: Page, _: Request) -> None:
            await page.context.add_cookies(cookies)
            await tab.watch(page)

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
                return await tab.read(await super().download_request(request))
        except BrowserError as error:
            raise tab.refusal or _translated(error) from None
        finally:
            await self._discard(context)

    async def _start(self) -> None:
        """Start the driver once, and the browser whenever it is not running."""
        async with self._starting:
            if self._running and self._running.is_connected():
                return
            if not hasattr(self, "browser_provider"):
                await self._launch()
            try:
                await self._maybe_launch_browser()
            except BrowserError as error:
                problem = error.message.partition("\n")[0]
                raise Refused(
                    "unknown", f"no browser started ({problem}): {BROWSER_HINT}"
                ) from None
            if self.guard:
                await self._guard_every_request(self.browser)
            self._running = self.browser

    async def _guard_every_request(self, browser: Browser) -> None:
        """Playwright's routes never see a redirect, so ask the browser itself."""
        session = await browser.new_browser_cdp_session()

        async def allowed(event: dict[str, Any]) -> bool:
            assert self.guard
            return not await asyncio.to_thread(self.guard, event["request"]["url"])

        await intercept(session, allowed, {"urlPattern": "*"})

    async def _discard(self, context: str) -> None:
        if wrapper := self.context_wrappers.get(context):
            try:
                await asyncio.wait_for(wrapper.context.close(), GRACE)
            except (TimeoutError, BrowserError):  # the next attempt starts another browser
                with suppress(BrowserError):
                    await wrapper.context.browser.close()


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


def _headers_for(
    playwright_request: BrowserRequest, scrapy_request_data: dict[str, Any], **_: object
) -> dict[str, str]:
    """The site's headers go to the page's own host, and to no third party."""
    headers = playwright_request.headers
    if host_of(playwright_request.url) != host_of(scrapy_request_data["url"]):
        return headers
    given = scrapy_request_data["headers"].to_unicode_dict()
    unwanted = {"proxy-authorization"}
    if not playwright_request.is_navigation_request():
        unwanted |= {"accept", "referer"}
    return headers | {k.lower(): v for k, v in given.items() if k.lower() not in unwanted}


def _translated(error: BrowserError) -> Exception:
    if isinstance(error, BrowserTimeout):
        return TimeoutError()
    if "ERR_TOO_MANY_REDIRECTS" in error.message:
        return Refused("unknown", "a redirect loop")
    return error
