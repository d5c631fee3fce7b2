"""The built-in hypotheses: for each way of failing, the cheapest remedy first."""

from collections.abc import Callable

from webmend.crawl.fetcher import Fetched
from webmend.learn.similarity import missing
from webmend.page import Page
from webmend.page.embedded import Document, documents_of, jmespath_of, leaves
from webmend.project.engines import TIMEOUTS
from webmend.project.selectors import Selector
from webmend.project.strategy import Api, Strategy
from webmend.repair.strategy.consent import get_in
from webmend.repair.strategy.evidence import awaited
from webmend.repair.strategy.gate import StrategyGate
from webmend.secrets import scrub_url
from webmend.skills.probes.calls import data_calls, mapping

CALLS = 2
AS_A_SCRIPT = {"X-Requested-With": "XMLHttpRequest"}


def embedded(gate: StrategyGate, base: Strategy, _: Fetched) -> None:
    if strategy := reading_embedded(gate, base):
        gate.suppose("the shell carries its data as JSON", strategy)


def reading_embedded(gate: StrategyGate, base: Strategy) -> Strategy | None:
    """With a marker where the JSON holds a recorded value, so that the page check passes it."""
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
    for api in _apis(gate, gate.url, seen)[:CALLS]:
        strategy = gate.over_http(base, api=_for_every_page(gate, base, api))
        trial = gate.suppose("the page now gets its data from an API", strategy)
        if trial.fetched and trial.fetched[gate.url].outcome != "valid":
            revised = strategy.model_copy(update={"headers": base.headers | AS_A_SCRIPT})
            trial = gate.suppose("its API answers only a request from a script", revised)
        if trial.passed:
            return


def _for_every_page(gate: StrategyGate, base: Strategy, api: Api) -> Api:
    """A listing's first page has no number in its address, and so shows nothing of the paging."""
    evidence = gate.evidence
    urls = [*evidence.failing, *(example.page.url for example in evidence.known_good)]
    if not (misfit := next((url for url in urls if not api.address_for(url)), None)):
        return api
    [seen] = gate.fetch([misfit], gate.in_browser(base))
    pair = [api, *_apis(gate, misfit, seen)[:1]]
    general, *particular = sorted(pair, key=lambda one: "{1}" not in one.url)
    return Api(match="|".join(one.match for one in (general, *particular)), url=general.url)


def _apis(gate: StrategyGate, url: str, seen: Fetched) -> list[Api]:
    """For the JSON answers that hold what was recorded, name the page, or are shown by it."""
    known, shown = gate.evidence.values_of(url), [page.url for page in data_calls(seen)]

    def signs(answer: Page) -> tuple[int, bool, bool]:
        held = len(known) - len(missing(known, Document(None, answer.json).text))
        return held, "{1}" in mapping(url, answer.url).url, answer.url in shown

    answers = [
        Page(call.url, call.body, call.content_type)
        for call in seen.api_calls
        if (call.method, call.status) == ("GET", 200) and scrub_url(call.url) == call.url
    ]
    telling = sorted((a for a in answers if a.json and any(signs(a))), key=signs, reverse=True)
    return [mapping(url, answer.url) for answer in telling]


SCROLLS = 10
STRAGGLERS, FIXED_WAITS = 3, (5, 15)  # seconds

Probe = Callable[[StrategyGate, Strategy, Fetched], None]


def run_probes(gate: StrategyGate) -> None:
    """Begins afresh but for what a request carries, since an old click or wait may be the fault."""
    evidence = gate.evidence
    base = Strategy(**evidence.strategy.model_dump(include={"headers", "cookies", "timeout"}))
    seen = look_closely(gate, base)
    outcome = seen.outcome if seen.outcome != "valid" else evidence.outcome
    if seen.outcome == "valid" and not evidence.needs_a_crawl:
        if base != evidence.strategy:
            gate.suppose("the old strategy is in the way", base)
        else:
            gate.suppose("only a browser shows the content", gate.in_browser(base))
    if outcome in ("consent_wall", "empty_shell", "unknown") and not gate.winner:
        base = get_in(gate, base, seen)
        seen = seen if gate.winner else look_closely(gate, base)
        outcome = seen.outcome if seen.outcome != "valid" else "empty_shell"
    for probe in PROBES.get(outcome, ()):
        if not gate.winner:
            probe(gate, base, seen)


def look_closely(gate: StrategyGate, base: Strategy) -> Fetched:
    """The failing page as a browser shows it, where one can tell more than plain HTTP."""
    if gate.evidence.outcome in ("timeout", "rate_limited"):
        return gate.look(base)
    seen = gate.look(gate.in_browser(base))
    return seen if seen.attempts else gate.look(base)


def _wait(gate: StrategyGate, base: Strategy, seen: Fetched) -> None:
    """For the elements if they can be named, since that takes no longer than it must."""
    idea = "the content comes after the network has gone quiet"
    if locator := awaited(gate.evidence, seen.page):
        strategy = gate.in_browser(base, wait_for=locator)
        trial = gate.suppose(idea, strategy)
        if trial.passed or not trial.fetched:
            return
        if (late := trial.fetched[gate.url]).outcome != "valid":
            own_api(gate, base, late)  # a call that came late
            return
        if trial.read.faults:
            revised = strategy.model_copy(update={"wait": STRAGGLERS})
            gate.suppose("the content comes late, and in parts", revised)
            return
    for seconds in FIXED_WAITS:
        if gate.suppose(idea, gate.in_browser(base, wait=seconds)).passed:
            return


def _scroll(gate: StrategyGate, base: Strategy, _: Fetched) -> None:
    """After the wait, since scrolling takes time too, and might pass for that reason alone."""
    gate.suppose("the content loads on scrolling", gate.in_browser(base, scroll=SCROLLS))


def _patience(gate: StrategyGate, base: Strategy, _: Fetched) -> None:
    site, failed = gate.evidence.site, gate.evidence.strategy
    given = (engine.over(site).timeout for engine in site.engines.values())
    timeout = base.timeout or next(filter(None, given), TIMEOUTS["http"])
    longer = failed.model_copy(update={"timeout": min(max(3 * timeout, 15), 300)})
    gate.suppose("the server has become slow", longer)


def _pace(gate: StrategyGate, *_: object) -> None:
    site, failed = gate.evidence.site, gate.evidence.strategy
    delay = max(failed.delay, site.politeness.delay, 0.5)
    for factor in (2, 6):
        slower = failed.model_copy(update={"delay": min(factor * delay, 60)})
        if gate.suppose("the site limits the rate of requests", slower).passed:
            return


SHELL: list[Probe] = [embedded, own_api, _wait, _scroll]
PROBES: dict[str, list[Probe]] = {
    "empty_shell": SHELL,
    "unknown": SHELL,
    "consent_wall": [own_api],
    "timeout": [_patience],
    "rate_limited": [_pace],
}
