"""One crawl of one site: what it has done, what comes next, and when it ends."""

import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic

from webmend.crawl.frontier import Frontier
from webmend.crawl.journal import Journal
from webmend.crawl.lock import lock_site
from webmend.crawl.output import STDOUT, Output
from webmend.crawl.reader import FamilyReader, Reading
from webmend.crawl.retrieval.plan import Plan
from webmend.crawl.retrieval.results import Fetched
from webmend.crawl.retrieval.retriever import Retriever
from webmend.crawl.router import Router
from webmend.crawl.sitemaps import listed_in
from webmend.extract import Page
from webmend.history.ledger import Ledger
from webmend.history.tables import Item, Run, now
from webmend.project import Family, Project
from webmend.project.secrets import scrub_text, scrub_url

HOPELESS = 25  # failures in a row, if they also outnumber the run's valid pages


@dataclass(frozen=True)
class Options:
    output: Path | None = None
    max_pages: int | None = None
    max_seconds: float | None = None
    resume: bool = False
    progress: Callable[[str], None] | None = None


class Session:
    """Making one reads and checks all of the site's files, and changes nothing."""

    def __init__(self, project: Project, name: str, options: Options) -> None:
        self.project, self.name, self.options = project, name, options
        self.site = project.site(name)
        self.plan = Plan.load(project, name, self.site)
        self.readers = {f: FamilyReader(Family(project, name, f)) for f in self.site.families}
        project.policy()
        self.ledger = Ledger(project.state)
        self.frontier = Frontier(self.site)
        self.sitemaps = set(self.site.sitemaps)
        self.counts: Counter[str] = Counter()
        self.ending: tuple[str, str] | None = None
        self.under_way = self.asked = self._streak = 0
        self._last_failure = ""
        self._stored: set[str] = set()

    def begin(self) -> None:
        with ExitStack() as stack:
            stack.callback(lock_site(self.project, self.name).release)
            router = Router.load(self.project, self.name)
            output = Output(self.options.output) if self.options.output else None
            if output:
                stack.callback(lambda: output.close(keep_former=self.run.state != "complete"))
            self.run = self._new_run()
            if self.options.resume and (former := self._unfinished_run()):
                self._resume(former, output)
            self.frontier.start_at([*self.site.start_urls, *self.site.sitemaps])
            self.journal = Journal(self.ledger, output.write if output else None)
            self.journal.add(self.run)
            self.retriever = Retriever(self.plan, router, self.journal, self.run.run)
            self._began = self._last_success = monotonic()
            self._cleanup = stack.pop_all()

    def next_url(self) -> str | None:
        """None if there is nothing to ask for at the moment."""
        limit = self.options.max_pages
        if self.ending or self.under_way >= self.plan.politeness.concurrency * 2:
            return None
        if limit and self.asked >= limit:
            if not self.under_way and self.frontier.pop():
                self.stop("limit", f"reached the limit of {limit} pages")
            return None
        if url := self.frontier.pop():
            self.under_way += 1
            self.asked += url not in self.sitemaps
        return url

    def take(self, url: str, fetched: Fetched | None) -> Reading | None:
        """Account for a URL that was asked for."""
        self.under_way -= 1
        if not fetched:
            return None
        if fetched.outcome != "valid" or not fetched.page:
            self._count_failure(url, fetched)
            return None
        self._streak, self._last_success = 0, monotonic()
        if url in self.sitemaps:
            self._read_sitemap(url, fetched.page)
            return None
        return self._read(url, fetched.page, fetched.attempts[-1].attempt)

    def watch(self) -> None:
        """Called often, to end the crawl when it is time."""
        rules, seconds = self.plan.politeness, self.options.max_seconds
        slowest = max((pace.delay for pace in self.retriever.transport.paces.values()), default=0)
        too_long = monotonic() - self._last_success > rules.max_wait + 5 * slowest
        if isinstance(self.journal.fault, BrokenPipeError):
            self.stop("interrupted", "the output was closed")
        elif self.journal.fault:
            self.stop("failed", f"cannot write: {self.journal.fault}")
        elif seconds and monotonic() - self._began >= seconds:
            self.stop("limit", f"reached the limit of {seconds:g} seconds")
        elif self._streak >= max(HOPELESS, self.counts["pages"]) or (self._streak and too_long):
            self.stop("unreachable", f"{self._streak} failed in a row; {self._last_failure}")

    def stop(self, state: str, reason: str) -> None:
        self.ending = self.ending or (state, scrub_text(reason))
        self.retriever.stop()

    def progress(self) -> str:
        counts = self.counts
        done = ", ".join(f"{counts[k]} {k}" for k in ("pages", "records", "quarantined", "failed"))
        return f"{self.name}: {done}, {len(self.frontier) + self.under_way} to go"

    def end(self) -> Run:
        """Write the run's last row. Blocks until everything is on disk."""
        state, reason = self.ending or ("complete", "every link was followed")
        if state == "complete" and not self.counts["pages"]:
            state, reason = "unreachable", f"no page was retrieved; {self._last_failure}"
        with self._cleanup:
            self.journal.close()
            self.run = replace(self.run, time=now(), state=state, reason=reason, **self.counts)
            self.ledger.add(self.run)
        return self.run

    def _read(self, url: str, page: Page, attempt: str) -> Reading | None:
        done = self.frontier.claim(url, page.url)
        family = self.site.family_of(page.url) or self.site.family_of(url)
        if not family:
            self._last_failure = f"{scrub_url(page.url)} matches no family"
            return None
        reading = self.readers[family].read(page, run=self.run.run, attempt=attempt)
        found = self.frontier.follow(reading.links)
        if done is None:
            return None
        visit = replace(reading.visit, frontier={"done": done, "found": found})
        items = [] if visit.url in self._stored else reading.items
        self.counts.update(pages=1, records=visit.records, quarantined=visit.quarantined)
        self.journal.add(reading := replace(reading, visit=visit, items=items))
        return reading

    def _read_sitemap(self, url: str, page: Page) -> None:
        try:
            sitemaps, pages = listed_in(page)
        except ValueError as error:
            self._count_failure(url, Fetched("unknown", str(error)))
            return
        self.sitemaps.update(sitemaps := list(filter(self.site.covers, sitemaps)))
        self.frontier.start_at(sitemaps)
        self.frontier.follow(pages)

    def _count_failure(self, url: str, fetched: Fetched) -> None:
        self._last_failure = f"{scrub_url(url)}: {fetched.outcome} ({fetched.reason})"
        if fetched.outcome == "blocked" and not fetched.attempts:  # by robots.txt
            self.asked -= 1
        elif fetched.outcome != "not_found":
            self.counts["failed"] += 1
            self._streak += 1

    def _new_run(self) -> Run:
        started = now()
        run = f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        return Run(run=run, site=self.name, started=started)

    def _unfinished_run(self) -> Run | None:
        runs = self.ledger.rows(Run, "site = ? AND mode = 'crawl'", self.name)
        return runs[-1] if runs and runs[-1].state != "complete" else None

    def _resume(self, former: Run, output: Output | None) -> None:
        run = former.run
        self.run = replace(self.run, run=run, started=former.started)
        self.frontier.restore(self.ledger, run)
        totals = """SELECT count(*) AS pages, coalesce(sum(records), 0) AS records,
            coalesce(sum(quarantined), 0) AS quarantined FROM visits WHERE run = ?"""
        self.counts.update(self.ledger.query(totals, run)[0])
        # A kill can fall between a page's items and its visit.
        orphans = "run = ? AND url NOT IN (SELECT url FROM visits WHERE run = ?)"
        self._stored = {item.url for item in self.ledger.rows(Item, orphans, run, run)}
        if output and output.path != STDOUT:
            output.write(self.ledger.rows(Item, "run = ? AND state = 'delivered'", run))
