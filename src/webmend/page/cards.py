"""This module tells whether a node is in the page's own content or in another item's card."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile, islice, takewhile
from urllib.parse import urljoin, urlsplit

from lxml.html import HtmlElement

from webmend.page.document import Page, once_per_page
from webmend.page.elements import HEADINGS, has_at_most, lineage, names_of
from webmend.page.headline import around_headline, headline_text
from webmend.page.money import has_money
from webmend.page.regions import is_breadcrumbs, landmark_of, swallowed_by

OTHERS_NAMED = re.compile(
    r"\b(?:related|recommend\w*|recos?|recs|similar|up ?sells?|cross ?sell\w*|also|recently"
    r"|suggest\w*|bestsellers?|sponsored|bought together)\b"
)
OTHERS_HEADED = re.compile(
    r"\b(?:(?:may|might) (?:also )?(?:like|need)|also (?:like|bought|viewed|love)|related|similar"
    r"|recommend\w+|recently viewed|bought together|more from|goes well|pairs well|complete the"
    r"|ähnliche|kauften auch|auch gefallen|aimerez|similaires|relacionados|similares|también"
    r"|correlati|simili|gerelateerde|похожие)",
    re.I,
)
CAROUSEL = re.compile(r"\b(?:carousel|slider|swiper|rail)\b")
NOT_A_PAGE = re.compile(r"^(?:$|#|javascript:|mailto:|tel:)|\.(?:jpe?g|png|webp|pdf)\b")
CARD_SIZE = 150  # elements


class Place:
    """A place is the blocks around a node, below the first that holds the headline or its row."""

    def __init__(self, element: HtmlElement, page: Page, row: HtmlElement | None) -> None:
        self.element, self.page = element, page
        shared = set(lineage(row)) if row is not None else around_headline(page)
        self.blocks = list(takewhile(lambda block: block not in shared, lineage(element)))

    def landmark(self) -> str | None:
        """Name the site's header, footer or navigation, if the node is in one."""
        for block in self.blocks:
            if (name := landmark_of(block)) and (
                name == "footer" or not self._is_content_of(block)
            ):
                return name
        return None

    def _is_content_of(self, landmark: HtmlElement) -> bool:
        known = _swallowed(self.page)
        if landmark not in known:
            known[landmark] = swallowed_by(landmark)
        return self.element in known[landmark]

    def in_breadcrumbs(self) -> bool:
        headline = headline_text(self.page)
        return any(is_breadcrumbs(block, headline) for block in self.blocks)

    def is_named_as_others(self) -> bool:
        return any(OTHERS_NAMED.search(names_of(block)) for block in self.blocks[1:])

    def is_headed_as_others(self) -> bool:
        return any(map(_is_headed_as_others, self.blocks[1:]))

    @cached_property
    def card(self) -> HtmlElement | None:
        """Return the smallest enclosing block that links to another page by picture or title."""
        for block in self.blocks:
            if not has_at_most(block, CARD_SIZE):
                break
            links = [link for link in block.iter("a") if self._presents(link, block)]
            if links:
                return block if all(map(self.leads_away, links)) else None
        return None

    def in_a_row_of_cards(self) -> bool:
        """Tell whether the node's card shows a price and is one of several alike."""
        if self.card is None or not _is_an_offer(self.card):
            return False
        around = self.blocks[self.blocks.index(self.card) :][:4]
        return any(_is_an_offer(twin) for block in around for twin in twins_of(block))

    def in_a_lone_card(self) -> bool:
        """Tell whether the card is among other items, or is set aside with no way to buy."""
        if self.card is None:
            return False
        is_aside = any(block.tag == "aside" or _is_a_carousel(block) for block in self.blocks)
        can_buy = next(self.card.iter("button", "form", "select", "input"), None) is not None
        return self.is_named_as_others() or (is_aside and not can_buy)

    def in_a_teaser(self) -> bool:
        """Tell whether the node is in a heading that a link to another page wraps."""
        outside = dropwhile(lambda block: block.tag not in HEADINGS, self.blocks)
        return any(block.tag == "a" and self.leads_away(block) for block in outside)

    def leads_away(self, link: HtmlElement) -> bool:
        try:
            there = urlsplit(urljoin(self.page.base_url, link.get("href", "").strip()))
        except ValueError:
            return False
        here = urlsplit(self.page.url)
        same_path = there.path.rstrip("/") == here.path.rstrip("/")
        # On a site such as /item?id=7 the query names the page; elsewhere it names a variant.
        return not same_path or bool(here.query and there.query and there.query != here.query)

    def _presents(self, link: HtmlElement, block: HtmlElement) -> bool:
        if NOT_A_PAGE.search(link.get("href", "").strip()):
            return False
        if link in self.blocks or next(link.iter("img", *HEADINGS), None) is not None:
            return True
        if any(outer.tag in HEADINGS for outer in islice(link.iterancestors(), 2)):
            return True
        title = link.text_content().strip()
        return bool(title) and _could_be_titled(block, title, self.blocks)


@once_per_page
def _swallowed(page: Page) -> dict[HtmlElement, set[HtmlElement]]:
    """Return the page's cache of the content in each of its landmarks."""
    return {}


def _could_be_titled(block: HtmlElement, title: str, around: list[HtmlElement]) -> bool:
    """Tell whether a link opens an item, or is all the words of one of several offers."""
    text, twins = block.text_content().strip(), list(twins_of(block))
    if text.startswith(title):
        return bool(twins) or block.tag in ("li", "article") or any(map(_is_a_carousel, around))
    has_no_other_words = sum(map(str.isalpha, text)) <= 2 * sum(map(str.isalpha, title))
    is_item = block.tag == "li" or bool(block.get("class"))
    return has_no_other_words and is_item and any(map(_is_an_offer, twins))


def _is_a_carousel(block: HtmlElement) -> bool:
    return bool(CAROUSEL.search(names_of(block)) or OTHERS_NAMED.search(names_of(block)))


def _is_an_offer(block: HtmlElement) -> bool:
    has_link = has_at_most(block, CARD_SIZE) and next(block.iter("a"), None) is not None
    return has_link and has_money(" ".join(block.itertext()), bare=True)


def twins_of(block: HtmlElement) -> Iterator[HtmlElement]:
    """Yield the block's nearest siblings that have its tag and similar classes."""
    classes = set(block.get("class", "").split())
    for preceding in (True, False):
        for sibling in islice(block.itersiblings(str(block.tag), preceding=preceding), 2):
            theirs = set(sibling.get("class", "").split())
            if 2 * len(classes & theirs) >= len(classes | theirs):
                yield sibling


def _is_headed_as_others(block: HtmlElement) -> bool:
    opening = (inner for inner in islice(block.iterdescendants(), 4) if inner.tag in HEADINGS)
    before = [one for one in islice(block.itersiblings(preceding=True), 1) if one.tag in HEADINGS]
    return any(OTHERS_HEADED.search(heading.text_content()) for heading in (*opening, *before))
