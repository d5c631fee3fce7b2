"""The browser engine drives Chromium through scrapy-playwright.

Each attempt gets a fresh context, and a browser that has crashed or hung is replaced.
"""

import asyncio
import json
import os
import re
import signal
import uuid
from base64 import b64decode
from contextlib import ExitStack, suppress
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from playwright.async_api import Browser, BrowserContext, Page
from playwright.async_api import Error as BrowserError
from playwright.async_api import TimeoutError as BrowserTimeout
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import Settings
from scrapy.signalmanager import SignalManager
from scrapy.utils.misc import build_from_crawler
from scrapy_playwright.handler import Config, ScrapyPlaywrightDownloadHandler
from scrapy_playwright.provider import PlaywrightBrowserProvider

from webmend.crawl.guard import Guard
from webmend.crawl.retrieval.engines import BROWSER_HINT, find_browser
from webmend.crawl.retrieval.results import ADMIT, CONTEXT, AttemptContext, Refused
from webmend.crawl.retrieval.tab import Tab, intercept
from webmend.crawl.retrieval.tunnel import Tunnel
from webmend.project.engines import Engine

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
PAGE = "webmend_page"  # a key of Request.meta
CERTIFICATE = re.compile(r"-BEGIN CERTIFICATE-+([^-]+)")


class Chromium:
    """This is one browser, and scrapy-playwright's provider of it."""

    def __init__(self, engine: Engine) -> None:
        self._config = _launch_config(engine)
        self._provider = PlaywrightBrowserProvider(self._config)
        self._is_remote = bool(self._config.cdp_url or self._config.connect_url)
        self._ca_bundle = engine.ca_bundle
        self._cleanup = ExitStack()
        self.tunnel: str | None = None  # the proxy for a guarded page that has no other
        self._is_alive = False
        self._browser: Browser | None = None
        self._process: int | None = None  # only of a browser on this machine

    @property
    def is_running(self) -> bool:
        return bool(self._is_alive and self._browser and self._browser.is_connected())

    async def open(self, guard: Guard | None) -> None:
        await self._provider.start()
        try:
            self._browser = browser = await self._launch()
        except BrowserError as error:
            problem = error.message.partition("\n")[0]
            raise Refused("unknown", f"no browser started ({problem}): {BROWSER_HINT}") from None
        session = await browser.new_browser_cdp_session()
        if guard:  # Playwright's routes never see a redirect, so ask the browser itself.
            self.tunnel = await (tunnel := Tunnel(guard)).open()
            self._cleanup.callback(tunnel.close)

            async def unless_refused(event: dict[str, Any]) -> dict[str, Any] | None:
                return None if await asyncio.to_thread(guard, event["request"]["url"]) else {}

            await intercept(session, unless_refused)
        if not self._is_remote:
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            self._process = next(one["id"] for one in processes if one["type"] == "browser")
        self._is_alive = True

    async def _launch(self) -> Browser:
        if self._is_remote or not self._ca_bundle:
            browser: Browser = await self._provider.launch_browser()
            return browser
        profile = self._cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        _trust(Path(self._ca_bundle), Path(profile))
        options = self._config.launch_options | {"user_data_dir": profile}
        context: BrowserContext = await self._provider.launch_persistent_context(options)
        assert context.browser
        return context.browser

    def provide(self, config: Config) -> Self:
        config.target_closed_max_retries = 0  # Each attempt has its own row in the ledger.
        return self

    async def start(self) -> None:
        """Do nothing, as `open` launches the browser, where a failure can be reported."""

    async def launch_browser(self) -> Browser:
        assert self._browser
        return self._browser

    async def discard(self, context: BrowserContext) -> None:
        """Close a context, and kill the browser as hung if it cannot even do that."""
        try:
            await asyncio.wait_for(context.close(), GRACE)
        except Exception:  # The driver's errors have no class of their own.
            self.kill()

    async def check(self) -> None:
        try:
            browser = await self.launch_browser()
            await asyncio.wait_for(browser.new_browser_cdp_session(), GRACE)
        except Exception:
            self.kill()

    def kill(self) -> None:
        """Give the browser up. A remote one is left running, and is connected to afresh."""
        if self._process and self.is_running:
            with suppress(OSError):
                os.kill(self._process, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._is_alive = False

    async def close(self) -> None:
        if self._browser:
            try:
                await asyncio.wait_for(self._browser.close(), GRACE)
            except Exception:
                self.kill()
        if playwright := self._provider.playwright:
            with suppress(Exception):
                await asyncio.wait_for(playwright.stop(), GRACE)
        self._cleanup.close()


def _trust(bundle: Path, profile: Path) -> None:
    """Add authorities to a new profile, under the preference of the CACertificates policy.

    Chromium's only flag for this would accept a certificate with any name or date.
    """
    found = CERTIFICATE.findall(bundle.read_text(errors="replace"))
    preferences = {"certificates": {"ca_certificates": ["".join(one.split()) for one in found]}}
    (profile / "Default").mkdir()
    (profile / "Default/Preferences").write_text(json.dumps(preferences))


def _launch_config(engine: Engine) -> Config:
    """Start from scrapy-playwright's settings, so a spider's proxy or remote browser is used."""
    config = Config.from_settings(Settings(engine.settings))
    given = config.launch_options
    if config.browser_type_name != "chromium":  # Only the proxy suits another browser too.
        given = {name: value for name, value in given.items() if name == "proxy"}
    own = {"executable_path": find_browser(engine.executable), "timeout": LAUNCH_TIMEOUT * 1000}
    fixed = {"args": [*QUIET, *given.get("args", ())], "handle_sigint": False}
    config.browser_type_name, config.launch_options = "chromium", own | given | fixed
    return config


async def _handler_for(chromium: Chromium, crawler: Crawler) -> ScrapyPlaywrightDownloadHandler:
    """Start scrapy-playwright in mid-crawl, with settings and a start signal of its own."""
    own = copy(crawler)
    own.signals = SignalManager(own)
    own.settings = Settings(
        {
            "PLAYWRIGHT_BROWSER_PROVIDER": chromium.provide,
            "PLAYWRIGHT_DEFAULT_NAVIGATION_TIMEOUT": 0,  # Each attempt has its own time limit.
            "PLAYWRIGHT_PROCESS_REQUEST_HEADERS": None,
            "PLAYWRIGHT_RESTART_DISCONNECTED_BROWSER": False,
        }
    )
    handler = build_from_crawler(ScrapyPlaywrightDownloadHandler, own)
    await own.signals.send_catch_log_async(signals.engine_started)
    return handler


class BrowserHandler:
    lazy = True

    def __init__(self, crawler: Crawler, engine: Engine, guard: Guard | None) -> None:
        self.crawler, self.engine, self.guard = crawler, engine, guard
        self._chromium: Chromium | None = None
        self._starting = asyncio.Lock()
        self._tabs = asyncio.Semaphore(MAX_TABS)

    async def download_request(self, request: Request) -> Response:
        async with self._tabs:
            chromium = await self._running()
            try:
                response = await self._visit(chromium, request)
            finally:
                if page := request.meta.get(PAGE):
                    await chromium.discard(page.context)
        # A project's middlewares expect a response with text and selectors.
        kind = responsetypes.from_args(response.headers, response.url, body=response.body)
        return kind(response.url, response.status, response.headers, response.body)

    async def close(self) -> None:
        if chromium := self._chromium:
            self._chromium = None
            await chromium.close()

    async def _running(self) -> Chromium:
        async with self._starting:
            if not self._chromium or not self._chromium.is_running:
                await self.close()
                self._chromium = chromium = Chromium(self.engine)
                self._handler = await _handler_for(chromium, self.crawler)
                await chromium.open(self.guard)
            return self._chromium

    async def _visit(self, chromium: Chromium, request: Request) -> Response:
        ctx: AttemptContext = request.meta[CONTEXT]
        cookies = ctx.cookies.for_browser(request, ctx.engine.cookies)
        tab = Tab(request, ctx, request.meta[ADMIT], self.guard)

        async def prepare(page: Page, _: Request) -> None:
            request.meta[PAGE] = page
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
            playwright_context=uuid.uuid4().hex,
            playwright_context_kwargs=_context_options(request, self.engine, chromium.tunnel),
            playwright_page_init_callback=prepare,
            playwright_page_goto_kwargs={
                "wait_until": "domcontentloaded",
                "timeout": ctx.timeout * 1000,
            },
        )
        try:
            async with asyncio.timeout(ctx.timeout + ctx.engine.wait + GRACE):
                return await tab.read(await self._handler.download_request(request))
        except (BrowserError, TimeoutError) as error:
            await chromium.check()
            if response := tab.without_content():
                return response
            raise tab.refusal or _translated(error) from None


def _context_options(request: Request, engine: Engine, tunnel: str | None) -> dict[str, Any]:
    options: dict[str, Any] = {
        "user_agent": (request.headers.get("User-Agent") or b"").decode(),
        "service_workers": "block",
    }
    if proxy := request.meta.get("proxy"):
        options["proxy"] = {"server": proxy}
        if credentials := request.headers.get("Proxy-Authorization"):
            user, _, password = b64decode(credentials.split()[-1]).decode("latin-1").partition(":")
            options["proxy"] |= {"username": user, "password": password}
    elif tunnel:
        options["proxy"] = {"server": tunnel, "bypass": "<-loopback>"}
    elif usual := Settings(engine.settings).getdict("PLAYWRIGHT_CONTEXTS").get("default"):
        options["proxy"] = usual.get("proxy")
    return options


def _translated(error: Exception) -> Exception:
    if isinstance(error, BrowserTimeout):
        return TimeoutError()
    if "ERR_TOO_MANY_REDIRECTS" in str(error):
        return Refused("unknown", "a redirect loop")
    return error
