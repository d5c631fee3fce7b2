"""A tab restricts one browser page's requests, performs its actions and captures its API calls."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from playwright.async_api import CDPSession, Locator, Page, Route, WebSocketRoute
from playwright.async_api import Error as BrowserError
from playwright.async_api import Request as BrowserRequest
from playwright.async_api import Response as BrowserResponse
from scrapy import Request
from scrapy.http import Response

from webmend.crawl.guard import Guard
from webmend.crawl.retrieval.browser_login import log_in
from webmend.crawl.retrieval.flatten import flattened
from webmend.crawl.retrieval.results import AttemptContext, CapturedCall, Refused, too_large
from webmend.page.limits import MAX_PAGE_BYTES
from webmend.project.engines import language_of
from webmend.project.site import host_of

SETTLED, MAX_SETTLING, MAX_CLICKING = 0.5, 10.0, 3.0  # seconds
MAX_CALLS, MAX_CALL_BYTES = 30, 2 * 2**20
FOR_THE_PAGE_ONLY = ("accept", "referer")
# A list may scroll in a box of its own, and one that fits the window gets no event by itself.
# Its end has to leave the window first, or a script that watches for it sees no change.
SCROLL = """async () => {
  const boxes = [...document.querySelectorAll("*")].filter((box) =>
    box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY));
  const scrollAll = (share) => [document.scrollingElement, ...boxes].forEach((box) =>
    box?.scrollTo({top: share * box.scrollHeight, behavior: "instant"}));
  scrollAll(0);
  await new Promise((done) => setTimeout(done, 60));
  scrollAll(1);
  dispatchEvent(new Event("scroll"));
  const sizeOf = (root) => [...root.querySelectorAll("*")].reduce(
    (size, element) => size + 1 + (element.shadowRoot ? sizeOf(element.shadowRoot) : 0), 0);
  return [scrollY, sizeOf(document)];
}"""
CHOOSE = """(option) => {
  option.selected = true;
  for (const kind of ["input", "change"]) option.dispatchEvent(new Event(kind, {bubbles: true}));
}"""

# This maps a `Fetch.requestPaused` event to the request's overrides, or to None to block it.
Decision = Callable[[dict[str, Any]], Awaitable[dict[str, Any] | None]]


class Tab:
    page: Page

    def __init__(
        self,
        request: Request,
        ctx: AttemptContext,
        admit: Callable[[str, AttemptContext], Awaitable[None]],
        guard: Guard | None,
    ) -> None:
        self.ctx, self.admit, self.guard = ctx, admit, guard
        self.deadline = monotonic() + ctx.timeout
        self.refusal: Refused | None = None
        self._host, self._is_secure = host_of(request.url), request.url.startswith("https:")
        self._headers = {k.lower(): v for k, v in request.headers.to_unicode_dict().items()}
        self._headers.pop("proxy-authorization", None)
        self._document: BrowserResponse | None = None
        self._pending: set[BrowserRequest] = set()
        self._sizes: Counter[str] = Counter()
        self._last_activity = monotonic()

    async def watch(self, page: Page) -> None:
        """Attach the listeners and interceptors. Call this before the first request."""
        self.page = page
        page.on("request", self._began)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)
        page.on("response", self._answered)
        await page.route("**", self._drop_heavy)
        if self.guard:
            await page.context.route_web_socket("**", self._guard_socket)
        session = await page.context.new_cdp_session(page)
        top = (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
        await intercept(session, partial(self._decide, top))
        session.on("Network.dataReceived", self._received)
        await session.send("Network.enable", {"maxTotalBufferSize": 0})

    async def read(self, loaded: Response) -> Response:
        """Perform the engine's actions on the page, and return the page as it then is."""
        if "html" in (loaded.headers.get("Content-Type") or b"html").decode("latin-1"):
            await self._act(loaded.status)
        if self.ctx.login and loaded.status < 500:
            await log_in(self.page, self.ctx.login, self._settle)
        if self.refusal:
            raise self.refusal
        self.ctx.cookies.take_from_browser(await self.page.context.cookies())
        if not self._document or self.page.url == "about:blank":  # The response was a download.
            return loaded
        headers = {k: v for k, v in self._document.headers.items() if not k.startswith("content-")}
        content_type = self._document.headers.get("content-type", "text/html")
        if "html" in content_type:
            body, content_type = (await self._markup()).encode(), "text/html; charset=utf-8"
        else:
            body = await self._document.body()
        headers["content-type"] = content_type
        return Response(self.page.url, status=self._document.status, headers=headers, body=body)

    def without_content(self) -> Response | None:
        """Return an error response that has no body, which Chromium treats as a failed load."""
        answer = self._document
        if self.refusal or not answer or answer.status < 400:
            return None
        return Response(answer.url, status=answer.status, headers=answer.headers)

    async def _markup(self) -> str:
        if (engine := self.ctx.engine).frames or engine.shadow_roots:
            return await flattened(self.page.main_frame, engine, self._is_own)
        return await self.page.content()

    async def _is_own(self, url: str) -> bool:
        """Tell whether a frame was written by its page, or is one that a crawl may ask for."""
        try:
            if not url.startswith("about:"):
                await self.admit(url, self.ctx)
        except Refused:
            return False
        return True

    async def _act(self, status: int) -> None:
        """Click, wait and scroll. A missing target is no error, as the page check judges later."""
        engine, page = self.ctx.engine, self.page
        await self._settle()
        for locator in engine.click:
            with suppress(BrowserError):
                await self._click(locator)
                await self._settle()
        if engine.wait_for and status not in (404, 410):
            with suppress(BrowserError):
                target = page.locator(_prefixed(engine.wait_for)).first
                await target.wait_for(state="attached", timeout=self._milliseconds())
        reached = None
        for _ in range(engine.scroll):
            for locator in engine.click:  # A "load more" button is still there after its click.
                with suppress(BrowserError):
                    target = await self._clickable(locator)
                    if await target.count() and await target.is_enabled():
                        await target.click(timeout=self._milliseconds(MAX_CLICKING))
                        await self._settle()
            frames = page.frames if engine.frames else [page.main_frame]
            scrolls = (frame.evaluate(SCROLL) for frame in frames)
            before, reached = reached, await asyncio.gather(*scrolls, return_exceptions=True)
            if reached == before or monotonic() > self.deadline:
                break
            await self._settle()
        await asyncio.sleep(engine.wait)

    async def _click(self, locator: str) -> None:
        """Click an element. The option of a closed list cannot be seen, so it is selected."""
        options = self.page.locator(_prefixed(locator)).and_(self.page.locator("select option"))
        if await options.count():
            await options.first.evaluate(CHOOSE)
            return
        target = await self._clickable(locator)
        if not await target.count():
            await target.wait_for(timeout=self._milliseconds(MAX_CLICKING))
        await target.click(timeout=self._milliseconds(MAX_SETTLING))  # for a busy machine

    async def _clickable(self, locator: str) -> Locator:
        """Find the element on the page or in its frames, where consent dialogs often are."""
        targets = [f.locator(_prefixed(locator)).filter(visible=True) for f in self.page.frames]
        found = [target for target in targets if len(targets) > 1 and await target.count()]
        return (found or targets)[0].first

    def _milliseconds(self, most: float = float("inf")) -> float:
        return 1000 * max(0.01, min(most, self.deadline - monotonic()))

    async def _settle(self) -> None:
        """Wait for the network to go quiet. Playwright's own wait works once for each load."""
        self._last_activity = monotonic()
        limit = min(self.deadline, monotonic() + MAX_SETTLING)
        while monotonic() < limit and (
            self._pending or monotonic() - self._last_activity < SETTLED
        ):
            await asyncio.sleep(0.05)

    def _began(self, request: BrowserRequest) -> None:
        if request.resource_type != "eventsource":
            self._pending.add(request)

    def _ended(self, request: BrowserRequest) -> None:
        self._pending.discard(request)
        self._last_activity = monotonic()

    async def _answered(self, response: BrowserResponse) -> None:
        request, calls = response.request, self.ctx.api_calls
        with suppress(BrowserError):  # The page may have navigated away.
            if request.is_navigation_request() and request.frame is self.page.main_frame:
                self._document = response
            elif request.resource_type in ("xhr", "fetch") and len(calls) < MAX_CALLS:
                body, kind = await response.body(), response.headers.get("content-type", "")
                if len(body) <= MAX_CALL_BYTES:
                    sent, status = request.post_data_buffer or b"", response.status
                    calls.append(
                        CapturedCall(request.method, request.url, status, kind, body, sent)
                    )

    async def _received(self, event: dict[str, Any]) -> None:
        self._sizes[event["requestId"]] += event["dataLength"]
        if self._sizes[event["requestId"]] > MAX_PAGE_BYTES and not self.refusal:
            self.refusal = too_large(MAX_PAGE_BYTES)
            self._pending.clear()
            with suppress(BrowserError):
                await self.page.close()

    async def _drop_heavy(self, route: Route) -> None:
        with suppress(BrowserError):
            heavy = route.request.resource_type in self.ctx.engine.block
            await (route.abort() if heavy else route.fallback())

    async def _guard_socket(self, socket: WebSocketRoute) -> None:
        assert self.guard
        if await asyncio.to_thread(self.guard, socket.url.replace("ws", "http", 1)):
            await socket.close()
        else:
            socket.connect_to_server()

    async def _decide(self, top: str, event: dict[str, Any]) -> dict[str, Any] | None:
        url, headers = event["request"]["url"], event["request"]["headers"]
        is_page = event["frameId"] == top and event["resourceType"] == "Document"
        try:
            if is_page:
                await self.admit(url, self.ctx)
        except Refused as refusal:
            self.refusal = refusal.at_redirect(url)
            return None
        if host_of(url) != self._host:  # The site's headers must not go to a third party.
            return {}
        given = {k: v for k, v in self._headers.items() if is_page or k not in FOR_THE_PAGE_ONLY}
        if self._is_secure and not url.startswith("https:"):
            given.pop("authorization", None)
        merged = {name.lower(): value for name, value in headers.items()} | given
        return {"headers": [{"name": name, "value": value} for name, value in merged.items()]}


def _prefixed(locator: str) -> str:
    return f"{language_of(locator)}={locator}"


async def intercept(session: CDPSession, decide: Decision) -> None:
    async def answer(event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        with suppress(BrowserError):  # The page may have navigated away.
            if (changes := await decide(event)) is None:
                await session.send("Fetch.failRequest", request | {"errorReason": "AccessDenied"})
            else:
                await session.send("Fetch.continueRequest", request | changes)

    session.on("Fetch.requestPaused", answer)
    await session.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})
