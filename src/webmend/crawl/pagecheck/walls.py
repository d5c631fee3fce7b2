"""Notices that stand in a page's place: challenges, errors, and demands to sign in or consent."""

import re
from itertools import takewhile

from lxml.html import HtmlElement

from webmend.crawl.pagecheck import wording
from webmend.crawl.pagecheck.content import is_price, words_of
from webmend.crawl.pagecheck.data import embeds_data
from webmend.crawl.pagecheck.notice import Notice
from webmend.crawl.pagecheck.response import PageVerdict
from webmend.crawl.pagecheck.shells import awaits_content
from webmend.history.tables import Outcome
from webmend.page.controls import CONSENT_ANSWER
from webmend.page.regions import id_and_class
from webmend.page.words import Wording, fold

WIDGET = re.compile(r"captcha|turnstile|challenge-(?:form|stage|running)|_incapsula_resource")
# Not the scripts that the same vendors add to pages that they let through.
GATE_SCRIPT = re.compile(
    r"captcha-delivery|_cf_chl_opt|awswafintegration|kpsdk|px-captcha|/orchestrate/"
    r"|/challenge-platform/(?!scripts/|h/\w/scripts/)"
    r"|document\.cookie\s*=.{0,400}location\.reload",
    re.S,
)
ABOUT_PRIVACY = re.compile(
    r"(?:cookies?|privacy|legal|terms)(?:[_-]?(?:policy|notice|settings|and-\w+|of-\w+))?"
    r"|datenschutz\w*|[\w-]*confidentialite"
)
ABOUT_JOINING = re.compile(r"regist\w+|sign[_-]?up|join|create[_-]?(?:account)?|inscription")
ERRORS: dict[Outcome, Wording] = {
    "rate_limited": wording.RATE_LIMIT,
    "blocked": wording.CHALLENGE,
    "server_error": wording.OUTAGE,
}
DEMANDS: dict[Outcome, Wording] = {"blocked": wording.CHALLENGE, "login_wall": wording.MUST_SIGN_IN}
A_FEW_LINES = 250  # characters


def judge_wall_headline(notice: Notice) -> PageVerdict | None:
    """Among much text, only a headline that says little else counts."""
    for outcome, phrases in ERRORS.items():
        if said := notice.headline_saying(phrases, share=0.7):
            return PageVerdict(outcome, f"the headline says '{said}'")
    is_holding = notice.headline_saying(wording.PLEASE_WAIT, share=0.7)
    if is_holding and (said := wording.CHALLENGE.find(notice.opening)):
        return PageVerdict("blocked", f"it says '{said}'")
    if notice.headline_saying(wording.SIGN_IN, share=0.3) and (wall := _password_form(notice)):
        return wall
    return _consent(notice, notice.content.heading or notice.opening)


def judge_demand(notice: Notice) -> PageVerdict | None:
    """A wall may keep the name of what it hides, and put its demand alone under it."""
    content = notice.content
    if len(content.lead) != 1 or content.size > A_FEW_LINES or _asked_for_login(notice):
        return None
    for outcome, phrases in DEMANDS.items():
        if (said := phrases.find(notice.lead)) and not notice.headline_saying(phrases):
            return PageVerdict(outcome, f"it says only '{said}'")
    return None


def judge_wall(notice: Notice) -> PageVerdict | None:
    return (
        _password_form(notice)
        or _error(notice)
        or _sign_in_notice(notice)
        or _consent(notice, notice.text)  # its button may set a cookie and reload, as a gate does
        or _challenge(notice)
        or _overlay(notice)
    )


def _error(notice: Notice) -> PageVerdict | None:
    if notice.headline_saying(wording.NO_RESULTS):
        return None
    for outcome, phrases in ERRORS.items():
        if said := notice.headline_saying(phrases) or phrases.find(notice.text):
            return PageVerdict(outcome, f"it says '{said}'")
    return None


def _password_form(notice: Notice) -> PageVerdict | None:
    content = notice.content
    if not any(map(_is_password, content.having("input"))) or _asked_for_login(notice):
        return None
    before = takewhile(lambda element: not _is_password(element), content.having("a", "input"))
    comes_first = sum(element.tag == "a" for element in before) < 2
    if (comes_first and content.size < A_FEW_LINES) or notice.headline_saying(wording.SIGN_IN):
        return PageVerdict("login_wall", "its content is a form that asks for a password")
    return None


def _sign_in_notice(notice: Notice) -> PageVerdict | None:
    said = wording.MUST_SIGN_IN.find(notice.text) or notice.headline_saying(wording.SIGN_IN, 0.6)
    if not said or _asked_for_login(notice):
        return None
    return PageVerdict("login_wall", f"it says '{said}'")


def _challenge(notice: Notice) -> PageVerdict | None:
    """Signs that need no language."""
    content = notice.content
    if len(content.having("a")) > 3 or content.prose > A_FEW_LINES:
        return None
    fields = [e for e in content.having("input") if e.get("type") not in ("hidden", "submit")]
    has_own_form = len(fields) > 1 or any(field.get("type") == "email" for field in fields)
    named = (id_and_class(element) + element.get("src", "").lower() for element in content.elements)
    if not has_own_form and not content.having("textarea") and any(map(WIDGET.search, named)):
        return PageVerdict("blocked", "its content is a CAPTCHA")
    if GATE_SCRIPT.search(notice.page.text[:50_000].lower()) and not awaits_content(content):
        return PageVerdict("blocked", "it holds a challenge script and no content")
    if said := notice.headline_saying(wording.PLEASE_WAIT, share=0.7):
        return PageVerdict("blocked", f"it says '{said}'")
    if notice.address.folders and notice.address.folders[-1].endswith(".json"):
        return PageVerdict("blocked", "a small HTML page came where JSON was asked for")
    return None


def _consent(notice: Notice, text: str) -> PageVerdict | None:
    content = notice.content
    if not wording.CONSENT.find(fold(text)) or _asked_for(ABOUT_PRIVACY, notice):
        return None
    # A long request has its buttons beyond what was read.
    controls = notice.page.root.iter("button") if content.has_substance else content.elements
    if not any(map(_offers_consent, controls)):
        return None
    if content.has_substance and not (wording.OUR_COOKIES.find(fold(f"{text} {content.title}"))):
        return None
    asks_at_once = wording.CONSENT.find(". ".join([*notice.headlines, notice.opening]))
    if not asks_at_once and any(map(is_price, content.texts)):
        return None
    return PageVerdict("consent_wall", "its content is a request for consent")


def _overlay(notice: Notice) -> PageVerdict | None:
    """A dialog is a wall when nothing stands behind it, and nothing is on its way."""
    content, root = notice.content, notice.page.root
    if content.size > 40 or content.heading or awaits_content(content) or embeds_data(root):
        return None
    for overlay in content.overlays or root.xpath("//*[@role='dialog'] | //dialog[@open]"):
        if wording.CONSENT.find(fold(words_of(overlay)) + " " + id_and_class(overlay)):
            return PageVerdict("consent_wall", "it holds only a request for consent")
        if any(map(_is_password, overlay.iter("input"))) and not _asked_for_login(notice):
            return PageVerdict("login_wall", "it holds only a dialog that asks for a password")
    return None


def _asked_for_login(notice: Notice) -> bool:
    return notice.address.is_a("login_wall") or _asked_for(ABOUT_JOINING, notice)


def _asked_for(topic: re.Pattern[str], notice: Notice) -> bool:
    return any(map(topic.fullmatch, notice.address.folders))


def _is_password(field: HtmlElement) -> bool:
    return field.get("type", "").lower() == "password"


def _offers_consent(element: HtmlElement) -> bool:
    if element.tag not in ("button", "input", "a"):
        return False
    return bool(CONSENT_ANSWER.find(fold(f"{element.get('value', '')} {words_of(element)[:60]}")))
