"""Routing, retries, fallback and attempt recording, for any spider."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from webmend.crawl.retrieval.results import FetchOptions
from webmend.crawl.retrieval.retriever import Retriever

RETRIEVER = "WEBMEND_RETRIEVER"  # the setting that holds the Retriever
WANTED, FETCHED = "webmend_wanted", "webmend_fetched"  # keys of Request.meta


def install(retriever: Retriever, crawler: Crawler) -> None:
    """The retriever paces, retries and downloads, which leaves little for Scrapy's components."""
    settings = {
        RETRIEVER: retriever,
        "DOWNLOADER_MIDDLEWARES_BASE": {RetrievalMiddleware: 950},
        "DOWNLOAD_HANDLERS_BASE": {},
        "SPIDER_MIDDLEWARES_BASE": {},
        "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for every response
        "CONCURRENT_REQUESTS": 512,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 512,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "WARN_ON_GENERATOR_RETURN_VALUE": False,
    }
    crawler.settings.setdict(settings | retriever.plan.scrapy_settings(), "spider")


class RetrievalMiddleware:
    """Stands last and answers in the downloader's place, so other middlewares see one response.

    The request's meta gets the Fetched, with the page that the check has already parsed.
    """

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.retriever: Retriever = crawler.settings[RETRIEVER]
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self.retriever.close, signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _open(self) -> None:
        await self.retriever.open(self.crawler)

    async def process_request(self, request: Request) -> Response:
        fetched = await self.retriever.retrieve(request, request.meta.get(WANTED) or FetchOptions())
        request.meta[FETCHED] = fetched
        if not fetched or not fetched.page or not fetched.status:
            raise IgnoreRequest(fetched.reason if fetched else "the crawl is ending")
        page = fetched.page
        response = responsetypes.from_content_type(page.content_type)
        return response(page.url, status=fetched.status, headers=fetched.headers, body=page.body)
