"""A browser's requests, each hop of a redirect too, held until they are let go or refused."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession
from playwright.async_api import Error as BrowserError

# From a `Fetch.requestPaused` event to the changes with which it may go, or None if it may not.
Decision = Callable[[dict[str, Any]], Awaitable[dict[str, Any] | None]]


async def intercept(session: CDPSession, decide: Decision, pattern: dict[str, str]) -> None:
    async def answer(event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        with suppress(BrowserError):  # the page may have moved on
            if (changes := await decide(event)) is None:
                await session.send("Fetch.failRequest", request | {"errorReason": "AccessDenied"})
            else:
                await session.send("Fetch.continueRequest", request | changes)

    session.on("Fetch.requestPaused", answer)
    await session.send("Fetch.enable", {"patterns": [pattern]})
