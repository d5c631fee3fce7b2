"""A page's headline is the heading that names what the page is about."""

import re

from lxml.html import HtmlElement

from webmend.page.document import Node, Page, once_per_page
from webmend.page.elements import HEADINGS, lineage
from webmend.page.text import text_of, tidy
from webmend.page.words import dice, tokens

H1_BONUS = 0.5  # An <h1> counts as much as a heading that shares half its words with the title.


def headline_text(page: Page) -> str:
    """Return the headline's text or, on a page without a headline, the title."""
    headline = headline_of(page)
    return _title(page) if headline is None else text_of(Node(headline))


def around_headline(page: Page) -> set[HtmlElement]:
    """Return the headline and its ancestors."""
    return set() if (headline := headline_of(page)) is None else set(lineage(headline))


@once_per_page
def headline_of(page: Page) -> HtmlElement | None:
    """Return the heading that the title repeats best. Some sites give the <h1> to their logo."""
    title = frozenset(tokens(_title(page)))

    def fitness(heading: HtmlElement) -> float:
        words = frozenset(tokens(text_of(Node(heading))))
        is_out = not words or _is_logo(heading)
        return 0 if is_out else dice(words, title) + H1_BONUS * (heading.tag == "h1")

    # No lesser heading can beat an <h1> that scores 1, so most pages need only the first search.
    for tags, least in ((("h1",), 1), (HEADINGS, H1_BONUS), (("h2",), 0.01)):
        rated = ((fitness(heading), heading) for heading in page.root.iter(*tags))
        score, best = max(rated, key=lambda pair: pair[0], default=(0, None))
        if score >= least:
            return best
    return None


def _title(page: Page) -> str:
    return tidy(page.root.findtext("head/title") or page.root.findtext(".//title") or "")


def _is_logo(heading: HtmlElement) -> bool:
    links = (*heading.iter("a"), *heading.iterancestors("a"))
    return any(re.fullmatch(r"(?:https?://[^/]+)?/", link.get("href", "")) for link in links)
