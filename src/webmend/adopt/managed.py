"""This module gives a callback the fields that webmend manages."""

from typing import Any

from scrapy.http import Response

from webmend.adopt.callbacks import active_calls
from webmend.adopt.downloads import page_of
from webmend.adopt.names import project_here
from webmend.errors import UsageError
from webmend.extract import Extractor


def managed(response: Response, family: str | None = None) -> list[dict[str, Any]]:
    """Return the records that the managed selectors read from a response: one, or one per row.

    A record that fails a check is left out, and quarantined with its page for `webmend backfill`.
    Values are str, int, Decimal, date or datetime, lists of those, or None.

    `family` is SPIDER/FAMILY. By default it is the one that `webmend adopt` made for this callback.
    Outside a crawl, as in a callback's unit test, it must be given, and nothing is recorded.
    """
    if response.request and (call := active_calls.get(response.request)):
        return call.read_managed(response, family)
    if not family:
        fix = 'set ADDONS = {"webmend.Addon": 500}; outside a crawl, pass family="SPIDER/FAMILY"'
        raise UsageError("this response did not come through the add-on", fix)
    return Extractor.of(project_here().family(family))(page_of(response)).passed()
