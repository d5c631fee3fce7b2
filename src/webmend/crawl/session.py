"""A session tracks one crawl of one site: what it has done, what comes next, and when it ends."""

import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

from webmend.crawl.breaker import CircuitBreaker
from webmend.crawl.following import Follower
from webmend.crawl.guard import Guard
from webmend.crawl.journal import Journal
from webmend.crawl.output import STDOUT, RecordWriter, StreamFilter
from webmend.crawl.posts import KnownPosts
from webmend.crawl.probes import Probes
from webmend.crawl.reader import PageResult, readers_for
from webmend.crawl.refresh import KnownPages, validators_of
from webmend.crawl.retrieval.cache import as_cached
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.crawl.retrieval.results import SITEMAP, Fetched, FetchOptions
from webmend.crawl.retrieval.retriever import Retriever
from webmend.crawl.router import Router
from webmend.crawl.sitemaps import listed_in
from webmend.crawl.starts import Starts
from webmend.crawl.versions import require_current_scrapy
from webmend.crawl.worker import Worker
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.locks import lock_site
from webmend.history.pages import PageStore, PendingPages
from webmend.history.tables import Attempt, Event, Item, Json, Output, Run, now
from webmend.page import Page, PageRequest
from webmend.project import Project
from webmend.project.site import host_of
from webmend.secrets import scrub_text, scrub_url

TOTALS = """SELECT count(*) AS pages,
    coalesce(sum(records) FILTER (family IN ?::VARCHAR[]), 0) AS records,
    coalesce(sum(quarantined), 0) AS quarantined FROM visits WHERE run = ?"""
CACHED = "SELECT count(*) AS cached FROM attempts WHERE run = ? AND cached AND final"
ASKED_TO_WAIT = "run = ? AND status >= 400 AND (headers ->> 'retry-after') IS NOT NULL"


@dataclass(frozen=True)
class CrawlOptions:
    output: Path | None = None
    max_pages: int | None = None
    max_seconds: float | None = None
    resume: bool = False
    refresh: bool = False
    suspect: bool = False  # whether the output includes records that their pages put in doubt
    progress: Callable[[str], None] | None = None
    piped: bool = False  # whether the output gets the records as Scrapy's pipelines leave them
    guard: Guard | None = None


class Session:
    """Creating a session reads and checks all of the site's files, and changes nothing."""

    def __init__(self, project: Project, name: str, options: CrawlOptions) -> None:
        require_current_scrapy()
        self.project, self.name, self.options = project, name, options
        self.site = project.site(name)
        self.plan = RetrievalPlan.load(project, name, self.site)
        self.readers = readers_for(project, name, self.site)
        self.retention = project.policy().retention
        self.ledger = Ledger(project.state)
        self.posts = KnownPosts(project, name, self.site)
        self.known = KnownPages(self.ledger, self.posts, self.readers) if options.refresh else None
        self.follower = Follower(
            self.site, self.readers, self._family_of, is_refresh=options.refresh
        )
        self.frontier = self.follower.frontier
        self.sitemaps = set(self.site.sitemaps)
        self.counts: Counter[str] = Counter()
        self.ending: tuple[str, str] | None = None
        self.in_flight = self._asked = 0
        self._given_up: set[str] = set()
        self._orphans: dict[str, str] = {}  # URL to attempt
        self._probes: Probes | None = None

    def begin(
        self, arguments: Mapping[str, str] | None = None, worker: Worker | None = None
    ) -> None:
        with ExitStack() as stack:
            stack.callback(lock_site(self.project, self.name).release)
            router = Router.load(self.project, self.name)
            unfinished = self._unfinished() if self.options.resume else None
            used, first = self._starts(arguments or {}, unfinished)
            schemas = {family: reader.schema for family, reader in self.readers.items()}
            path, piped = self.options.output, self.options.piped
            items = None if piped else StreamFilter(schemas, suspect=self.options.suspect)
            output = RecordWriter(path, items) if path else None
            self.run = replace(self._new_run(), arguments=used, piped=piped)
            if output:
                stack.callback(lambda: output.close(keep_old=self.run.state != "complete"))
            if unfinished:
                self._resume(unfinished, output)
            self.frontier.start_at(first)
            events = (e for reader in self.readers.values() for e in reader.events(self.run.run))
            self.ledger.add(self.run, *events)
            limit = int(self.retention.pending_megabytes * 2**20)
            pending = PendingPages(PageStore(self.project.state), self.name, self.run.run, limit)
            stack.callback(pending.close)
            self.journal = Journal(self.ledger, output.write if output else None, pending)
            self.breaker = CircuitBreaker(
                [f for f, one in self.readers.items() if one.schema.fields]
            )
            waits = self.ledger.rows(Attempt, ASKED_TO_WAIT, self.run.run) if unfinished else []
            self.retriever = Retriever(
                self.plan,
                router,
                self.journal,
                self.run.run,
                self.options.guard,
                on_retry=self.breaker.note_retry,
                earlier=waits,
                worker=worker,
            )
            self._began = monotonic()
            self._cleanup = stack.pop_all()

    def next_request(self) -> PageRequest | None:
        """Return the next request, or None if there is none at the moment."""
        limit = self.options.max_pages
        if self.ending or self.in_flight >= self.plan.politeness.concurrency * 2:
            return None
        if limit and self._asked >= limit:
            if not self.in_flight and self._next_link():
                self.stop("limit", f"reached the limit of {limit} pages")
            return None
        if request := self._next_link() or (None if self.in_flight else self._next_probe()):
            self.in_flight += 1
            self._asked += not (request.key in self.sitemaps or self.frontier.is_read(request))
        return request

    def options_for(self, request: PageRequest) -> FetchOptions:
        return FetchOptions(
            family=self._family_of(request.key),
            raw=request.key in self.sitemaps,
            conditions=self.known.conditions(request.key) if self.known else {},
            post=request if request.is_post else None,
            # A refresh or a probe asks what has changed, which a cache cannot know.
            cache=not (self.known or self._probes),
        )

    def take(self, request: PageRequest, fetched: Fetched | None) -> PageResult | None:
        """Process the result for a request that `next_request` gave out."""
        self.in_flight -= 1
        url, parent = request.key, self.frontier.parent_of(request)
        if not fetched:
            return None
        if fetched.cached:
            self.counts["cached"] += 1
        page = fetched.valid_page
        if not page:
            self._stop_if_turned_away()
        if self._probes and url in self._probes.parents:
            listed = self._read(url, page, fetched) if page else None
            self.journal.add(self._probes.event(url, self._family_of(url), fetched.outcome, listed))
            return None
        if not page:
            self._count_failure(url, fetched)
            return None
        self.breaker.note_answer(self._family_of(url), valid=True)
        if url in self.sitemaps:
            self._read_sitemap(url, page)
            return None
        reading = self._read(url, page, fetched)
        reading = reading and self.follower.follow(request, parent, page, reading)
        return reading and self._store(reading)

    def watch(self) -> None:
        """Stop the crawl if it has hit a limit or cannot go on. Call this often."""
        seconds = self.options.max_seconds
        if isinstance(self.journal.fault, BrokenPipeError):
            self.stop("interrupted", "the output was closed")
        elif self.journal.fault:
            self.stop("failed", f"cannot write: {self.journal.fault}")
        elif seconds and monotonic() - self._began >= seconds:
            self.stop("limit", f"reached the limit of {seconds:g} seconds")
        elif self.breaker.has_only_failed_for(self._failure_timeout()):
            self.stop("unreachable", f"nothing but failures; {self.breaker.last_failure}")
        elif self._given_up and not self.breaker.can_yield_records():
            self.stop(*self._natural_ending())

    def stop(self, state: str, reason: str) -> None:
        self.ending = self.ending or (state, scrub_text(reason))
        self.retriever.stop()

    def progress(self) -> str:
        counts = self.counts
        done = ", ".join(f"{counts[k]} {k}" for k in ("pages", "records", "quarantined", "failed"))
        return f"{self.name}: {done}, {len(self.frontier) + self.in_flight} to go"

    def end(self) -> Run:
        """Write the run's last row. Blocks until everything is on disk."""
        with self._cleanup:
            try:
                self.journal.close()
            except UsageError as error:
                with suppress(OSError):  # The ledger's own disk may be the full one.
                    self._conclude("failed", error.problem)
                raise
            self._conclude(*self.ending or self._natural_ending())
        return self.run

    def _stop_if_turned_away(self) -> None:
        """End the crawl while its other links are untried, so that a resume can take them up."""
        for host, throttle in self.retriever.transport.throttles.hosts.items():
            if reason := throttle.long_closure:
                self.stop("unreachable", f"{host} is rate_limited: {reason}; use --resume then")

    def _failure_timeout(self) -> float:
        """Return how long only failures may last. A pause ending then gets time to help."""
        rules, throttles = self.plan.politeness, self.retriever.transport.throttles
        margin = rules.patience - rules.max_wait
        is_resuming = any(host.pause_ends_within(margin) for host in throttles.hosts.values())
        return (rules.patience if is_resuming else rules.max_wait) + 2 * throttles.longest_delay

    def _conclude(self, state: str, reason: str) -> None:
        counts: dict[str, Any] = dict(self.counts)
        notes = self.frontier.notes(is_over=state == "complete") or None
        self.run = replace(self.run, time=now(), state=state, reason=reason, notes=notes, **counts)
        self.ledger.add(self.run)

    def _natural_ending(self) -> tuple[str, str]:
        last = self.breaker.last_failure
        if self._given_up:
            return "unreachable", f"gave up on {', '.join(sorted(self._given_up))}; {last}"
        if not (self.counts["pages"] or (self._probes and self._probes.has_answered)):
            return "unreachable", f"no page was retrieved; {last}"
        kind = "known page" if self.known else "link"
        other = "other " if self.frontier.notes(is_over=True) else ""
        return "complete", f"every {other}{kind} was visited"

    def _next_link(self) -> PageRequest | None:
        while request := self.follower.next_request(is_idle=not self.in_flight):
            if not self.breaker.has_given_up(family := self._family_of(request.key)):
                return request
            self._given_up.add(family)
        return None

    def _family_of(self, url: str) -> str:
        return SITEMAP if url in self.sitemaps else self.plan.family_of(url)

    def _read(self, url: str, page: Page, fetched: Fetched) -> PageResult | None:
        last = fetched.attempts[-1]
        if self.known and fetched.status == 304:
            return self.known.unchanged(url, run=last.run, attempt=last.attempt)
        if not (family := self.site.family_of(page.url) or self.site.family_of(url)):
            self.breaker.last_failure = f"{scrub_url(page.url)} matches no family"
            return None
        reader, is_plain = self.readers[family], self.plan.engines[last.engine].kind == "http"
        if fetched.reading and fetched.reading.visit.family == family:
            reading = reader.with_page(fetched.reading, page)
        else:
            reading = reader.read(page, run=last.run, attempt=last.attempt)
        if is_plain and (validators := validators_of(fetched.headers, reader)):
            reading = replace(reading, visit=replace(reading.visit, validators=validators))
        return as_cached(reading) if last.cached else reading

    def _store(self, reading: PageResult) -> PageResult | None:
        """Store a page's result, and return it unless its rows only lead to other records."""
        visit, items = reading.visit, reading.items
        if attempt := self._orphans.get(visit.url):
            visit, items = replace(visit, attempt=attempt, validators=None), []
        is_delivered = self.readers[visit.family].schema.deliver
        self.counts.update(
            pages=1, records=visit.records * is_delivered, quarantined=visit.quarantined
        )
        self.journal.add(reading := replace(reading, visit=visit, items=items))
        return reading if is_delivered else None

    def _next_probe(self) -> PageRequest | None:
        if not (self._probes or self.known or self._given_up):
            self.journal.wait()
            listings = (reader for reader in self.readers.values() if reader.is_a_listing)
            is_empty = bool(self._asked) and not self.counts.total()
            self._probes = Probes(self.posts, self.run, listings, is_empty=is_empty)
        return self._probes.waiting.pop() if self._probes and self._probes.waiting else None

    def _read_sitemap(self, url: str, page: Page) -> None:
        try:
            sitemaps, pages = listed_in(page)
        except ValueError as error:
            self._count_failure(url, Fetched("unknown", str(error)))
            return
        self.sitemaps.update(sitemaps := list(filter(host_of, sitemaps)))
        self.frontier.start_at(map(PageRequest, sitemaps))
        self.frontier.follow(pages, {})

    def _count_failure(self, url: str, fetched: Fetched) -> None:
        failure = f"{scrub_url(url)}: {fetched.outcome} ({fetched.reason})"
        is_forbidden = fetched.outcome == "blocked" and not fetched.attempts  # by robots.txt
        self._asked -= is_forbidden
        if url in self.sitemaps:  # Even a missing one is a failure, as its pages go unvisited.
            self._note_unread_sitemap(url, fetched)
        if url not in self.sitemaps and (is_forbidden or fetched.outcome == "not_found"):
            self.breaker.note_answer(self._family_of(url), valid=False)
            self.breaker.last_failure = self.breaker.last_failure or failure
        else:
            self.counts["failed"] += 1
            self.breaker.note_failure(self._family_of(url), failure)
            self.follower.note_failure(url)

    def _note_unread_sitemap(self, url: str, fetched: Fetched) -> None:
        reason, detail = scrub_text(f"{fetched.outcome}: {fetched.reason}"), {"url": scrub_url(url)}
        origin: dict[str, Any] = {"site": self.name, "family": SITEMAP, "run": self.run.run}
        self.journal.add(Event(kind="sitemap_unread", reason=reason, detail=detail, **origin))

    def _new_run(self) -> Run:
        started = now()
        run = f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        mode = "refresh" if self.known else "crawl"
        return Run(run=run, site=self.name, started=started, mode=mode)

    def _unfinished(self) -> Run | None:
        runs = self.ledger.rows(Run, "site = ? AND mode = ?", self.name, self._new_run().mode)
        return runs[-1] if runs and runs[-1].state != "complete" else None

    def _starts(
        self, given: Mapping[str, str], unfinished: Run | None
    ) -> tuple[Json, list[PageRequest]]:
        """Return the run's arguments, and the requests that the site file starts it with."""
        if self.known and given:
            raise UsageError("a refresh visits known pages, so it takes no -a", "leave one out")
        if self.known:
            return None, self.known.requests
        starts = Starts.of(self.project, self.name, self.site, given)
        starts = starts.resuming(unfinished, given) if unfinished else starts
        return starts.arguments, [*starts.requests(), *map(PageRequest, self.site.sitemaps)]

    def _resume(self, unfinished: Run, output: RecordWriter | None) -> None:
        run = unfinished.run
        self.run = replace(self.run, run=run, started=unfinished.started)
        self.follower.restore(self.ledger, run, self.posts)
        delivered = [name for name, reader in self.readers.items() if reader.schema.deliver]
        self.counts.update(self.ledger.query(TOTALS, delivered, run)[0])
        self.counts.update(self.ledger.query(CACHED, run)[0])
        # A kill can fall between a page's items and its visit.
        orphans = "run = ? AND url NOT IN (SELECT url FROM visits WHERE run = ?)"
        self._orphans = {one.url: one.attempt for one in self.ledger.rows(Item, orphans, run, run)}
        if output and output.path != STDOUT:
            output.write(self.ledger.rows(Output if self.run.piped else Item, "run = ?", run))
