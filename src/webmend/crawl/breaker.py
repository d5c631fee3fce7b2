"""A circuit breaker gives up on a family, or a whole site, that answers only with failures."""

from collections import Counter
from collections.abc import Collection
from time import monotonic

from webmend.history.tables import Attempt

MIN_FAILURES = 25  # failures in a row, if they also outnumber the family's valid pages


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
