"""Detect notices that replace a page: challenges, errors, and demands to sign in or consent."""

import re
from itertools import islice, takewhile
from urllib.parse import urlsplit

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
# This leaves out the scripts that the same vendors add to pages that they let through.
GATE_SCRIPT = re.compile(
    r"captcha-delivery|_cf_chl_opt|awswafintegration|kpsdk|px-captcha|/orchestrate/"
    r"|/challenge-platform/(?!scripts/|h/\w/scripts/)"
)
RELOADS_WITH_A_COOKIE = re.compile(r"document\.cookie\s*=.{0,400}location\.reload", re.S)
ANSWERS = "//button | //select | //input[@type='button'] | //*[@onclick or @role='button']"
ANSWERS += " | //a[@href='#']"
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

GATE = re.compile(r"(?<![a-z])(?:gate|challenge|verif|guard|shield|waf\b|antibot|bot\b|queue)")
CHALLENGE_NAME = re.compile(
    r"challenge(?!-platform)|(?<![a-z])pow(?![a-z])|proof.?of.?work|antibot"
)
SOURCES_AND_IDS = "//script/@src | //form/@action | //iframe/@src | //div/@id"
NOINDEX = "//meta[@name='robots'][contains(@content, 'noindex')] | //meta[@http-equiv='refresh']"
CUES: dict[Outcome, Wording] = {
    "blocked": Wording(r"""
        verif; automat(?:ed|is|iz); check(?:ing)?\b; (?:über)?prüf; comprob; controle; human\b
        humain; mensch\b; (?:ro)?bots?\b; security; sicherheit; sécurité; seguridad; safe\b
        your browser; ihr\w* browser; navigateur; navegador
        traffic; trafic; suspicious; verdächtig; suspect; slider; puzzle; captcha; challenge
        hold (?:the|down); gedrückt; maintenez; select (?:all|every|each); last step; to continue
        stand by; redirected; your turn; estimated wait; patience; queue; your location
        refused; denied; block(?:ed|ing); gesperrt; eingeschränkt; zugriff; serve visitors
        your (?:network|ip|request); this request; reference; a moment; few seconds
    """),
    "rate_limited": Wording(r"""
        too (?:fast|quick|often|many); zu schnell; trop vite; wait a minute; requests; limit
    """),
    "login_wall": Wording(r"""
        (?:sign|log).?(?:in|on)\b; account; password; passwort; subscribe\b; subscriber; members
        customers; registered; anmeld; einlogg; abonn; connectez; sesión; your email
    """),
    "consent_wall": Wording(r"""
        cookies; consent; vendors; partners; tracking; on your device; agree; accept; choice
        privacy; kakor; tillåt; toestemming; gebruiken; einwillig; zustimm
    """),
    "server_error": Wording(r"""
        error; fehler; erreur; snag; trouble; maintenance; wartung; störung; outage; try again
        our (?:team|engineers|side|end); n't work; not be (?:processed|completed); temporar
        vorübergehend; nicht erreichbar; problem
    """),
    "not_found": Wording(r"""
        lost\b; gone\b; dead end; broken; out of date; missing; no (?:such|page); no longer
        any ?more; unknown (?=product|page|item)
        (?:this|that|the) (?:page|link|address|item|product); moved; removed; mistyped; typo
        wrong turn; seite; verschoben; gelöscht; nichts; nicht mehr; ce produit
        cette page; n'est plus; página; ya no; pagina
    """),
}


def judge_wall_headline(notice: Notice) -> PageVerdict | None:
    """Detect a wall on a page with much text, where only a headline of little else counts."""
    for outcome, phrases in ERRORS.items():
        if said := notice.headline_saying(phrases, share=0.7):
            return PageVerdict(outcome, f"the headline says '{said}'")
    is_holding = notice.headline_saying(wording.PLEASE_WAIT, share=0.7)
    if is_holding and (said := wording.CHALLENGE.find(notice.opening)):
        return PageVerdict("blocked", f"it says '{said}'")
    if notice.headline_saying(wording.SIGN_IN, share=0.3) and (wall := _password_form(notice)):
        return wall
    return _consent(notice, notice.content.heading or notice.opening)


def judge_gate(notice: Notice) -> PageVerdict | None:
    """Detect a challenge that explains itself at length, by how its page is built.

    It runs a script, and unlike an article on the subject it has no links into the site.
    """
    root = notice.page.root
    own = (link for link in root.iter("a") if _leads_into_the_site(link, notice.page.url))
    if any(True for _ in islice(own, 2, 3)) or next(root.iter("script"), None) is None:
        return None
    names = " ".join(root.xpath("//script/@src | //script/@id")).lower()
    signs = {
        "a challenge's script": CHALLENGE_NAME.search(names),
        "a challenge's headline": notice.headline_saying(wording.CHALLENGE)
        or notice.headline_saying(wording.PLEASE_WAIT),
        "a mark against indexing": root.xpath(NOINDEX),
    }
    if len(found := [sign for sign, is_there in signs.items() if is_there]) < 2:
        return None
    return PageVerdict("blocked", f"it stands apart from the site, with {' and '.join(found)}")


def _leads_into_the_site(link: HtmlElement, url: str) -> bool:
    address = link.get("href", "#")
    return not address.startswith(("#", "mailto:", "http")) or urlsplit(url).netloc in address


def judge_demand(notice: Notice) -> PageVerdict | None:
    """Detect a wall that keeps the hidden page's heading and puts only its demand under it."""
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
        or _consent(notice, notice.text)  # Its button may look like a challenge's script.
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
    """Detect a challenge, mainly by signs that do not depend on the page's language."""
    content = notice.content
    if len(content.having("a")) > 3 or content.prose > A_FEW_LINES:
        return None
    fields = [e for e in content.having("input") if e.get("type") not in ("hidden", "submit")]
    has_own_form = len(fields) > 1 or any(field.get("type") == "email" for field in fields)
    named = (id_and_class(element) + element.get("src", "").lower() for element in content.elements)
    if not has_own_form and not content.having("textarea") and any(map(WIDGET.search, named)):
        return PageVerdict("blocked", "its content is a CAPTCHA")
    if not awaits_content(content) and (verdict := _by_its_script(notice)):
        return verdict
    if said := notice.headline_saying(wording.PLEASE_WAIT, share=0.7):
        return PageVerdict("blocked", f"it says '{said}'")
    if notice.address.folders and notice.address.folders[-1].endswith(".json"):
        return PageVerdict("blocked", "a small HTML page came where JSON was asked for")
    return None


def _by_its_script(notice: Notice) -> PageVerdict | None:
    """A challenge sets its cookie unasked. A page that waits for a click is asking its visitor."""
    source = notice.page.text[:50_000].lower()
    reloads = RELOADS_WITH_A_COOKIE.search(source)
    if GATE_SCRIPT.search(source) or (reloads and not notice.page.root.xpath(ANSWERS)):
        return PageVerdict("blocked", "it holds a challenge script and no content")
    if reloads and not set(notice.page.root.xpath(ANSWERS)).isdisjoint(notice.content.elements):
        return PageVerdict("consent_wall", "it waits for a choice, which it keeps in a cookie")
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
    """Detect a dialog with no content behind it and none loading, which makes it a wall."""
    content, root = notice.content, notice.page.root
    if content.size > 40 or content.heading or awaits_content(content) or embeds_data(notice.page):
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


def judge_cues(notice: Notice) -> PageVerdict | None:
    """Detect a notice in a site's own words, which no list of phrases foresees."""
    if notice.is_search or notice.address.is_a("login_wall"):
        return None
    found = {outcome: cues.find_all(notice.text) for outcome, cues in CUES.items()}
    root = notice.page.root
    stands_alone = len(root.xpath("descendant::a[position() < 3]")) < 2
    if stands_alone and (gate := GATE.search(" ".join(root.xpath(SOURCES_AND_IDS)).lower())):
        found["blocked"].append(gate[0])
    outcome = max(found, key=lambda name: len(found[name]))
    is_a_notice = stands_alone or root.xpath(NOINDEX) or not notice.heading_may_be_a_name()
    # Single words prove nothing, so several must agree, on a page that is built like a notice.
    if len(cues := found[outcome]) < 2 or not is_a_notice:
        return None
    return PageVerdict(outcome, f"it is built like a notice, and says '{', '.join(cues)}'")
