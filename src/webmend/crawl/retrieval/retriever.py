"""Retrieve a URL with routing, retries and fallback, and a ledger row for each attempt."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from webmend.crawl.guard import Guard
from webmend.crawl.journal import Journal
from webmend.crawl.retrieval import cache, verdicts
from webmend.crawl.retrieval.engines import Engines
from webmend.crawl.retrieval.login import LoginSession
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.crawl.retrieval.results import AttemptContext, Fetched, FetchOptions
from webmend.crawl.retrieval.state import Action, RetrievalState, action_for, retry_after
from webmend.crawl.retrieval.transport import Transport
from webmend.crawl.router import Router
from webmend.crawl.worker import Worker
from webmend.history.tables import Attempt, Event
from webmend.page import PageRequest
from webmend.secrets import scrub_text, scrub_url


@dataclass
class Retriever:
    """A retriever needs no spider. Only crawls are `budgeted`, as a fetcher may run forever."""

    plan: RetrievalPlan
    router: Router
    journal: Journal
    run: str
    guard: Guard | None = None
    budgeted: bool = True
    on_retry: Callable[[Attempt], None] | None = None
    earlier: Sequence[Attempt] = ()  # failures whose Retry-After may still hold
    worker: Worker | None = None

    def __post_init__(self) -> None:
        self._running: set[asyncio.Timeout] = set()
        self._stopped = False

    def __deepcopy__(self, memo: object) -> Self:
        """Stay the same, as the crawler's settings hold this and a component may copy them."""
        return self

    async def open(self, crawler: Crawler) -> None:
        self.engines = Engines(crawler, self.plan.engines, self.guard, self.budgeted)
        self.transport = Transport(crawler, self.plan, self.engines, self.guard)
        for attempt in self.earlier:
            left = retry_after(attempt.headers or {}, attempt.time)
            self.transport.throttles.of(attempt.url).close_for(left)
        self.account = LoginSession(self.plan.login, self.transport, self._log_event)
        await self.engines.start_custom()
        if self.worker:
            await self.worker.connect(self.run)

    async def close(self) -> None:
        await self.engines.close()

    def stop(self) -> None:
        """Cancel every retrieval in progress, and refuse any later one."""
        if not self._stopped:
            self._stopped = True
            for timeout in self._running:
                timeout.reschedule(0)

    async def retrieve(self, request: Request, options: FetchOptions) -> Fetched | None:
        """Retrieve a URL, or return None if the retriever was stopped first."""
        if self._stopped:
            return None
        if post := options.post:
            request = request.replace(method=post.method, body=post.body)
            request.headers["Content-Type"] = post.content_type
        try:
            async with asyncio.timeout(None) as timeout:
                self._running.add(timeout)
                return await self._by_its_strategy(request, options)
        except TimeoutError:
            return None
        finally:
            self._running.discard(timeout)

    def refuse(self, request: PageRequest, reason: str) -> Fetched:
        """Log a request that something else has kept from the retriever."""
        family, url = self.plan.family_of(request.url), scrub_url(request.key)
        self._log_event("url_refused", reason, family=family, detail={"url": url})
        return Fetched("blocked", reason, refused=True)

    async def _by_its_strategy(self, request: Request, options: FetchOptions) -> Fetched:
        """Where the stable strategy or its canary fails, the other has a turn at the page."""
        url = request.url
        key = options.post.key if options.post else url
        family = options.family or self.plan.family_of(url)
        version, *others = [0] if options.strategy else self.plan.versions_for(family, key)
        retrieval = RetrievalState(self.plan, request, options, family, version)
        fetched = await self._try_engines(retrieval)
        # An API may be gone while its page is not, and a redirect may lead to a wall.
        is_direct = retrieval.address == url and not fetched.reason.startswith("redirected")
        is_gone = fetched.outcome == "not_found" and is_direct
        if not others or is_gone or fetched.outcome in ("valid", "rate_limited"):
            return fetched
        again = replace(retrieval, version=others[0], obstacles=[], retried=0)
        return await self._try_engines(again)

    async def _try_engines(self, retrieval: RetrievalState) -> Fetched:
        retrieval.choose_engines(self.router)
        if not self._find_engine(retrieval):
            return self._refusal(retrieval, Fetched("unknown", "; ".join(retrieval.obstacles)))
        if self.plan.login and not await self._log_in(retrieval, seen=0):
            return self._refusal(retrieval, Fetched("login_wall", self.account.obstacle))
        throttle = self.transport.throttles.of(retrieval.address)
        while True:
            logins, ctx = self.account.logins, retrieval.new_context(self.account.cookies)
            retrieval.spent += throttle.min_wait
            fetched = await self._attempt(retrieval, ctx)
            if fetched.refused and not ctx.was_made:
                return self._refusal(retrieval, fetched)
            if ctx.cached_at and fetched.outcome != "valid" and retrieval.reads_cache:
                # The entry says nothing of the site or the engine, so the same one asks the site.
                self._record(retrieval, ctx, fetched, final=False)
                retrieval.reads_cache = False
                continue
            if ctx.cached_at and not ctx.requests:
                self.engines.used[retrieval.engines[0]] -= 1
            retrieval.spent += ctx.seconds
            action = action_for(fetched, retrieval.retried, retrieval.spent, self.plan.politeness)
            throttle.pause(action.pause, then_slower=fetched.outcome == "rate_limited")
            if not await self._prepare_next(retrieval, action, logins):
                fetched = self._explained(retrieval, fetched)
                self._record(retrieval, ctx, fetched, final=True)
                cookies = ctx.cookies.values() if retrieval.options.trial else {}
                return replace(
                    fetched, attempts=retrieval.attempts, api_calls=ctx.api_calls, cookies=cookies
                )
            self._record(retrieval, ctx, fetched, final=False)
            if self.on_retry and action.step == "retry":
                self.on_retry(retrieval.attempts[-1])
            retrieval.spent += action.wait
            await asyncio.sleep(action.wait)

    def _find_engine(self, retrieval: RetrievalState) -> bool:
        """Skip the engines that cannot be used, and charge an attempt to the next one's budget."""
        while retrieval.engines and (obstacle := self.engines.obstacle(retrieval.engines[0])):
            retrieval.obstacles.append(obstacle)
            retrieval.engines.popleft()
        if retrieval.engines:
            self.engines.used[retrieval.engines[0]] += 1
        return bool(retrieval.engines)

    async def _prepare_next(self, retrieval: RetrievalState, action: Action, logins: int) -> bool:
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
        return await self.account.renew(seen, retrieval.new_context(self.account.cookies))

    async def _attempt(self, retrieval: RetrievalState, ctx: AttemptContext) -> Fetched:
        request, url, address = retrieval.request, retrieval.request.url, retrieval.address
        try:
            if address != url:
                request = request.replace(url=address)
                request.headers.update({"Accept": "application/json, */*", "Referer": url})
            response = await self.transport.download(request, ctx)
        except Exception as error:  # A handler or a middleware may raise anything.
            return verdicts.of_error(error, ctx.timeout)
        fetched = await verdicts.of_response(response, retrieval, ctx, self.worker)
        if ctx.cache and fetched.outcome == "valid":
            cache.store(ctx.cache)
        if address != url and fetched.page:
            return replace(fetched, page=replace(fetched.page, url=url), reading=None)
        return fetched

    def _explained(self, retrieval: RetrievalState, fetched: Fetched) -> Fetched:
        if fetched.outcome == "valid":
            return fetched
        walled = [self.account.obstacle] if fetched.outcome == "login_wall" else []
        return replace(fetched, reason="; ".join([fetched.reason, *retrieval.obstacles, *walled]))

    def _record(
        self, retrieval: RetrievalState, ctx: AttemptContext, fetched: Fetched, *, final: bool
    ) -> None:
        self.journal.add(attempt := retrieval.record(self.run, ctx, fetched, final=final))
        if not attempt.trial:
            self.router.observe(retrieval.family, ctx.name, fetched.outcome)

    def _refusal(self, retrieval: RetrievalState, fetched: Fetched) -> Fetched:
        """Log a refusal as an event. No request was made, so there is no attempt to record."""
        url = scrub_url(retrieval.key)
        self._log_event("url_refused", fetched.reason, family=retrieval.family, detail={"url": url})
        return replace(fetched, refused=True, attempts=retrieval.attempts)

    def _log_event(
        self, kind: str, reason: str, family: str | None = None, detail: object = None
    ) -> None:
        site, reason = self.plan.name, scrub_text(reason)
        self.journal.add(
            Event(kind=kind, reason=reason, site=site, family=family, run=self.run, detail=detail)
        )
