"""What retrieval is asked for, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from webmend.crawl.retrieval.cookies import Cookies
from webmend.history.tables import Attempt, Outcome
from webmend.page import Page
from webmend.page.limits import MAX_PAGE_BYTES
from webmend.project.engines import TIMEOUTS, Engine
from webmend.project.strategy import Strategy
from webmend.secrets import scrub_url

SITEMAP = ":sitemap"  # the family of sitemaps
TOO_LARGE = f"the body is larger than {MAX_PAGE_BYTES >> 20} MB"


@dataclass(frozen=True)
class FetchOptions:
    """How a caller wants a URL retrieved. By default the project's files and the router decide."""

    engine: str | None = None
    why: str = "asked for"  # the reason for that engine, for the ledger
    strategy: Strategy | None = None
    family: str | None = None
    trial: bool = False  # keeps the attempts out of the routing evidence
    raw: bool = False  # a sitemap or the like: no page check, and no browser
    conditions: dict[str, str] = field(default_factory=dict)  # headers that allow a 304
    deadline: float | None = None  # by the monotonic clock; no later turn is waited for


@dataclass(frozen=True)
class CapturedCall:
    """A request that a page made for its data while the browser showed it."""

    method: str
    url: str
    status: int
    content_type: str
    body: bytes


@dataclass(frozen=True)
class Fetched:
    """The last attempt's result. `page` is there for failures too, if anything came back."""

    outcome: Outcome
    reason: str
    attempts: list[Attempt] = field(default_factory=list)
    page: Page | None = None
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case
    api_calls: list[CapturedCall] = field(default_factory=list)
    cookies: dict[str, str] = field(default_factory=dict, repr=False)  # after a trial; never stored
    refused: bool = False  # by webmend itself: robots.txt, the site's hosts, a guard or a limit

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
    """webmend will not make this request, or not take its answer. Trying again cannot help."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome: Outcome = outcome

    def at_redirect(self, url: str) -> "Refused":
        return Refused(self.outcome, f"redirects to {url}, which is refused: {self}")


Guard = Callable[[str], str | None]  # why a URL must not be requested, if it must not

TRIP, ADMIT = "webmend_trip", "webmend_admit"  # what the browser finds in Request.meta


@dataclass
class AttemptContext:
    name: str
    engine: Engine
    cookies: Cookies
    delay: float = 0.0
    deadline: float | None = None  # for its turn to come
    for_robots: bool = False
    conditions: dict[str, str] = field(default_factory=dict)  # hold for the first address only
    requests: int = 0
    seconds: float = 0.0  # without the time spent waiting for its turn
    api_calls: list[CapturedCall] = field(default_factory=list)

    @property
    def timeout(self) -> float:
        return self.engine.timeout or TIMEOUTS[self.engine.kind]

    def errand(self, *, for_robots: bool = False) -> "AttemptContext":
        """A trip with the same connection, for something that needs no browser."""
        name, engine = self.name, self.engine
        if engine.kind == "browser":
            plain = {"kind": "http", "cost": 1.0}
            name, engine = f"{name}:http", engine.model_copy(update=plain)
        return AttemptContext(name, engine, self.cookies, for_robots=for_robots)
