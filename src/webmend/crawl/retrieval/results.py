"""These types hold the options for a retrieval, the context of each attempt, and the result."""

import asyncio
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from webmend.crawl.reader import PageResult
from webmend.crawl.retrieval.cookies import Cookies
from webmend.history.tables import Attempt, Outcome
from webmend.page import Page, PageRequest
from webmend.page.limits import MAX_PAGE_BYTES
from webmend.project.engines import TIMEOUTS, Engine
from webmend.project.site import Login
from webmend.project.strategy import Strategy
from webmend.secrets import scrub_url

SITEMAP = ":sitemap"  # the family of sitemaps
FILES = ":file"  # and that of other files that are no pages
MAX_SITEMAP_BYTES = 50 * 2**20  # the protocol's own limit

RETRIEVER = "WEBMEND_RETRIEVER"  # the setting that holds the Retriever
OPTIONS, FETCHED = "webmend_options", "webmend_fetched"  # in the meta of a spider's request
CONTEXT, ADMIT = "webmend_context", "webmend_admit"  # in the meta of an attempt's request


@dataclass(frozen=True)
class FetchOptions:
    """These say how to retrieve a URL. By default the project's files and the router decide."""

    engine: str | None = None
    why: str = "asked for"  # the reason for that engine, for the ledger
    strategy: Strategy | None = None
    family: str | None = None
    trial: bool = False  # This keeps the attempts out of the routing evidence.
    raw: bool = False  # A sitemap or the like needs no page check and no browser.
    conditions: dict[str, str] = field(default_factory=dict)  # headers that allow a 304
    deadline: float | None = None  # the monotonic time to give up waiting for the throttle
    post: PageRequest | None = None  # what to send, if the request is a POST
    cache: bool = False  # whether Scrapy's HTTP cache may answer, if it is enabled
    cookies: Cookies | None = None  # a jar to use in place of the site's


@dataclass(frozen=True)
class CapturedCall:
    """This is a request that a page made for its data while the browser showed it."""

    method: str
    url: str
    status: int
    content_type: str
    body: bytes
    post: bytes = b""  # what it sent


@dataclass(frozen=True)
class Fetched:
    """This is the last attempt's result. Failures have a `page` too, if anything came back."""

    outcome: Outcome
    reason: str
    attempts: list[Attempt] = field(default_factory=list)
    page: Page | None = None
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case
    api_calls: list[CapturedCall] = field(default_factory=list)
    cookies: dict[str, str] = field(default_factory=dict, repr=False)  # after a trial; never stored
    refused: bool = False  # by webmend itself: robots.txt, the site's hosts, a guard or a limit
    reading: PageResult | None = None  # if the crawl's worker has read the page already

    @property
    def valid_page(self) -> Page | None:
        return self.page if self.outcome == "valid" else None

    @property
    def cached(self) -> bool:
        return bool(self.attempts and self.attempts[-1].cached)

    def plain(self) -> dict[str, Any]:
        shown = ("engine", "outcome", "reason", "status", "seconds", "size", "cost", "route")
        return {
            "outcome": self.outcome,
            "reason": self.reason,
            "url": scrub_url(self.page.url) if self.page else None,
            "status": self.status,
            "content_type": self.page.content_type if self.page else None,
            "attempts": [{key: getattr(row, key) for key in shown} for row in self.attempts],
            "api_calls": [
                {"method": call.method, "url": scrub_url(call.url), "status": call.status}
                for call in self.api_calls
            ],
        }


class Refused(Exception):
    """webmend will not make this request or accept its response, so a retry cannot help."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome: Outcome = outcome

    def at_redirect(self, url: str) -> "Refused":
        return Refused(self.outcome, f"redirects to {url}, which is refused: {self}")


class RobotsUnreachable(Refused):
    """A host's rules are unknown, which forbids its pages. Unlike other refusals, this may pass."""


class LoginRejected(Exception):
    """The login failed in a way that a retry cannot fix, and retrying could lock the account."""


def too_large(limit: int, when: str = "") -> Refused:
    return Refused("unknown", f"the body is larger than {limit >> 20} MB {when}".rstrip())


@dataclass
class CacheUse:
    """This is what one attempt may do with Scrapy's HTTP cache."""

    reads: bool
    post: PageRequest | None
    writes: list[Callable[[], None]] = field(default_factory=list)  # They await the page check.


@dataclass
class AttemptContext:
    name: str
    engine: Engine
    cookies: Cookies
    delay: float = 0.0
    deadline: float | None = None  # for the wait at the host's throttle
    attempt: str = field(default_factory=lambda: uuid.uuid4().hex)  # its id in the ledger
    for_robots: bool = False
    for_sitemap: bool = False
    login: Login | None = None  # for a browser to perform on the page
    agent: str | None = None  # the User-Agent of its requests, once that is known
    conditions: dict[str, str] = field(default_factory=dict)  # for the first URL only
    requests: int = 0
    seconds: float = 0.0  # without the time spent at the throttle
    api_calls: list[CapturedCall] = field(default_factory=list)
    status: int | None = None  # of the engine's own answer to the current request
    cache: CacheUse | None = None
    cache_only: Refused | None = None  # why the site itself may not be asked
    cached_at: datetime | None = None  # set if the cache answered in the site's place
    _abandoned: bool = False
    _task: asyncio.Task[Any] | None = None

    @property
    def timeout(self) -> float:
        return self.engine.timeout or TIMEOUTS[self.engine.kind]

    @property
    def max_bytes(self) -> int:
        return MAX_SITEMAP_BYTES if self.for_sitemap else MAX_PAGE_BYTES

    @property
    def was_made(self) -> bool:
        return bool(self.requests or self.cached_at)

    @contextmanager
    def transmitting(self) -> Iterator[None]:
        """Mark the task that sends a request, as Scrapy's downloader never cancels one."""
        if self._abandoned:
            raise asyncio.CancelledError
        self._task = asyncio.current_task()
        try:
            yield
        finally:
            self._task = None

    def abandon(self) -> None:
        self._abandoned = True
        if self._task:
            self._task.cancel()

    def without_browser(self, *, for_robots: bool = False) -> "AttemptContext":
        """Return a context with the same connection settings, for a request without a browser."""
        name, engine = self.name, self.engine
        if engine.kind == "browser":
            plain = {"kind": "http", "cost": 1.0}
            name, engine = f"{name}:http", engine.model_copy(update=plain)
        return AttemptContext(name, engine, self.cookies, for_robots=for_robots)
