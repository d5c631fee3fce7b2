"""A click on a link stands for all the links of its kind, or for the one to the next page."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from lxml.html import HtmlElement

from webmend.errors import UsageError
from webmend.extract.links import links_at
from webmend.extract.results import FOLLOW
from webmend.learn.known_links import by_address, shape_of_url, ways_onward
from webmend.learn.links import absolute, place_of
from webmend.learn.pointing.clicks import OFFERED, Click, PointingTask
from webmend.learn.xpaths import StepNamer, XPathWriter
from webmend.page.embedded import jmespath_of
from webmend.page.limits import Unreadable
from webmend.page.outline import outline_of
from webmend.project.selectors import Selector

XPATHS, PAGES = 40, 4  # These are cost limits.


def link_selectors(task: PointingTask, clicks: Sequence[Click]) -> list[Selector]:
    name, click = task.target.name.removeprefix(FOLLOW), clicks[-1]
    recorded = {e.page.url: _pages_at(e.links[name]) for e in task.examples if name in e.links}
    known = set[str]().union(*recorded.values())
    is_single = bool(known) and all(len(links) < 2 for links in recorded.values())
    wanted = [(one.page, _address(one)) for one in clicks]
    shapes = {shape_of_url(url) for _, url in wanted}
    kind = set() if click.is_data else {url for _, url in _links_like(click)}
    pages = list(dict.fromkeys([*(one.page for one in clicks), *task.pages[:PAGES]]))
    rated: dict[object, tuple[tuple[float, ...], Selector]] = {}
    for rank, selector in enumerate(_drafts(click, wanted[-1][1], sorted(known))):
        with suppress(Unreadable):
            found = {page: _pages_at(links_at(selector, page)) for page in pages}
            if any(url not in found[page] for page, url in wanted):
                continue
            strays = sum(shape_of_url(url) not in shapes for urls in found.values() for url in urls)
            lost = sum(len(recorded.get(p.url, urls) - urls) for p, urls in found.items())
            if is_single:
                spare = sum(len(urls) > 1 for urls in found.values())
                spare += sum(len(urls - recorded.get(p.url, urls)) for p, urls in found.items())
            else:
                spare = len(found[click.page] ^ kind)
            faults = strays + lost + spare, sum(not urls for urls in found.values()), rank
            rated.setdefault(tuple(found.values()), (faults, selector))
    return [selector for _, selector in sorted(rated.values(), key=lambda one: one[0])][:OFFERED]


def _pages_at(urls: Sequence[str]) -> frozenset[str]:
    return frozenset(url.partition("#")[0] for url in urls)


def _link(click: Click) -> HtmlElement:
    links = (e for e in (*click.element.iterancestors("a"), *click.near) if e.get("href"))
    if (link := next(links, None)) is None:
        raise UsageError("That is no link", "click one, or type a selector")
    return link


def _address(click: Click) -> str:
    text = click.node.text if click.is_data else _link(click).get("href")
    if not (url := absolute(click.page.base_url, text or "")):
        raise UsageError("That link leads to no page", "click another, or type a selector")
    return url


def _links_like(click: Click) -> list[tuple[HtmlElement, str]]:
    """List the links that stand at the same place in the template, and lead to such pages too."""
    link, shape = _link(click), shape_of_url(_address(click))

    def place(element: HtmlElement) -> object:
        cell = next(element.iterancestors("td"), None)
        if cell is None:
            return place_of(element)
        return len(list(cell.itersiblings(preceding=True))), len(list(element.iterancestors()))

    same = (one for one in click.page.root.iter(str(link.tag)) if place(one) == place(link))
    found = ((one, absolute(click.page.base_url, one.get("href", ""))) for one in same)
    return [(one, url) for one, url in found if url and shape_of_url(url) == shape]


def _drafts(click: Click, url: str, known: Sequence[str]) -> Iterator[Selector]:
    if click.is_data:
        paths = (jmespath_of(click.path, every=every) for every in (True, False))
        yield from (Selector.model_validate({"json": path}) for path in paths)
        return
    yield from ways_onward(click.page, [url])
    outline, namer = outline_of(click.page), StepNamer(frozenset(), ())
    for links in ([one for one, _ in _links_like(click)], [_link(click)]):
        writer = XPathWriter(links, outline, namer, attribute="href")
        xpaths = [*(path for _, path in islice(writer.xpaths(), 4)), *writer.drafts()[:XPATHS]]
        yield from (Selector(xpath=f"{xpath}/@href") for xpath in xpaths)
    yield from by_address(known)
