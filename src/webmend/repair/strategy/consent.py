"""The clicks that might answer a request for consent, in any language."""

import re

from lxml.html import HtmlElement

from webmend.crawl.pagecheck import wording
from webmend.crawl.pagecheck.furniture import names_of
from webmend.extract import Page
from webmend.skills.features.walls import ACCEPT, CLICKABLE, REFUSE, label_of, locator_of

CONTROLS = f"{CLICKABLE} | //*[@onclick] | //*[@tabindex][not(self::input)]"
BOXES = "//input[@type='checkbox'][not(@checked or @disabled)]"
IN_FURNITURE = "ancestor::nav or ancestor::header or ancestor::footer"
ABOUT_CONSENT = re.compile(r"accept|agree|allow|consent|cookie|gdpr|cmp")
# Nothing that could buy, join or sign in is ever clicked on a guess.
COMMITS = re.compile(r"buy|cart|basket|order|checkout|pay\b|subscri|abo|kauf|log.?in|sign.?(in|up)")
ELSEWHERE = re.compile(r"reject|declin|deny|refus|ablehn|rechaz|setting|manage|polic|more|einstell")
LONGEST_LABEL = 60


def consent_clicks(pages: list[Page], *, is_a_wall: bool) -> list[list[str]]:
    """Likeliest first. A wall's buttons are all worth a try; elsewhere only one that accepts."""
    scored = [(_likelihood(c), c) for page in pages for c in page.root.xpath(CONTROLS)]
    likely = [pair for pair in scored if pair[0] > (0 if is_a_wall else 2)]
    likely.sort(key=lambda pair: -pair[0])
    return [[*_boxes_before(control), _locator(control)] for _, control in likely]


def _likelihood(control: HtmlElement) -> int:
    label, names = wording.fold(label_of(control)), names_of(control)
    if len(label) > LONGEST_LABEL or COMMITS.search(f"{label} {names}".replace("about", "")):
        return 0
    says_yes = bool(ACCEPT.search(label) or wording.ACCEPT.find(label))
    leads_away = bool(REFUSE.search(label) or ELSEWHERE.search(f"{label} {names}"))
    is_named = bool(ABOUT_CONSENT.search(f"{names} {control.get('href', '')}"))
    is_a_button = control.tag != "a" and not control.xpath(IN_FURNITURE)
    in_a_notice = any(ABOUT_CONSENT.search(names_of(e)) for e in control.iterancestors())
    return 3 * says_yes + 2 * is_named + is_a_button + in_a_notice - 3 * leads_away


def _boxes_before(control: HtmlElement) -> list[str]:
    """Those that must be ticked before the button works. Optional ones stay as they are."""
    boxes = control.xpath(BOXES if "disabled" in control.attrib else f"{BOXES}[@required]")
    return [_locator(box) for box in boxes[:2]]


def _locator(control: HtmlElement) -> str:
    """By its id or its words where those name it alone, and else by its place."""
    locator = locator_of(control)
    return (
        locator if control.xpath(locator) == [control] else control.getroottree().getpath(control)
    )
