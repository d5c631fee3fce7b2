"""What an HTML page is, by its own content.

A page with substance of its own may say anything. Only a page without it is judged by its words.
"""

from webmend.crawl.pagecheck.cues import judge_cues
from webmend.crawl.pagecheck.missing import judge_missing, judge_missing_headline
from webmend.crawl.pagecheck.notice import Notice
from webmend.crawl.pagecheck.outline import outline_of
from webmend.crawl.pagecheck.shells import judge_shell, placeholder_in
from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.crawl.pagecheck.walls import judge_demand, judge_wall, judge_wall_headline
from webmend.extract.page import Page


def judge_markup(page: Page, requested_url: str) -> PageVerdict:
    outline = outline_of(page.root)
    placeholder = placeholder_in(outline.heading)
    if placeholder and (placeholder == outline.heading or not outline.priced):
        return PageVerdict("empty_shell", f"the heading is an unrendered template: {placeholder}")
    if outline.priced:
        return PageVerdict("valid", "it has a heading and a price of its own")
    notice = Notice(page, outline, requested_url)
    if outline.has_substance:
        verdict = judge_missing_headline(notice) or judge_wall_headline(notice)
    else:
        verdict = judge_missing(notice) or judge_wall(notice)
    if verdict and not notice.is_an_item():
        return verdict
    verdict = judge_demand(notice) or judge_shell(page, outline)
    if not verdict and not outline.has_substance and not notice.is_an_item():
        verdict = judge_cues(notice)
    return verdict or PageVerdict("valid", "it has content of its own")
