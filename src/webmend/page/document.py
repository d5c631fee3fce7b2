"""A page is a saved response, which is all that extraction may know. A node is a part of one."""

import html
import io
import json
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, TypeVar, cast
from urllib.parse import urljoin
from weakref import WeakKeyDictionary

import parsel
from lxml.html import HtmlElement
from w3lib.encoding import html_to_unicode

from webmend.page.emails import reveal_addresses
from webmend.page.limits import MAX_DEPTH, MAX_PAGE_BYTES, MAX_PDF_PAGES, Unreadable
from webmend.page.request import PageRequest
from webmend.secrets import scrub_text, scrub_url

T = TypeVar("T")
NEXT_LINK = re.compile(r"""<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"(?:[^"<]*\s)?)?next(?![\w-])""", re.I)
STRAYS = " | ".join(
    f"head/{tag}" for tag in ("main", "article", "section", "header", "footer", "nav", "aside")
)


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
            return self._pdf[0]
        return html_to_unicode(self.content_type, self.body, url=self.url)[1]

    @cached_property
    def root(self) -> HtmlElement:
        text = self.text if len(self.body) <= MAX_PAGE_BYTES else ""
        root = cast(HtmlElement, parsel.Selector(text=text, type="html").root)
        _open_body(root)
        reveal_addresses(root, text)
        return root

    @cached_property
    def defect(self) -> str | None:
        """Return why `root` does not hold the whole page, or None if it does."""
        if len(self.body) > MAX_PAGE_BYTES:
            return f"the page is larger than {MAX_PAGE_BYTES >> 20} MB"
        if self.is_pdf:
            return self._pdf[1]
        parser = self.root.getroottree().parser
        errors = parser.error_log.filter_from_fatals() if parser else ()
        if any("Excessive depth" in error.message for error in errors):
            return f"the page nests elements more than {MAX_DEPTH} deep"
        return None

    @cached_property
    def _pdf(self) -> tuple[str, str | None]:
        try:
            return pdf_as_html(self.body), None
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

    @cached_property
    def json(self) -> Any:
        """Return the body as data, or None if it is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    def scrubbed(self) -> "Page":
        """Return the page as it may be stored or sent: in UTF-8, with its secrets masked."""
        media_type = "text/html" if self.is_pdf else self.media_type
        return replace(
            self,
            url=scrub_url(self.url),
            body=scrub_text(self.text).encode(),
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


def _open_body(root: HtmlElement) -> None:
    """Move HTML5 blocks to the body. Unlike browsers, libxml2 leaves them in an unclosed head."""
    if strays := root.xpath(STRAYS):
        if (body := root.find("body")) is None:
            root.append(body := root.makeelement("body"))
        body[:0] = strays


@dataclass(frozen=True, slots=True)
class Node:
    """A node is one match of a selector."""

    element: HtmlElement | None  # the match or what holds it; None in a JSON response
    text: str | None = None  # set unless the whole element is the match
    attribute: str | None = None
    data: Any = None  # the match itself, when it comes from JSON


def pdf_as_html(body: bytes) -> str:
    """Convert a PDF to HTML, with a <section> for each page and a <p> for each line."""
    sections = (
        "".join(f"<p>{html.escape(line)}</p>\n" for line in text.splitlines() if line.strip())
        for text in _texts(body)
    )
    return f"<html><body>{''.join(f'<section>{s}</section>' for s in sections)}</body></html>"


def _texts(body: bytes) -> list[str]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    texts, size = [], 0
    try:
        pages = PdfReader(io.BytesIO(body)).pages
        if len(pages) > MAX_PDF_PAGES:
            raise ValueError(f"it has more than {MAX_PDF_PAGES} pages")
        for page in pages:
            texts.append(page.extract_text())
            if (size := size + len(texts[-1])) > MAX_PAGE_BYTES:
                raise ValueError(f"its text is longer than {MAX_PAGE_BYTES >> 20} MB")
    except Exception as error:  # On a damaged file, pypdf raises errors of every kind.
        raise Unreadable(f"the PDF cannot be read: {error}") from error
    if not any(text.strip() for text in texts):
        raise Unreadable("the PDF holds no text: it may be a scan")
    return texts
