"""The built-in hypotheses: for each way of failing, the cheapest remedy first."""

from collections.abc import Callable

from webmend.crawl.fetcher import Fetched
from webmend.project.engines import TIMEOUTS
from webmend.project.strategy import Strategy
from webmend.repair.strategy.bench import Bench
from webmend.repair.strategy.entry import get_in
from webmend.repair.strategy.sources import embedded, own_api
from webmend.repair.strategy.waiting import awaited

SCROLLS = 10
STRAGGLERS, FIXED_WAITS = 3, (5, 15)  # seconds

Probe = Callable[[Bench, Strategy, Fetched], None]


def run_probes(bench: Bench) -> None:
    """Begins afresh but for what a request carries, since an old click or wait may be the fault."""
    trouble = bench.trouble
    base = Strategy(**trouble.strategy.model_dump(include={"headers", "cookies", "timeout"}))
    seen = look_closely(bench, base)
    outcome = seen.outcome if seen.outcome != "valid" else trouble.outcome
    if seen.outcome == "valid" and not trouble.needs_a_crawl:
        if base != trouble.strategy:
            bench.suppose("the old strategy is in the way", base)
        else:
            bench.suppose("only a browser shows the content", bench.in_browser(base))
    if outcome in ("consent_wall", "empty_shell", "unknown") and not bench.winner:
        base = get_in(bench, base, seen)
        seen = seen if bench.winner else look_closely(bench, base)
        outcome = seen.outcome if seen.outcome != "valid" else "empty_shell"
    for probe in PROBES.get(outcome, ()):
        if not bench.winner:
            probe(bench, base, seen)


def look_closely(bench: Bench, base: Strategy) -> Fetched:
    """The failing page as a browser shows it, where one can tell more than plain HTTP."""
    if bench.trouble.outcome in ("timeout", "rate_limited"):
        return bench.look(base)
    seen = bench.look(bench.in_browser(base))
    return seen if seen.attempts else bench.look(base)


def _wait(bench: Bench, base: Strategy, seen: Fetched) -> None:
    """For the elements if they can be named, since that takes no longer than it must."""
    idea = "the content comes after the network has gone quiet"
    if locator := awaited(bench.trouble, seen.page):
        strategy = bench.in_browser(base, wait_for=locator)
        trial = bench.suppose(idea, strategy)
        if trial.passed or not trial.fetched:
            return
        if (late := trial.fetched[bench.url]).outcome != "valid":
            own_api(bench, base, late)  # a call that came late
            return
        if trial.read.faults:
            revised = strategy.model_copy(update={"wait": STRAGGLERS})
            bench.suppose("the content comes late, and in parts", revised)
            return
    for seconds in FIXED_WAITS:
        if bench.suppose(idea, bench.in_browser(base, wait=seconds)).passed:
            return


def _scroll(bench: Bench, base: Strategy, _: Fetched) -> None:
    """After the wait, since scrolling takes time too, and might pass for that reason alone."""
    bench.suppose("the content loads on scrolling", bench.in_browser(base, scroll=SCROLLS))


def _patience(bench: Bench, base: Strategy, _: Fetched) -> None:
    site, failed = bench.trouble.site, bench.trouble.strategy
    given = (engine.over(site).timeout for engine in site.engines.values())
    timeout = base.timeout or next(filter(None, given), TIMEOUTS["http"])
    longer = failed.model_copy(update={"timeout": min(max(3 * timeout, 15), 300)})
    bench.suppose("the server has become slow", longer)


def _pace(bench: Bench, *_: object) -> None:
    site, failed = bench.trouble.site, bench.trouble.strategy
    delay = max(failed.delay, site.politeness.delay, 0.5)
    for factor in (2, 6):
        slower = failed.model_copy(update={"delay": min(factor * delay, 60)})
        if bench.suppose("the site limits the rate of requests", slower).passed:
            return


SHELL: list[Probe] = [embedded, own_api, _wait, _scroll]
PROBES: dict[str, list[Probe]] = {
    "empty_shell": SHELL,
    "unknown": SHELL,
    "consent_wall": [own_api],
    "timeout": [_patience],
    "rate_limited": [_pace],
}
