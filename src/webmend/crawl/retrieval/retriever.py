"""One URL, from the router's first engine to its last attempt."""

import asyncio
import uuid
from collections import deque
from dataclasses import dataclass, field, replace

from scrapy import Request
from scrapy.crawler import Crawler

from webmend.crawl.journal import Journal
from webmend.crawl.retrieval import verdicts
from webmend.crawl.retrieval.actions import Action, action_for
from webmend.crawl.retrieval.cookies import Cookies
from webmend.crawl.retrieval.engines import Engines
from webmend.crawl.retrieval.login import LoginSession
from webmend.crawl.retrieval.plan import Plan
from webmend.crawl.retrieval.results import Fetched, Wanted
from webmend.crawl.retrieval.transport import Transport
from webmend.crawl.retrieval.trip import Guard, Trip
from webmend.crawl.router import Router
from webmend.history.tables import Attempt, Event
from webmend.project.secrets import scrub_headers, scrub_text, scrub_url
from webmend.project.site import host_of
from webmend.project.strategy import Strategy

BODY_KEPT = 4000


@dataclass
class Quest:
    """Where the retrieval of one URL stands."""

    request: Request
    wanted: Wanted
    family: str
    version: int
    strategy: Strategy | None
    engines: deque[str] = field(default_factory=deque)  # the present one first
    route: str = ""
    obstacles: list[str] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    retried: int = 0
    spent: float = 0.0


@dataclass
class Retriever:
    """Knows no spider. `budgeted` is for a crawl; a long-lived fetcher has no end to count to."""

    plan: Plan
    router: Router
    journal: Journal
    run: str
    guard: Guard | None = None
    budgeted: bool = True

    def __post_init__(self) -> None:
        self.cookies = Cookies()
        self._running: set[asyncio.Timeout] = set()
        self._stopped = False

    async def open(self, crawler: Crawler) -> None:
        self.engines = Engines(crawler, self.plan.engines, self.guard, self.budgeted)
        self.transport = Transport(crawler, self.plan, self.engines, self.guard)
        login = self.plan.login
        self.session = LoginSession(login, self.transport, self._tell) if login else None
        await self.engines.start_custom()

    async def close(self) -> None:
        await self.engines.close()

    def stop(self) -> None:
        """Cut short every retrieval, under way or to come."""
        if not self._stopped:
            self._stopped = True
            for timeout in self._running:
                timeout.reschedule(0)

    async def retrieve(self, request: Request, wanted: Wanted) -> Fetched | None:
        """None if it was cut short."""
        if self._stopped:
            return None
        try:
            async with asyncio.timeout(None) as timeout:
                self._running.add(timeout)
                return await self._pursue(self._quest(request, wanted))
        except TimeoutError:
            return None
        finally:
            self._running.discard(timeout)

    def _quest(self, request: Request, wanted: Wanted) -> Quest:
        family = wanted.family or self.plan.family_of(request.url)
        version, strategy = self.plan.strategy_for(family, request.url)
        if wanted.strategy:
            version, strategy = 0, wanted.strategy
        quest = Quest(request, wanted, family, version, strategy)
        engines = self.plan.engines
        if strategy and strategy.needs_browser:
            engines = {name: e for name, e in engines.items() if e.kind == "browser"} or engines
        if wanted.engine:
            names, quest.route = [wanted.engine], "asked for"
        elif strategy and strategy.engines:
            names, quest.route = strategy.engines, "named by the strategy"
        elif wanted.raw:
            names, quest.route = [min(engines, key=lambda name: engines[name].cost)], "cheapest"
        else:
            route = self.router.order(family, request.url, {n: e.cost for n, e in engines.items()})
            names, quest.route = route.engines, route.reason
        quest.engines.extend(names)
        return quest

    async def _pursue(self, quest: Quest) -> Fetched:
        if not self._find_engine(quest):
            return self._refusal(quest, Fetched("unknown", "; ".join(quest.obstacles)))
        if self.session:
            await self.session.renew(0, self._trip(quest, self.cookies))
        while True:
            logins = self.session.count if self.session else 0
            trip = self._trip(quest)
            fetched = await self._attempt(quest, trip)
            if fetched.refused and not trip.requests:
                return self._refusal(quest, fetched)
            quest.spent += trip.seconds
            action = action_for(fetched, quest.retried, quest.spent, self.plan.politeness)
            if action.pause:
                self.transport.paces[host_of(self._address(quest))].pause(action.pause)
            route = quest.route
            again = await self._go_on(quest, action, logins)
            if not again and fetched.outcome != "valid":
                fetched = self._explained(quest, fetched)
            quest.attempts.append(self._record(quest, trip, fetched, route, final=not again))
            if not again:
                return replace(fetched, attempts=quest.attempts, api_calls=trip.api_calls)
            quest.route = f"after {fetched.outcome} from {trip.name}"
            quest.spent += action.wait + action.pause
            await asyncio.sleep(action.wait)

    def _find_engine(self, quest: Quest) -> bool:
        """Pass over the engines that cannot be used, and book an attempt with the next."""
        while quest.engines and (obstacle := self.engines.obstacle(quest.engines[0])):
            quest.obstacles.append(obstacle)
            quest.engines.popleft()
        if quest.engines:
            self.engines.used[quest.engines[0]] += 1
        return bool(quest.engines)

    async def _go_on(self, quest: Quest, action: Action, logins: int) -> bool:
        if action.step == "stop":
            return False
        if action.step == "escalate":
            quest.engines.popleft()
            quest.retried = 0
        elif action.step == "retry":
            quest.retried += 1
        elif not self.session or not await self.session.renew(
            logins, self._trip(quest, self.cookies)
        ):
            return False
        return self._find_engine(quest)

    def _trip(self, quest: Quest, cookies: Cookies | None = None) -> Trip:
        name, strategy = quest.engines[0], quest.strategy
        engine = self.plan.engines[name].under(strategy) if strategy else self.plan.engines[name]
        # What an experiment or a click leaves in the jar must not flatter other attempts.
        isolated = quest.wanted.trial or engine.click
        cookies = cookies or (self.cookies.copy() if isolated else self.cookies)
        trip = Trip(name, engine, cookies, strategy.delay if strategy else 0.0)
        return trip.errand() if quest.wanted.raw else trip

    def _address(self, quest: Quest) -> str:
        api, url = quest.strategy and quest.strategy.api, quest.request.url
        return (api and api.address_for(url)) or url

    async def _attempt(self, quest: Quest, trip: Trip) -> Fetched:
        request, url = quest.request, quest.request.url
        try:
            if (address := self._address(quest)) != url:
                request = request.replace(url=address)
                request.headers.update({"Accept": "application/json, */*", "Referer": url})
            response = await self.transport.download(request, trip)
        except Exception as error:  # a handler may raise anything
            return verdicts.of_error(error, trip.timeout)
        markers = self.plan.markers(quest.family)
        fetched = verdicts.of_response(response, address, markers, quest.wanted.raw)
        if address != url and fetched.page:
            return replace(fetched, page=replace(fetched.page, url=url))
        return fetched

    def _explained(self, quest: Quest, fetched: Fetched) -> Fetched:
        notes = list(quest.obstacles)
        if fetched.outcome == "login_wall" and self.session:
            notes.append(self.session.fault or "the login's renewals are used up")
        return replace(fetched, reason="; ".join([fetched.reason, *map(scrub_text, notes)]))

    def _record(
        self, quest: Quest, trip: Trip, fetched: Fetched, route: str, *, final: bool
    ) -> Attempt:
        page, failed = fetched.page, fetched.outcome != "valid"
        attempt = Attempt(
            attempt=uuid.uuid4().hex,
            run=self.run,
            site=self.plan.name,
            family=quest.family,
            url=scrub_url(quest.request.url),
            engine=trip.name,
            engine_version=self.plan.versions.get(trip.name, ""),
            strategy=quest.version,
            outcome=fetched.outcome,
            reason=fetched.reason,
            final=final,
            status=fetched.status,
            seconds=round(trip.seconds, 4),
            size=len(page.body) if page else 0,
            cost=trip.engine.cost,
            headers=scrub_headers(fetched.headers) if failed and page else None,
            body=scrub_text(page.text[: BODY_KEPT * 2])[:BODY_KEPT] if failed and page else None,
            route=route,
            trial=quest.wanted.trial or (fetched.refused and fetched.outcome == "blocked"),
        )
        self.journal.add(attempt)
        if not attempt.trial:
            self.router.observe(quest.family, trip.name, fetched.outcome)
        return attempt

    def _refusal(self, quest: Quest, fetched: Fetched) -> Fetched:
        """No request was made, so there is no attempt to record."""
        url = scrub_url(quest.request.url)
        self._tell("url_refused", fetched.reason, family=quest.family, detail={"url": url})
        return replace(fetched, refused=True, attempts=quest.attempts)

    def _tell(
        self, kind: str, reason: str, family: str | None = None, detail: object = None
    ) -> None:
        where = {"site": self.plan.name, "run": self.run, "family": family}
        self.journal.add(Event(kind=kind, reason=scrub_text(reason), detail=detail, **where))
