"""A saved response: all that extraction may know about a page."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, cast
from urllib.parse import urljoin

import parsel
from lxml.html import HtmlElement
from w3lib.encoding import html_to_unicode

from webmend.project.secrets import scrub_text, scrub_url


@dataclass(frozen=True, eq=False)
class Page:
    """Decoded and parsed on first use, and once only."""

    url: str
    body: bytes
    content_type: str = "text/html"
    fetched_at: datetime | None = None

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()

    @cached_property
    def text(self) -> str:
        return html_to_unicode(self.content_type, self.body)[1]

    @cached_property
    def root(self) -> HtmlElement:
        return cast(HtmlElement, parsel.Selector(text=self.text, type="html").root)

    @cached_property
    def base_url(self) -> str:
        """What relative addresses are resolved against."""
        bases = (base.get("href") for base in self.root.iter("base"))
        try:
            return urljoin(self.url, next(filter(None, bases), "").strip())
        except ValueError:
            return self.url

    @cached_property
    def json(self) -> Any:
        """The body as data, or None if it is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    def scrubbed(self) -> "Page":
        """The page as it may be stored or sent: in UTF-8, with its secrets masked."""
        return replace(
            self,
            url=scrub_url(self.url),
            body=scrub_text(self.text).encode(),
            content_type=f"{self.media_type}; charset=utf-8",
        )
