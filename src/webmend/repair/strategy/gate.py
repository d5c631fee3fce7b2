"""This gate replays a strategy: its pages must be valid, and selectors must read them rightly."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from webmend.crawl.fetcher import Fetched
from webmend.extract import Extractor
from webmend.extract.select import select
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.engines import language_of
from webmend.project.selectors import Selector
from webmend.project.strategy import Strategy
from webmend.repair.drift import broken_targets
from webmend.repair.gate import examine
from webmend.repair.mend import mend
from webmend.repair.proposers.interface import Proposer
from webmend.repair.results import RepairEvidence, RepairResult
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.submission import PERSON
from webmend.skills import Visitor

BUILTIN = "builtin"
SAMPLE, BROWSER_SAMPLE = 6, 3  # of the failing URLs, and as many again of the known-good ones
GONE_SHARE = 0.25
CONSENT = {"click", "cookies"}
WALLS = {
    "blocked": "the site refuses these requests, and webmend evades no block",
    "login_wall": "the site asks for a login, which only a person can put in the site file",
}


@dataclass(frozen=True)
class SelectorOutcome:
    extractor: Extractor | None = None  # the version that reads the pages rightly
    faults: dict[str, str] = field(default_factory=dict)  # by target, if none does
    notes: list[str] = field(default_factory=list)
    # These two are set if the pages need new selectors.
    evidence: RepairEvidence | None = None
    repair_result: RepairResult | None = None


def try_selectors(
    current: Extractor, known_good: list[Example], pages: list[Page], proposers: Sequence[Proposer]
) -> SelectorOutcome:
    """Read the pages with the current selectors, and have the proposers repair any that fail."""
    verdict = examine(current, known_good, pages, current)
    faults = broken_targets(current, known_good, pages) | verdict.faults
    if not (faults and known_good):
        return SelectorOutcome(current, faults, verdict.warnings)
    evidence = RepairEvidence(current, list(faults), known_good, pages)
    result = mend(evidence, proposers)
    if result.complete and result.candidate:
        repaired = replace(current, selectors=result.candidate)
        return SelectorOutcome(repaired, {}, result.verdict.warnings, evidence, result)
    left = {t: f"{faults.get(t, 'it fails')} ({why})" for t, why in result.unrepaired.items()}
    if not (left or result.verdict.faults):  # What looked broken was confirmed to work.
        return SelectorOutcome(current, {}, verdict.warnings)
    return SelectorOutcome(None, left or result.verdict.faults, repair_result=result)


class StrategyStopError(Exception):
    """Nothing further may be tried."""


@dataclass(frozen=True)
class Hypothesis:
    proposer: str
    idea: str
    strategy: Strategy


@dataclass(frozen=True)
class StrategyTrial:
    hypothesis: Hypothesis
    fault: str = ""
    fetched: dict[str, Fetched] = field(default_factory=dict)  # by URL
    read: SelectorOutcome = field(default_factory=SelectorOutcome)

    @property
    def passed(self) -> bool:
        return not self.fault


@dataclass
class StrategyGate:
    evidence: StrategyEvidence
    visitor: Visitor
    proposers: Sequence[Proposer]  # They repair selectors for pages that a strategy has changed.
    url: str  # Every idea is tried on this failing URL first.
    trials: list[StrategyTrial] = field(default_factory=list)

    @property
    def winner(self) -> StrategyTrial | None:
        return next((trial for trial in self.trials if trial.passed), None)

    def look(self, strategy: Strategy) -> Fetched:
        """Fetch the failing URL, and stop at a block or login. An API may only lack a header."""
        [fetched] = self.fetch([self.url], strategy)
        if fetched.outcome in WALLS and not strategy.api:
            raise StrategyStopError(
                f"{WALLS[fetched.outcome]} ({fetched.outcome}: {fetched.reason})"
            )
        return fetched

    def fetch(self, urls: Sequence[str], strategy: Strategy) -> list[Fetched]:
        """Fetch with the engines that a crawl would try, ignoring what the router has learnt."""
        engines = self.evidence.site.engines
        usable = [n for n in engines if engines[n].kind == "browser" or not strategy.needs_browser]
        names = strategy.engines or sorted(usable or engines, key=lambda name: engines[name].cost)
        return self.visitor.get_all(urls, strategy.model_copy(update={"engines": names}))

    def attempt(self, hypothesis: Hypothesis) -> StrategyTrial:
        """Try a strategy once, however many proposers suggest it."""
        for trial in self.trials:
            if trial.hypothesis.strategy == hypothesis.strategy:
                return trial
        objection = self._objection(hypothesis)
        self.trials.append(
            StrategyTrial(hypothesis, objection) if objection else self._replay(hypothesis)
        )
        return self.trials[-1]

    def try_builtin(self, idea: str, strategy: Strategy) -> StrategyTrial:
        return self.attempt(Hypothesis(BUILTIN, idea, strategy))

    def note(self, proposer: str, idea: str, fault: str) -> StrategyTrial:
        """Record a proposer's turn that gave nothing to replay."""
        self.trials.append(StrategyTrial(Hypothesis(proposer, idea, self.evidence.strategy), fault))
        return self.trials[-1]

    def in_browser(self, base: Strategy, **actions: object) -> Strategy:
        return base.model_copy(update={"engines": self.visitor.named("browser"), **actions})

    def over_http(self, base: Strategy, **actions: object) -> Strategy:
        plain = {"engines": self.visitor.named("http"), "click": [], "wait_for": None}
        return base.model_copy(update=plain | actions)

    def _uses_browser(self, strategy: Strategy) -> bool:
        engines = self.visitor.fetcher.plan.engines
        return strategy.needs_browser or any(engines[n].kind == "browser" for n in strategy.engines)

    def _objection(self, hypothesis: Hypothesis) -> str:
        evidence, strategy = self.evidence, hypothesis.strategy
        if strategy == evidence.strategy:
            return "this is the strategy that failed"
        for earlier, why in evidence.turned_down:
            is_alike = hypothesis.proposer != PERSON and _actions(earlier) == _actions(strategy)
            if is_alike or earlier == strategy:
                return f"it was turned down before ({why})"
        has_browser = any(engine.kind == "browser" for engine in evidence.site.engines.values())
        if self._uses_browser(strategy) and not has_browser:
            return "it needs a browser: add `browser` to the engines in the site file"
        if self._uses_browser(strategy) and evidence.over_budget and not evidence.strategy.engines:
            return "it needs the browser, whose budget runs out: raise that in the site file"
        return ""

    def _replay(self, hypothesis: Hypothesis) -> StrategyTrial:
        strategy, evidence = hypothesis.strategy, self.evidence
        fetched = {self.url: self.look(strategy)}
        if fault := _unretrieved(fetched, strategy):
            return StrategyTrial(hypothesis, fault, fetched)
        urls = self._sample(strategy)
        fetched |= zip(urls, self.fetch(urls, strategy), strict=True)
        if fault := _unretrieved(fetched, strategy):
            return StrategyTrial(hypothesis, fault, fetched)
        if not evidence.current:
            return StrategyTrial(hypothesis, "", fetched)
        result = try_selectors(
            evidence.current, evidence.known_good, valid_pages(fetched), self.proposers
        )
        faults = [f"{target.lstrip(':')}: {why}" for target, why in result.faults.items()]
        return StrategyTrial(hypothesis, "; ".join(faults[:3]), fetched, result)

    def _sample(self, strategy: Strategy) -> list[str]:
        size = BROWSER_SAMPLE if self._uses_browser(strategy) else SAMPLE
        known = [example.page.url for example in self.evidence.known_good]
        unknown = [url for url in self.evidence.failing if url not in known]
        failing = [*unknown, *self.evidence.failing][:size]
        known = [url for url in dict.fromkeys(known) if url not in failing][:size]
        return list(dict.fromkeys([*failing, *known]))


def valid_pages(fetched: dict[str, Fetched]) -> list[Page]:
    return [f.page.scrubbed() for f in fetched.values() if f.page and f.outcome == "valid"]


def _unretrieved(fetched: dict[str, Fetched], strategy: Strategy) -> str:
    """Say why retrieval failed, if it did. A few pages may have gone since they were recorded."""
    gone = sum(one.outcome == "not_found" for one in fetched.values())
    excused = ("valid", "not_found") if gone <= GONE_SHARE * len(fetched) else ("valid",)
    for url, one in fetched.items():
        if one.outcome not in excused:
            return f"{url}: {one.outcome}: {one.reason}"
    if locator := strategy.wait_for:
        awaited = Selector.model_validate({language_of(locator): locator})
        for page in valid_pages(fetched):
            if not select(awaited, page):
                return f"{page.url}: {locator} never appears, so the wait takes the whole timeout"
    return ""


def _actions(strategy: Strategy) -> set[str]:
    """Name a strategy's kinds of action. All ways to consent, or to wait, count as the same."""
    given = strategy.model_dump(exclude_defaults=True, exclude={"format", "engines"})
    return {"consent"} if given.keys() & CONSENT else {key.removesuffix("_for") for key in given}
