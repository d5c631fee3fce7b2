"""This module finds the controls that lead past a wall: consent buttons and login forms."""

import re
from dataclasses import dataclass

from lxml.html import HtmlElement

from webmend.page.document import Page
from webmend.page.regions import id_and_class, landmark_of
from webmend.page.words import Wording, fold

REFUSE = re.compile(r"\b(not|don.t|dis|reject|decline|nicht|sans|sin)\b", re.I)
LOG_IN = re.compile(r"\b(log|sign) ?in\b|anmeld|connexion|iniciar sesi", re.I)
COOKIE = re.compile(r"""document\.cookie\s*=\s*["'`]([\w.-]+)=([\w.%:-]+)""")
PLAIN_NAME = re.compile(r"[A-Za-z][\w-]*", re.A)
CLICKABLE = "//button | //input[@type='submit' or @type='button'] | //a | //*[@role='button']"
TYPED = ".//input[@name][not(@type) or @type='text' or @type='email' or @type='password']"
CONTROLS = f"{CLICKABLE} | //*[@onclick] | //*[@tabindex][not(self::input)]"
BOXES = "//input[@type='checkbox'][not(@checked or @disabled)]"
ABOUT_CONSENT = re.compile(r"accept|agree|allow|consent|cookie|gdpr|cmp")
# Nothing that could buy, join or sign in is ever clicked on a guess.
COMMITS = re.compile(r"buy|cart|basket|order|checkout|pay\b|subscri|abo|kauf|log.?in|sign.?(in|up)")
ELSEWHERE = re.compile(r"reject|declin|deny|refus|ablehn|rechaz|setting|manage|polic|more|einstell")
LONGEST_LABEL = 60
CONSENT_ANSWER = Wording(r"""
    yes\b; ok(?:ay)?\W*$; got it; essential
    accept; agree; i agree; allow; reject; consent; akzept; zustimm
    einverstanden; annehmen; ablehnen; refuser; acept; rechaz; accett; aceit; akkoord; akcept
    zgadzam; godkänn; godta; hyväksy; souhlas; přijm; kabul; elfogad; принять; принимаю; соглас
    同意; 接受; 동의
""")


@dataclass(frozen=True)
class LoginForm:
    url: str
    inputs: list[str]


def scripted_cookies(page: Page) -> dict[str, str]:
    """Return the cookies that the page's own scripts set, with the first value of each."""
    return dict(reversed(COOKIE.findall(page.text)))


def login_form(page: Page) -> LoginForm | None:
    forms = page.root.xpath("//form[count(.//input[@type='password']) = 1]")
    return (
        LoginForm(page.url, [str(n) for n in forms[0].xpath(f"{TYPED}/@name")]) if forms else None
    )


def caption_of(element: HtmlElement) -> str:
    return " ".join(element.text_content().split()) or element.get("value", "")


def locator_of(element: HtmlElement) -> str:
    if PLAIN_NAME.fullmatch(name := element.get("id", "")):
        return f"//{element.tag!s}[@id='{name}']"
    words = max(caption_of(element).split("'"), key=len)
    label = "@value" if element.tag == "input" else "normalize-space()"
    return f"//{element.tag!s}[contains({label}, '{words}')]"


def consent_clicks(pages: list[Page], *, is_a_wall: bool) -> list[list[str]]:
    """Rank the clicks that may give consent. Outside a wall, only a button that accepts counts."""
    scored = [(_likelihood(c), c) for page in pages for c in page.root.xpath(CONTROLS)]
    likely = [pair for pair in scored if pair[0] > (0 if is_a_wall else 2)]
    likely.sort(key=lambda pair: -pair[0])
    return [[*_boxes_before(control), _locator(control)] for _, control in likely]


def _likelihood(control: HtmlElement) -> int:
    label, names = fold(caption_of(control)), id_and_class(control)
    if len(label) > LONGEST_LABEL or COMMITS.search(f"{label} {names}".replace("about", "")):
        return 0
    says_yes = bool(CONSENT_ANSWER.find(label))
    leads_away = bool(REFUSE.search(label) or ELSEWHERE.search(f"{label} {names}"))
    is_named = bool(ABOUT_CONSENT.search(f"{names} {control.get('href', '')}"))
    is_a_button = control.tag != "a" and not any(map(landmark_of, control.iterancestors()))
    in_a_notice = any(ABOUT_CONSENT.search(id_and_class(e)) for e in control.iterancestors())
    return 3 * says_yes + 2 * is_named + is_a_button + in_a_notice - 3 * leads_away


def _boxes_before(control: HtmlElement) -> list[str]:
    """Locate the checkboxes that must be ticked before the button works, and no optional ones."""
    boxes = control.xpath(BOXES if "disabled" in control.attrib else f"{BOXES}[@required]")
    return [_locator(box) for box in boxes[:2]]


def _locator(control: HtmlElement) -> str:
    """Locate a control by its id or its words if those are unique, or else by its position."""
    locator, tree = locator_of(control), control.getroottree()
    return locator if control.xpath(locator) == [control] else tree.getpath(control)
