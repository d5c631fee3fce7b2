"""The built-in hypotheses: for each way of failing, the cheapest remedy first."""

from collections.abc import Callable, Iterator
from typing import Any

from webmend.crawl.fetcher import Fetched
from webmend.extract import Page
from webmend.project.engines import TIMEOUTS
from webmend.project.secrets import scrub_url
from webmend.project.selectors import Selector
from webmend.project.strategy import Strategy
from webmend.repair.strategy.bench import Bench, Hypothesis, Trial
from webmend.repair.strategy.consent import consent_clicks
from webmend.repair.strategy.waiting import awaited
from webmend.skills.features.documents import Document, documents_of, jmespath_of, leaves
from webmend.skills.features.values import missing
from webmend.skills.features.walls import scripted_cookies
from webmend.skills.probes.calls import data_calls, mapping

BUTTONS, CALLS, SCROLLS = 3, 2, 10
STRAGGLERS, FIXED_WAITS = 3, (5, 15)  # seconds
AS_A_SCRIPT = {"X-Requested-With": "XMLHttpRequest"}

Probe = Callable[[Bench, Strategy, Fetched], object]


def run_probes(bench: Bench) -> None:
    """Begins afresh but for what a request carries, since an old click or wait may be the fault."""
    base = Strategy(**bench.trouble.strategy.model_dump(include={"headers", "cookies", "timeout"}))
    seen = observe(bench, base)
    outcome = seen.outcome if seen.outcome != "valid" else bench.trouble.outcome
    if seen.outcome == "valid" and not bench.trouble.needs_a_crawl:
        is_stale = base != bench.trouble.strategy
        idea = "the old strategy is in the way" if is_stale else "only a browser shows the content"
        _try(bench, idea, base if is_stale else _in_browser(bench, base))
    if outcome in ("consent_wall", "empty_shell", "unknown") and not bench.winner:
        base = _get_in(bench, base, seen)
        seen = seen if bench.winner else observe(bench, base)
        outcome = seen.outcome if seen.outcome != "valid" else "empty_shell"
    for probe in PROBES.get(outcome, ()):
        if not bench.winner:
            probe(bench, base, seen)


def observe(bench: Bench, base: Strategy) -> Fetched:
    """The failing page as a browser shows it, where one can tell more than plain HTTP."""
    if bench.trouble.outcome in ("timeout", "rate_limited"):
        return bench.look(base)
    seen = bench.look(_in_browser(bench, base))
    return seen if seen.attempts else bench.look(base)


def embedded_marker(bench: Bench, page: Page) -> Selector | None:
    """Where the page's JSON holds the most telling of its recorded values."""
    for value in bench.trouble.values_of(bench.url):
        for document in documents_of(page):
            for path, leaf in leaves(document.data):
                if str(leaf) == value and document.holder:
                    return document.selector(jmespath_of(path))
    return None


def _get_in(bench: Bench, base: Strategy, seen: Fetched) -> Strategy:
    """Answer a request for consent. If a shell stands behind it, the rest builds on the answer."""
    page = seen.page if seen.outcome != "valid" else bench.look(_over_http(bench, base)).page
    entries = []
    for idea, strategy in _ways_in(bench, base, page, seen.outcome == "consent_wall"):
        trial = _try(bench, idea, strategy)
        if trial.passed:
            return strategy
        is_open = trial.fetched and trial.fetched[bench.url].outcome in ("empty_shell", "valid")
        if is_open and (strategy.click or seen.outcome == "consent_wall"):
            entries.append(strategy)
    return next(iter(entries), base)


def _ways_in(
    bench: Bench, base: Strategy, page: Page | None, is_a_wall: bool
) -> Iterator[tuple[str, Strategy]]:
    clicks = consent_clicks(page, is_a_wall=is_a_wall)[:BUTTONS] if page else []
    if page and (clicks or is_a_wall) and (cookies := scripted_cookies(page)):
        idea = "the content waits for the cookie that its request for consent sets"
        yield idea, base.model_copy(update={"cookies": base.cookies | cookies})
    for click in clicks:
        yield "the content waits for a click on consent", _in_browser(bench, base, click=click)


def _embedded(bench: Bench, base: Strategy, _: Fetched) -> None:
    plain = _over_http(bench, base)
    if (page := bench.look(plain).page) and (marker := embedded_marker(bench, page)):
        idea = "the shell carries its data as JSON"
        _try(bench, idea, plain.model_copy(update={"markers": [marker]}))


def _own_api(bench: Bench, base: Strategy, seen: Fetched) -> None:
    for call in _telling_calls(bench, seen)[:CALLS]:
        if bench.winner:
            return
        strategy = _over_http(bench, base, api=mapping(bench.url, call.url))
        trial = _try(bench, "the page now gets its data from an API", strategy)
        if trial.fetched and not trial.retrieved and not trial.passed:
            revised = strategy.model_copy(update={"headers": base.headers | AS_A_SCRIPT})
            _try(bench, "its API answers only a request from a script", revised)


def _telling_calls(bench: Bench, seen: Fetched) -> list[Page]:
    """The JSON answers that hold recorded values, are shown by the page, or name it."""
    known, shown = bench.trouble.values_of(bench.url), [page.url for page in data_calls(seen)]

    def signs(answer: Page) -> tuple[int, bool, bool]:
        held = len(known) - len(missing(known, Document(None, answer.json).text))
        return held, "{1}" in mapping(bench.url, answer.url).url, answer.url in shown

    answers = [
        Page(call.url, call.body, call.content_type)
        for call in seen.api_calls
        if (call.method, call.status) == ("GET", 200) and scrub_url(call.url) == call.url
    ]
    return sorted((a for a in answers if a.json and any(signs(a))), key=signs, reverse=True)


def _scroll(bench: Bench, base: Strategy, _: Fetched) -> None:
    _try(bench, "the content loads on scrolling", _in_browser(bench, base, scroll=SCROLLS))


def _wait(bench: Bench, base: Strategy, seen: Fetched) -> None:
    """For the elements if they can be named, since that takes no longer than it must."""
    idea, trouble = "the content comes after the network has gone quiet", bench.trouble
    pages = [example.page for example in trouble.known_good]
    if locator := trouble.current and seen.page and awaited(trouble.current, pages, seen.page):
        strategy = _in_browser(bench, base, wait_for=locator)
        trial = _try(bench, idea, strategy)
        if trial.passed or not trial.fetched:
            return
        late = trial.fetched[bench.url]
        if late.outcome != "valid":
            _own_api(bench, base, late)
            return
        if trial.read.faults:
            revised = strategy.model_copy(update={"wait": STRAGGLERS})
            _try(bench, "the content comes late, and in parts", revised)
            return
    for seconds in FIXED_WAITS:
        if _try(bench, idea, _in_browser(bench, base, wait=seconds)).passed:
            return


def _patience(bench: Bench, base: Strategy, _: Fetched) -> None:
    given = [
        engine.over(bench.trouble.site).timeout for engine in bench.trouble.site.engines.values()
    ]
    timeout = base.timeout or next(filter(None, given), TIMEOUTS["http"])
    longer = bench.trouble.strategy.model_copy(update={"timeout": min(max(3 * timeout, 15), 300)})
    _try(bench, "the server has become slow", longer)


def _pace(bench: Bench, *_: object) -> None:
    trouble = bench.trouble
    delay = max(trouble.strategy.delay, trouble.site.politeness.delay, 0.5)
    for factor in (2, 6):
        slower = trouble.strategy.model_copy(update={"delay": min(factor * delay, 60)})
        if _try(bench, "the site limits the rate of requests", slower).passed:
            return


def _try(bench: Bench, idea: str, strategy: Strategy) -> Trial:
    return bench.attempt(Hypothesis("builtin", idea, strategy))


def _in_browser(bench: Bench, base: Strategy, **actions: Any) -> Strategy:
    return base.model_copy(update={"engines": bench.visitor.named("browser"), **actions})


def _over_http(bench: Bench, base: Strategy, **actions: Any) -> Strategy:
    plain = {"engines": bench.visitor.named("http"), "click": []}
    return base.model_copy(update=plain | actions)


SHELL: list[Probe] = [_embedded, _own_api, _scroll, _wait]
PROBES: dict[str, list[Probe]] = {
    "empty_shell": SHELL,
    "unknown": SHELL,
    "consent_wall": [_own_api],
    "timeout": [_patience],
    "rate_limited": [_pace],
}
