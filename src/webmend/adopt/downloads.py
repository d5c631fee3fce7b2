"""This middleware records each download of a watched spider as an attempt, with its outcome."""

import uuid

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import RetryMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response, TextResponse
from scrapy.http.request import NO_CALLBACK

from webmend.adopt.watch import Middleware
from webmend.crawl.pagecheck import check_page
from webmend.crawl.retrieval.results import Fetched
from webmend.crawl.retrieval.state import traces_of
from webmend.crawl.retrieval.verdicts import headers_of, of_error
from webmend.history.tables import Attempt, now
from webmend.page import Page
from webmend.project.engines import COSTS
from webmend.secrets import scrub_text, scrub_url

RENDERED = "webmend-browser"  # the flag of a response from webmend's browser


def page_of(response: Response) -> Page:
    content_type = (response.headers.get("Content-Type") or b"text/html").decode("latin-1")
    if isinstance(response, TextResponse):  # A spider may have put the site's encoding right.
        content_type = f"{content_type.partition(';')[0]}; charset={response.encoding}"
    return Page(response.url, response.body, content_type, now())


def is_for_a_callback(request: Request) -> bool:
    """Tell whether a request has a callback, unlike robots.txt or a pipeline's download."""
    return request.callback is not NO_CALLBACK


class DownloadWatcher(Middleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        retries = crawler.settings.getbool("RETRY_ENABLED")
        self._retry = RetryMiddleware(crawler.settings) if retries else None

    def process_response(self, request: Request, response: Response) -> Response:
        with self.watch.logging_errors():
            if self._is_watched(request) and RENDERED not in response.flags:
                again = self._retry and response.status in self._retry.retry_http_codes
                cached = "cached" in response.flags

                def note(is_familiar: bool) -> None:
                    fetched = _familiar(response) if is_familiar else _judged(request, response)
                    self._note(request, fetched, retried=bool(again), cached=cached)

                self.watch.check_page(request, response, note)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        with self.watch.logging_errors():
            if self._is_watched(request) and not isinstance(exception, IgnoreRequest):
                again = self._retry and isinstance(exception, self._retry.exceptions_to_retry)
                fetched = of_error(exception, request.meta.get("download_timeout", 0))
                self._note(request, fetched, retried=bool(again))

    def _is_watched(self, request: Request) -> bool:
        return bool(self.watch.journal) and is_for_a_callback(request)

    def _note(
        self, request: Request, fetched: Fetched, *, retried: bool, cached: bool = False
    ) -> None:
        meta = request.meta
        kind = "browser" if meta.get("playwright") else "http"
        attempt = Attempt(
            attempt=uuid.uuid4().hex,
            run=self.watch.run.run,
            site=self.watch.site,
            family=self._family(request),
            url=scrub_url(request.url),
            engine=kind,
            engine_version="scrapy",
            final=not (retried and self._has_retries_left(request)),
            seconds=round(meta.get("download_latency", 0), 4),
            cost=COSTS[kind],
            route="the spider's own request",
            trial=cached,
            cached=cached,
            **traces_of(fetched),
        )
        self.watch.note_attempt(request, attempt)

    def _has_retries_left(self, request: Request) -> bool:
        meta = request.meta
        allowed = meta.get("max_retry_times", self._retry.max_retry_times if self._retry else 0)
        return not meta.get("dont_retry") and meta.get("retry_times", 0) < allowed


def _familiar(response: Response) -> Fetched:
    reason = "its size and its callback's output are like those of pages that passed the check"
    return Fetched("valid", reason, page=page_of(response), status=response.status)


def _judged(request: Request, response: Response) -> Fetched:
    page, headers = page_of(response), headers_of(response)
    asked = request.meta.get("redirect_urls", [request.url])[0]
    verdict = check_page(page, status=response.status, headers=headers, requested_url=asked)
    reason = scrub_text(verdict.reason)
    return Fetched(verdict.outcome, reason, page=page, status=response.status, headers=headers)
