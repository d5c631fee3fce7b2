"""These two classes put the retriever around Scrapy's downloader, and the engines under it.

spider -> PageDownloader -> retriever -> middlewares -> slot -> EngineHandler -> engine

So a spider gets one response for a page, while the middlewares see every exchange behind it.
"""

from typing import Self

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from webmend.crawl.retrieval.results import CONTEXT, FETCHED, OPTIONS, RETRIEVER
from webmend.crawl.retrieval.retriever import Retriever
from webmend.project.engines import Engine


class PageDownloader(Downloader):
    """A request with FetchOptions is retrieved, and its meta gets the Fetched."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.retriever: Retriever = crawler.settings[RETRIEVER]
        crawler.signals.connect(self._open_retriever, signals.spider_opened)
        crawler.signals.connect(self.retriever.close, signals.engine_stopped)

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        if OPTIONS not in request.meta:
            return super().fetch(request)
        return deferred_from_coro(self._retrieve_page(request))

    async def _open_retriever(self) -> None:
        await self.retriever.open(self.crawler)

    async def _retrieve_page(self, request: Request) -> Response | Request:
        fetched = await self.retriever.retrieve(request, request.meta[OPTIONS])
        request.meta[FETCHED] = fetched
        if not fetched or not fetched.page or not fetched.status:
            raise IgnoreRequest(fetched.reason if fetched else "the crawl is ending")
        page, flags = fetched.page, ["cached"] if fetched.cached else []
        response = responsetypes.from_content_type(page.content_type)
        return response(page.url, fetched.status, fetched.headers, page.body, flags)


class EngineHandler:
    """This download handler gives each request to the engine that its attempt has chosen."""

    lazy = True

    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.settings[RETRIEVER])

    async def download_request(self, request: Request) -> Response:
        if CONTEXT in request.meta:
            return await self.retriever.transport.transmit(request)
        # A pipeline or a middleware is downloading something of its own.
        plain = await self.retriever.engines.handler(":plain", Engine())
        return await plain.download_request(request)

    async def close(self) -> None:
        """Do nothing, as the retriever closes its engines."""
