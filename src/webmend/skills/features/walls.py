"""The way through a wall: a consent button, or a login form."""

import re
from dataclasses import dataclass

from lxml.html import HtmlElement

from webmend.extract import Page

ACCEPT = re.compile(
    r"\b(accept|agree|allow|got it|ok(ay)?\b|akzeptier|zustimm|einverstanden|acept|accett|aceit"
    r"|akkoord|godk[äe]n|zgadzam|akceptuj)",
    re.I,
)
REFUSE = re.compile(r"\b(not|don.t|dis|reject|decline|nicht|sans|sin)\b", re.I)
LOG_IN = re.compile(r"\b(log|sign) ?in\b|anmeld|connexion|iniciar sesi", re.I)
COOKIE = re.compile(r"""document\.cookie\s*=\s*["'`]([\w.-]+)=([\w.%:-]+)""")
PLAIN_NAME = re.compile(r"[A-Za-z][\w-]*", re.A)
CLICKABLE = "//button | //input[@type='submit' or @type='button'] | //a | //*[@role='button']"
TYPED = ".//input[@name][not(@type) or @type='text' or @type='email' or @type='password']"


@dataclass(frozen=True)
class LoginForm:
    url: str
    inputs: list[str]


def consent_button(page: Page) -> str | None:
    """The XPath of the button that accepts."""
    for element in page.root.xpath(CLICKABLE):
        label = label_of(element)
        if len(label) < 40 and ACCEPT.search(label) and not REFUSE.search(label):
            return locator_of(element)
    return None


def scripted_cookies(page: Page) -> dict[str, str]:
    """The cookies that the page's own scripts set, the first value of each."""
    return dict(reversed(COOKIE.findall(page.text)))


def login_form(page: Page) -> LoginForm | None:
    forms = page.root.xpath("//form[count(.//input[@type='password']) = 1]")
    return (
        LoginForm(page.url, [str(n) for n in forms[0].xpath(f"{TYPED}/@name")]) if forms else None
    )


def label_of(element: HtmlElement) -> str:
    return " ".join(element.text_content().split()) or element.get("value", "")


def locator_of(element: HtmlElement) -> str:
    if PLAIN_NAME.fullmatch(name := element.get("id", "")):
        return f"//{element.tag!s}[@id='{name}']"
    words = max(label_of(element).split("'"), key=len)
    label = "@value" if element.tag == "input" else "normalize-space()"
    return f"//{element.tag!s}[contains({label}, '{words}')]"
