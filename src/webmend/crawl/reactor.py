"""Run Twisted's reactor on a thread of its own.

A reactor can run only once in a process. This one never stops, so blocking code can start any
number of crawls and fetchers, from any thread.
"""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.reactor import install_reactor, is_reactor_installed

from webmend.errors import UsageError

T = TypeVar("T")
THREAD = "webmend-reactor"
# Their warnings would show unscrubbed URLs or every dropped record, and the ledger has those facts.
QUIET_LOGGERS = (
    "scrapy.core.downloader.handlers.http11",
    "scrapy.core.scraper",
    "scrapy.downloadermiddlewares",
    "scrapy-playwright",
)
_starting = threading.Lock()


def start() -> asyncio.AbstractEventLoop:
    """Start the reactor, unless it is running."""
    with _starting:
        return _loop()


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(coroutine, start())


def crawler_for(spider: type[Spider], settings: Settings) -> Crawler:
    """Make a crawler for this reactor, in a process whose log is not Scrapy's."""
    crawler = Crawler(spider, settings)
    crawler.settings.setdict(
        {"TWISTED_REACTOR_ENABLED": True, "ASYNCIO_EVENT_LOOP": None}, "spider"
    )
    # Its handler would swallow the warnings that Python shows where there is no other.
    crawler.settings["EXTENSIONS_BASE"].pop("scrapy.extensions.logcount.LogCount", None)
    return crawler


@cache
def _loop() -> asyncio.AbstractEventLoop:
    if is_reactor_installed():
        raise UsageError("this process already has a Twisted reactor", "use a process of its own")
    for name in QUIET_LOGGERS:
        logging.getLogger(name).setLevel(logging.ERROR)
    started: Future[asyncio.AbstractEventLoop] = Future()
    threading.Thread(target=_run, args=(started,), name=THREAD, daemon=True).start()
    return started.result()


def _run(started: Future[asyncio.AbstractEventLoop]) -> None:
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
    from twisted.internet import reactor

    loop.call_soon(started.set_result, loop)
    # A component's sys.exit() ends the loop, and whoever waits for its crawl would wait forever.
    with suppress(SystemExit):
        reactor.run(installSignalHandlers=False)  # type: ignore[misc, call-arg]
    while True:
        with suppress(SystemExit):
            loop.run_forever()
