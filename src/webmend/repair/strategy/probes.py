"""These are the built-in remedies for each way in which retrieval fails, the cheapest first."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from webmend.crawl.fetcher import Fetched
from webmend.learn.links import absolute
from webmend.learn.similarity import missing
from webmend.page import Page
from webmend.page.controls import has_scripts
from webmend.page.embedded import Document, documents_of, jmespath_of, leaves
from webmend.project.engines import TIMEOUTS
from webmend.project.selectors import Selector
from webmend.project.strategy import Api, Strategy
from webmend.repair.reach.known import text_on
from webmend.repair.strategy.evidence import awaited
from webmend.repair.strategy.gate import (
    BUILTIN,
    Hypothesis,
    StrategyGate,
    StrategyTrial,
    cookies_chosen,
)
from webmend.repair.strategy.listings import rest_of_the_list
from webmend.secrets import scrub_url
from webmend.skills.probes.access import ways_to_consent
from webmend.skills.probes.calls import data_calls, mapping
from webmend.skills.visitor import OPEN

CALLS = 2
AS_A_SCRIPT = {"X-Requested-With": "XMLHttpRequest"}
SCROLLS = 10
FRAMES, IN_A_FRAME = "//iframe | //frame", "the content has moved into a frame"
EXTRA_WAIT, FIXED_WAITS = 3, (5, 15)  # seconds
Probe = Callable[[StrategyGate, Strategy, Fetched], None]


def embedded(gate: StrategyGate, base: Strategy, _: Fetched) -> None:
    if strategy := reading_embedded(gate, base):
        gate.try_builtin("the shell carries its data as JSON", strategy)


def reading_embedded(gate: StrategyGate, base: Strategy) -> Strategy | None:
    """Make a strategy whose marker finds a recorded value in the JSON, for the page check."""
    page = gate.look(gate.over_http(base)).page
    markers = (
        Selector.into(document, jmespath_of(path))
        for value in gate.evidence.values_of(gate.url)
        for document in (documents_of(page) if page else ())
        for path, leaf in leaves(document.data)
        if str(leaf) == value and document.holder
    )
    marker = next(markers, None)
    return gate.over_http(base, markers=[marker]) if marker else None


def own_api(gate: StrategyGate, base: Strategy, seen: Fetched) -> None:
    if not (apis := _apis(gate, gate.url, seen)[:CALLS]) and seen.attempts:
        gate.rule_out("no API call of the page that plain HTTP can repeat returns them")
    idea = f"the {gate.evidence.family.name} pages get their data from an API"
    for api in apis:
        strategy = gate.over_http(base, api=_for_every_page(gate, base, api))
        trial = gate.try_builtin(idea, strategy)
        if trial.fetched and trial.fetched[gate.url].outcome != "valid":
            revised = strategy.model_copy(update={"headers": base.headers | AS_A_SCRIPT})
            trial = gate.try_builtin("its API answers only a request from a script", revised)
        if trial.passed:
            return


def _for_every_page(gate: StrategyGate, base: Strategy, api: Api) -> Api:
    """Widen an API mapping to all pages, since a listing's first page has no page number."""
    evidence = gate.evidence
    urls = [*evidence.failing, *(example.page.url for example in evidence.known_good)]
    if not (unmatched := next((url for url in urls if not api.address_for(url)), None)):
        return api
    [seen] = gate.fetch([unmatched], gate.in_browser(base))
    pair = [api, *_apis(gate, unmatched, seen)[:1]]
    general, *particular = sorted(pair, key=lambda one: "{1}" not in one.url)
    return Api(match="|".join(one.match for one in (general, *particular)), url=general.url)


def _apis(gate: StrategyGate, url: str, seen: Fetched) -> list[Api]:
    """Map the JSON calls that hold recorded values, name the page, or are shown by it."""
    known, shown = gate.evidence.values_of(url), [page.url for page in data_calls(seen)]

    def signs(answer: Page) -> tuple[int, bool, bool]:
        held = len(known) - len(missing(known, Document(None, answer.json).text))
        return held, "{1}" in mapping(url, answer.url).url, answer.url in shown

    answers = [
        Page(call.url, call.body, call.content_type)
        for call in seen.api_calls
        if (call.method, call.status) == ("GET", 200) and scrub_url(call.url) == call.url
    ]
    relevant = sorted((a for a in answers if a.json and any(signs(a))), key=signs, reverse=True)
    return [mapping(url, answer.url) for answer in relevant]


def run_probes(gate: StrategyGate, base: Strategy) -> None:
    """Try the built-in remedies for a page that cannot be retrieved."""
    evidence = gate.evidence
    seen = inspect_page(gate, base)
    outcome = seen.outcome if seen.outcome != "valid" else evidence.outcome
    if seen.outcome == "valid" and not evidence.needs_a_crawl:
        if base != evidence.strategy:
            gate.try_builtin("the old strategy causes the failure", base)
        else:
            gate.try_builtin("only a browser shows the content", gate.in_browser(base))
        rest_of_the_list(gate)
    if outcome in ("consent_wall", "empty_shell", "unknown") and not gate.winner:
        base = try_consent(gate, base, seen)
        seen = seen if gate.winner else inspect_page(gate, base)
        outcome = seen.outcome if seen.outcome != "valid" else "empty_shell"
    _in_turn(gate, base, seen, PROBES.get(outcome, ()))


def look_behind(gate: StrategyGate, base: Strategy) -> None:
    """Try the built-in remedies for a page that is valid, and lacks the known records."""
    rest_of_the_list(gate)
    page = gate.look(base).page
    if gate.winner or not page:
        return
    if not (has_scripts(page) or page.root.xpath(FRAMES)):
        gate.rule_out("the page has no script and no frame that could hold them")
        return
    seen = gate.look(gate.in_browser(base))
    if not gate.expected.is_on(seen.page or page):
        base = try_consent(gate, base, seen)
    _in_turn(gate, base, gate.look(gate.in_browser(base)), BEHIND)


def _in_turn(gate: StrategyGate, base: Strategy, seen: Fetched, probes: Iterable[Probe]) -> None:
    for probe in probes:
        rest_of_the_list(gate)
        if not gate.winner:
            probe(gate, base, seen)
    rest_of_the_list(gate)


def _rendered(gate: StrategyGate, base: Strategy, _: Fetched) -> None:
    gate.try_builtin("a script now puts the content on the page", gate.in_browser(base))


def _own_frame(gate: StrategyGate, base: Strategy, seen: Fetched) -> None:
    """Fetch a record's frame in place of its page, which needs no browser."""
    page = seen.page if not gate.expected.own.is_a_listing else None
    sources = (
        (absolute(gate.url, source) for source in page.root.xpath(f"({FRAMES})/@src"))
        if page
        else ()
    )
    for url in [url for url in sources if url and gate.site.covers(url)][:CALLS]:
        if (
            not gate.winner
            and scrub_url(url) == url
            and "{1}" in (api := mapping(gate.url, url)).url
        ):
            gate.try_builtin(IN_A_FRAME, gate.over_http(base, api=api))


def _flattened(gate: StrategyGate, base: Strategy, seen: Fetched) -> None:
    both = gate.in_browser(base, frames=True, shadow_roots=True)
    page = gate.look(both).page
    if not (page and seen.page) or text_on(page).split() == text_on(seen.page).split():
        gate.rule_out("no frame of the site's own, and no open shadow root, holds anything")
        return
    ways = [("the content has moved into a shadow root", gate.in_browser(base, shadow_roots=True))]
    if page.root.xpath("//*[@data-frame]"):
        in_both = "the content has moved into a frame and a shadow root"
        ways = [(IN_A_FRAME, gate.in_browser(base, frames=True)), *ways, (in_both, both)]
    any(gate.try_builtin(idea, strategy).passed for idea, strategy in ways)


def inspect_page(gate: StrategyGate, base: Strategy) -> Fetched:
    """Fetch the failing page in a browser, unless that can tell no more than plain HTTP."""
    if gate.evidence.outcome in ("timeout", "rate_limited"):
        return gate.look(base)
    seen = gate.look(gate.in_browser(base))
    return seen if seen.attempts else gate.look(base)


def _wait(gate: StrategyGate, base: Strategy, seen: Fetched) -> None:
    """Wait for specific elements if possible, since that is quicker than a fixed wait."""
    idea = "the content comes after the network has gone quiet"
    if locator := awaited(gate.evidence, seen.page):
        strategy = gate.in_browser(base, wait_for=locator)
        trial = gate.try_builtin(idea, strategy)
        if trial.passed or not trial.fetched:
            return
        if (late := trial.fetched[gate.url]).outcome != "valid":
            own_api(gate, base, late)  # The page may have made an API call late.
            return
        if trial.read.faults:
            revised = strategy.model_copy(update={"wait": EXTRA_WAIT})
            gate.try_builtin("the content comes late, and in parts", revised)
            return
    for seconds in FIXED_WAITS:
        if gate.try_builtin(idea, gate.in_browser(base, wait=seconds)).passed:
            return


def _scroll(gate: StrategyGate, base: Strategy, _: Fetched) -> None:
    """Try scrolling. This follows the wait, since it might pass only because it takes time."""
    gate.try_builtin("the content loads on scrolling", gate.in_browser(base, scroll=SCROLLS))


def _longer_timeout(gate: StrategyGate, base: Strategy, _: Fetched) -> None:
    site, failed = gate.evidence.site, gate.evidence.strategy
    given = (engine.over(site).timeout for engine in site.engines.values())
    timeout = base.timeout or next(filter(None, given), TIMEOUTS["http"])
    longer = failed.model_copy(update={"timeout": min(max(3 * timeout, 15), 300)})
    gate.try_builtin("the server has become slow", longer)


def _slower_pace(gate: StrategyGate, *_: object) -> None:
    site, failed = gate.evidence.site, gate.evidence.strategy
    delay = max(failed.delay, site.politeness.delay, 0.5)
    for factor in (2, 6):
        slower = failed.model_copy(update={"delay": min(factor * delay, 60)})
        if gate.try_builtin("the site limits the rate of requests", slower).passed:
            return


SHELL: list[Probe] = [embedded, own_api, _own_frame, _flattened, _wait, _scroll]
BEHIND: list[Probe] = [_own_frame, own_api, _rendered, _flattened]
PROBES: dict[str, list[Probe]] = {
    "empty_shell": SHELL,
    "unknown": SHELL,
    "consent_wall": [own_api],
    "timeout": [_longer_timeout],
    "rate_limited": [_slower_pace],
}


def try_consent(gate: StrategyGate, base: Strategy, seen: Fetched) -> Strategy:
    """Try each way to consent, and return the strategy on which further probes should build."""
    is_a_wall, entries = seen.outcome == "consent_wall", []
    for hypothesis in _consent_hypotheses(gate, base, seen):
        strategy = hypothesis.strategy
        if try_hypothesis(gate, hypothesis).passed:
            return strategy
        if (strategy.click or is_a_wall) and gate.look(strategy).outcome in OPEN:
            entries.append(strategy)
    return next(iter(entries), base)


def try_hypothesis(gate: StrategyGate, hypothesis: Hypothesis) -> StrategyTrial:
    """Try a hypothesis, replacing a click by its cookie if that works: it needs no browser."""
    strategy = hypothesis.strategy
    if not strategy.click or (opened := gate.look(strategy)).outcome not in OPEN:
        return gate.attempt(hypothesis)
    wall = gate.look(strategy.model_copy(update={"click": []}))
    if cookies := cookies_chosen(wall, opened):
        sending = gate.over_http(strategy, cookies=strategy.cookies | cookies)
        idea = f"{hypothesis.idea} (as does the cookie that it leaves)"
        if (trial := gate.attempt(replace(hypothesis, idea=idea, strategy=sending))).passed:
            return trial
    # The content may have been there in time by luck alone.
    locator = awaited(gate.evidence, wall.page)
    if locator and opened.page and opened.page.root.xpath(locator):
        strategy = strategy.model_copy(update={"wait_for": locator})
    return gate.attempt(replace(hypothesis, strategy=strategy))


def _consent_hypotheses(gate: StrategyGate, base: Strategy, seen: Fetched) -> Iterator[Hypothesis]:
    is_a_wall = seen.outcome == "consent_wall"
    page = seen.page if seen.outcome != "valid" else gate.look(gate.over_http(base)).page
    if not page:
        return
    for way in ways_to_consent(gate.visitor, page, is_a_wall=is_a_wall):
        if way.click:
            idea = "the site now asks for consent, and a click opens the page"
            yield Hypothesis(BUILTIN, idea, gate.in_browser(base, click=way.click))
        else:
            idea = "the content waits for the cookie that its request for consent sets"
            cookies = base.cookies | way.cookies
            yield Hypothesis(BUILTIN, idea, base.model_copy(update={"cookies": cookies}))
