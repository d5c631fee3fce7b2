"""This Scrapy spider runs every site file."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings, Settings

from webmend.crawl.configure import check_components, has_pipelines, install
from webmend.crawl.pipelines import RecordStream
from webmend.crawl.reader import PageResult
from webmend.crawl.retrieval.results import FETCHED, OPTIONS, Fetched
from webmend.crawl.scheduler import request_queued
from webmend.crawl.session import CrawlOptions, Session
from webmend.crawl.unsupported import warnings_for
from webmend.errors import UsageError
from webmend.page import PageRequest
from webmend.project import Project
from webmend.project.arguments import TODAY
from webmend.secrets import scrub_url

WANTED = "webmend_request"  # a key of Request.meta
DROPPED = "a spider middleware or an extension dropped it"
TICK, SHOW_EVERY, REPEAT_EVERY = 0.2, 2.0, 20.0  # seconds


class SiteSpider(Spider):
    """This spider requests what its session gives it, and yields the records that may stream."""

    name = "webmend"
    session: Session
    in_scrapy = False  # whether the `scrapy` command runs it

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        install(spider.session.retriever, crawler)
        crawler.signals.connect(spider._note_scheduled, request_queued)
        crawler.signals.connect(spider._note_error, signals.spider_error)
        logging.getLogger("scrapy.core.scraper").addFilter(_scrub_error)
        return spider

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stream = RecordStream(self.session)
        self._answered = asyncio.Event()
        self._scheduled: PageRequest | None = None
        self._pending: dict[int, PageRequest] = {}

    async def start(self) -> AsyncIterator[Any]:
        """Yield a few URLs at a time, so limits are exact and a waiting URL is only a string."""
        session = self.session
        watching = asyncio.create_task(self._watch())
        try:
            for record in self.stream.left_over():
                yield record
            while (wanted := session.next_request()) or session.in_flight:
                if not wanted:
                    self._answered.clear()
                    await self._answered.wait()
                elif request := self._request(wanted):
                    yield request
                    if self._scheduled is not wanted:
                        self._take(wanted, session.retriever.refuse(wanted, DROPPED))
        finally:
            watching.cancel()

    def parse(self, response: Response) -> Iterator[dict[str, Any]]:
        meta = response.meta
        reading = self._take(meta.get(WANTED), meta.pop(FETCHED, None))
        return self.stream.records(reading.items if reading else ())

    def closed(self, reason: str) -> None:
        if not self.in_scrapy:  # There, -o is a feed like any other.
            self.stream.report_replaced()
        if reason != "finished":
            is_limit = reason.startswith("closespider")
            state = "limit" if is_limit else "failed" if reason == "start_error" else "interrupted"
            self.session.stop(state, reason)

    def warn_of_settings(self, settings: Settings) -> None:
        for warning in warnings_for(settings, self.session.plan, in_scrapy=self.in_scrapy):
            logging.getLogger("webmend").warning("%s", warning)

    def _request(self, wanted: PageRequest) -> Request | None:
        meta = {WANTED: wanted, OPTIONS: self.session.options_for(wanted)}
        self._pending[id(wanted)] = wanted
        try:
            return Request(
                wanted.url, self.parse, errback=self._failed, meta=meta, dont_filter=True
            )
        except ValueError:  # The link is not a valid URL after all.
            self._take(wanted, None)
            return None

    def _failed(self, failure: Any) -> None:
        meta = failure.request.meta
        if FETCHED not in meta:
            self.session.stop("failed", repr(failure.value))
        elif not failure.check(IgnoreRequest):  # A spider middleware has rejected the response.
            self.logger.error("A spider middleware raised %r", failure.value)
            self._note_error(failure)
        self._take(meta[WANTED], meta.pop(FETCHED, None))

    def _take(self, wanted: PageRequest | None, fetched: Fetched | None) -> PageResult | None:
        if not wanted or not self._pending.pop(id(wanted), None):  # A middleware has added it.
            return None
        self._answered.set()
        try:
            return self.session.take(wanted, fetched)
        except Exception as error:
            self.session.stop("failed", repr(error))
            raise

    def _note_scheduled(self, request: Request) -> None:
        self._scheduled = request.meta.get(WANTED, self._scheduled)

    def _note_error(self, failure: Any) -> None:
        self.stream.note_error(repr(failure.value))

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
    """This runs `scrapy crawl SITE`, and so begins and ends its session itself."""

    in_scrapy = True

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        # A site file without args: leaves -a to the spider, and so does Scrapyd's `-a _job=ID`.
        own = [name for name in kwargs if name == "_job" or not cls.session.site.args]
        attributes = {name: kwargs.pop(name) for name in own if name != TODAY}
        with _exiting_on_usage_error():
            check_components(crawler.settings)
            # The run may be resumed, which needs to know what the pipelines have had.
            piped = has_pipelines(crawler.settings)
            cls.session.options = replace(cls.session.options, piped=piped)
            cls.session.begin(kwargs)  # These are the values of -a.
        return super().from_crawler(crawler, *args, **attributes)

    def closed(self, reason: str) -> None:
        super().closed(reason)
        try:
            run = self.session.end()
        except UsageError as error:
            self.logger.error("%s", error)
        else:
            self.logger.info("%s; %s: %s", self.session.progress(), run.state, run.reason)
            for note in run.notes or ():
                self.logger.warning("%s", note)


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


def _scrub_error(record: logging.LogRecord) -> bool:
    """Mask the secrets in the URL that Scrapy logs with a spider middleware's error."""
    if record.levelno >= logging.ERROR:
        record.msg, record.args = scrub_url(record.getMessage()), ()
    return True


@contextmanager
def _exiting_on_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
