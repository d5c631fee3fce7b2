"""Detect soft 404s, which are pages that say with status 200 that there is no such page."""

import re

from webmend.crawl.pagecheck.notice import Notice
from webmend.crawl.pagecheck.response import PageVerdict
from webmend.crawl.pagecheck.walls import A_FEW_LINES
from webmend.crawl.pagecheck.wording import (
    A_PAGE,
    AN_ITEM,
    CHALLENGE,
    ENDED,
    MISSING,
    MUST_SIGN_IN,
    NO_RESULTS,
    OUTAGE,
    POSTING_CLOSED,
    WITHDRAWN,
)
from webmend.page.words import fold

STATEMENT = re.compile(r"[^.!?。]+(?:[.!。]|$)")  # This skips questions: "Can't find it?"
THE_PAGE = re.compile(
    r"(?:\w+, )?(?:the|this|that|die|diese|la|cette|esta|de|deze) \w* ?(?:pag|seite)"
)
JUST_404 = re.compile(r"\W*(?:(?:err|fe|fo|o+u?ps|code|status)\w*\W+)?404(?:\W*|\s*[:!.,–-].*)")
NAMED_MISSING = re.compile(r"(?:^| |error.?|page-)404\b|not[_-]?found|page[_-]missing")
CONDITION = re.compile(r"\b(?:until|once|when|after|unless)\b")
ERROR_PATH = re.compile(r"/(?:404|not-found)(?:\.html)?/?$")
LABELS = """//body/@class | //main/@class | //h1/../@class | //h1/../@id
    | //meta[@name='prerender-status-code']/@content"""


def judge_missing_headline(notice: Notice) -> PageVerdict | None:
    """Detect a soft 404 by the signs that are reliable even on a page with much other text."""
    for line in notice.short_headlines:
        is_about_it = len(line.split()) < 7 and MISSING.find(line) and not NO_RESULTS.find(line)
        if line == "404" or (is_about_it and (A_PAGE.find(line) or AN_ITEM.find(line))):
            return PageVerdict("not_found", f"the headline says '{line}'")
        if POSTING_CLOSED.find(line) and ENDED.find(line):
            return PageVerdict("not_found", f"the headline says '{line}'")
    if THE_PAGE.match(notice.opening) and (said := MISSING.find(notice.opening[:100])):
        return PageVerdict("not_found", f"it says '{said}'")
    return None


def judge_missing(notice: Notice) -> PageVerdict | None:
    if notice.is_search:
        return None if notice.headline_saying(NO_RESULTS) else judge_missing_headline(notice)
    said = (
        notice.headline_saying(MISSING)
        or next(filter(JUST_404.fullmatch, notice.headlines + notice.content.texts[:1]), None)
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


def judge_ended(notice: Notice) -> PageVerdict | None:
    """Detect a page that has little of its own, and begins by saying that its subject has ended."""
    heading = fold(notice.content.heading)
    if notice.is_search:
        return None
    if ENDED.find(heading or notice.opening):
        return PageVerdict("not_found", f"it says '{(heading or notice.opening)[:80]}'")
    statements = STATEMENT.findall(notice.opening) if notice.content.prose < A_FEW_LINES else []
    for line in (heading, *statements[:1]):
        if (said := POSTING_CLOSED.find(line)) and not CONDITION.search(line):
            return PageVerdict("not_found", f"it says '{said}'")
    return None


def _gone(sentence: str, notice: Notice) -> str | None:
    missing = MISSING.find(sentence)
    said = missing or WITHDRAWN.find(sentence)
    others = (NO_RESULTS, CHALLENGE, OUTAGE, MUST_SIGN_IN)
    if not said or any(other.find(sentence) for other in others):
        return None
    if A_PAGE.find(sentence) or not notice.content.heading:
        return said
    if not notice.heading_may_be_a_name() and (missing or AN_ITEM.find(sentence)):
        return said
    # Under a product's own name, "no longer available" only means that it is sold out.
    is_heading = sentence.strip(" .!") == notice.headlines[0].strip(" .!")
    return said if AN_ITEM.find(sentence) and (missing or is_heading) else None
