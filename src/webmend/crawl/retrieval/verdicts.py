"""From a response, or from the lack of one, to an outcome with its reason."""

import re

from scrapy.exceptions import DownloadTimeoutError, ResponseDataLossError
from scrapy.http import Response

from webmend.crawl.pagecheck import PageVerdict, check_page
from webmend.crawl.retrieval.quest import Quest
from webmend.crawl.retrieval.results import Fetched, Refused
from webmend.crawl.retrieval.trip import Trip
from webmend.extract import Page
from webmend.history.tables import now
from webmend.project.secrets import scrub_text

NOISE = re.compile(r" ssl:<[^>]*>")  # a memory address, which would keep like reasons apart


def of_response(response: Response, quest: Quest, trip: Trip) -> Fetched:
    headers = {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
    page = Page(response.url, response.body, headers.get("content-type", "text/html"), now())
    verdict = _foregone(response, quest, trip) or check_page(
        page,
        status=response.status,
        headers=headers,
        requested_url=quest.address,
        markers=quest.plan.markers(quest.family),
    )
    reason = verdict.reason if verdict.outcome == "valid" else scrub_text(verdict.reason)
    return Fetched(verdict.outcome, reason, page=page, status=response.status, headers=headers)


def _foregone(response: Response, quest: Quest, trip: Trip) -> PageVerdict | None:
    """What is known without a look at the content."""
    if response.status == 304 and trip.conditions:
        return PageVerdict("valid", "not modified")
    if quest.plan.is_login_page(response.url) and not quest.plan.is_login_page(quest.address):
        return PageVerdict("login_wall", "it leads to the site's login page")
    if response.status == 200 and quest.wanted.raw:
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
