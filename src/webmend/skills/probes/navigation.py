"""These probes find the ways from page to page."""

import re
from collections import defaultdict, deque
from contextlib import suppress
from urllib.parse import urljoin

from webmend.extract.select import select
from webmend.learn.links import absolute, links_of, more_button, next_selector
from webmend.learn.rows import repeated
from webmend.page import Page
from webmend.page.text import shown_text, text_of
from webmend.skills.probes.result import ProbeResult
from webmend.skills.visitor import Visitor

SHOWN = 5
MAX_SITEMAPS = 6
MAX_SCROLLS = 100


def links(visitor: Visitor, url: str) -> ProbeResult:
    """List a page's links, grouped by where they stand."""
    if not (page := _readable(visitor, url)):
        return ProbeResult.not_retrieved(visitor.get(url))
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for link in links_of(page):
        places[link.place].setdefault(link.url, link.text)
    groups = [{"count": len(p), "first": dict(list(p.items())[:SHOWN])} for p in places.values()]
    return ProbeResult(
        bool(groups), f"groups of links: {len(groups)}", details={"groups": groups[:40]}
    )


def rows(visitor: Visitor, url: str) -> ProbeResult:
    """Find the parts of a page that repeat."""
    if not (page := _readable(visitor, url)):
        return ProbeResult.not_retrieved(visitor.get(url))
    found = [
        {
            "rows": one.selector.model_dump(by_alias=True),
            "count": len(one.nodes),
            "first": text_of(one.nodes[0])[:200],
        }
        for one in repeated(page)[:SHOWN]
    ]
    return ProbeResult(bool(found), f"sets of rows: {len(found)}", details={"sets": found})


def paging(visitor: Visitor, url: str) -> ProbeResult:
    """Find the link to a listing's next page, and check that it shows something new."""
    if not (page := _readable(visitor, url)):
        return ProbeResult.not_retrieved(visitor.get(url))
    selector = next_selector(page)
    address = selector and absolute(page.base_url, text_of(select(selector, page)[0]))
    following = _readable(visitor, address) if address else None
    if not following or shown_text(following) == shown_text(page):
        return ProbeResult(False, "no link that is marked or worded as 'next' leads to a new page")
    details = {"next": str(selector), "next_url": address}
    return ProbeResult(
        True, f"{selector} leads to a new page", details=details, text=shown_text(following)
    )


def scroll(visitor: Visitor, url: str) -> ProbeResult:
    """Check whether scrolling, or a button that loads more, adds to a listing."""
    before = visitor.get(url, visitor.in_browser())
    if not (page := before.valid_page):
        return ProbeResult.not_retrieved(before)
    button = more_button(page)
    strategy = visitor.in_browser(scroll=MAX_SCROLLS, click=[button] if button else [])
    after = visitor.get(url, strategy).page
    added = len(after.root.xpath("//*")) - len(page.root.xpath("//*")) if after else 0
    if not after or added < 2:
        return ProbeResult(False, "scrolling adds nothing")
    return ProbeResult(True, f"scrolling adds {added} elements", strategy, text=shown_text(after))


def sitemap(visitor: Visitor, url: str) -> ProbeResult:
    """List the sitemaps that robots.txt names, or /sitemap.xml, and the pages in them."""
    sitemaps, pages = sitemaps_of(visitor, url)
    details = {"sitemaps": sitemaps, "count": len(pages), "first": pages[:SHOWN]}
    summary = f"{len(pages)} pages in {', '.join(sitemaps)}" if pages else "there is no sitemap"
    return ProbeResult(bool(pages), summary, details=details)


def sitemaps_of(visitor: Visitor, url: str) -> tuple[list[str], list[str]]:
    """Return the top-level sitemaps, and the pages in the first few that they lead to."""
    from webmend.crawl.sitemaps import listed_in  # This imports Scrapy, which is slow.

    robots = visitor.get_file(urljoin(url, "/robots.txt"))
    named = re.findall(r"(?im)^\s*sitemap:\s*(\S+)", robots.text) if robots else []
    roots = [found for name in named or ["/sitemap.xml"] if (found := absolute(url, name))]
    waiting, read = deque(roots), set()
    pages: list[str] = []
    for _ in range(MAX_SITEMAPS):
        if waiting and (file := visitor.get_file(address := waiting.popleft())):
            with suppress(ValueError):
                inner, listed = listed_in(file)
                waiting.extend(sorted(inner, key=lambda one: "product" not in one))
                read.add(address)
                pages += filter(None, (absolute(url, one) for one in listed))
    return [root for root in roots if root in read or root in waiting], pages


def _readable(visitor: Visitor, url: str) -> Page | None:
    fetched = visitor.get(url)
    if fetched.outcome == "empty_shell":
        fetched = visitor.get(url, visitor.in_browser())
    return fetched.valid_page
