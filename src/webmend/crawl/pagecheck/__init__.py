"""Whether a response is the page that was asked for, and if not, what it is.

The check knows nothing of fields. It asks in turn the status, the length, where redirects led,
the family's markers and the content, and the first that has something to say decides.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from webmend.crawl.pagecheck.data import judge_json
from webmend.crawl.pagecheck.formats import format_of, judge_length
from webmend.crawl.pagecheck.markup import judge_markup
from webmend.crawl.pagecheck.redirects import judge_redirect
from webmend.crawl.pagecheck.status import judge_status
from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.extract.page import Page
from webmend.extract.select import select
from webmend.project.selectors import Selector

__all__ = ["PageVerdict", "check_page"]


def check_page(
    page: Page,
    *,
    status: int,
    headers: Mapping[str, str],
    requested_url: str,
    markers: Sequence[Selector] = (),
) -> PageVerdict:
    """`page.url` is the URL that redirects ended on."""
    headers = {name.lower(): value for name, value in headers.items()}
    content = partial(_judge_content, page, requested_url)
    if verdict := judge_status(status, headers, content) or judge_length(page, headers):
        return verdict
    if verdict := judge_redirect(requested_url, page):
        return shown if (shown := content()).is_a_wall else verdict
    if any(select(marker, page) for marker in markers):
        return PageVerdict("valid", "one of the family's markers is there")
    return content()


def _judge_content(page: Page, requested_url: str) -> PageVerdict:
    match format_of(page):
        case "empty":
            return PageVerdict("empty_shell", "the body is empty")
        case "json":
            return judge_json(page.json)
        case "markup":
            return judge_markup(page, requested_url)
        case _:
            return PageVerdict("valid", f"a document ({page.media_type or 'of no stated type'})")
