"""One URL, from the router's first engine to its last attempt."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from scrapy import Request
from scrapy.crawler import Crawler

from webmend.crawl.journal import Journal
from webmend.crawl.retrieval import verdicts
from webmend.crawl.retrieval.engines import Engines
from webmend.crawl.retrieval.login import LoginSession
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.crawl.retrieval.results import AttemptContext, Fetched, FetchOptions, Guard
from webmend.crawl.retrieval.state import Action, RetrievalState, action_for
from webmend.crawl.retrieval.transport import Transport
from webmend.crawl.router import Router
from webmend.history.tables import Attempt, Event
from webmend.project.site import host_of
from webmend.secrets import scrub_text, scrub_url


@dataclass
class Retriever:
    """Knows no spider. `budgeted` is for a crawl; a long-lived fetcher has no end to count to."""

    plan: RetrievalPlan
    router: Router
    journal: Journal
    run: str
    guard: Guard | None = None
    budgeted: bool = True
    on_retry: Callable[[Attempt], None] | None = None

    def __post_init__(self) -> None:
        self._running: set[asyncio.Timeout] = set()
        self._stopped = False

    async def open(self, crawler: Crawler) -> None:
        self.engines = Engines(crawler, self.plan.engines, self.guard, self.budgeted)
        self.transport = Transport(crawler, self.plan, self.engines, self.guard)
        self.account = LoginSession(self.plan.login, self.transport, self._tell)
        await self.engines.start_custom()

    async def close(self) -> None:
        await self.engines.close()

    def stop(self) -> None:
        """Cut short every retrieval, under way or to come."""
        if not self._stopped:
            self._stopped = True
            for timeout in self._running:
                timeout.reschedule(0)

    async def retrieve(self, request: Request, wanted: FetchOptions) -> Fetched | None:
        """None if it was cut short."""
        if self._stopped:
            return None
        try:
            async with asyncio.timeout(None) as timeout:
                self._running.add(timeout)
                return await self._by_its_strategy(request, wanted)
        except TimeoutError:
            return None
        finally:
            self._running.discard(timeout)

    async def _by_its_strategy(self, request: Request, wanted: FetchOptions) -> Fetched:
        """Where a canary fails, the stable strategy gets its turn: a bad canary loses no page."""
        family = wanted.family or self.plan.family_of(request.url)
        version, stable = (0, 0) if wanted.strategy else self.plan.versions_for(family, request.url)
        retrieval = RetrievalState(self.plan, request, wanted, family, version)
        fetched = await self._pursue(retrieval)
        is_gone = fetched.outcome == "not_found" and retrieval.address == request.url
        if version == stable or is_gone or fetched.outcome in ("valid", "rate_limited"):
            return fetched
        return await self._pursue(replace(retrieval, version=stable, obstacles=[], retried=0))

    async def _pursue(self, retrieval: RetrievalState) -> Fetched:
        retrieval.choose_engines(self.router)
        if not self._find_engine(retrieval):
            return self._refusal(retrieval, Fetched("unknown", "; ".join(retrieval.obstacles)))
        if self.plan.login and not await self._log_in(retrieval, seen=0):
            return self._refusal(retrieval, Fetched("login_wall", self.account.obstacle))
        pace = self.transport.paces[host_of(retrieval.address)]
        while True:
            logins, trip = self.account.logins, retrieval.trip(self.account.cookies)
            retrieval.spent += pace.least_wait
            fetched = await self._attempt(retrieval, trip)
            if fetched.refused and not trip.requests:
                return self._refusal(retrieval, fetched)
            retrieval.spent += trip.seconds
            action = action_for(fetched, retrieval.retried, retrieval.spent, self.plan.politeness)
            pace.pause(action.pause, then_slower=fetched.outcome == "rate_limited")
            if not await self._go_on(retrieval, action, logins):
                fetched = self._explained(retrieval, fetched)
                self._record(retrieval, trip, fetched, final=True)
                cookies = trip.cookies.values() if retrieval.wanted.trial else {}
                return replace(
                    fetched, attempts=retrieval.attempts, api_calls=trip.api_calls, cookies=cookies
                )
            self._record(retrieval, trip, fetched, final=False)
            if self.on_retry and action.step == "retry":
                self.on_retry(retrieval.attempts[-1])
            retrieval.spent += action.wait
            await asyncio.sleep(action.wait)

    def _find_engine(self, retrieval: RetrievalState) -> bool:
        """Pass over the engines that cannot be used, and book an attempt with the next."""
        while retrieval.engines and (obstacle := self.engines.obstacle(retrieval.engines[0])):
            retrieval.obstacles.append(obstacle)
            retrieval.engines.popleft()
        if retrieval.engines:
            self.engines.used[retrieval.engines[0]] += 1
        return bool(retrieval.engines)

    async def _go_on(self, retrieval: RetrievalState, action: Action, logins: int) -> bool:
        match action.step:
            case "escalate":
                retrieval.engines.popleft()
                retrieval.retried = 0
            case "retry":
                retrieval.retried += 1
            case "log_in" if await self._log_in(retrieval, seen=logins):
                pass
            case _:
                return False
        return self._find_engine(retrieval)

    async def _log_in(self, retrieval: RetrievalState, *, seen: int) -> bool:
        return await self.account.renew(seen, retrieval.trip(self.account.cookies))

    async def _attempt(self, retrieval: RetrievalState, trip: AttemptContext) -> Fetched:
        request, url, address = retrieval.request, retrieval.request.url, retrieval.address
        try:
            if address != url:
                request = request.replace(url=address)
                request.headers.update({"Accept": "application/json, */*", "Referer": url})
            response = await self.transport.download(request, trip)
        except Exception as error:  # a handler may raise anything
            return verdicts.of_error(error, trip.timeout)
        fetched = await verdicts.of_response(response, retrieval, trip)
        if address != url and fetched.page:
            return replace(fetched, page=replace(fetched.page, url=url))
        return fetched

    def _explained(self, retrieval: RetrievalState, fetched: Fetched) -> Fetched:
        if fetched.outcome == "valid":
            return fetched
        walled = [self.account.obstacle] if fetched.outcome == "login_wall" else []
        return replace(fetched, reason="; ".join([fetched.reason, *retrieval.obstacles, *walled]))

    def _record(
        self, retrieval: RetrievalState, trip: AttemptContext, fetched: Fetched, *, final: bool
    ) -> None:
        self.journal.add(attempt := retrieval.record(self.run, trip, fetched, final=final))
        if not attempt.trial:
            self.router.observe(retrieval.family, trip.name, fetched.outcome)

    def _refusal(self, retrieval: RetrievalState, fetched: Fetched) -> Fetched:
        """No request was made, so there is no attempt to record."""
        url = scrub_url(retrieval.request.url)
        self._tell("url_refused", fetched.reason, family=retrieval.family, detail={"url": url})
        return replace(fetched, refused=True, attempts=retrieval.attempts)

    def _tell(
        self, kind: str, reason: str, family: str | None = None, detail: object = None
    ) -> None:
        site, reason = self.plan.name, scrub_text(reason)
        self.journal.add(
            Event(kind=kind, reason=reason, site=site, family=family, run=self.run, detail=detail)
        )
