"""The add-on runs on older versions of Scrapy than webmend's own crawls and fetches do."""

import scrapy
from scrapy import exceptions
from twisted.internet import defer, error
from twisted.web.client import ResponseFailed

from webmend.errors import UsageError

FOR_SITES = (2, 19)

# Before 2.15, Scrapy passed Twisted's errors on.
CANCELLED: type[Exception] = getattr(exceptions, "DownloadCancelledError", defer.CancelledError)
TIMED_OUT: type[Exception] = getattr(exceptions, "DownloadTimeoutError", error.TimeoutError)
CUT_SHORT: type[Exception] = getattr(exceptions, "ResponseDataLossError", ResponseFailed)


def require_current_scrapy() -> None:
    if scrapy.version_info < FOR_SITES:
        needed = ".".join(map(str, FOR_SITES))
        raise UsageError(
            f"webmend's own crawls and fetches need Scrapy {needed} or later, "
            f"and {scrapy.__version__} is installed",
            "upgrade Scrapy; the add-on for Python spiders works as it is",
        )
