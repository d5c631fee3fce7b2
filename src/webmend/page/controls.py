"""This module finds the controls that lead past a wall: consent buttons, choices and logins."""

import re
from dataclasses import dataclass, field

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
# A request for such an address may end the session or change something on the site.
ACTS = re.compile(
    r"\b(?:(?:log|sign).?(?:out|off)|add.?to|delete|remove|unsubscribe|checkout)", re.I
)
BUTTONS = "//button | //input[@type='submit' or @type='button'] | //*[@role='button' or @onclick]"
BUTTONS += " | //a[not(@href) or starts-with(@href, '#') or starts-with(@href, 'javascript:')]"
CODE = "//script[not(contains(@type, 'json'))]"
SCRIPTS = f"{CODE} | //*[@onclick] | //template[@shadowrootmode]"
SHADOW_HOSTS = "//template[@shadowrootmode] | //body//*[contains(name(), '-')]"
SUBMIT = "ancestor::*[.//button or .//input[@type='submit']][1]//*[self::button or @type='submit']"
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


@dataclass(frozen=True)
class Option:
    """This is one of several things between which a page lets its visitor choose."""

    label: str
    clicks: list[str]
    href: str | None = None  # if it is a plain link
    cookies: dict[str, str] = field(default_factory=dict)  # those that its handler spells out


def has_scripts(page: Page) -> bool:
    return bool(page.root.xpath(SCRIPTS))


def is_safe_to_follow(url: str) -> bool:
    return not ACTS.search(url.split("/", 3)[-1])


def options_on(page: Page) -> list[Option]:
    """List the entries of lists, radio buttons, and the buttons or links that stand in a row."""
    options = [
        Option(label, [_locator(entry), *map(_locator, _confirming(entry))])
        for entry in page.root.xpath("//select//option[not(@value='')] | //input[@type='radio']")
        if _is_harmless(entry) and (label := _label_of(entry))
        if not entry.xpath("ancestor::form//input[@type='password' or @type='email']")
    ]
    for controls in _alike(page, f"{BUTTONS} | //a[@href]"):
        for control in controls if len(controls) > 1 else ():
            href = control.get("href", "#")
            is_a_link = control.tag == "a" and not href.startswith(("#", "javascript:"))
            label = caption_of(control) or "".join(control.xpath("(.//@alt | .//@title)[1]"))
            if is_safe_to_follow(f"///{href}") and not _is_about_consent(control):
                cookies = dict(COOKIE.findall(control.get("onclick", "")))
                link = href if is_a_link else None
                options.append(Option(label, [_locator(control)], link, cookies))
    return options


def lone_buttons(page: Page) -> list[str]:
    """Locate the buttons that belong to no row, no form with inputs and no request for consent."""
    lone = (one for controls in _alike(page, BUTTONS) if len(controls) < 3 for one in controls)
    typed = f"ancestor::form[{TYPED}]"
    return [_locator(one) for one in lone if not (one.xpath(typed) or _is_about_consent(one))]


def _label_of(entry: HtmlElement) -> str:
    labels = entry.xpath("self::input/ancestor::label | //label[@for=$id]", id=entry.get("id", ""))
    return caption_of(labels[0] if labels else entry)


def _alike(page: Page, xpath: str) -> list[list[HtmlElement]]:
    """Group the harmless controls that are built alike, with those of a <nav> last."""
    groups: dict[str, list[HtmlElement]] = {}
    for control in filter(_is_harmless, page.root.xpath(xpath)):
        path = re.sub(r"\[\d+\]", "", control.getroottree().getpath(control))
        groups.setdefault(path, []).append(control)
    return [groups[path] for path in sorted(groups, key=lambda path: "/nav" in path)]


def _is_harmless(control: HtmlElement) -> bool:
    label = fold(caption_of(control))
    in_a_menu = not {"header", "footer"}.isdisjoint(map(landmark_of, control.iterancestors()))
    commits = COMMITS.search(f"{label} {id_and_class(control)}".replace("about", ""))
    return len(label) <= LONGEST_LABEL and not (in_a_menu or commits or ACTS.search(label))


def _is_about_consent(control: HtmlElement) -> bool:
    return bool(CONSENT_ANSWER.find(fold(caption_of(control))))


def _confirming(entry: HtmlElement) -> list[HtmlElement]:
    return [button for button in entry.xpath(SUBMIT) if _is_harmless(button)][:1]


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
