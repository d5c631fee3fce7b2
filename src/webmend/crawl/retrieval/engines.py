"""Each engine has a Scrapy download handler, which is started when it is first needed."""

import asyncio
import inspect
import os
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from scrapy import Request
from scrapy.core.downloader.handlers import DownloadHandlerProtocol
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.misc import build_from_crawler, load_object

from webmend.crawl.guard import Guard
from webmend.crawl.retrieval.http import HttpHandler
from webmend.project.engines import Engine

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
SPENT = "has spent its budget"
BROWSER_HINT = (
    "install Chromium (`apt install chromium`, or `playwright install chromium`), "
    "or name it in WEBMEND_CHROMIUM or in the engine's `executable`"
)


def find_browser(executable: str | None = None) -> str | None:
    """Find Chromium where it is configured, else on PATH, else among Playwright's downloads."""
    if named := executable or os.environ.get("WEBMEND_CHROMIUM"):
        return shutil.which(named)
    downloads = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path.home() / ".cache/ms-playwright"
    downloaded = sorted(map(str, Path(downloads).glob("chromium-*/*/chrome")), reverse=True)
    return next(filter(None, map(shutil.which, [*BROWSERS, *downloaded])), None)


def _has_browser(engine: Engine) -> bool:
    settings = Settings(engine.settings)
    named = settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS").get("executable_path")
    is_remote = settings["PLAYWRIGHT_CDP_URL"] or settings["PLAYWRIGHT_CONNECT_URL"]
    return bool(is_remote or named or find_browser(engine.executable))


class CustomHandler:
    """This wraps any Scrapy download handler, whether it is a coroutine or returns a Deferred."""

    lazy = False

    def __init__(self, crawler: Crawler, path: str) -> None:
        self._handler = build_from_crawler(load_object(path), crawler)
        is_old = not inspect.iscoroutinefunction(self._handler.download_request)
        self._arguments = [crawler.spider] if is_old else []

    async def download_request(self, request: Request) -> Response:
        async with asyncio.timeout(request.meta["download_timeout"] + 1):  # It may have no timeout.
            downloading = self._handler.download_request(request, *self._arguments)
            response: Response = await ensure_awaitable(downloading)
        return response

    async def close(self) -> None:
        if hasattr(self._handler, "close"):
            await ensure_awaitable(self._handler.close())


class Engines:
    def __init__(
        self, crawler: Crawler, engines: Mapping[str, Engine], guard: Guard | None, budgeted: bool
    ) -> None:
        self.crawler, self.engines, self.guard, self.budgeted = crawler, engines, guard, budgeted
        self.used: Counter[str] = Counter()
        self._missing = {
            name
            for name, engine in engines.items()
            if engine.kind == "browser" and not _has_browser(engine)
        }
        self._handlers: dict[str, DownloadHandlerProtocol] = {}
        self._starting = asyncio.Lock()

    def obstacle(self, name: str) -> str | None:
        """Return why an engine cannot be used now, or None if it can."""
        if name in self._missing:
            return f"engine '{name}' found no browser: {BROWSER_HINT}"
        budget = self.engines[name].budget
        if self.budgeted and budget is not None and self.used[name] >= budget:
            return f"engine '{name}' {SPENT} of {budget}: raise its `budget`"
        return None

    async def handler(self, name: str, engine: Engine) -> DownloadHandlerProtocol:
        if name not in self._handlers:
            async with self._starting:
                if name not in self._handlers:
                    self._handlers[name] = await self._start(engine)
        return self._handlers[name]

    async def _start(self, engine: Engine) -> DownloadHandlerProtocol:
        if engine.kind == "browser":
            from webmend.crawl.retrieval.browser import BrowserHandler

            return BrowserHandler(self.crawler, engine, self.guard)
        if not engine.handler:
            return HttpHandler(self.crawler, engine.ca_bundle, self.guard)
        return CustomHandler(self.crawler, engine.handler)

    async def start_custom(self) -> None:
        """Start third-party handlers early, as they may rely on the crawl's start signals."""
        for name, engine in self.engines.items():
            if engine.handler:
                with suppress(Exception):  # Its first attempt hits the error again and reports it.
                    await self.handler(name, engine)

    async def close(self) -> None:
        while self._handlers:
            await self._handlers.popitem()[1].close()
