"""The state of one URL's retrieval decides what to do after each outcome."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from scrapy import Request

from webmend.crawl.retrieval.cookies import Cookies
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.crawl.retrieval.results import SITEMAP, AttemptContext, CacheUse, Fetched, FetchOptions
from webmend.crawl.router import Route, Router
from webmend.history.tables import Attempt, now
from webmend.project.selectors import Selector
from webmend.project.site import Politeness
from webmend.project.strategy import Strategy
from webmend.secrets import scrub_headers, scrub_text, scrub_url

CHALLENGE_FACTOR = 4
BODY_KEPT = 4000
NO_POST = "a browser cannot send a POST: it needs an engine of kind http in the site file"


@dataclass(frozen=True)
class Action:
    step: Literal["stop", "retry", "escalate", "log_in"]
    wait: float = 0.0  # before this URL's next attempt
    pause: float = 0.0  # before any request to its host


def action_for(fetched: Fetched, retried: int, spent: float, rules: Politeness) -> Action:
    """Choose the next step from the URL's retries with this engine and its seconds `spent`."""
    outcome = fetched.outcome
    if fetched.refused or outcome in ("valid", "not_found"):
        return Action("stop")
    if retry_after(fetched.headers) > rules.max_wait:
        return Action("stop")
    if outcome == "login_wall":
        return Action("log_in")
    if outcome in ("empty_shell", "consent_wall", "unknown"):
        return Action("escalate")
    if outcome == "blocked":
        return Action("escalate", pause=min(rules.backoff * CHALLENGE_FACTOR, rules.max_wait))

    delay = rules.backoff * 2**retried
    allowed = min(rules.retries, 1) if outcome == "timeout" else rules.retries
    if outcome == "rate_limited" or fetched.status == 503:
        pause = min(max(retry_after(fetched.headers), delay), rules.max_wait)
        patient = retried < allowed and spent + pause <= rules.patience
        return Action("retry" if patient else "stop", pause=pause)
    patient = retried < allowed and spent + delay <= rules.max_wait
    return Action("retry", wait=delay) if patient else Action("stop")


def retry_after(headers: Mapping[str, str], received: datetime | None = None) -> float:
    """Return the seconds left of a Retry-After header, given as a number or a date, or else 0."""
    value = headers.get("retry-after", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return max(0.0, float(value) - ((now() - received).total_seconds() if received else 0))
    try:
        date = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, (date.replace(tzinfo=date.tzinfo or UTC) - now()).total_seconds())


def traces_of(fetched: Fetched) -> dict[str, Any]:
    """Return the attempt's result columns. A failure also keeps its headers and some body."""
    page = fetched.page
    failed = page if fetched.outcome != "valid" else None
    return {
        "outcome": fetched.outcome,
        "reason": fetched.reason,
        "status": fetched.status,
        "size": len(page.body) if page else 0,
        "headers": scrub_headers(fetched.headers) if failed else None,
        "body": scrub_text(failed.text[: BODY_KEPT * 2])[:BODY_KEPT] if failed else None,
    }


@dataclass
class RetrievalState:
    plan: RetrievalPlan
    request: Request
    options: FetchOptions
    family: str
    version: int
    engines: deque[str] = field(default_factory=deque)  # the current one first
    route: str = ""
    obstacles: list[str] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    retried: int = 0
    spent: float = 0.0
    reads_cache: bool = True

    @property
    def strategy(self) -> Strategy | None:
        return self.options.strategy or self.plan.strategies.get((self.family, self.version))

    @property
    def key(self) -> str:
        return self.options.post.key if self.options.post else self.request.url

    @property
    def address(self) -> str:
        """Return the URL to request, which is the page's or that of the API that replaces it."""
        api, url = self.strategy and self.strategy.api, self.request.url
        return (api and not self.options.post and api.address_for(url)) or url

    @property
    def markers(self) -> list[Selector]:
        return [*self.plan.markers(self.family), *(self.strategy.markers if self.strategy else [])]

    def choose_engines(self, router: Router) -> None:
        route = self._post_route(router) if self.options.post else self._route(router)
        self.engines, self.route = deque(route.engines), route.reason

    def new_context(self, cookies: Cookies) -> AttemptContext:
        name, strategy = self.engines[0], self.strategy
        engine = self.plan.engines[name].under(strategy) if strategy else self.plan.engines[name]
        cookies = self.options.cookies or cookies
        # Cookies from a trial or a click must not make other attempts look better than they are.
        cookies = cookies.copy() if self.options.trial or engine.click else cookies
        ctx = AttemptContext(
            name, engine, cookies, strategy.delay if strategy else 0.0, self.options.deadline
        )
        if self.retried and self.attempts[-1].outcome == "timeout":
            left = max(self.plan.politeness.max_wait - self.spent, 1.0)
            ctx.engine = engine.model_copy(update={"timeout": min(ctx.timeout, left)})
        # An unchanged shell may still render different content, and a POST has no 304.
        if engine.kind == "http" and not self.options.post:
            ctx.conditions = self.options.conditions
        ctx = ctx.without_browser() if self.options.raw else ctx
        ctx.for_sitemap = self.family == SITEMAP
        if self.options.cache and not ctx.conditions:
            ctx.cache = CacheUse(self.reads_cache, self.options.post)
        return ctx

    def record(self, run: str, ctx: AttemptContext, fetched: Fetched, *, final: bool) -> Attempt:
        cached, forbidden = bool(ctx.cached_at), fetched.refused and fetched.outcome == "blocked"
        attempt = Attempt(
            attempt=ctx.attempt,
            run=run,
            site=self.plan.name,
            family=self.family,
            url=scrub_url(self.key),
            request=self.options.post and self.options.post.stored(),
            engine=ctx.name,
            engine_version=self.plan.versions.get(ctx.name, ""),
            strategy=self.version,
            final=final,
            seconds=round(ctx.seconds, 4),
            cost=ctx.engine.cost if ctx.requests or not cached else 0.0,
            route=self.route,
            trial=self.options.trial or forbidden or cached,
            cached=cached,
            **traces_of(fetched),
        )
        self.attempts.append(attempt)
        self.route = f"after {fetched.outcome} from {'the cache' if cached else ctx.name}"
        return attempt

    def _post_route(self, router: Router) -> Route:
        """Leave out the browsers, which can only open an address, whoever asks for one."""
        plain = {name: e.cost for name, e in self.plan.engines.items() if e.kind == "http"}
        if not plain or (self.options.engine and self.options.engine not in plain):
            self.obstacles.append(NO_POST)
            return Route([], "")
        if self.options.engine:
            return Route([self.options.engine], self.options.why)
        named = self.strategy.engines if self.strategy else []
        if named := [name for name in named if name in plain]:
            return Route(named, "named by the strategy")
        return router.order(self.family, self.key, plain)

    def _route(self, router: Router) -> Route:
        strategy, engines = self.strategy, self.plan.engines
        if self.options.engine:
            return Route([self.options.engine], self.options.why)
        if strategy and strategy.engines:
            return Route(strategy.engines, "named by the strategy")
        if strategy and strategy.needs_browser:
            engines = {name: e for name, e in engines.items() if e.kind == "browser"} or engines
        costs = {name: engine.cost for name, engine in engines.items()}
        if self.options.raw:
            return Route([min(costs, key=costs.__getitem__)], "the cheapest")
        return router.order(self.family, self.key, costs)
