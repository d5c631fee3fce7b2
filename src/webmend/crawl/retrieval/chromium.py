"""One Chromium and its driver, through scrapy-playwright. After a crash it is not used again."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as BrowserError
from scrapy.crawler import Crawler
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from webmend.crawl.retrieval.engines import BROWSER_HINT
from webmend.crawl.retrieval.results import Guard, Refused
from webmend.crawl.retrieval.tab import intercept

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
]
GRACE = 5.0  # seconds past its own limits after which a browser counts as hung
LAUNCHING = 30.0


class Chromium(ScrapyPlaywrightDownloadHandler):  # type: ignore[misc]
    def __init__(self, crawler: Crawler, executable: str | None) -> None:
        super().__init__(crawler)
        self.config.launch_options = {
            "executable_path": executable,
            "args": QUIET,
            "timeout": LAUNCHING * 1000,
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
        if guard:  # Playwright's routes never see a redirect, so ask the browser itself

            async def unless_refused(event: dict[str, Any]) -> dict[str, Any] | None:
                return None if await asyncio.to_thread(guard, event["request"]["url"]) else {}

            await intercept(session, unless_refused, {"urlPattern": "*"})
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        self._process = next(one["id"] for one in processes if one["type"] == "browser")

    async def discard(self, context: str) -> None:
        """A browser that cannot even close a context has hung."""
        if wrapper := self.context_wrappers.get(context):
            try:
                await asyncio.wait_for(wrapper.context.close(), GRACE)
            except Exception:  # the driver's faults have no class of their own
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
