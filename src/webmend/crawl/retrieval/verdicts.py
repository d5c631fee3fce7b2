"""From a response, or from the lack of one, to an outcome with its reason."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from scrapy.exceptions import DownloadTimeoutError, ResponseDataLossError
from scrapy.http import Response

from webmend.crawl.pagecheck import PageVerdict, check_page
from webmend.crawl.retrieval.results import AttemptContext, Fetched, Refused
from webmend.crawl.retrieval.state import RetrievalState
from webmend.history.tables import now
from webmend.page import Page
from webmend.secrets import scrub_text

WORTH_A_THREAD = 50_000  # bytes
NOISE = re.compile(r" ssl:<[^>]*>")  # a memory address, which would keep like reasons apart


def headers_of(response: Response) -> dict[str, str]:
    return {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }


async def of_response(
    response: Response, retrieval: RetrievalState, trip: AttemptContext
) -> Fetched:
    headers = headers_of(response)
    page = Page(response.url, response.body, headers.get("content-type", "text/html"), now())
    try:
        if len(page.body) > WORTH_A_THREAD and ("html" in page.media_type or page.is_pdf):
            await _parse_aside(page)
        verdict = _foregone(response, retrieval, trip) or check_page(
            page,
            status=response.status,
            headers=headers,
            requested_url=retrieval.address,
            markers=retrieval.markers,
        )
    except Exception as error:  # one strange page must not end a crawl
        verdict = PageVerdict("unknown", f"it cannot be checked: {error!r:.200}")
    reason = verdict.reason if verdict.outcome == "valid" else scrub_text(verdict.reason)
    return Fetched(verdict.outcome, reason, page=page, status=response.status, headers=headers)


async def _parse_aside(page: Page) -> None:
    """lxml parses without the interpreter's lock, so another core can do it.

    Trees from one thread share a table of names that a parse changes: each gets a new thread.
    """
    thread = ThreadPoolExecutor(1)
    parsing = thread.submit(lambda: page.root)
    thread.shutdown(wait=False)
    await asyncio.wrap_future(parsing)


def _foregone(
    response: Response, retrieval: RetrievalState, trip: AttemptContext
) -> PageVerdict | None:
    """What is known without a look at the content."""
    if response.status == 304 and trip.conditions:
        return PageVerdict("valid", "not modified")
    if retrieval.plan.is_login_page(response.url) and not retrieval.plan.is_login_page(
        retrieval.address
    ):
        return PageVerdict("login_wall", "it leads to the site's login page")
    if response.status == 200 and retrieval.wanted.raw:
        return PageVerdict("valid", "status 200")
    return None


def of_error(error: Exception, timeout: float) -> Fetched:
    message = scrub_text(NOISE.sub("", str(error).strip().partition("\n")[0]))[:500]
    if isinstance(error, Refused):
        return Fetched(error.outcome, message, refused=True)
    if isinstance(error, DownloadTimeoutError | TimeoutError):
        return Fetched("timeout", f"no whole answer within {timeout:g} s")
    if isinstance(error, ResponseDataLossError):
        return Fetched("truncated", f"the body is cut short: {message}")
    return Fetched("network_error", message or type(error).__name__)
