"""The browser engine drives Chromium through scrapy-playwright.

Each attempt gets a fresh context, and a browser that has crashed or hung is replaced.
"""

import asyncio
import os
import signal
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
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from webmend.crawl.retrieval.engines import BROWSER_HINT
from webmend.crawl.retrieval.results import ADMIT, CONTEXT, AttemptContext, Guard, Refused
from webmend.crawl.retrieval.tab import Tab, intercept

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
]
GRACE = 5.0  # seconds past its own limits after which a browser counts as hung
LAUNCH_TIMEOUT = 30.0

MAX_TABS = 4
UNTRUSTED = (
    "the browser does not trust the certificate, and cannot use `ca_bundle`: "
    "add the authority to Chromium's own store (on Linux, with `certutil`)"
)


class Chromium(ScrapyPlaywrightDownloadHandler):  # type: ignore[misc]
    def __init__(self, crawler: Crawler, executable: str | None) -> None:
        super().__init__(crawler)
        self.config.launch_options = {
            "executable_path": executable,
            "args": QUIET,
            "timeout": LAUNCH_TIMEOUT * 1000,
            "handle_sigint": False,
        }
        # Each attempt has its own time limit, and its own row in the ledger.
        self.config.navigation_timeout_ms = self.config.target_closed_max_retries = 0
        self.config.restart_disconnected_browser = False
        self.process_request_headers = None
        self._process: int | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and bool(self.browser.is_connected())

    async def start(self, guard: Guard | None) -> None:
        await self._launch()
        try:
            await self._maybe_launch_browser()
        except BrowserError as error:
            problem = error.message.partition("\n")[0]
            raise Refused("unknown", f"no browser started ({problem}): {BROWSER_HINT}") from None
        session = await self.browser.new_browser_cdp_session()
        if guard:  # Playwright's routes never see a redirect, so ask the browser itself.

            async def unless_refused(event: dict[str, Any]) -> dict[str, Any] | None:
                return None if await asyncio.to_thread(guard, event["request"]["url"]) else {}

            await intercept(session, unless_refused)
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        self._process = next(one["id"] for one in processes if one["type"] == "browser")

    async def discard(self, context: str) -> None:
        """Close a context, and kill the browser as hung if it cannot even do that."""
        if wrapper := self.context_wrappers.get(context):
            try:
                await asyncio.wait_for(wrapper.context.close(), GRACE)
            except Exception:  # The driver's errors have no class of their own.
                self.kill()

    async def check(self) -> None:
        try:
            await asyncio.wait_for(self.browser.new_browser_cdp_session(), GRACE)
        except Exception:
            self.kill()

    def kill(self) -> None:
        if self._process and self.is_running:
            with suppress(OSError):
                os.kill(self._process, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process = None

    async def close(self) -> None:
        try:
            await asyncio.wait_for(super().close(), GRACE)
        except Exception:
            self.kill()
            with suppress(Exception):
                await asyncio.wait_for(self.browser_provider.close(), GRACE)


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
        ctx: AttemptContext = request.meta[CONTEXT]
        cookies = ctx.cookies.for_browser(request, ctx.engine.cookies)
        tab = Tab(request, ctx, request.meta[ADMIT], self.guard)

        async def prepare(page: Page, _: Request) -> None:
            try:
                await tab.watch(page)
            except Exception:  # scrapy-playwright would only log it and load the page unwatched.
                await page.close()
                raise
            for cookie in cookies:
                with suppress(BrowserError):  # One rejected cookie must not lose the others.
                    await page.context.add_cookies([cookie])

        request.meta.update(
            playwright=True,
            playwright_include_page=True,
            playwright_context=context,
            playwright_context_kwargs=_context_options(request),
            playwright_page_init_callback=prepare,
            playwright_page_goto_kwargs={
                "wait_until": "domcontentloaded",
                "timeout": ctx.timeout * 1000,
            },
        )
        try:
            async with asyncio.timeout(ctx.timeout + ctx.engine.wait + GRACE):
                return await tab.read(await chromium.download_request(request))
        except (BrowserError, TimeoutError) as error:
            await chromium.check()
            if response := tab.without_content():
                return response
            raise tab.refusal or _translated(error, ctx) from None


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


def _translated(error: Exception, ctx: AttemptContext) -> Exception:
    if isinstance(error, BrowserTimeout):
        return TimeoutError()
    if "ERR_TOO_MANY_REDIRECTS" in str(error):
        return Refused("unknown", "a redirect loop")
    if "ERR_CERT_AUTHORITY_INVALID" in str(error) and ctx.engine.ca_bundle:
        return Refused("network_error", UNTRUSTED)
    return error
