"""This module records one crawl of a watched spider. An error here never stops the crawl."""

import logging
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Self
from weakref import WeakKeyDictionary, ref

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from webmend.adopt.inputs import arguments_of, spider_facts
from webmend.adopt.names import callback_of, is_debugging, mentions, project_here, safe_name
from webmend.crawl.journal import Journal
from webmend.crawl.reader import FamilyReader, PageResult
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.pages import PageStore, PendingPages
from webmend.history.retention import tidy_if_due
from webmend.history.tables import Attempt, Row, Run, now
from webmend.project import Family
from webmend.project.policy import Retention
from webmend.secrets import scrub_text

EACH_SHAPE, MAX_KEPT, REPEAT = 8, 40, 12  # pages kept for one callback in one run
KEPT_BEFORE = f"""
    SELECT family, url FROM visits WHERE site = $1 GROUP BY family, url
    HAVING count(page) > 0 AND max(time) >= (
        SELECT coalesce(max(started), '-infinity') FROM runs WHERE site = $1 AND state = 'complete'
    )
    QUALIFY row_number() OVER (PARTITION BY family ORDER BY count(page) DESC, hash(url)) <= {REPEAT}
"""
ENDINGS = {"finished": "complete", "closespider_errorcount": "failed"}
MAX_HELD = 256
BATCH_SECONDS = 15  # A batch has a fixed cost, and nothing resumes from a watched crawl's rows.
# After this many pages of a kind have passed the page check, only one in so many gets it.
FAMILIAR, SPOT_CHECK = 8, 200
log = logging.getLogger("webmend")
_watches: WeakKeyDictionary[Crawler, "ref[WatchedCrawl]"] = WeakKeyDictionary()


class CallbackSample:
    """This class picks pages to keep: a few of each shape, and some old ones for comparison."""

    def __init__(self, kept_before: Collection[tuple[str, str]] = ()) -> None:
        self._kept_before = set(kept_before)
        self._shapes: Counter[tuple[str, Hashable]] = Counter()
        self._taken: Counter[str] = Counter()

    @classmethod
    def after_earlier_runs(cls, ledger: Ledger, site: str) -> Self:
        return cls([(row["family"], row["url"]) for row in ledger.query(KEPT_BEFORE, site)])

    def takes(self, family: str, url: str, shape: Hashable) -> bool:
        if (family, url) in self._kept_before:
            self._kept_before.remove((family, url))
            return True
        # Once the sample is half full, the room that is left is for shapes that are new.
        allowed = EACH_SHAPE if self._taken[family] < MAX_KEPT / 2 else 3
        if self._shapes[family, shape] >= allowed or self._taken[family] >= MAX_KEPT:
            return False
        self._shapes[family, shape] += 1
        self._taken[family] += 1
        return True


class WatchedCrawl:
    """This class holds the state that the add-on's middlewares share."""

    def __init__(self, crawler: Crawler) -> None:
        self.project, self.site = project_here(), ""
        started = now()
        self.run = Run(
            run=f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}", site="", started=started
        )
        self.journal: Journal | None = None
        self.sample = CallbackSample()
        self.attempts: WeakKeyDictionary[Request, Attempt] = WeakKeyDictionary()  # the latest
        self.scraped_fields: dict[str, set[str]] = defaultdict(set)  # by callback
        self._held: dict[str, Attempt] = {}
        self._unchecked: dict[Request, Callable[[bool], None]] = {}
        self._passed: Counter[Hashable] = Counter()  # pages, by their kind
        self._is_routing = crawler.settings.getbool("WEBMEND_ROUTING")
        self._readers: dict[str, FamilyReader] = {}
        self.counts: Counter[str] = Counter()
        self._faults: set[type[Exception]] = set()
        self._arguments: dict[str, Any] = {}
        with self.logging_errors():
            self._arguments = arguments_of(crawler)
        crawler.signals.connect(self._begin, signals.spider_opened)
        crawler.signals.connect(self._end, signals.spider_closed)

    @classmethod
    def of(cls, crawler: Crawler) -> "WatchedCrawl":
        watch = (crawler in _watches and _watches[crawler]()) or cls(crawler)
        _watches[crawler] = ref(watch)
        return watch

    @contextmanager
    def logging_errors(self) -> Iterator[None]:
        """Turn an exception into a warning, which is logged once for each type."""
        try:
            yield
        except Exception as error:
            if type(error) not in self._faults:
                self._faults.add(type(error))
                log.warning("The crawl goes on, but webmend's record of it has gaps: %s", error)

    def reader(self, reference: str) -> FamilyReader:
        """Return a family's reader. A crawl keeps the selectors that it first loaded."""
        if reference not in self._readers:
            site, _, name = reference.rpartition("/")
            family = Family(self.project, site, name)
            if site != self.site:
                raise UsageError(f"'{reference}' is not this spider's", f"write {self.site}/FAMILY")
            if not family.selectors.versions():
                fix = f"run `webmend adopt {site}`, and approve its change"
                raise UsageError("there are no managed selectors", fix, family.selectors.folder)
            self._readers[reference] = FamilyReader(family)
            for event in self._readers[reference].events(self.run.run):
                self.add(event)
        return self._readers[reference]

    def add(self, entry: Row | PageResult) -> None:
        if self.journal:
            self.journal.add(entry)

    def check_page(
        self, request: Request, response: Response, note: Callable[[bool], None]
    ) -> None:
        """Have a response checked and noted: at once, or when its callback has run.

        To check a page costs as much as to crawl it, and the callback's output can spare that.
        """
        self.end_check(request)
        if self._is_routing or response.status != 200:
            note(False)
            return
        if len(self._unchecked) >= MAX_HELD:  # The oldest is one that reached no callback.
            self.end_check(next(iter(self._unchecked)))
        self._unchecked[request] = note

    def end_check(self, request: Request, kind: Hashable = None) -> None:
        """Check a waiting page, unless its kind is familiar. A block page is of another kind."""
        if not (note := self._unchecked.pop(request, None)):
            return
        seen = self._passed[kind]
        note(kind is not None and seen >= FAMILIAR and seen % SPOT_CHECK > 0)
        self._passed[kind] = seen + 1 if self.attempts[request].outcome == "valid" else 0

    def note_attempt(self, request: Request, attempt: Attempt) -> None:
        """Record an attempt. A failure is held until its callback or the browser has run."""
        self.attempts[request] = attempt
        if attempt.outcome != "valid" and attempt.final:
            if len(self._held) >= MAX_HELD:  # The oldest is one that reached no callback.
                self.settle(next(iter(self._held.values())))
            self._held[attempt.attempt] = attempt
        else:
            self._write_attempt(attempt)

    def settle(self, attempt: Attempt, **facts: Any) -> Attempt:
        """Write an attempt that was held, with what has become known of it since."""
        if self._held.pop(attempt.attempt, None):
            self._write_attempt(attempt := replace(attempt, **facts))
        return attempt

    def supersede(self, request: Request, attempt: Attempt) -> None:
        """Replace a request's attempt with that of another engine, which got the page."""
        if former := self.attempts.get(request):
            self.settle(former, final=False)
        self.attempts[request] = attempt

    def _write_attempt(self, attempt: Attempt) -> None:
        if attempt.final and attempt.outcome not in ("valid", "not_found"):
            self.counts.update(failed=1)
        self.add(attempt)

    def _begin(self, spider: Spider) -> None:
        with self.logging_errors():
            self.site = safe_name(spider.name)
            self.run = replace(self.run, site=self.site)
            if is_debugging() or self.project.site_path(self.site).exists():
                log.info("Not recording this run: only crawls of Python spiders are watched")
                return
            ledger = Ledger(self.project.state)
            self.sample = CallbackSample.after_earlier_runs(ledger, self.site)
            ledger.add(self.run)
            retention = Retention()
            with suppress(UsageError):  # `status` reports a broken policy.
                retention = self.project.policy().retention
            limit = int(retention.pending_megabytes * 2**20)
            pending = PendingPages(PageStore(ledger.state), self.site, self.run.run, limit)
            self.journal = Journal(ledger, pending=pending, interval=BATCH_SECONDS)

    def _end(self, spider: Spider, reason: str) -> None:
        if not (journal := self.journal):
            return
        state, why = "failed", "part of the run could not be written to the ledger"
        with self.logging_errors():
            for request in list(self._unchecked):
                self.end_check(request)
            for attempt in list(self._held.values()):
                self.settle(attempt)
            self.journal = None
            journal.close()
            state, why = self._ending(reason)
        if journal.pending:
            journal.pending.close()
        with self.logging_errors():
            facts = self._field_facts(journal.ledger, spider)
            facts.update(self.counts)
            facts["spider"] = spider_facts(spider, self.project.root) | self._arguments
            journal.ledger.add(replace(self.run, time=now(), state=state, reason=why, **facts))
            tidy_if_due(self.project)

    def _ending(self, reason: str) -> tuple[str, str]:
        if reason == "finished" and not self.counts["pages"]:
            return "unreachable", "no page was retrieved"
        otherwise = "limit" if reason.startswith("closespider") else "interrupted"
        return ENDINGS.get(reason, otherwise), scrub_text(reason)

    def _field_facts(self, ledger: Ledger, spider: Spider) -> dict[str, Any]:
        earlier = ledger.rows(Run, "site = ? AND mentions IS NOT NULL", self.site)[-1:]
        names = set[str]().union(*self.scraped_fields.values(), *(run.mentions for run in earlier))
        scraped = {family: sorted(found) for family, found in self.scraped_fields.items()}
        return {"scraped": scraped, "mentions": mentions(spider, names)}


class Middleware:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler, self.watch = crawler, WatchedCrawl.of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _family(self, request: Request) -> str:
        assert self.crawler.spider
        return callback_of(request, self.crawler.spider)
