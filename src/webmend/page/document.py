"""A page is a saved response, which is all that extraction may know. A node is a part of one."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, TypeVar
from urllib.parse import urljoin
from weakref import WeakKeyDictionary

from lxml.html import HtmlElement
from w3lib.encoding import html_to_unicode

from webmend.page.csv import csv_as_html, delimiter_of, scrub_csv
from webmend.page.emails import reveal_addresses
from webmend.page.json_body import json_of
from webmend.page.limits import MAX_DEPTH, MAX_PAGE_BYTES, Unreadable
from webmend.page.markup import open_body, parse_html
from webmend.page.pdf import pdf_as_html
from webmend.page.request import PageRequest
from webmend.page.xml import is_xml, parse_xml
from webmend.secrets import scrub_text, scrub_url, scrub_xml

T = TypeVar("T")
NEXT_LINK = re.compile(r"""<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"(?:[^"<]*\s)?)?next(?![\w-])""", re.I)


@dataclass(frozen=True, eq=False)
class Page:
    """A page is decoded and parsed on first use, and only once."""

    url: str  # its request's key, at the address where redirects ended
    body: bytes
    content_type: str = "text/html"
    fetched_at: datetime | None = None
    request: PageRequest | None = None  # only if it was a POST
    next_url: str | None = None  # from the response's Link header

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()

    @property
    def is_pdf(self) -> bool:
        return self.body.startswith(b"%PDF-")

    @cached_property
    def text(self) -> str:
        """Decode the body as a browser would: by byte-order mark, header, markup, or a guess."""
        if self.is_pdf:
            return self._converted[0]
        return html_to_unicode(self.content_type, self.body, url=self.url)[1]

    @cached_property
    def is_xml(self) -> bool:
        return is_xml(self.text, self.media_type)

    @cached_property
    def delimiter(self) -> str | None:
        """Return what parts the cells, if the page is CSV."""
        delimiter = delimiter_of(self.text, self.media_type, self.url)
        return delimiter if delimiter and self.json is None else None

    @property
    def is_xml_or_csv(self) -> bool:
        return self.is_xml or self.delimiter is not None

    @cached_property
    def root(self) -> HtmlElement:
        if len(self.body) > MAX_PAGE_BYTES:
            return parse_html("")
        if self.is_xml:
            return parse_xml(self.text)
        root = open_body(parse_html(self._converted[0] if self.delimiter else self.text))
        reveal_addresses(root, self.text)
        return root

    @cached_property
    def defect(self) -> str | None:
        """Return why `root` does not hold the whole page, or None if it does."""
        if len(self.body) > MAX_PAGE_BYTES:
            return f"the page is larger than {MAX_PAGE_BYTES >> 20} MB"
        if self.is_pdf or self.delimiter:
            return self._converted[1]
        parser = self.root.getroottree().parser
        errors = parser.error_log.filter_from_fatals() if parser else ()
        if any("Excessive depth" in error.message for error in errors):
            return f"the page nests elements more than {MAX_DEPTH} deep"
        return None

    @cached_property
    def _converted(self) -> tuple[str, str | None]:
        """Return a PDF or a CSV as HTML, or else the reason why it cannot be read."""
        try:
            if self.is_pdf:
                return pdf_as_html(self.body), None
            return csv_as_html(self.text, self.delimiter or ","), None
        except Unreadable as error:
            return "", str(error)

    @cached_property
    def base_url(self) -> str:
        """Return the URL that relative addresses are resolved against."""
        bases = (base.get("href") for base in self.root.iter("base"))
        try:
            return urljoin(self.url, next(filter(None, bases), "").strip())
        except ValueError:
            return self.url

    def base_at(self, element: HtmlElement | None) -> str:
        """Return the base URL inside an element, which `xml:base` may change at any depth."""
        base = self.base_url
        if element is not None and self.is_xml:
            for one in reversed([element, *element.iterancestors()]):
                with suppress(ValueError):
                    base = urljoin(base, one.get("xml:base", "").strip())
        return base

    @cached_property
    def json(self) -> Any:
        """Return the body as data, or None if it is not JSON."""
        return json_of(self.text, self.media_type, self.url)

    def scrubbed(self) -> "Page":
        """Return the page as it may be stored or sent: in UTF-8, with its secrets masked."""
        media_type = "text/html" if self.is_pdf else self.media_type
        if self.delimiter:
            text = scrub_csv(self.text, self.delimiter)
        else:
            text = scrub_xml(self.text) if self.is_xml else scrub_text(self.text)
        return replace(
            self,
            url=scrub_url(self.url),
            body=text.encode(),
            content_type=f"{media_type}; charset=utf-8",
            request=self.request and self.request.scrubbed(),
            next_url=self.next_url and scrub_url(self.next_url),
        )


def next_in(link_header: str, url: str) -> str | None:
    """Return the address that a Link header calls the next one."""
    found = NEXT_LINK.search(link_header)
    try:
        return urljoin(url, found[1].strip()).partition("#")[0] if found else None
    except ValueError:
        return None


def once_per_page(compute: Callable[[Page], T]) -> Callable[[Page], T]:
    """Cache a function's result for as long as its page lives."""
    results: WeakKeyDictionary[Page, T] = WeakKeyDictionary()

    @wraps(compute)
    def cached(page: Page) -> T:
        if page not in results:
            results[page] = compute(page)
        return results[page]

    return cached


@dataclass(frozen=True, slots=True)
class Node:
    """A node is one match of a selector."""

    element: HtmlElement | None  # the match or what holds it; None in a JSON response
    text: str | None = None  # set unless the whole element is the match
    attribute: str | None = None
    data: Any = None  # the match itself, when it comes from JSON
