"""Decide whether redirects led to the requested page or to something in its place."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from webmend.crawl.pagecheck.response import PageVerdict
from webmend.history.tables import Outcome
from webmend.page import Page

LOCALE = re.compile(r"[a-z]{2}[_-][a-z]{2}|(?!dp|ip|pd|id|go)[a-z]{2}")
FRONT = re.compile(r"index|default|home|homepage|start|startseite|accueil|inicio|main|welcome")
ID_PARAMETER = re.compile(r"(?:product|item|article|prod|p)?[_-]?id|sku|product|item|asin")
EXTENSION = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp)$")
MEASURE = re.compile(r"\d+(?:x\d+)?[a-z]{1,3}|20[0-3]\d")
SHORTENER = re.compile(r"go|r|s|l|out|link|redirect")
WORD = re.compile(r"[^\W_]+")
# Each pattern must match a whole folder of the path, or the host's first label.
PLACES: dict[Outcome, re.Pattern[str]] = {
    "login_wall": re.compile(
        r"(?:wp-|service|user|customer)?(?:log|sign)[_-]?(?:in|on)|auth|oauth2?|sso|authorize"
        r"|authwall|anmelden|anmeldung|connexion|identification|iniciar-sesi[oó]n|acceso|accedi"
        r"|entrar|inloggen|logowanie|logga-in|prihlaseni|giris"
    ),
    "consent_wall": re.compile(
        r"(?:cookie|privacy|collect)?[_-]?consent|guce|cookie[_-]?(?:wall|gate)|privacy-gate"
        r"|zustimmung|einwilligung|consentement"
    ),
    "blocked": re.compile(
        r"(?:show|re|validate)?captcha|challenge|blocked|queue|queue-it|waiting[_-]?room"
        r"|access[_-]?denied|bot[_-]?check|are[_-]?you[_-]?human"
    ),
    "not_found": re.compile(r"(?:error|page|product)?[_-]?(?:404|410|not[_-]?found)"),
    "server_error": re.compile(r"maintenance|wartung|(?:error)[_-]?50[0-4]"),
}


@dataclass(frozen=True)
class Address:
    """This is a URL without the parts that never change its page: locale, case and extension."""

    label: str
    folders: list[str]
    ids: list[str]

    @classmethod
    def of(cls, url: str) -> "Address":
        parts = urlsplit(url.lower())
        folders = [EXTENSION.sub("", name) for name in unquote(parts.path).split("/") if name]
        while folders and LOCALE.fullmatch(folders[0]):
            folders.pop(0)
        if folders and FRONT.fullmatch(folders[-1]):
            folders.pop()
        given = [value for name, value in parse_qsl(parts.query) if ID_PARAMETER.fullmatch(name)]
        words = WORD.findall(" ".join(folders + given))
        ids = [word.lstrip("0") for word in words if any(map(str.isdigit, word))]
        return cls((parts.hostname or "").partition(".")[0], folders, ids)

    @property
    def slug(self) -> set[str]:
        words = WORD.findall(self.folders[-1]) if self.folders else []
        return {word for word in words if word.isalpha() and len(word) > 2}

    @property
    def main_id(self) -> str:
        """Return the longest id, preferring one that is not a size or a year from the slug."""
        return max(reversed(self.ids), key=lambda name: (not MEASURE.fullmatch(name), len(name)))

    def is_a(self, outcome: Outcome) -> bool:
        return any(PLACES[outcome].fullmatch(name) for name in (self.label, *self.folders))


def judge_redirect(requested_url: str, page: Page) -> PageVerdict | None:
    if requested_url == page.url:
        return None
    asked, got = Address.of(requested_url), Address.of(page.url)
    if asked == got:
        return None
    parts = urlsplit(page.url)
    for outcome in PLACES:
        if got.is_a(outcome) and not asked.is_a(outcome) and not _same_id(asked, got):
            return PageVerdict(outcome, f"redirected to {parts.hostname}{parts.path}")
    if got.is_a("login_wall") or got.is_a("consent_wall"):
        return None
    if asked.folders and not got.folders and not _same_id(asked, got):
        return PageVerdict("not_found", "redirected to the home page")
    if _is_another_page(asked, got, page):
        return PageVerdict("not_found", f"redirected to another page, {parts.path}")
    return None


def _same_id(asked: Address, got: Address) -> bool:
    if not asked.ids:
        return False
    main = re.compile(rf"(?<!\d){re.escape(asked.main_id)}(?!\d)")
    return any(map(main.search, got.ids))


def _is_another_page(asked: Address, got: Address, page: Page) -> bool:
    if _same_id(asked, got) or not asked.folders or asked.folders[-2:] == ["page", "1"]:
        return False
    if SHORTENER.fullmatch(asked.folders[0]) and asked.folders[0] != got.folders[0]:
        return False
    same_section = asked.folders[:1] == got.folders[:1] or asked.folders[:-1] == got.folders[:-1]
    if asked.ids and set(got.ids) - set(asked.ids) and (same_section or asked.slug):
        return True
    words = set(WORD.findall(" ".join(got.folders)))
    if asked.slug and 2 * len(asked.slug & words) > len(asked.slug):
        return False
    if asked.ids:  # The redirect dropped the id, so the page itself must contain it.
        return len(asked.main_id) > 2 and asked.main_id not in page.text.lower()
    return len(asked.folders) > 1 and len(asked.slug) > 1 and not _is_shortened(asked, got)


def _is_shortened(asked: Address, got: Address) -> bool:
    return asked.folders[:-1] == got.folders[:-1] and bool(got.slug) and got.slug < asked.slug
