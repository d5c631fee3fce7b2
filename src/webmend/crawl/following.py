"""A follower turns each page that was read into further requests, and knows where to stop."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from webmend.crawl.carrying import CarriedRows
from webmend.crawl.frontier import Frontier
from webmend.crawl.loops import ListEnds, PaginationLoopDetector, Step
from webmend.crawl.posts import KnownPosts
from webmend.crawl.reader import FamilyReader, PageResult
from webmend.history.ledger import Ledger
from webmend.page import Page, PageRequest
from webmend.project.site import Site


class Follower:
    """A refresh has its pages from the start, and follows only the POSTs that make them again."""

    def __init__(
        self,
        site: Site,
        readers: Mapping[str, FamilyReader],
        family_of: Callable[[str], str],
        *,
        is_refresh: bool,
    ) -> None:
        self._family_of, self._is_refresh = family_of, is_refresh
        self._with_records = {name for name, reader in readers.items() if reader.schema.fields}
        self._loops = PaginationLoopDetector(expects_records=bool(self._with_records))
        self._ends, self._carried = ListEnds(), CarriedRows(readers)
        self.frontier = Frontier(site, self._loops, self._lacks_row)

    def next_request(self, *, is_idle: bool) -> PageRequest | None:
        """Return a waiting request or, once none is under way, one that was put off."""
        if (request := self.frontier.pop()) or not is_idle:
            return request
        # A refresh passes over a page whose row is gone, as it cannot know the carried values.
        self.frontier.reconsider(overdue=not self._is_refresh)
        return self.frontier.pop()

    def note_failure(self, key: str) -> None:
        if self._family_of(key) in self._with_records:
            self._loops.note_records(key)

    def follow(
        self, request: PageRequest, parent: Step | None, page: Page, reading: PageResult
    ) -> PageResult | None:
        """Queue a page's links. Return what to store, or None if another URL already led to it."""
        key = request.key
        done, step = self.frontier.claim(key, page.url), self._loops.step(parent, key, reading)
        if parent and not request.is_post:
            self.frontier.session_ids.observe(request.url, page, reading)
        if self._ends.is_past_the_end(key, page, reading):
            visit = replace(reading.visit, records=0, quarantined=0, problems=None, repeats=True)
            reading = PageResult(visit)
        progress = {"done": done} | self._ends.note(key, page, reading)
        reading = self._carried.join(key, reading)
        progress |= self._carried.note(key, reading)
        links = [link for link in reading.links if not self._is_refresh or link in reading.posts]
        progress |= self.frontier.follow(links, reading.posts, step)
        return replace(reading, visit=replace(reading.visit, frontier=progress)) if done else None

    def restore(self, ledger: Ledger, run: str, posts: KnownPosts) -> None:
        rows = ledger.query("SELECT frontier FROM visits WHERE run = ? ORDER BY time", run)
        steps = [row["frontier"] for row in rows if row["frontier"]]
        self.frontier.restore(steps, posts)
        self._carried.restore(ledger, run, steps)
        self._ends.restore(steps)

    def _lacks_row(self, request: PageRequest) -> bool:
        return self._carried.lacks_row(self._family_of(request.key), request.key)
