"""This spider middleware records what callbacks yield, and passes everything on unchanged."""

import math
import re
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, ref

from itemadapter import ItemAdapter, is_item
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from webmend.adopt.downloads import page_of
from webmend.adopt.inputs import call_facts
from webmend.adopt.names import callback_of, is_from_rule, managed_family, raised
from webmend.adopt.watch import Middleware, WatchedCrawl
from webmend.crawl.reader import PageResult
from webmend.extract.results import CALLBACK, ROWS, Problem
from webmend.history.calls import snapshot
from webmend.history.tables import Attempt, Item, Visit, now
from webmend.secrets import scrub_url

# A spider may ask for these on purpose, as when it logs in or calls the API behind a shell.
INTERMEDIATE_OUTCOMES = ("login_wall", "consent_wall", "empty_shell")
SHORT = 24  # A text of at most this length may be a state, such as "Sold out".
STATE_NAME = re.compile("stock|avail|sold", re.I)
SIZE_STEPS = 2  # Sizes are told apart in this many steps for each doubling.
active_calls: WeakKeyDictionary[Request, "CallbackCall"] = WeakKeyDictionary()


class CallbackWatcher(Middleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._note_fields, signals.item_scraped)

    def process_spider_input(self, response: Response) -> None:
        with self.watch.logging_errors():
            if (request := response.request) and (spider := self.crawler.spider):
                active_calls[request] = CallbackCall(self.watch, spider, request, response)

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        call = active_calls.get(response.request) if response.request else None
        async for output in result:
            if call and self.watch.journal:
                with self.watch.logging_errors():
                    call.take(output)
            yield output
        self._end(response)

    def process_spider_exception(self, response: Response, exception: Exception) -> None:
        self._end(response, None if isinstance(exception, CloseSpider) else exception)

    def _end(self, response: Response, error: Exception | None = None) -> None:
        with self.watch.logging_errors():
            if response.request and (call := active_calls.pop(response.request, None)):
                call.end(error)

    def _note_fields(self, item: object, response: object) -> None:
        with self.watch.logging_errors():
            if isinstance(response, Response) and response.request and self.crawler.spider:
                family = callback_of(response.request, self.crawler.spider)
                self.watch.scraped_fields[family].update(map(str, ItemAdapter(item)))


class CallbackCall:
    def __init__(
        self, watch: WatchedCrawl, spider: Spider, request: Request, response: Response
    ) -> None:
        self.watch, self.spider = watch, spider
        self.family, self.page = callback_of(request, spider), page_of(response)
        self.inputs = call_facts(request, response)
        self._request = ref(request)  # `active_calls` must not keep its own keys alive.
        self.records: list[dict[str, Any]] = []
        self.links: dict[str, list[str]] = defaultdict(list)  # by their callbacks
        self.managed: dict[str, PageResult] = {}  # by family
        self._made_request = False

    @cached_property
    def attempt(self) -> Attempt | None:
        if not (request := self._request()):
            return None
        self.watch.end_check(request, self._kind())
        return self.watch.attempts.get(request)

    @cached_property
    def attempt_id(self) -> str:
        return self.attempt.attempt if self.attempt else uuid.uuid4().hex

    def _kind(self) -> Hashable:
        """Describe a page by its size and what came of it, unless nothing did."""
        size = round(SIZE_STEPS * math.log2(len(self.page.body) + 1))
        return (self.family, size, self._shape()) if self.records or self.links else None

    def take(self, output: object) -> None:
        if isinstance(output, Request):
            self.links[callback_of(output, self.spider)].append(output.url)
            self._made_request |= not is_from_rule(output, self.spider)
        elif is_item(output):
            self.records.append(snapshot(output))

    def read_managed(self, response: Response, family: str | None) -> list[dict[str, Any]]:
        """Return the typed records that passed. The callback may have replaced the response."""
        page = replace(page_of(response), fetched_at=self.page.fetched_at)
        family = family or f"{self.watch.site}/{managed_family(self.family)}"
        reader = self.watch.reader(family)
        reading = reader.read(page, run=self.watch.run.run, attempt=self.attempt_id)
        self.managed[family] = reading
        return reading.typed

    def end(self, error: Exception | None = None) -> None:
        """Record the call, unless its page was blocked, gone or empty."""
        if self.attempt and self.attempt.outcome != "valid":
            use = self._use_of(self.attempt.outcome)
            facts = {"outcome": "valid", "reason": use} if use else {}
            if self.watch.settle(self.attempt, **facts).outcome != "valid":
                return
        quarantined = sum(reading.visit.quarantined for reading in self.managed.values())
        self.watch.counts.update(pages=1, records=len(self.records), quarantined=quarantined)
        for reading in (*self.managed.values(), self._reading(error)):
            self.watch.add(reading)

    def _use_of(self, outcome: str) -> str | None:
        """Say how the spider has shown that it wanted this page, or return None if it has not."""
        if self._made_request and outcome in INTERMEDIATE_OUTCOMES:
            return "the spider went on from it"
        if outcome == "empty_shell":
            texts = {str(value) for record in self.records for value in record.values() if value}
            own = [text for text in texts if text not in self.page.url and text in self.page.text]
            return "the spider read its data" if len(own) > 1 else None
        return None

    def _reading(self, error: Exception | None) -> PageResult:
        origin: dict[str, Any] = {
            "time": self.page.fetched_at or now(),
            "attempt": self.attempt_id,
            "run": self.watch.run.run,
            "site": self.watch.site,
            "family": self.family,
            "url": scrub_url(self.page.url),
            "version": 0,
        }
        items = [
            Item(**origin, position=position, state="delivered", record=record)
            for position, record in enumerate(self.records)
        ]
        visit = Visit(
            **origin,
            content_type=self.page.content_type,
            records=len(items),
            links={name: len(urls) for name, urls in self.links.items()},
            problems=[Problem(CALLBACK, "schema", raised(error)).plain()] if error else None,
            call=self.inputs,
            managed=self._managed_targets() or None,
        )
        if not self.watch.sample.takes(self.family, visit.url, (self._shape(), not error)):
            return PageResult(visit, items, page=replace(self.page))
        followed = {name: list(map(scrub_url, urls)) for name, urls in self.links.items()}
        return PageResult(
            replace(visit, followed=followed), items, page=replace(self.page), keep=True
        )

    def _managed_targets(self) -> list[str]:
        """Return the targets that the callback passes on, which only the managed family checks."""
        if any(reading.visit.problems for reading in self.managed.values()):
            return [ROWS]
        given = [item.record for reading in self.managed.values() for item in reading.items]
        return [
            name
            for name in dict.fromkeys(name for record in given for name in record)
            if all(any(own.get(name) == one.get(name) for one in given) for own in self.records)
        ]

    def _shape(self) -> Hashable:
        traits = frozenset(
            (name, _trait(name, value)) for record in self.records for name, value in record.items()
        )
        return traits, frozenset(self.links), len(self.records).bit_length()


def _trait(name: str, value: object) -> object:
    if STATE_NAME.search(name):
        return "".join(filter(str.isalpha, str(value)))[:SHORT]
    return type(value) if value else None
