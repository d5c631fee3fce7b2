"""Turn a response, or a download error, into an outcome with its reason."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from scrapy.http import Response

from webmend.crawl.pagecheck import PageVerdict, Received
from webmend.crawl.retrieval.results import AttemptContext, Fetched, Refused, RobotsUnreachable
from webmend.crawl.retrieval.state import RetrievalState
from webmend.crawl.versions import CUT_SHORT, TIMED_OUT
from webmend.crawl.worker import Worker
from webmend.history.tables import now
from webmend.page import Page
from webmend.page.document import next_in
from webmend.secrets import scrub_text

THREAD_THRESHOLD = 50_000  # bytes
# These are Twisted's wrappers, and a memory address that would make equal reasons differ.
NOISE = re.compile(r"^\[?<twisted\.python\.failure\.Failure [\w.]+: |>\]$| ssl:<[^>]*>")


def headers_of(response: Response) -> dict[str, str]:
    return {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }


async def of_response(
    response: Response, retrieval: RetrievalState, ctx: AttemptContext, worker: Worker | None
) -> Fetched:
    headers = headers_of(response)
    post, content_type = retrieval.options.post, headers.get("content-type", "text/html")
    url = post.key_at(response.url) if post else response.url
    following = next_in(headers.get("link", ""), response.url)
    page = Page(url, response.body, content_type, ctx.cached_at or now(), post, following)
    requested = url if post else retrieval.address  # A form may lead anywhere.
    received = Received(page, response.status, headers, requested, retrieval.markers)
    verdict, reading = _known_verdict(response, retrieval, ctx), None
    if not verdict:
        examined = worker and await worker.examine(received, retrieval.key, ctx.attempt)
        verdict, reading = examined or (await _checked(received), None)
    reason = verdict.reason if verdict.outcome == "valid" else scrub_text(verdict.reason)
    return Fetched(
        verdict.outcome, reason, page=page, status=response.status, headers=headers, reading=reading
    )


async def _checked(received: Received) -> PageVerdict:
    page = received.page
    try:
        if len(page.body) > THREAD_THRESHOLD and ("html" in page.media_type or page.is_pdf):
            await _parse_in_thread(page)
        return received.check()
    except Exception as error:  # One strange page must not end a crawl.
        return PageVerdict("unknown", f"it cannot be checked: {error!r:.200}")


async def _parse_in_thread(page: Page) -> None:
    """Parse on another core, which works because lxml releases the interpreter's lock.

    Each parse gets a new thread, as one thread's trees share a name table that a parse changes.
    """
    thread = ThreadPoolExecutor(1)
    parsing = thread.submit(lambda: page.root)
    thread.shutdown(wait=False)
    await asyncio.wrap_future(parsing)


def _known_verdict(
    response: Response, retrieval: RetrievalState, ctx: AttemptContext
) -> PageVerdict | None:
    """Return the verdict if it is known without looking at the content."""
    if response.status == 304 and ctx.conditions:
        return PageVerdict("valid", "not modified")
    plan = retrieval.plan
    if plan.is_login_page(response.url) and not plan.is_login_page(retrieval.address):
        return PageVerdict("login_wall", "it leads to the site's login page")
    if response.status == 200 and retrieval.options.raw:
        return PageVerdict("valid", "status 200")
    return None


def of_error(error: Exception, timeout: float) -> Fetched:
    message = scrub_text(NOISE.sub("", str(error).strip().partition("\n")[0]))[:500]
    if isinstance(error, Refused):
        return Fetched(error.outcome, message, refused=not isinstance(error, RobotsUnreachable))
    if isinstance(error, (TIMED_OUT, TimeoutError)):
        return Fetched("timeout", f"no whole answer within {timeout:g} s")
    if isinstance(error, CUT_SHORT):
        return Fetched("truncated", f"the body is cut short: {message}".rstrip(": "))
    return Fetched("network_error", message or type(error).__name__)
