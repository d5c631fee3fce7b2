"""A page, read as if it were a notice to its visitor."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

from webmend.crawl.pagecheck.data import describes_an_item
from webmend.crawl.pagecheck.outline import Outline
from webmend.crawl.pagecheck.redirects import Address
from webmend.crawl.pagecheck.wording import NO_RESULTS, Wording, fold
from webmend.extract.page import Page

TITLE_PARTS = re.compile(r" [|–—·-] ")
SEARCH = re.compile(r"q|s|k|query|search\w*|term|keywords?|text")
ITEM_ATTRIBUTES = frozenset({"itemprop", "data-sku", "data-product-id"})
LONGEST_HEADLINE = 50  # of a notice that stands among much other text


@dataclass(frozen=True)
class Notice:
    page: Page
    outline: Outline
    requested_url: str

    @cached_property
    def headlines(self) -> list[str]:
        """The heading, and the parts of the title."""
        lines = (self.outline.heading, *TITLE_PARTS.split(self.outline.title))
        return list(dict.fromkeys(fold(line) for line in lines if line))

    @cached_property
    def short_headlines(self) -> list[str]:
        if len(self.outline.heading) > LONGEST_HEADLINE:
            return []
        return [line for line in self.headlines if len(line) <= LONGEST_HEADLINE]

    @cached_property
    def text(self) -> str:
        return ". ".join([*self.headlines, fold(" ".join(self.outline.lead))])

    @cached_property
    def is_search(self) -> bool:
        """A page of results, which may be none, and which repeats whatever was searched for."""
        parts = urlsplit(self.requested_url)
        asked = "search" in parts.path or any(map(SEARCH.fullmatch, dict(parse_qsl(parts.query))))
        return asked or bool(self.headline_saying(NO_RESULTS))

    def headline_saying(self, phrases: Wording, share: float = 0) -> str | None:
        """A phrase that makes up at least this share of a headline."""
        lines = self.short_headlines if share else self.headlines
        found = ((phrases.find(line), line) for line in lines)
        return next((said for said, line in found if said and len(said) >= share * len(line)), None)

    def is_an_item(self) -> bool:
        """A product or an article, which only happens to sound like a notice."""
        outline, slug = self.outline, Address.of(self.requested_url).slug
        heading = fold(outline.heading)
        is_named_by_url = len(slug) > 1 and all(fold(word) in heading for word in slug)
        if is_named_by_url and not self._asks_for_something():
            return True
        is_dated = outline.having("time") and outline.having("article")
        holders = (node for h1 in outline.having("h1")[:1] for node in (h1, *h1.iterancestors()))
        is_marked = any(ITEM_ATTRIBUTES.intersection(node.keys()) for node in holders)
        return bool(is_dated or is_marked) or describes_an_item(self.page.root)

    def _asks_for_something(self) -> bool:
        return any(field.get("type") == "password" for field in self.outline.having("input"))
