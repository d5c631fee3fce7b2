"""From a response, or from the lack of one, to an outcome with its reason."""

from collections.abc import Sequence

from scrapy.exceptions import DownloadTimeoutError, ResponseDataLossError
from scrapy.http import Response

from webmend.crawl.pagecheck import check_page
from webmend.crawl.retrieval.results import Fetched, Refused
from webmend.extract import Page
from webmend.history.tables import now
from webmend.project.secrets import scrub_text
from webmend.project.selectors import Selector


def of_response(
    response: Response, requested: str, markers: Sequence[Selector], raw: bool
) -> Fetched:
    headers = {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
    page = Page(response.url, response.body, headers.get("content-type", "text/html"), now())
    status = response.status
    if raw and status == 200:
        return Fetched("valid", "status 200", page=page, status=status, headers=headers)
    verdict = check_page(
        page, status=status, headers=headers, requested_url=requested, markers=markers
    )
    reason = verdict.reason if verdict.outcome == "valid" else scrub_text(verdict.reason)
    return Fetched(verdict.outcome, reason, page=page, status=status, headers=headers)


def of_error(error: Exception, timeout: float) -> Fetched:
    message = scrub_text(str(error).strip().partition("\n")[0])[:500]
    if isinstance(error, Refused):
        return Fetched(error.outcome, message, refused=True)
    if isinstance(error, DownloadTimeoutError | TimeoutError):
        return Fetched("timeout", f"no whole answer within {timeout:g} s")
    if isinstance(error, ResponseDataLossError):
        return Fetched("truncated", f"the body is cut short: {message}")
    return Fetched("network_error", message or type(error).__name__)
