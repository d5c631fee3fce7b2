"""This module finds the addresses to which known pages have moved, and writes their patterns."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from webmend.crawl.paging import is_further_page
from webmend.extract.links import links_at
from webmend.learn.links import links_of, next_selector
from webmend.learn.similarity import missing
from webmend.page import Page
from webmend.page.controls import is_safe_to_follow
from webmend.page.headline import headline_text
from webmend.project.addresses import Addresses
from webmend.project.site import Site, target_of
from webmend.repair.reach.known import Expected, named_on, text_on, words
from webmend.repair.reach.walk import Fetch, Reach

MOST_GROUPS, SAMPLE = 6, 2
SEGMENT, NUMBERED = "[^/?]+", r"[^/?]*\d[^/?]*"


def moved_links(reach: Reach, fetch: Fetch) -> Iterator[Site]:
    """Yield the site with one more pattern, for each kind of link that leads to lost records."""
    expected, site = reach.expected, reach.site
    every = {link.url for page in reach.pages for link in links_of(page)}
    for urls in _strays(reach)[:MOST_GROUPS]:
        pages = [f.valid_page for f in fetch(urls[:SAMPLE]) if f.valid_page]
        name = next(filter(None, (_family_of(page, expected) for page in pages)), None)
        if name == expected.family and not _may_be_listings(urls, reach):
            continue
        if name and (wider := widened(site, name, urls, every)).family_of(urls[0]) == name:
            yield from [wider] if site.family_of(urls[0]) != name else []


def _strays(reach: Reach) -> list[list[str]]:
    """Group the links that led the walk nowhere. Those that name known records come first."""
    groups: dict[object, dict[str, str]] = defaultdict(dict)
    settled = {*reach.onward, *reach.expected.pages}
    for page in reach.pages:
        for link in links_of(page):
            parts = urlsplit(link.url)
            if (
                reach.site.covers(link.url)
                and link.url not in settled
                and is_safe_to_follow(link.url)
            ):
                shape = parts.path.count("/"), re.sub("=[^&]*", "", parts.query)
                groups[link.place, shape].setdefault(link.url, words(link.text))
    records, following = reach.expected.lost_records, _next_pages(reach)

    def promise(url: str, text: str) -> bool:
        return url in following or any(record.is_named_in(text) for record in records)

    ranked = [
        sorted(((promise(*link), link[0]) for link in group.items()), key=lambda one: not one[0])
        for group in groups.values()
    ]
    ranked.sort(key=lambda links: (sum(good for good, _ in links), len(links)), reverse=True)
    return [[url for _, url in links] for links in ranked]


def _next_pages(reach: Reach) -> set[str]:
    return {url for p in reach.pages if (one := next_selector(p)) for url in links_at(one, p)}


def _may_be_listings(urls: Sequence[str], reach: Reach) -> bool:
    """A filter or a translation shows known records too, but no crawl ever went that way."""
    expected = reach.expected
    had_sections = not all(is_further_page(url, expected.url) for url in expected.pages)
    is_further = any(is_further_page(urls[0], page.url) for page in reach.pages)
    return had_sections or is_further or not _next_pages(reach).isdisjoint(urls)


def _family_of(page: Page, expected: Expected) -> str | None:
    """Name the family that a page belongs in, by the lost records that it shows."""
    named, onward = named_on(page, expected.lost_records), set(expected.onward.values())
    for record in named:
        known = expected.site[record.family]
        if known.is_a_listing or record.family not in onward:
            continue
        read = known.current(page).records if known.current else []
        if any(one.passes and record.is_named_in(words(str(one.plain()))) for one in read):
            return record.family
        # A list may show all of a record's values too, but then it shows several records.
        whole = [one for one in named if not missing(one.values.values(), text_on(page))]
        if whole == [record] or (
            len(named) == 1 and record.is_named_in(words(headline_text(page)))
        ):
            return record.family
    listings = [name for name in onward if expected.site[name].is_a_listing]
    is_further = any(is_further_page(page.url, url) for url in expected.pages)
    return (min(listings) if listings and not is_further else expected.family) if named else None


def widened(site: Site, family: str, urls: Sequence[str], others: set[str]) -> Site:
    """Let a family take these addresses too. Its former ones may still redirect, so they stay."""
    pattern = _pattern([target_of(url) for url in urls])
    caught = sorted(
        {t for url in others.difference(urls) if re.match(pattern, t := target_of(url))}
        if not re.search(r"^\^/\w", pattern)  # Nothing but its depth tells it from other pages.
        else ()
    )
    if caught:
        pattern = f"^(?!(?:{'|'.join(map(re.escape, caught))})$){pattern[1:]}"
    old = Addresses.of(site)
    patterns = old.patterns | {family: f"{old.patterns[family]}|{pattern}"}
    return old.model_copy(update={"patterns": patterns}).on(site)


def _pattern(targets: Sequence[str]) -> str:
    """Describe addresses of one shape, in which numbers and whatever differs are variable."""
    paths = [target.partition("?")[0].split("/") for target in targets]
    steps = [
        re.sub(r"\d+", r"\\d+", re.escape(texts[0]).replace(r"\-", "-"))
        if len({re.sub(r"\d+", "0", text) for text in texts}) == 1
        else (NUMBERED if all(re.search(r"\d", text) for text in texts) else SEGMENT)
        for texts in zip(*paths, strict=True)
    ]
    keys = [pair.partition("=")[0] for pair in targets[0].partition("?")[2].split("&") if pair]
    query = "&".join(f"{re.escape(key)}[^&]*" for key in keys)
    return "^" + "/".join(steps) + (rf"\?{query}$" if query else "$")


def starting_at(site: Site, family: str, old: str, new: str, fetch: Fetch) -> Site:
    """Replace a start URL. Others go with it if they are gone, and the same edit finds them."""
    before, after = old, new
    while "/" in before and before.rpartition("/")[2] == after.rpartition("/")[2]:
        before, after = before.rpartition("/")[0], after.rpartition("/")[0]
    moves = {old: new}
    for url in site.start_urls:
        if url != old and url.startswith(f"{before}/") and site.family_of(url) == family:
            was, now = fetch([url, guess := after + url.removeprefix(before)])
            moves |= {url: guess} if (was.outcome, now.outcome) == ("not_found", "valid") else {}
    for url in moves.values():
        site = site if site.family_of(url) == family else widened(site, family, [url], set())
    starts = [moves.get(url, url) for url in site.start_urls]
    return Addresses.of(site).model_copy(update={"start_urls": starts}).on(site)
