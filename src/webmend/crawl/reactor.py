"""Run Twisted's reactor on a thread of its own.

A reactor can run only once in a process. This one never stops, so blocking code can start any
number of crawls and fetchers, from any thread.
"""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.reactor import install_reactor, is_reactor_installed

from webmend.errors import UsageError

T = TypeVar("T")
_starting = threading.Lock()


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        return asyncio.run_coroutine_threadsafe(coroutine, _loop())


def crawler_for(spider: type[Spider]) -> Crawler:
    settings = Settings()
    settings.setmodule("webmend.crawl.settings")
    settings.set("EXTENSIONS_BASE", None)
    return Crawler(spider, settings)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    if is_reactor_installed():
        raise UsageError("this process already has a Twisted reactor", "use a process of its own")
    # Their warnings would show unscrubbed URLs, and the ledger has the same facts.
    for name in ("scrapy", "scrapy-playwright"):
        logging.getLogger(name).setLevel(logging.ERROR)
    started: Future[asyncio.AbstractEventLoop] = Future()
    threading.Thread(target=_run, args=(started,), name="webmend-reactor", daemon=True).start()
    return started.result()


def _run(started: Future[asyncio.AbstractEventLoop]) -> None:
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
    from twisted.internet import reactor

    loop.call_soon(started.set_result, loop)
    reactor.run(installSignalHandlers=False)  # type: ignore[misc, call-arg]
