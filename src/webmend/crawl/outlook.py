"""When a crawl gives up on a family whose pages cannot be retrieved, or on the whole site."""

from collections import Counter
from collections.abc import Collection
from time import monotonic

from webmend.history.tables import Attempt

HOPELESS = 25  # failures in a row, if they also outnumber the family's valid pages


class Outlook:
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
