"""Answering a request for consent: with a cookie where one will do, since it needs no browser."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urljoin

from webmend.crawl.fetcher import Fetched
from webmend.extract import Page
from webmend.project.strategy import Strategy
from webmend.repair.strategy.bench import BUILTIN, Bench, Hypothesis, Trial
from webmend.repair.strategy.consent import consent_clicks
from webmend.repair.strategy.waiting import awaited
from webmend.skills.features.walls import scripted_cookies

BUTTONS, FRAMES = 3, 2
OPEN = ("valid", "empty_shell")
# A choice, such as `yes` or `1`. What looks like a visitor's own id is never written to a file.
CHOICE = re.compile(r"[a-z_,:|-]{1,24}\d?|\d{1,2}", re.I)
PERSONAL = re.compile(r"sess|sid|auth|token|csrf|user|login|key", re.I)


def get_in(bench: Bench, base: Strategy, seen: Fetched) -> Strategy:
    """If a shell stands behind the request, further probes build on the way in that is returned."""
    is_a_wall, entries = seen.outcome == "consent_wall", []
    for hypothesis in _ways_in(bench, base, seen):
        strategy = hypothesis.strategy
        if enter(bench, hypothesis).passed:
            return strategy
        if (strategy.click or is_a_wall) and bench.look(strategy).outcome in OPEN:
            entries.append(strategy)
    return next(iter(entries), base)


def enter(bench: Bench, hypothesis: Hypothesis) -> Trial:
    """A click that works is first tried as the cookie that it leaves."""
    strategy = hypothesis.strategy
    if not strategy.click or (opened := bench.look(strategy)).outcome not in OPEN:
        return bench.attempt(hypothesis)
    wall = bench.look(strategy.model_copy(update={"click": []}))
    if cookies := _choices(wall, opened):
        sending = bench.over_http(strategy, cookies=strategy.cookies | cookies)
        idea = f"{hypothesis.idea}, and the cookie that the click leaves does as well"
        if (trial := bench.attempt(replace(hypothesis, idea=idea, strategy=sending))).passed:
            return trial
    # The content may have been there in time by luck alone.
    locator = awaited(bench.trouble, wall.page)
    if locator and opened.page and opened.page.root.xpath(locator):
        strategy = strategy.model_copy(update={"wait_for": locator})
    return bench.attempt(replace(hypothesis, strategy=strategy))


def _ways_in(bench: Bench, base: Strategy, seen: Fetched) -> Iterator[Hypothesis]:
    is_a_wall = seen.outcome == "consent_wall"
    page = seen.page if seen.outcome != "valid" else bench.look(bench.over_http(base)).page
    if not page:
        return
    clicks = consent_clicks([page, *_frames(bench, page)], is_a_wall=is_a_wall)[:BUTTONS]
    if (clicks or is_a_wall) and (cookies := scripted_cookies(page)):
        idea = "the content waits for the cookie that its request for consent sets"
        yield Hypothesis(BUILTIN, idea, base.model_copy(update={"cookies": base.cookies | cookies}))
    for click in clicks:
        idea = "the content waits for a click on consent"
        yield Hypothesis(BUILTIN, idea, bench.in_browser(base, click=click))


def _frames(bench: Bench, page: Page) -> list[Page]:
    """Those that are written into the page, or served by one of the site's own hosts."""
    written = [Page(page.url, text.encode()) for text in page.root.xpath("//iframe/@srcdoc")]
    sources = (urljoin(page.url, source) for source in page.root.xpath("//iframe/@src"))
    own = list(filter(bench.trouble.site.covers, sources))[:FRAMES]
    return [*written, *(fetched.page for fetched in bench.visitor.get_all(own) if fetched.page)]


def _choices(before: Fetched, after: Fetched) -> dict[str, str]:
    return {
        name: value
        for name, value in after.cookies.items()
        if before.cookies.get(name) != value
        if CHOICE.fullmatch(value) and not PERSONAL.search(name)
    }
