"""Answering a request for consent: with a cookie where one will do, since it needs no browser."""

import re
from collections.abc import Iterator
from dataclasses import replace

from webmend.crawl.fetcher import Fetched
from webmend.project.strategy import Strategy
from webmend.repair.strategy.evidence import awaited
from webmend.repair.strategy.gate import BUILTIN, Hypothesis, StrategyGate, StrategyTrial
from webmend.skills.probes.access import ways_to_consent

OPEN = ("valid", "empty_shell")
# A choice, such as `yes` or `1`. What looks like a visitor's own id is never written to a file.
CHOICE = re.compile(r"[a-z_,:|-]{1,24}\d?|\d{1,2}", re.I)
PERSONAL = re.compile(r"sess|sid|auth|token|csrf|user|login|key", re.I)


def get_in(gate: StrategyGate, base: Strategy, seen: Fetched) -> Strategy:
    """If a shell stands behind the request, further probes build on the way in that is returned."""
    is_a_wall, entries = seen.outcome == "consent_wall", []
    for hypothesis in _ways_in(gate, base, seen):
        strategy = hypothesis.strategy
        if enter(gate, hypothesis).passed:
            return strategy
        if (strategy.click or is_a_wall) and gate.look(strategy).outcome in OPEN:
            entries.append(strategy)
    return next(iter(entries), base)


def enter(gate: StrategyGate, hypothesis: Hypothesis) -> StrategyTrial:
    """A click that works is first tried as the cookie that it leaves."""
    strategy = hypothesis.strategy
    if not strategy.click or (opened := gate.look(strategy)).outcome not in OPEN:
        return gate.attempt(hypothesis)
    wall = gate.look(strategy.model_copy(update={"click": []}))
    if cookies := _choices(wall, opened):
        sending = gate.over_http(strategy, cookies=strategy.cookies | cookies)
        idea = f"{hypothesis.idea}, and the cookie that the click leaves does as well"
        if (trial := gate.attempt(replace(hypothesis, idea=idea, strategy=sending))).passed:
            return trial
    # The content may have been there in time by luck alone.
    locator = awaited(gate.evidence, wall.page)
    if locator and opened.page and opened.page.root.xpath(locator):
        strategy = strategy.model_copy(update={"wait_for": locator})
    return gate.attempt(replace(hypothesis, strategy=strategy))


def _ways_in(gate: StrategyGate, base: Strategy, seen: Fetched) -> Iterator[Hypothesis]:
    is_a_wall = seen.outcome == "consent_wall"
    page = seen.page if seen.outcome != "valid" else gate.look(gate.over_http(base)).page
    if not page:
        return
    for way in ways_to_consent(gate.visitor, page, is_a_wall=is_a_wall):
        if way.click:
            idea = "the content waits for a click on consent"
            yield Hypothesis(BUILTIN, idea, gate.in_browser(base, click=way.click))
        else:
            idea = "the content waits for the cookie that its request for consent sets"
            cookies = base.cookies | way.cookies
            yield Hypothesis(BUILTIN, idea, base.model_copy(update={"cookies": cookies}))


def _choices(before: Fetched, after: Fetched) -> dict[str, str]:
    return {
        name: value
        for name, value in after.cookies.items()
        if before.cookies.get(name) != value
        if CHOICE.fullmatch(value) and not PERSONAL.search(name)
    }
