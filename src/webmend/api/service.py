"""For each call, the service applies the limits and the guard, fetches, and writes a ledger row."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

from fastapi import HTTPException

from webmend.api.keys import ApiKey, usage
from webmend.api.messages import FetchRequest, FetchResult
from webmend.crawl.fetcher import Fetcher, site_of
from webmend.crawl.guard import Guard
from webmend.crawl.journal import Journal
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import ApiCall
from webmend.project import Project
from webmend.secrets import scrub_text, scrub_url

MINUTE = 60.0
RENEWED_AFTER = 600.0  # seconds; a new fetcher loads the latest policy, selectors and strategies


class RateLimiter:
    """This counts the requests of the last minute separately for each name."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._times: dict[str, deque[float]] = {}  # least recently used first

    def wait(self, name: str, per_minute: int) -> float:
        """Return the seconds until a request is allowed. If that is 0, count the request."""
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


class Fetchers:
    def __init__(self, project: Project, guard: Guard) -> None:
        self._project, self._guard = project, guard
        self._lock = threading.Lock()
        self._current: dict[str | None, tuple[Fetcher, float]] = {}
        self._users: Counter[Fetcher] = Counter()  # Being the current one counts as a use.

    @contextmanager
    def lend(self, url: str) -> Iterator[Fetcher]:
        site = site_of(self._project, url)
        with self._lock:
            former, opened = self._current.get(site, (None, 0.0))
            if former and monotonic() - opened < RENEWED_AFTER:
                fetcher, former = former, None
            else:
                fetcher = Fetcher(self._project, site, guard=self._guard).__enter__()
                self._current[site] = fetcher, monotonic()
                self._users[fetcher] += 1
            self._users[fetcher] += 1
        try:
            if former:
                self._give_back(former)
            yield fetcher
        finally:
            self._give_back(fetcher)

    def close(self) -> None:
        while self._current:
            self._give_back(self._current.popitem()[1][0])

    def _give_back(self, fetcher: Fetcher) -> None:
        with self._lock:
            self._users[fetcher] -= 1
            if self._users[fetcher]:
                return
            del self._users[fetcher]
        fetcher.__exit__()


@dataclass(frozen=True)
class ServiceRules:
    allowed: Sequence[str] = ()  # exceptions to the guard
    key_rate: int = 120  # requests a minute
    host_rate: int = 60
    public: bool = False  # whether it listens beyond loopback


class Service:
    def __init__(self, project: Project, rules: ServiceRules) -> None:
        self._rules = rules
        self._ledger = Ledger(project.state)
        self._journal = Journal(self._ledger)
        self._limiter = RateLimiter()
        self._guard = Guard(self._rules.allowed)
        self._fetchers = Fetchers(project, self._guard)

    def close(self) -> None:
        try:
            self._fetchers.close()
        finally:
            self._journal.close()

    def fetch(self, key: ApiKey, request: FetchRequest) -> FetchResult:
        url = request.url.strip()
        self._admit(key, url, f"the key '{key.name}'", key.per_minute or self._rules.key_rate)
        if reason := self._guard(url):
            self._log(key, url, "refused")
            if reason.endswith(" address"):  # An exception would not help a malformed URL.
                reason += "; to fetch from it, start `webmend serve` with --allow and its host"
            raise HTTPException(403, f"refused: {reason}")
        host = (urlsplit(url).hostname or "").removesuffix(".")
        self._admit(key, url, f"the host {host}", self._rules.host_rate)
        try:
            with self._fetchers.lend(url) as fetcher:
                fetched = fetcher.fetch(url, engine=request.engine)
                cost = sum(attempt.cost for attempt in fetched.attempts)
                self._log(key, url, fetched.outcome, len(fetched.attempts), cost)
                return FetchResult.of(fetched, fetcher.read(fetched) if request.record else None)
        except UsageError as error:  # One that names a file is the project's fault.
            detail = scrub_text(f"{error.problem}; {error.fix}")
            raise HTTPException(500 if error.file else 400, detail) from None

    def usage(self, key: ApiKey, days: int) -> dict[str, Any]:
        self._journal.flush()
        nothing = dict.fromkeys(("requests", "valid", "refused", "attempts", "cost"), 0)
        return next(iter(usage(self._ledger, days, key.name)), {"key": key.name} | nothing)

    def _admit(self, key: ApiKey, url: str, name: str, limit: int) -> None:
        if wait := self._limiter.wait(name, limit):
            self._log(key, url, "over_limit")
            detail = f"{name} is over its limit of {limit} requests a minute"
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait))})

    def _log(self, key: ApiKey, url: str, outcome: str, attempts: int = 0, cost: float = 0) -> None:
        self._journal.add(
            ApiCall(key=key.name, url=scrub_url(url), outcome=outcome, attempts=attempts, cost=cost)
        )
