"""The spider waits for an answer to each request, so it must know which ones were queued."""

from scrapy import Request
from scrapy.core.scheduler import Scheduler

request_queued = object()  # a signal


class ReportingScheduler(Scheduler):
    """Scrapy's `request_scheduled` is also sent for a request that one of its handlers drops."""

    def enqueue_request(self, request: Request) -> bool:
        is_queued = super().enqueue_request(request)
        if is_queued and self.crawler:
            self.crawler.signals.send_catch_log(request_queued, request=request)
        return is_queued
