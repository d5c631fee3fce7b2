"""What an HTML page is, by its own content.

A page with substance of its own may say anything. Only a page without it is judged by its words.
"""

from webmend.crawl.pagecheck import walls
from webmend.crawl.pagecheck.data import describes_an_item
from webmend.crawl.pagecheck.outline import Outline, outline_of
from webmend.crawl.pagecheck.shells import judge_shell, placeholder_in
from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.extract.page import Page

RICH = 500  # characters of running text; no notice needs as many


def judge_markup(page: Page, requested_url: str) -> PageVerdict:
    outline = outline_of(page.root)
    if placeholder := placeholder_in(outline.heading):
        return PageVerdict("empty_shell", f"the heading is an unrendered template: {placeholder}")
    if outline.priced:
        return PageVerdict("valid", "it has a heading and a price of its own")
    notice = walls.Notice(page, outline, requested_url)
    if outline.prose >= RICH:
        verdict = walls.judge_headline(notice)
    else:
        verdict = walls.judge_notice(notice) or judge_shell(page, outline)
    if verdict and not _is_an_item(page, outline):
        return verdict
    return PageVerdict("valid", "it has content of its own")


def _is_an_item(page: Page, outline: Outline) -> bool:
    dated = bool(outline.having("time") and outline.having("article"))
    return dated or describes_an_item(page.root)
