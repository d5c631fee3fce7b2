"""This module lists a page's links, and finds the one that leads to the next page."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urldefrag, urljoin

from lxml.html import HtmlElement
from w3lib.url import safe_url_string

from webmend.page import Page
from webmend.page.controls import caption_of, locator_of
from webmend.project.selectors import Selector
from webmend.project.site import host_of

ANCHORS = "//a/@href"
# Pages keep an address in these attributes when it is meant for a script.
OTHER_LINKS = (
    "//link[@rel='next']/@href",
    *(f"//@data-{name}" for name in ("next", "next-url", "next-page", "href", "url")),
    "//@hx-get",
)
NEXT = re.compile(
    r"(next|older|weiter|nächste|suivant|siguiente|successiv|volgende|próxim|następn|nästa)\b.{0,12}"
    r"|[›→>»]",
    re.I,
)
MORE = re.compile(r"(load|show|view|see) more|more (results|products|items)|mehr (laden|anz)", re.I)
NEXT_BY_MARKUP = (
    "//a[contains(@rel, 'next')]/@href",
    "//a[has-class('next')]/@href",
    "//*[has-class('next')]/a/@href",
    *OTHER_LINKS[:3],
)


@dataclass(frozen=True)
class Link:
    url: str
    text: str
    place: str  # Links with the same place on their pages lead to pages of one kind.
    selector: Selector  # It finds this link, among others.
    element: HtmlElement | None = None
    template: str = ""  # If it is set, the match takes the place of its `{}`.


def links_of(page: Page) -> list[Link]:
    base = absolute(page.url, page.root.xpath("string(//base/@href)")) or page.url
    return [
        Link(url, caption_of(element)[:80], place_of(element), selector, element)
        for xpath in (ANCHORS, *OTHER_LINKS)
        for selector in [Selector(xpath=xpath)]
        for address in page.root.xpath(xpath)
        if (element := address.getparent()).get("hreflang") is None
        and (xpath == ANCHORS or re.search(r"[/?]", address))
        and (url := absolute(base, address))
    ]


def absolute(base: str, address: str) -> str | None:
    """Return the absolute URL, or None if it is not a web address."""
    with suppress(ValueError):
        url = safe_url_string(urldefrag(urljoin(base, address.strip())).url)
        return url if host_of(url) else None
    return None


def next_selector(page: Page) -> Selector | None:
    return next(next_selectors(page), None)


def next_selectors(page: Page) -> Iterator[Selector]:
    labelled = (a for a in page.root.xpath("//a[@href]") if NEXT.fullmatch(caption_of(a)))
    xpaths = [*NEXT_BY_MARKUP, *(f"{locator_of(a)}/@href" for a in labelled)]
    return (Selector(xpath=xpath) for xpath in xpaths if page.root.xpath(xpath))


def more_button(page: Page) -> str | None:
    buttons = page.root.xpath("//button | //a[not(@href) or @href='#'] | //*[@role='button']")
    return next((locator_of(b) for b in buttons if MORE.search(caption_of(b)[:40])), None)


def place_of(element: HtmlElement) -> str:
    """Return the element's path by tag and first class, since later classes tend to be states."""
    steps = (
        f"{one.tag!s}.{''.join(one.get('class', '').split()[:1]) if one.tag != 'body' else ''}"
        for one in (element, *element.iterancestors())
    )
    return re.sub(r"\d+", "", "<".join(steps))
