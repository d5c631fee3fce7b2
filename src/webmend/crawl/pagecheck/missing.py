"""Soft 404s: pages that say, with status 200, that there is no such page."""

import re

from webmend.crawl.pagecheck.notice import Notice
from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.crawl.pagecheck.wording import (
    A_PAGE,
    AN_ITEM,
    CHALLENGE,
    MISSING,
    NO_RESULTS,
    OUTAGE,
    WITHDRAWN,
)

STATEMENT = re.compile(r"[^.!?。]+(?:[.!。]|$)")  # "Can't find what you need?" is none
JUST_404 = re.compile(r"\W*(?:\w+\W+)?404(?:\W*|\s*[:!.,–-].*)")
NAMED_MISSING = re.compile(r"(?:^| |error.?|page-)404\b|not[_-]?found|page[_-]missing")
ERROR_PATH = re.compile(r"/(?:404|not-found)(?:\.html)?/?$")
LABELS = "//body/@class | //main/@class | //meta[@name='prerender-status-code']/@content"


def judge_missing_headline(notice: Notice) -> PageVerdict | None:
    """What can be trusted even on a page with much other text."""
    for line in notice.short_headlines:
        if line == "404" or (A_PAGE.find(line) and MISSING.find(line) and len(line.split()) < 8):
            return PageVerdict("not_found", f"the headline says '{line}'")
    return None


def judge_missing(notice: Notice) -> PageVerdict | None:
    if notice.is_search:
        return None if notice.headline_saying(NO_RESULTS) else judge_missing_headline(notice)
    said = (
        notice.headline_saying(MISSING)
        or next(filter(JUST_404.fullmatch, notice.headlines), None)
        or next(filter(None, (_gone(s, notice) for s in STATEMENT.findall(notice.text))), None)
    )
    if said:
        return PageVerdict("not_found", f"it says '{said}'")
    root = notice.page.root
    canonical = root.xpath("string(//link[@rel='canonical']/@href)")
    is_error_page = ERROR_PATH.search(canonical) and not ERROR_PATH.search(notice.requested_url)
    if is_error_page or NAMED_MISSING.search(" ".join(root.xpath(LABELS))):
        return PageVerdict("not_found", "its markup names it as the page for missing pages")
    return None


def _gone(sentence: str, notice: Notice) -> str | None:
    missing = MISSING.find(sentence)
    said = missing or WITHDRAWN.find(sentence)
    if not said or any(other.find(sentence) for other in (NO_RESULTS, CHALLENGE, OUTAGE)):
        return None
    if A_PAGE.find(sentence) or not notice.outline.heading:
        return said
    # Under a product's own name, "no longer available" only means that it is sold out.
    is_heading = sentence.strip(" .!") == notice.headlines[0].strip(" .!")
    return said if AN_ITEM.find(sentence) and (missing or is_heading) else None
