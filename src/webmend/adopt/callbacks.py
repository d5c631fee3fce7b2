"""The spider middleware that looks on as callbacks run. It passes everything on as it came."""

from collections.abc import AsyncIterator
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from webmend.adopt.calls import CallbackCall, under_way
from webmend.adopt.names import callback_of
from webmend.adopt.watch import WatchedCrawl


class CallbackWatcher:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler, self.watch = crawler, WatchedCrawl.of(crawler)
        crawler.signals.connect(self._note_fields, signals.item_scraped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_spider_input(self, response: Response) -> None:
        with self.watch.harmless():
            if (request := response.request) and (spider := self.crawler.spider):
                under_way[request] = CallbackCall(self.watch, spider, request, response)

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        call = under_way.get(response.request) if response.request else None
        async for output in result:
            if call and self.watch.journal:
                with self.watch.harmless():
                    call.take(output)
            yield output
        self._end(response)

    def process_spider_exception(self, response: Response, exception: Exception) -> None:
        self._end(response, None if isinstance(exception, CloseSpider) else exception)

    def _end(self, response: Response, error: Exception | None = None) -> None:
        with self.watch.harmless():
            if response.request and (call := under_way.pop(response.request, None)):
                call.end(error)

    def _note_fields(self, item: object, response: object) -> None:
        with self.watch.harmless():
            if isinstance(response, Response) and response.request and self.crawler.spider:
                family = callback_of(response.request, self.crawler.spider)
                self.watch.scraped_fields[family].update(map(str, ItemAdapter(item)))
