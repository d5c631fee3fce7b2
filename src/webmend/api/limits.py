"""Rate limits."""

import threading
from collections import deque
from collections.abc import Callable
from time import monotonic

MINUTE = 60.0


class RateLimiter:
    """Counts requests over the last minute, under any number of names."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._times: dict[str, deque[float]] = {}  # the name used longest ago comes first

    def wait(self, name: str, per_minute: int) -> float:
        """The seconds until there is room for a request. If that is 0, it has been counted."""
        with self._lock:
            now = self._clock()
            while self._times and self._times[idle := next(iter(self._times))][-1] <= now - MINUTE:
                del self._times[idle]
            times = self._times.get(name, deque())
            if len(times) >= per_minute and (wait := times[-per_minute] + MINUTE - now) > 0:
                return wait
            times.append(now)
            while len(times) > per_minute:
                times.popleft()
            self._times.pop(name, None)
            self._times[name] = times
            return 0
