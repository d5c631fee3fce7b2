"""This Scrapy spider runs every site file."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings

from webmend.crawl.reader import PageResult
from webmend.crawl.retrieval.retriever import FETCHED, OPTIONS, install
from webmend.crawl.session import CrawlOptions, Session
from webmend.errors import UsageError
from webmend.page import PageRequest
from webmend.project import Project

WANTED = "webmend_request"  # a key of Request.meta
TICK, SHOW_EVERY, REPEAT_EVERY = 0.2, 2.0, 20.0  # seconds


class SiteSpider(Spider):
    """This spider requests the URLs that its session gives it, and hands back the results."""

    name = "webmend"
    session: Session

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        install(spider.session.retriever, crawler)
        return spider

    async def start(self) -> AsyncIterator[Request]:
        """Yield a few URLs at a time, so limits are exact and a waiting URL is only a string."""
        session, self._answered = self.session, asyncio.Event()
        watching = asyncio.create_task(self._watch())
        try:
            while (wanted := session.next_request()) or session.in_flight:
                if not wanted:
                    self._answered.clear()
                    await self._answered.wait()
                elif request := self._request(wanted):
                    yield request
        finally:
            watching.cancel()

    def parse(self, response: Response) -> Iterator[dict[str, Any]]:
        assert response.request
        self._take(response.request)
        return iter(())

    def _request(self, wanted: PageRequest) -> Request | None:
        meta = {WANTED: wanted, OPTIONS: self.session.options_for(wanted)}
        try:
            return Request(
                wanted.url, self.parse, errback=self._failed, meta=meta, dont_filter=True
            )
        except ValueError:  # The link is not a valid URL after all.
            self.session.take(wanted, None)
            return None

    def _failed(self, failure: Any) -> None:
        if FETCHED not in failure.request.meta:
            self.session.stop("failed", repr(failure.value))
        self._take(failure.request)

    def _take(self, request: Request) -> PageResult | None:
        self._answered.set()
        try:
            return self.session.take(request.meta[WANTED], request.meta.pop(FETCHED, None))
        except Exception as error:
            self.session.stop("failed", repr(error))
            raise

    async def _watch(self) -> None:
        show, shown, shown_at = self.session.options.progress, "", monotonic()
        while True:
            await asyncio.sleep(TICK)
            self.session.watch()
            line = self.session.progress()
            if show and monotonic() - shown_at >= (REPEAT_EVERY if line == shown else SHOW_EVERY):
                show(line)
                shown, shown_at = line, monotonic()


class CommandSpider(SiteSpider):
    """This runs `scrapy crawl SITE`. It owns its session, and yields records to Scrapy's feeds."""

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        with _exiting_on_usage_error():
            cls.session.begin(kwargs)  # These are the values of -a.
        return super().from_crawler(crawler, *args)

    def parse(self, response: Response) -> Iterator[dict[str, Any]]:
        assert response.request
        reading = self._take(response.request)
        return iter(reading.records if reading else ())

    def closed(self, reason: str) -> None:
        if reason != "finished":
            self.session.stop(
                "limit" if reason.startswith("closespider") else "interrupted", reason
            )
        try:
            run = self.session.end()
        except UsageError as error:
            self.logger.error("%s", error)
        else:
            self.logger.info("%s; %s: %s", self.session.progress(), run.state, run.reason)


class SiteLoader:
    """This loader shows the project's sites to the `scrapy` command as spiders."""

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        return cls()

    def load(self, name: str) -> type[Spider]:
        with _exiting_on_usage_error():
            options = CrawlOptions(progress=logging.getLogger(name).info)
            session = Session(Project.find(), name, options)
        return type(name, (CommandSpider,), {"name": name, "session": session})

    def list(self) -> list[str]:
        return Project.find().site_names()

    def find_by_request(self, request: Request) -> Sequence[str]:
        return []


@contextmanager
def _exiting_on_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
