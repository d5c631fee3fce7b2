"""`Notice` reads a page as if it were a message to its visitor, such as an error."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

from webmend.crawl.pagecheck.content import ContentSummary, is_price, words_of
from webmend.crawl.pagecheck.data import describes_an_item
from webmend.crawl.pagecheck.redirects import Address
from webmend.crawl.pagecheck.wording import APOLOGY, NO_RESULTS, STOCK
from webmend.page import Page
from webmend.page.words import Wording, fold

TITLE_PARTS = re.compile(r" [|–—·-] ")
SEARCH = re.compile(r"q|s|k|query|search\w*|term|keywords?|text")
CONDITIONAL = re.compile(r"(?:^|(?<=[.!?] ))(?:if|should|wenn|falls|si|als) [^.!?]*")
ITEM_ATTRIBUTES = frozenset({"itemprop", "data-sku", "data-product-id"})
LONGEST_HEADLINE = 50  # characters, for a notice among much other text


@dataclass(frozen=True)
class Notice:
    page: Page
    content: ContentSummary
    requested_url: str

    @cached_property
    def headlines(self) -> list[str]:
        """Return the heading and the parts of the title, folded for matching."""
        lines = (self.content.heading, *TITLE_PARTS.split(self.content.title))
        return list(dict.fromkeys(fold(line) for line in lines if line))

    @cached_property
    def short_headlines(self) -> list[str]:
        if len(self.content.heading) > LONGEST_HEADLINE:
            return []
        return [line for line in self.headlines if len(line) <= LONGEST_HEADLINE]

    @cached_property
    def text(self) -> str:
        return ". ".join([*self.headlines, self.lead])

    @cached_property
    def lead(self) -> str:
        """Return the text under the heading, less conditionals such as "If you see a captcha"."""
        return CONDITIONAL.sub("", fold(" ".join(self.content.lead)))

    @cached_property
    def opening(self) -> str:
        """Return the first text under the heading."""
        return fold(self.content.lead[0]) if self.content.lead else ""

    @cached_property
    def address(self) -> Address:
        return Address.of(self.requested_url)

    @cached_property
    def is_search(self) -> bool:
        """Tell whether this is a search page, which may have no results and repeats the query."""
        parts = urlsplit(self.requested_url)
        asked = "search" in parts.path or any(map(SEARCH.fullmatch, dict(parse_qsl(parts.query))))
        return asked or bool(self.headline_saying(NO_RESULTS))

    def headline_saying(self, phrases: Wording, share: float = 0) -> str | None:
        """Return one of the phrases that makes up at least this share of a headline."""
        lines = self.short_headlines if share else self.headlines
        found = ((phrases.find(line), line) for line in lines)
        return next((said for said, line in found if said and len(said) >= share * len(line)), None)

    def heading_may_be_a_name(self) -> bool:
        """Tell whether the heading may name the item: it is no apology and agrees with the URL."""
        heading, slug = fold(self.content.heading), self.address.slug
        is_foreign = self._url_has_a_name() and not any(fold(word) in heading for word in slug)
        return bool(heading) and not is_foreign and not APOLOGY.find(heading)

    def is_an_item(self) -> bool:
        """Tell whether this is a product or an article that only sounds like a notice."""
        content = self.content
        is_dated = content.having("time") and content.having("article")
        is_stocked = any(len(text) < 30 and STOCK.find(fold(text)) for text in content.lead)
        if is_dated or is_stocked or self._is_named_by_url() or self._is_marked():
            return True
        return describes_an_item(self.page.root)

    def _is_named_by_url(self) -> bool:
        address, heading = self.address, fold(self.content.heading)
        if any(field.get("type") == "password" for field in self.content.having("input")):
            return False
        return self._url_has_a_name() and all(fold(word) in heading for word in address.slug)

    def _url_has_a_name(self) -> bool:
        """Tell whether the URL names an item, like `/p/alder-kettle` but not `/access-denied`."""
        return len(self.address.slug) > 1 and bool(self.address.ids or self.address.folders[1:])

    def _is_marked(self) -> bool:
        """Tell whether an attribute around the heading, or a price above it, marks an item."""
        for h1 in self.content.having("h1")[:1]:
            if any(ITEM_ATTRIBUTES.intersection(n.keys()) for n in (h1, *h1.iterancestors())):
                return True
            return any(is_price(words_of(node)) for node in h1.itersiblings("*", preceding=True))
        return False
