"""One call: the limits, the guard, the fetch, and its row in the ledger."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from fastapi import HTTPException

from webmend.api.fetchers import Fetchers
from webmend.api.keys import Key
from webmend.api.limits import RateLimiter
from webmend.api.messages import FetchRequest, FetchResult
from webmend.api.usage import usage
from webmend.crawl.guard import refusal
from webmend.crawl.journal import Journal
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import ApiCall
from webmend.project import Project
from webmend.project.secrets import scrub_text, scrub_url


@dataclass(frozen=True)
class Rules:
    allowed: Sequence[str] = ()  # exceptions to the guard
    key_rate: int = 120  # requests a minute
    host_rate: int = 60
    public: bool = False  # it listens beyond loopback


class Service:
    def __init__(self, project: Project, rules: Rules) -> None:
        self._rules = rules
        self._ledger = Ledger(project.state)
        self._journal = Journal(self._ledger)
        self._limiter = RateLimiter()
        self._fetchers = Fetchers(project, self._guard)

    def close(self) -> None:
        try:
            self._fetchers.close()
        finally:
            self._journal.close()

    def fetch(self, key: Key, request: FetchRequest) -> FetchResult:
        url = request.url.strip()
        self._admit(key, url, f"the key '{key.name}'", key.per_minute or self._rules.key_rate)
        if reason := self._guard(url):
            self._log(key, url, "refused")
            raise HTTPException(403, f"refused: {reason}")
        host = (urlsplit(url).hostname or "").removesuffix(".")
        self._admit(key, url, f"the host {host}", self._rules.host_rate)
        try:
            with self._fetchers.lend(url) as fetcher:
                fetched = fetcher.fetch(url, engine=request.engine)
                cost = sum(attempt.cost for attempt in fetched.attempts)
                self._log(key, url, fetched.outcome, len(fetched.attempts), cost)
                return FetchResult.of(fetched, fetcher.read(fetched) if request.record else None)
        except UsageError as error:  # one that names a file is the project's, not the caller's
            detail = scrub_text(f"{error.problem}; {error.fix}")
            raise HTTPException(500 if error.file else 400, detail) from None

    def usage(self, key: Key, days: int) -> dict[str, Any]:
        self._journal.flush()
        nothing = dict.fromkeys(("requests", "valid", "refused", "attempts", "cost"), 0)
        return next(iter(usage(self._ledger, days, key.name)), {"key": key.name} | nothing)

    def _guard(self, url: str) -> str | None:
        return refusal(url, self._rules.allowed)

    def _admit(self, key: Key, url: str, name: str, limit: int) -> None:
        if wait := self._limiter.wait(name, limit):
            self._log(key, url, "over_limit")
            detail = f"{name} is over its limit of {limit} requests a minute"
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait))})

    def _log(self, key: Key, url: str, outcome: str, attempts: int = 0, cost: float = 0) -> None:
        self._journal.add(
            ApiCall(key=key.name, url=scrub_url(url), outcome=outcome, attempts=attempts, cost=cost)
        )
