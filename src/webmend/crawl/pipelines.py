"""Stream a crawl's records to Scrapy's pipelines and feeds, and note what becomes of each."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager
from scrapy.utils.serialize import ScrapyJSONEncoder

from webmend.crawl.output import StreamFilter
from webmend.crawl.reader import as_record
from webmend.crawl.session import Session
from webmend.history.tables import Event, Item, Output
from webmend.secrets import scrub_text

ORIGIN = ("attempt", "run", "site", "family", "url", "position", "cached")
REPLACED = (
    "A spider middleware replaced records without keeping their `_meta` object, so -o lacks them. "
    "Pass that object on, or change the records in an item pipeline."
)


class RecordStream:
    """In a piped run, each record's result goes to the ledger, from where -o is written."""

    def __init__(self, session: Session) -> None:
        self.session = session
        schemas = {family: reader.schema for family, reader in session.readers.items()}
        self._filter = StreamFilter(schemas, suspect=session.options.suspect)
        # A record is known by its `_meta` object, which a spider middleware's copy still holds.
        self._waiting: dict[int, tuple[object, Item]] = {}
        self._has_unknown_records = False

    def records(self, items: Iterable[Item]) -> Iterator[dict[str, Any]]:
        for item in filter(self._filter.passes, items):
            record = deepcopy(as_record(item))  # The journal's thread has yet to write the item.
            if self.session.run.piped:
                self._waiting[id(record["_meta"])] = record["_meta"], item
            yield record

    def left_over(self) -> list[dict[str, Any]]:
        """Return the records of a resumed run that never came out of the pipelines."""
        session, run = self.session, self.session.run
        if not session.options.resume:
            return []
        items = session.ledger.rows(Item, "run = ?", run.run, without=["fingerprints"])
        outputs = session.ledger.rows(Output, "run = ?", run.run)
        session.counts["dropped"] = sum(output.record is None for output in outputs)
        done = {(output.attempt, output.position) for output in outputs}
        left = []
        for item in items:
            if run.piped and (item.attempt, item.position) not in done:
                left.append(item)
            else:
                self._filter.passes(item)  # It is not to be repeated.
        return list(self.records(left))

    def origin_of(self, record: Any) -> Item | None:
        meta = ItemAdapter(record).get("_meta") if self._waiting and is_item(record) else None
        item = self._waiting.pop(id(meta), (None, None))[1]
        self._has_unknown_records |= item is None
        return item

    def report_replaced(self) -> None:
        """Count an error if unknown records reached the pipelines, and known ones did not."""
        if self._has_unknown_records and self._waiting:
            logging.getLogger("webmend").error(REPLACED)
            self.note_error(REPLACED)

    def note_result(self, item: Item | None, result: Any) -> None:
        """Store what left the pipelines. Anything but an item means that they dropped it."""
        self.session.counts["dropped"] += not is_item(result)
        if item:
            text = _Encoder().encode(ItemAdapter(result).asdict() if is_item(result) else None)
            where = {key: getattr(item, key) for key in ORIGIN}
            self.session.journal.add(Output(**where, record=json.loads(text)))

    def note_error(self, reason: str) -> None:
        """Count an error of a pipeline or a feed, and put the run's first one in the ledger."""
        session = self.session
        if not session.counts["errors"]:
            where: dict[str, Any] = {"site": session.name, "run": session.run.run}
            session.journal.add(Event(kind="pipeline_failed", reason=scrub_text(reason), **where))
        session.counts["errors"] += 1


class ItemProcessor(ItemPipelineManager):
    """This runs the pipelines as Scrapy does. Its signals do not say which record an item was."""

    async def process_item_async(self, item: Any) -> Any:
        origin = self._stream.origin_of(item)
        try:
            result = await super().process_item_async(item)
            self._stream.note_result(origin, result)
        except DropItem:
            self._stream.note_result(origin, None)
            raise
        except SystemExit as error:
            self._stream.session.stop("failed", repr(error))
            raise
        except Exception as error:
            self._stream.note_error(repr(error))
            raise
        return result

    async def close_spider_async(self) -> None:
        try:
            await super().close_spider_async()
        except SystemExit as error:  # The feeds have yet to be closed.
            self._stream.session.stop("failed", repr(error))
        except Exception as error:
            self._stream.note_error(repr(error))
            raise

    @property
    def _stream(self) -> RecordStream:
        stream: RecordStream = self.crawler.spider.stream  # type: ignore[union-attr]
        return stream


@contextmanager
def counting_logged_errors(crawler: Crawler) -> Iterator[None]:
    """Count the errors of feeds and extensions, which Scrapy only logs."""

    def count(record: logging.LogRecord) -> bool:
        spider: Any = crawler.spider
        if (
            record.levelno >= logging.ERROR
            and spider
            and vars(record).get("spider") in (spider, None)
        ):
            error = record.exc_info[1] if record.exc_info else None
            spider.stream.note_error(repr(error) if error else record.getMessage())
        return True

    loggers = [logging.getLogger(f"scrapy.{n}") for n in ("extensions.feedexport", "utils.signal")]
    for logger in loggers:
        logger.addFilter(count)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(count)


class _Encoder(ScrapyJSONEncoder):
    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:  # A pipeline may add a value that only its own storage understands.
            return str(o)
