"""This module lists the ways in which a page may lead to its list's next page."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from lxml.html import HtmlElement

from webmend.extract.links import Links
from webmend.extract.paging import next_page
from webmend.learn.links import ANCHORS, NEXT, Link, links_of, next_selectors
from webmend.learn.xpaths import StepNamer, XPathWriter
from webmend.page import Page, PageRequest
from webmend.page.controls import CLICKABLE, COMMITS, caption_of, locator_of
from webmend.page.embedded import walk
from webmend.page.listings import MORE_KEY, facts_of
from webmend.page.outline import outline_of
from webmend.project import paging
from webmend.project.paging import Paging
from webmend.project.selectors import FollowRequest, Layout, Selector
from webmend.scout.paths.addresses import PAGE_KEY, is_avoided_from, is_further
from webmend.scout.paths.data_links import ADDRESS
from webmend.skills.probes.calls import CHANGES

CURSOR = re.compile(r"next|cursor|after|continu|token|scroll", re.I)
BACKWARDS = re.compile(r"prev|before|start_?cursor|csrf", re.I)
OFFSET = re.compile(r"offset|skip|start\w*|from", re.I)
PAGE = re.compile(r"p|pg|\w*page(d|_?(n[a-z]*|index))?|seite|pagina", re.I)
SIZE = re.compile(r"per_?page|size", re.I)
POSTBACK = re.compile(r"__doPostBack\('([\w$:.-]+)', ?'([\w$:.-]*)'\)")
# A form with one of these is there to take something in, whatever its button says.
TAKES_INPUT = (
    ".//textarea | .//input[@type='password' or @type='file' or @type='email' or @required]"
)
# After "next", any other word may name a step of an order, as in "Next: payment".
ONLY_PAGING = re.compile(
    r"\W*(?:\w+(?:\W+(?:\d+|page|seite|p[aá]gina|strona|sida|results|posts|entries|rows))*\W*)?",
    re.I,
)
LINKS, DRAFTS = 6, 40  # These are cost limits.


@dataclass(frozen=True)
class Pager:
    """A pager is the part of a layout that gives the link `next`."""

    follow: Selector | None = None
    paging: Paging | None = None
    request: FollowRequest | None = None
    is_a_guess: bool = False  # Nothing on the page names its parameter.

    def added_to(self, layout: Layout) -> Layout:
        follow = layout.follow | ({paging.NEXT: self.follow} if self.follow else {})
        requests = layout.requests | ({paging.NEXT: self.request} if self.request else {})
        more = {"follow": follow, "requests": requests, "paging": self.paging}
        return layout.model_copy(update=more)

    def after(self, page: Page, rows: int) -> list[PageRequest]:
        """Return the requests that a crawl would make from a page with so many rows."""
        if self.paging and self.paging.counter:
            with suppress(ValueError):
                is_over = self.follow and not Pager(self.follow, Paging(cursor="_")).after(page, 0)
                return (
                    [] if is_over else [*filter(None, [next_page(self.paging, page, rows, None)])]
                )
            return []
        links = Links(self.added_to(Layout()), page, []).by_name.get(paging.NEXT, [])
        return [link.post or PageRequest(link.key.partition("#")[0]) for link in links]


def pagers_of(page: Page, rows: int) -> Iterator[Pager]:
    """Yield what the page itself says first, and guesses last."""
    if page.json is None:
        yield from map(Pager, next_selectors(page))
        yield from _numbered(page, rows)
        yield from _forms(page)
    else:
        yield from _cursors(page)
    if page.next_url:
        yield Pager(paging=Paging(link_header=True))
    yield from _counters(page)


def _numbered(page: Page, rows: int) -> Iterator[Pager]:
    """Yield selectors for the links to page 2, whatever their language, and for all the numbers."""
    figures = set(re.findall(r"\d+", page.url))

    def is_second(link: Link) -> bool:
        added = set(re.findall(r"\d+", link.url)) - figures
        return link.text.strip("[]()") == "2" or bool(added & {"2", str(rows), str(rows + 1)})

    links = (link for link in links_of(page) if link.selector.xpath == ANCHORS)
    for link in islice((k for k in links if _stays([k.url], page) and is_second(k)), LINKS):
        assert link.element is not None
        writer = XPathWriter(
            [link.element], outline_of(page), StepNamer(frozenset(), ()), None, "href"
        )
        drafts = [xpath for xpath in writer.drafts() if not re.search(r"\[\d+\]", xpath)]
        own = [locator_of(link.element)] * bool(link.text) + [
            x for _, x in islice(writer.xpaths(), 2)
        ]
        # Page 1 is left out where it can be, since it would give its rows again.
        numbers = "[number(.) > 1]" * link.text.isdecimal()
        numbers += "[translate(., '[]()', '') > 1]" * bool(
            re.fullmatch(r"[\[(]\d+[\])]", link.text)
        )
        whole = (xpath + numbers for xpath in drafts[:DRAFTS])
        xpaths = [*islice((x for x in whole if _stays(page.root.xpath(f"{x}/@href"), page)), 1)]
        yield from (Pager(Selector(xpath=f"{x}/@href")) for x in own * (not numbers) + xpaths)


def _stays(addresses: list[str], page: Page) -> bool:
    """Tell whether each address may be another page of this list."""
    with suppress(ValueError):
        return all(
            is_further(url, page.url, is_a_list=True) and not is_avoided_from(url, page.url)
            for url in (urljoin(page.base_url, one) for one in addresses)
        )
    return False


def _forms(page: Page) -> Iterator[Pager]:
    """Yield a form's own "next" button, if the form only comes back to this page."""
    for control in (c for c in page.root.xpath(CLICKABLE) if NEXT.fullmatch(caption_of(c))):
        # The selector may find another button with this caption, which has to be as harmless.
        alike = (control, *page.root.xpath(f"//form{locator_of(control)}"))
        if not all(_only_pages(one, page) for one in alike):
            continue
        enabled, name = f"{locator_of(control)}[not(@disabled)]", control.get("name", "")
        if found := POSTBACK.search(control.get("href", "")):
            enabled += "[@href]"
            fields = {"__EVENTTARGET": found[1], "__EVENTARGUMENT": found[2]}
        elif control.tag == "a" or control.get("type") == "button" or control.get("formaction"):
            continue
        elif name and control.get("value"):
            enabled, fields = f"{enabled}/@value", {name: f"{{{paging.NEXT}}}"}
        else:
            fields = {}
        submit = Selector(xpath=f"//form[.{locator_of(control)}]")
        yield Pager(Selector(xpath=enabled), request=FollowRequest(submit=submit, form=fields))


def _only_pages(control: HtmlElement, page: Page) -> bool:
    """Tell whether nothing about a button or its form says that it does more than turn the page."""
    form = next(control.iterancestors("form"), None)
    if form is None or form.xpath(TAKES_INPUT) or not _comes_back(form, page):
        return False
    own = [control.get(key, "") for key in ("name", "value")]
    hidden = form.xpath(".//input[@type='hidden']/@value")
    is_named = any(COMMITS.match(one.lower()) for one in own)
    is_named = is_named or any(CHANGES.match(f"={one}") for one in (*own, *hidden))
    return not is_named and bool(ONLY_PAGING.fullmatch(caption_of(control)))


def _comes_back(form: HtmlElement, page: Page) -> bool:
    target = form.get("action") or page.url
    with suppress(ValueError):
        action, own = urlsplit(urljoin(page.base_url, target)), urlsplit(page.url)
        added = set(parse_qsl(action.query)) - set(parse_qsl(own.query))
        return action[:3] == own[:3] and all(counts_pages(key) for key, _ in added)
    return False


def _cursors(page: Page) -> Iterator[Pager]:
    more = _flag(page)
    for path, value in facts_of(page.json).items():
        if isinstance(value, bool) or not CURSOR.search(path) or BACKWARDS.search(path):
            continue
        if ADDRESS.fullmatch(str(value)):
            yield Pager(Selector.model_validate({"json": path}))
            continue
        key = path.rpartition(".")[2].strip('"')
        own = [name for name in parameters_of(page) if counts_pages(name)]
        bare = re.sub(r"^(?:next|end)_?(\w)", lambda found: found[1].lower(), key)
        usual = ["page", "offset"] if isinstance(value, int) else ["cursor", "after"]
        within = "variables." if "variables" in str(page.request and page.request.json) else ""
        follow = Selector.model_validate({"json": f"{more} && {path}" if more else path})
        for name in dict.fromkeys([*own, *(within + one for one in (bare, key, *usual))]):
            yield Pager(follow, Paging(cursor=name), is_a_guess=name not in own)


def counts_pages(parameter: str) -> bool:
    """Tell whether a parameter says where in a list a page begins."""
    name = re.sub(r".*[.\[]|\W", "", parameter)
    return bool(CURSOR.search(name) or PAGE_KEY.fullmatch(name))


def _counters(page: Page) -> Iterator[Pager]:
    follow = Selector.model_validate({"json": more}) if (more := _flag(page)) else None
    counted = [name for name, value in parameters_of(page).items() if str(value).isdecimal()]
    keys = {name: re.sub(r".*[.\[]|\W", "", name) for name in counted if not SIZE.search(name)}
    stated = [Paging(page=name) for name, key in keys.items() if PAGE.fullmatch(key)]
    stated += [Paging(offset=name) for name, key in keys.items() if OFFSET.fullmatch(key)]
    yield from (Pager(follow, one) for one in stated)
    if page.json is not None and not stated:
        # Asking for page 1 first shows whether the API counts from 0.
        guesses = [Paging(page="page", first=0), Paging(page="page")]
        guesses += [Paging(offset=name) for name in ("offset", "skip", "start")]
        yield from (Pager(follow, one, is_a_guess=True) for one in guesses)


def _flag(page: Page) -> str | None:
    """Return the path of a truth value that says whether there is more."""
    flags = (path for path, value in facts_of(page.json).items() if isinstance(value, bool))
    return next((path for path in flags if MORE_KEY.fullmatch(path.rpartition(".")[2])), None)


def parameters_of(page: Page) -> dict[str, Any]:
    """Return the request's parameters, by the names that `paging` knows them by."""
    request = page.request or PageRequest(page.url)
    body = ((path, value) for path, value in walk(request.json) if path)
    posted = {".".join(map(str, p)): v for p, v in body if not isinstance(v, dict | list)}
    query = parse_qsl(urlsplit(request.url).query, keep_blank_values=True)
    return dict(query) | (request.form or {}) | posted
