"""A crawl stops following what leads nowhere: pages that keep failing, and endless paging."""

import re
from collections import Counter
from collections.abc import Collection
from time import monotonic

from webmend.crawl.reader import PageResult
from webmend.history.tables import Attempt

HOPELESS = 25  # failures in a row, if they also outnumber the family's valid pages


class CircuitBreaker:
    def __init__(self, families_with_records: Collection[str]) -> None:
        self.last_failure = ""
        self._wanted = families_with_records
        self._valid: Counter[str] = Counter()
        self._streaks: Counter[str] = Counter()
        self._answered = monotonic()
        self._failing_since: float | None = None

    def note_answer(self, family: str, *, valid: bool) -> None:
        """A page that is gone is an answer too, but says nothing for its family."""
        self._answered, self._failing_since = monotonic(), None
        if valid:
            self._valid[family] += 1
            self._streaks[family] = 0

    def note_failure(self, family: str, failure: str) -> None:
        self.last_failure = failure
        self._failing_since = self._failing_since or self._answered
        self._streaks[family] += 1

    def note_retry(self, attempt: Attempt) -> None:
        """A retry queues behind other pages, so the page's last word may be minutes away."""
        self.last_failure = f"{attempt.url}: {attempt.outcome} ({attempt.reason})"
        began = max(self._answered, monotonic() - attempt.seconds)
        self._failing_since = self._failing_since or began

    def is_hopeless(self, family: str) -> bool:
        return self._streaks[family] >= max(HOPELESS, self._valid[family])

    def promises_records(self) -> bool:
        return not all(map(self.is_hopeless, self._wanted))

    def has_only_failed_for(self, seconds: float) -> bool:
        return self._failing_since is not None and monotonic() - self._failing_since > seconds


MOST_ECHOES = 20  # in a row; a calendar may rightly have a few empty months
NUMBER = re.compile(r"\d+")


class PaginationLoopDetector:
    def __init__(self) -> None:
        self._expected: dict[str, tuple[int, int]] = {}  # by URL: what its parent said, how often

    def links_to_follow(self, url: str, reading: PageResult) -> list[str]:
        """All of a page's links, less those that would go on with a series that only echoes."""
        series = NUMBER.sub("0", url)
        onward = {link for link in reading.links if NUMBER.sub("0", link) == series}
        before, loops = self._expected.pop(url, (None, 0))
        if not onward or reading.visit.problems:  # pages that fail all look alike
            return reading.links
        others = [link for link in reading.links if link not in onward]
        said = hash((repr([item.record for item in reading.items]), *others))
        loops = loops + 1 if said == before else 0
        if loops >= MOST_ECHOES:
            return others
        for link in onward:
            self._expected.setdefault(link, (said, loops))
        return reading.links
