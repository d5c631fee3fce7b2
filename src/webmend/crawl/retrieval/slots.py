"""In a Python spider's crawl, the browser's requests wait in that spider's downloader slots.

So DOWNLOAD_DELAY, DOWNLOAD_SLOTS and AutoThrottle pace them together with the plain requests.
"""

from collections.abc import Awaitable, Callable

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

SCHEME = "webmend-browser"  # It leads to SlotHandler, and leaves the spider's own handlers alone.
SEND = "webmend_send"  # a key of Request.meta


class SlotHandler:
    lazy = True

    async def download_request(self, request: Request) -> Response:
        response: Response = await request.meta[SEND]()
        return response

    async def close(self) -> None:
        """Do nothing, as the retriever closes its engines."""


async def in_its_slot(
    crawler: Crawler, request: Request, transmit: Callable[[Request], Awaitable[Response]]
) -> Response:
    """Transmit a request at its turn. It has passed the spider's middlewares already."""

    async def send() -> Response:
        response = await transmit(request)
        queued.meta["download_latency"] = request.meta["download_latency"]  # for AutoThrottle
        return response

    downloader = crawler.engine.downloader
    meta = request.meta | {SEND: send, "download_slot": downloader.get_slot_key(request)}
    queued = Request(f"{SCHEME}:{request.url.partition(':')[2]}", meta=meta)
    return await downloader._enqueue_request(queued)
