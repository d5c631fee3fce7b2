"""These are the remedies for a list whose first rows are there, and whose links end early."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from urllib.parse import parse_qsl, urlsplit

from webmend.crawl.paging import is_further_page
from webmend.learn.links import more_button
from webmend.page.controls import has_scripts, lone_buttons
from webmend.project.paging import NEXT, NUMBER, Paging
from webmend.project.selectors import Selectors
from webmend.repair.strategy.gate import BUILTIN, Hypothesis, StrategyGate, StrategyTrial

SCROLLS, TIMEOUT, BUTTONS = 100, 180, 3


def rest_of_the_list(gate: StrategyGate) -> None:
    """Build on the trial that came furthest, if there is one that reads a part of the list."""
    if (partial := gate.furthest) and not gate.winner:
        for hypothesis in chain(_loading(gate, partial), _numbered(gate, partial)):
            if gate.attempt(hypothesis).passed:
                return


def _loading(gate: StrategyGate, partial: StrategyTrial) -> Iterator[Hypothesis]:
    first = partial.hypothesis
    base = first.strategy.model_copy(update={"api": None, "markers": []})
    [served] = gate.fetch([first.start or gate.url], gate.over_http(base))
    if served.page and not has_scripts(served.page):
        gate.rule_out("no script runs on the list, so nothing can load more of it")
        return
    [seen] = gate.fetch([first.start or gate.url], gate.in_browser(base))
    if not seen.page:
        return

    def loading(idea: str, *clicks: str) -> Hypothesis:
        actions = {"click": [*base.click, *clicks], "scroll": SCROLLS, "timeout": TIMEOUT}
        return replace(
            first, proposer=BUILTIN, idea=idea, strategy=gate.in_browser(base, **actions)
        )

    by_button = "the list now loads more rows with a button"
    worded = [button] if (button := more_button(seen.page)) else []
    yield from (loading(by_button, button) for button in worded)
    yield loading("the list now loads more rows on scrolling")
    # In any language, the button is one that the list did not have while it had links.
    former = {one for example in gate.evidence.known_good for one in lone_buttons(example.page)}
    new = [one for one in lone_buttons(seen.page) if one not in {*former, *worded, *base.click}]
    yield from (loading(by_button, button) for button in new[::-1][:BUTTONS])


def _numbered(gate: StrategyGate, partial: StrategyTrial) -> Iterator[Hypothesis]:
    """A list that turns its pages by script may still answer at their former addresses."""
    further = (url for url in gate.expected.lost_pages if is_further_page(url, gate.url))
    url, extractor, first = next(further, None), partial.read.extractor, partial.hypothesis
    if not (url and extractor and partial.reach and (paging := _paging(gate.url, url))):
        return
    page, [second] = partial.reach.pages[0], gate.fetch([url], first.strategy)
    if not (second.valid_page and gate.expected.is_on(second.valid_page)):
        gate.rule_out("the list's further pages no longer answer at their former addresses")
        return
    layouts = extractor.selectors.layouts
    layout = layouts[extractor(page).layout or 0]
    follow = {name: selector for name, selector in layout.follow.items() if name != NEXT}
    fetched = (one.page.fetched_at for one in partial.fetched.values() if one.page)
    since = min(filter(None, fetched))
    paged = layout.model_copy(update={"follow": follow, "paging": paging, "since": since})
    idea = "the list no longer links to its further pages, which still answer by their numbers"
    yield replace(
        first, proposer=BUILTIN, idea=idea, selectors=Selectors(layouts=[paged, *layouts])
    )


def _paging(first: str, second: str) -> Paging | None:
    """Tell from a list's first two addresses how its pages are counted."""
    old, new = urlsplit(first), urlsplit(second)
    for name, value in set(parse_qsl(new.query)) - set(parse_qsl(old.query)):
        if value in ("1", "2"):
            return Paging(page=name, first=0 if value == "1" else None)
        if value.isdecimal() and int(value):
            return Paging(offset=name, step=int(value))
    added = new.path.removeprefix(old.path.rstrip("/"))
    return Paging(page=added.replace("2", NUMBER)) if re.fullmatch(r"\D+2\D*", added) else None
