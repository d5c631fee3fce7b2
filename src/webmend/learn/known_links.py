"""Links that lead to the known kind of URL are the links, whatever their markup is like."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import parse_qs, urlsplit

from webmend.extract.links import links_at
from webmend.extract.results import FOLLOW
from webmend.learn.links import absolute, next_selectors
from webmend.learn.tasks import RepairTask
from webmend.page import Node, Page
from webmend.page.limits import Unreadable
from webmend.page.text import text_of
from webmend.page.words import literal
from webmend.project.selectors import Selector

ANY = "[^/?#]+"
LONGEST = 200  # No longer pattern describes an address.


def next_link(task: RepairTask, target: str) -> Selector | None:
    """Find a lone link to the next page, whose markup the other page links often share."""
    recorded = _recorded(task, target)
    pages = (page for page in task.changed if page.json is None and _is_single(recorded))
    options = (one for page in pages for one in ways_onward(page, recorded.get(page.url, [])))
    return _first_that_leads_there(task, target, options)


def ways_onward(page: Page, urls: Sequence[str]) -> list[Selector]:
    """List untested selectors for the link to the next page, which may have one of these URLs."""
    return [*next_selectors(page), *_by_neighbours(page, urls)]


def _by_neighbours(page: Page, urls: Sequence[str]) -> Iterator[Selector]:
    """Describe a link without words by its icon, or as the one after the current page's number."""
    links = [a for a in page.root.iter("a") if absolute(page.base_url, a.get("href", "")) in urls]
    for link in links:
        for icon in link.iterdescendants("*"):
            for name in reversed(icon.get("class", "").split()):  # The last says the most.
                yield Selector(xpath=f"//a[.//*[has-class({literal(name)})]]/@href")
    for link in links:
        for item, step in ((link, ""), (link.getparent(), "/a")):
            current = None if item is None else item.getprevious()
            if current is not None and text_of(Node(current)).isdigit():
                tests = [f"has-class({literal(n)})" for n in current.get("class", "").split()]
                tests += ["@aria-current"] if current.get("aria-current") else []
                for test in tests[::-1]:
                    yield Selector(xpath=f"//*[{test}]/following-sibling::*[1]{step}/@href")


def links_by_address(task: RepairTask, target: str) -> Selector | None:
    """Find the links whose addresses are like the recorded ones."""
    urls = [url for links in _recorded(task, target).values() for url in links]
    return _first_that_leads_there(task, target, by_address(urls))


def _recorded(task: RepairTask, target: str) -> dict[str, list[str]]:
    name = target.removeprefix(FOLLOW)
    return {e.page.url: e.links[name] for e in task.known_good if name in e.links}


def _is_single(recorded: dict[str, list[str]]) -> bool:
    return all(len(set(links)) < 2 for links in recorded.values())


def _first_that_leads_there(
    task: RepairTask, target: str, options: Iterable[Selector]
) -> Selector | None:
    recorded, refused = _recorded(task, target), task.refused(target)
    allowed = (one for one in dict.fromkeys(options) if one not in refused)
    return next((one for one in allowed if _leads_there(task, one, recorded)), None)


def _leads_there(task: RepairTask, selector: Selector, recorded: dict[str, list[str]]) -> bool:
    shapes = {shape_of_url(url) for links in recorded.values() for url in links}
    is_single = _is_single(recorded)
    try:
        found = {page.url: set(links_at(selector, page)) for page in task.changed}
    except Unreadable:
        return False
    if is_single and any(len(links) > 1 for links in found.values()):
        return False
    if is_single and any(found[url] != set(recorded[url]) for url in found.keys() & recorded):
        return False
    return any(found.values()) and all(
        shape_of_url(u) in shapes for urls in found.values() for u in urls
    )


def shape_of_url(url: str) -> object:
    parts = urlsplit(url)
    return parts.netloc, parts.path.rstrip("/").count("/"), frozenset(parse_qs(parts.query))


def by_address(urls: Sequence[str]) -> Iterator[Selector]:
    """Describe paths of one depth by the segments that they share, and the form of the others."""
    paths = {tuple(urlsplit(url).path.strip("/").split("/")) for url in urls}
    if len(paths) < 3 or len(set(map(len, paths))) > 1:
        return
    segments = [_segment(set(texts)) for texts in zip(*paths, strict=True)]
    pattern = rf"(^|/){'/'.join(segments)}/?(\?|#|$)"
    # A bare slug describes every page of a site.
    if set(segments) != {ANY} and len(pattern) <= LONGEST:
        yield Selector(xpath=f"//a[re:test(@href, {literal(pattern)})]/@href")


def _segment(texts: set[str]) -> str:
    if all(map(str.isdecimal, texts)):
        return r"\d+"
    if len(forms := {re.sub(r"\d+", "0", text) for text in texts}) == 1:
        return re.escape(forms.pop()).replace("0", r"\d+")
    return ANY
