"""Decide which URLs a crawl visits next, and drop failing families and endless pagination."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable
from functools import lru_cache
from hashlib import blake2b
from time import monotonic
from typing import Any

from w3lib.url import canonicalize_url

from webmend.crawl.reader import PageResult
from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt
from webmend.project.site import Site
from webmend.secrets import MASK, scrub_url

MAX_URL = 4000

MIN_FAILURES = 25  # failures in a row, if they also outnumber the family's valid pages
MAX_REPEATS = 20  # repeats in a row; a calendar may have a few empty months
NUMBER = re.compile(r"\d+")


@lru_cache(maxsize=4096)  # Menu links repeat on every page.
def digest(url: str) -> str:
    """Return a hash of the URL that is the same for every spelling of it."""
    is_plain = url.isascii() and not any(sign in url for sign in "?%# ") and url.count("/") > 2
    return blake2b((url if is_plain else canonicalize_url(url)).encode(), digest_size=8).hexdigest()


class Frontier:
    """URLs are visited in the order found, so a site's crawls all take much the same path."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._waiting: deque[str] = deque()
        self._seen: set[str] = set()
        self._read: set[str] = set()
        self._again: set[str] = set()  # read before the resume, but needed for their links

    def __len__(self) -> int:
        return len(self._waiting)

    def pop(self) -> str | None:
        while self._waiting:
            key = digest(url := self._waiting.popleft())
            if key not in self._read or key in self._again:
                return url
        return None

    def start_at(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._push(url, digest(url))

    def follow(self, links: Iterable[str]) -> dict[str, str]:
        """Queue the links that are new and belong to a family, and return those."""
        found = {}
        for link in links:
            try:
                key = digest(url := link.partition("#")[0])
            except ValueError:
                continue
            if key not in self._seen and self._belongs(url) and self._push(url, key):
                found[key] = scrub_url(url)
        return found

    def claim(self, requested: str, final: str) -> list[str] | None:
        """Mark both URLs of a page as read. Return their digests, or None if it was read."""
        keys = {digest(requested), digest(final)}
        is_new = not keys & self._read
        self._read |= keys
        self._again -= keys
        return sorted(keys) if is_new else None

    def restore(self, ledger: Ledger, run: str) -> None:
        """Rebuild the frontier from the run's visits. Pages that failed get another try."""
        rows = ledger.query("SELECT frontier FROM visits WHERE run = ? ORDER BY time", run)
        steps: list[dict[str, Any]] = [row["frontier"] for row in rows if row["frontier"]]
        self._read = {key for step in steps for key in step["done"]}
        found = {
            k: url for step in steps for k, url in step["found"].items() if k not in self._read
        }
        for key, url in found.items():
            if MASK not in url:
                self._push(url, key)
        if any(MASK in url for url in found.values()):  # Only their parents have them unmasked.
            self._again = {key for step in steps if step["found"] for key in step["done"]}

    def _belongs(self, url: str) -> bool:
        return len(url) <= MAX_URL and self.site.covers(url) and bool(self.site.family_of(url))

    def _push(self, url: str, key: str) -> bool:
        if key in self._seen:
            return False
        self._seen.add(key)
        self._waiting.append(url)
        return True


class CircuitBreaker:
    def __init__(self, families_with_records: Collection[str]) -> None:
        self.last_failure = ""
        self._record_families = families_with_records
        self._valid: Counter[str] = Counter()
        self._streaks: Counter[str] = Counter()
        self._answered = monotonic()
        self._failing_since: float | None = None

    def note_answer(self, family: str, *, valid: bool) -> None:
        """Record a response. A missing page counts as one, but leaves its family's streak alone."""
        self._answered, self._failing_since = monotonic(), None
        if valid:
            self._valid[family] += 1
            self._streaks[family] = 0

    def note_failure(self, family: str, failure: str) -> None:
        self.last_failure = failure
        self._failing_since = self._failing_since or self._answered
        self._streaks[family] += 1

    def note_retry(self, attempt: Attempt) -> None:
        """Record a failure early, since its retry may queue behind other pages for minutes."""
        self.last_failure = f"{attempt.url}: {attempt.outcome} ({attempt.reason})"
        began = max(self._answered, monotonic() - attempt.seconds)
        self._failing_since = self._failing_since or began

    def has_given_up(self, family: str) -> bool:
        return self._streaks[family] >= max(MIN_FAILURES, self._valid[family])

    def can_yield_records(self) -> bool:
        return not all(map(self.has_given_up, self._record_families))

    def has_only_failed_for(self, seconds: float) -> bool:
        return self._failing_since is not None and monotonic() - self._failing_since > seconds


class PaginationLoopDetector:
    def __init__(self) -> None:
        self._expected: dict[str, tuple[int, int]] = {}  # by URL: (parent's content hash, repeats)

    def links_to_follow(self, url: str, reading: PageResult) -> list[str]:
        """Return a page's links, less those that continue a series of identical pages."""
        series = NUMBER.sub("0", url)
        onward = {link for link in reading.links if NUMBER.sub("0", link) == series}
        before, repeats = self._expected.pop(url, (None, 0))
        if not onward or reading.visit.problems:  # Pages that fail all look alike.
            return reading.links
        others = [link for link in reading.links if link not in onward]
        content_hash = hash((repr([item.record for item in reading.items]), *others))
        repeats = repeats + 1 if content_hash == before else 0
        if repeats >= MAX_REPEATS:
            return others
        for link in onward:
            self._expected.setdefault(link, (content_hash, repeats))
        return reading.links
