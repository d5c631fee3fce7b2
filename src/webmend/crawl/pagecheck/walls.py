"""Notices that stand in a page's place: challenges, errors, and demands to sign in or consent."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

from lxml.html import HtmlElement

from webmend.crawl.pagecheck import wording
from webmend.crawl.pagecheck.outline import Outline, names_of, words_of
from webmend.crawl.pagecheck.redirects import Address
from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.crawl.pagecheck.wording import Wording, fold
from webmend.extract.page import Page
from webmend.history.tables import Outcome

TITLE_PARTS = re.compile(r" [|–—·-] |: ")
WIDGET = re.compile(r"captcha|turnstile|challenge-(?:form|stage|running)|_incapsula_resource")
# Not the scripts that the same vendors add to pages that they let through.
GATE_SCRIPT = re.compile(
    r"captcha-delivery|_cf_chl_opt|awswafintegration|kpsdk|px-captcha|/orchestrate/"
    r"|document\.cookie\s*=.{0,400}location\.reload",
    re.S,
)
NAMED_MISSING = re.compile(r"(?<![\d-])404\b|(?:error|page)-404|not[_-]?found|page[_-]missing")
SEARCH = re.compile(r"q|s|k|query|search\w*|term|keywords?|text")
ABOUT_PRIVACY = re.compile(r"cookie|privacy|datenschutz|consent|legal|terms|confidentialit", re.I)
ERRORS: tuple[tuple[Outcome, Wording], ...] = (
    ("rate_limited", wording.RATE_LIMIT),
    ("blocked", wording.CHALLENGE),
    ("server_error", wording.OUTAGE),
)


@dataclass(frozen=True)
class Notice:
    """A page, read as if it were one."""

    page: Page
    outline: Outline
    requested_url: str

    @cached_property
    def headlines(self) -> list[str]:
        lines = (self.outline.heading, *TITLE_PARTS.split(self.outline.title))
        return [fold(line) for line in lines if line]

    @cached_property
    def text(self) -> str:
        return ". ".join([*self.headlines, fold(" ".join(self.outline.lead))])

    @cached_property
    def is_search(self) -> bool:
        parts = urlsplit(self.requested_url)
        return "search" in parts.path or any(SEARCH.fullmatch(k) for k, _ in parse_qsl(parts.query))

    @cached_property
    def is_about_itself(self) -> bool:
        """The URL asks for a page of this very heading, such as /help/access-denied-errors."""
        slug = Address.of(self.requested_url).slug
        return len(slug) > 1 and all(fold(word) in fold(self.outline.heading) for word in slug)

    def headline_saying(self, phrases: Wording, share: float = 0) -> str | None:
        """A phrase that makes up at least this share of the heading or of a part of the title."""
        found = ((phrases.find(line), line) for line in self.headlines)
        return next((said for said, line in found if said and len(said) >= share * len(line)), None)


def judge_headline(notice: Notice) -> PageVerdict | None:
    """Among much text, only a headline that says little else counts."""
    if notice.is_search or min(map(len, notice.headlines), default=99) > 60:
        return None
    verdict = _consent(notice, notice.outline.heading)
    for line in notice.headlines:
        if line == "404" or (
            len(line) < 60 and wording.MISSING.find(line) and wording.A_PAGE.find(line)
        ):
            verdict = PageVerdict("not_found", f"the headline says '{line}'")
    if said := notice.headline_saying(wording.CHALLENGE, share=0.7):
        verdict = PageVerdict("blocked", f"the headline says '{said}'")
    return verdict if verdict and not notice.is_about_itself else None


def judge_notice(notice: Notice) -> PageVerdict | None:
    if notice.is_about_itself:
        return None
    return (
        _missing(notice)
        or _error(notice)
        or _login(notice)
        or _challenge(notice)
        or _consent(notice, notice.text)
        or _overlay(notice)
    )


def _missing(notice: Notice) -> PageVerdict | None:
    text, root = notice.text, notice.page.root
    if notice.is_search or wording.NO_RESULTS.find(". ".join(notice.headlines)):
        said = notice.headline_saying(wording.A_PAGE) and notice.headline_saying(wording.MISSING)
        return PageVerdict("not_found", f"it says '{said}'") if said else None
    said = notice.headline_saying(wording.MISSING) or notice.headline_saying(wording.WITHDRAWN, 0.3)
    for sentence in re.split(r"[.!?。] ?", text):
        about_page = wording.A_PAGE.find(sentence)
        if not wording.NO_RESULTS.find(sentence) and (about_page or notice.outline.prose < 200):
            said = said or wording.MISSING.find(sentence)
        if about_page and not wording.CHALLENGE.find(sentence):
            said = said or wording.WITHDRAWN.find(sentence)
    if said or any(re.fullmatch(r"\W*404\W*", line) for line in notice.headlines):
        return PageVerdict("not_found", f"it says '{said or 404}'")
    labels = root.xpath(
        "//body/@class | //main/@class | //meta[@name='prerender-status-code']/@content"
    )
    canonical = "".join(root.xpath("//link[@rel='canonical']/@href")[:1])
    if (
        NAMED_MISSING.search(" ".join(labels))
        or re.search(r"(?<!/p)/(?:404|not-found)/?$", canonical)
        and "404" not in notice.requested_url
    ):
        return PageVerdict("not_found", "its markup names it as the page for missing pages")
    return None


def _error(notice: Notice) -> PageVerdict | None:
    if notice.is_search and wording.NO_RESULTS.find(". ".join(notice.headlines)):
        return None  # it repeats whatever was searched for
    for outcome, phrases in ERRORS:
        if said := notice.headline_saying(phrases) or phrases.find(notice.text):
            return PageVerdict(outcome, f"it says '{said}'")
    return None


def _login(notice: Notice) -> PageVerdict | None:
    if Address.of(notice.requested_url).is_a("login_wall"):
        return None
    outline = notice.outline
    titled = notice.headline_saying(wording.SIGN_IN)
    if any(map(_is_password, outline.having("input"))) and (titled or outline.prose < 150):
        return PageVerdict("login_wall", "its content is a form that asks for a password")
    said = wording.MUST_SIGN_IN.find(notice.text) or notice.headline_saying(wording.SIGN_IN, 0.6)
    return PageVerdict("login_wall", f"it says '{said}'") if said else None


def _challenge(notice: Notice) -> PageVerdict | None:
    """Signs that need no language."""
    outline = notice.outline
    fields = [e for e in outline.having("input") if e.get("type") not in ("hidden", "submit")]
    has_own_form = len(fields) > 1 or any(e.get("type") == "email" for e in fields)
    named = (names_of(e) + e.get("src", "").lower() for e in outline.elements)
    if not has_own_form and not outline.having("textarea") and any(map(WIDGET.search, named)):
        return PageVerdict("blocked", "its content is a CAPTCHA")
    if len(outline.having("a")) > 3:
        return None
    if outline.prose < 200 and GATE_SCRIPT.search(notice.page.text[:50_000].lower()):
        return PageVerdict("blocked", "it holds a challenge script and no content")
    if said := notice.headline_saying(wording.PLEASE_WAIT, share=0.7):
        return PageVerdict("blocked", f"it says '{said}'")
    return None


def _consent(notice: Notice, text: str) -> PageVerdict | None:
    if not wording.CONSENT.find(fold(text)) or ABOUT_PRIVACY.search(notice.requested_url):
        return None
    if any(map(_offers_consent, notice.outline.having("form", "button", "input", "a"))):
        return PageVerdict("consent_wall", "its content is a request for consent")
    return None


def _overlay(notice: Notice) -> PageVerdict | None:
    """A dialog is a wall when nothing stands behind it."""
    if notice.outline.size:
        return None
    for overlay in notice.outline.overlays:
        if any(map(_is_password, overlay.iter("input"))):
            return PageVerdict("login_wall", "it holds only a dialog that asks for a password")
        if wording.CONSENT.find(fold(words_of(overlay)) + names_of(overlay)):
            return PageVerdict("consent_wall", "it holds only a request for consent")
    return None


def _is_password(field: HtmlElement) -> bool:
    return field.get("type", "").lower() == "password"


def _offers_consent(control: HtmlElement) -> bool:
    return bool(wording.ACCEPT.find(fold(control.get("value", "") + " " + words_of(control)[:60])))
