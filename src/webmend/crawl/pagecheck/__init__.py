"""The page check decides whether a response is the requested page, and if not, what it is.

It knows nothing of fields. It looks in turn at the status, the length, where redirects led,
the family's markers and the content, and the first of these that gives a verdict decides.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from webmend.crawl.pagecheck.content import summarize
from webmend.crawl.pagecheck.data import judge_json, judge_xml
from webmend.crawl.pagecheck.missing import judge_ended, judge_missing, judge_missing_headline
from webmend.crawl.pagecheck.notice import Notice
from webmend.crawl.pagecheck.redirects import judge_redirect
from webmend.crawl.pagecheck.response import PageVerdict, format_of, judge_length, judge_status
from webmend.crawl.pagecheck.shells import judge_shell, placeholder_in
from webmend.crawl.pagecheck.walls import (
    judge_cues,
    judge_demand,
    judge_gate,
    judge_wall,
    judge_wall_headline,
)
from webmend.extract.select import select
from webmend.page import Page
from webmend.project.selectors import Selector

__all__ = ["PageVerdict", "Received", "check_page"]


@dataclass(frozen=True)
class Received:
    """This is a response with all that its check needs, so that another process can make it."""

    page: Page
    status: int
    headers: Mapping[str, str]
    requested_url: str
    markers: Sequence[Selector]

    def check(self) -> PageVerdict:
        return check_page(**vars(self))


def check_page(
    page: Page,
    *,
    status: int,
    headers: Mapping[str, str],
    requested_url: str,
    markers: Sequence[Selector] = (),
) -> PageVerdict:
    """Classify a response. `page.url` must be the URL that redirects ended on."""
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
        case "xml":
            return judge_xml(page)
        case "markup":
            return judge_markup(page, requested_url)
        case _:
            return PageVerdict("valid", f"a document ({page.media_type or 'of no stated type'})")


def judge_markup(page: Page, requested_url: str) -> PageVerdict:
    content = summarize(page)
    placeholder = placeholder_in(content.heading)
    if placeholder and (placeholder == content.heading or not content.priced):
        return PageVerdict("empty_shell", f"the heading is an unrendered template: {placeholder}")
    if content.priced:
        return PageVerdict("valid", "it has a heading and a price of its own")
    notice = Notice(page, content, requested_url)
    if content.has_substance:
        verdict = judge_missing_headline(notice) or judge_wall_headline(notice)
    else:
        verdict = judge_missing(notice) or judge_wall(notice) or judge_ended(notice)
    verdict = verdict or judge_gate(notice)
    if verdict and not notice.is_an_item():
        return verdict
    verdict = judge_demand(notice) or judge_shell(page, content)
    if not verdict and not content.has_substance and not notice.is_an_item():
        verdict = judge_cues(notice)
    return verdict or PageVerdict("valid", "it has content of its own")
