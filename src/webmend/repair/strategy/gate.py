"""This gate replays a strategy: its pages must be valid and read rightly, and lead on as before."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from webmend.crawl.fetcher import Fetched
from webmend.extract import Extractor
from webmend.extract.results import FOLLOW
from webmend.extract.select import select
from webmend.page import Page
from webmend.project.engines import Browsing, language_of
from webmend.project.selectors import Selector, Selectors
from webmend.project.site import Site
from webmend.project.strategy import Strategy
from webmend.repair.proposers.interface import Proposer
from webmend.repair.reach.known import Expected
from webmend.repair.reach.moves import moved_links, starting_at
from webmend.repair.reach.walk import Reach, walk
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.selectors import (
    SelectorOutcome,
    judge_selectors,
    try_selectors,
    with_links_that_matter,
)
from webmend.repair.submission import PERSON
from webmend.skills import Visitor

BUILTIN = "builtin"
SAMPLE, BROWSER_SAMPLE = 6, 3  # of the failing URLs, and as many again of the known-good ones
GONE_SHARE = 0.25
MOST_MOVES = 4  # new patterns in one trial
IN_PLACE, NOT_THERE = (
    "the records are on the page as it is served",
    "the known records are not there",
)
# This matches a choice, such as `yes` or `1`. A visitor's own id is never written to a file.
CHOICE = re.compile(r"[a-z_,:|-]{1,24}\d?|\d{1,2}", re.I)
SENSITIVE = re.compile(r"sess|sid|auth|token|csrf|user|login|key", re.I)
CONSENT = {"click", "cookies"}
WALLS = {
    "blocked": "the site refuses these requests, and webmend evades no block",
    "login_wall": "the site asks for a login, which only a person can put in the site file",
}


class StrategyStopError(Exception):
    """Nothing further may be tried."""


@dataclass(frozen=True)
class Hypothesis:
    proposer: str
    idea: str
    strategy: Strategy
    selectors: Selectors | None = None  # Without these, the proposers repair what fails.
    start: str | None = None  # where the start page is now
    label: str = ""  # of the choice that it makes


@dataclass(frozen=True)
class StrategyTrial:
    hypothesis: Hypothesis
    fault: str = ""
    fetched: dict[str, Fetched] = field(default_factory=dict)  # by URL
    read: SelectorOutcome = field(default_factory=SelectorOutcome)
    reach: Reach | None = None  # if the page led to rows or to other families
    is_replayed: bool = True

    @property
    def passed(self) -> bool:
        return not self.fault


@dataclass
class StrategyGate:
    evidence: StrategyEvidence
    visitor: Visitor
    proposers: Sequence[Proposer]  # They repair selectors for pages that a strategy has changed.
    url: str  # Every idea is tried on this failing URL first.
    site: Site  # with the addresses that the diagnosis has found so far
    trials: list[StrategyTrial] = field(default_factory=list)
    ruled_out: list[str] = field(default_factory=list)  # what needed no trial
    further_check: Callable[[StrategyTrial], str] | None = None
    _expected: Expected | None = None

    @property
    def expected(self) -> Expected:
        if not self._expected or self._expected.url != self.url:
            self._expected = self.evidence.expected(self.url)
        return self._expected

    @property
    def furthest(self) -> StrategyTrial | None:
        """Return the first of the trials that reached the largest part of the list."""
        found = [(len(trial.reach.found), trial) for trial in self.trials if trial.reach]
        count, trial = max(found, key=lambda pair: pair[0], default=(0, None))
        return trial if count else None

    @property
    def sending_only(self) -> Strategy:
        """Return the strategy without its clicks and waits, since they may be the fault."""
        return Strategy(
            **self.evidence.strategy.model_dump(include={"headers", "cookies", "timeout"})
        )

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
            if trial.is_replayed and _settings(trial.hypothesis) == _settings(hypothesis):
                return trial
        objection = self._objection(hypothesis)
        self.trials.append(
            StrategyTrial(hypothesis, objection) if objection else self._replay(hypothesis)
        )
        return self.trials[-1]

    def try_builtin(self, idea: str, strategy: Strategy) -> StrategyTrial:
        return self.attempt(Hypothesis(BUILTIN, idea, strategy))

    def as_it_is(self) -> StrategyTrial:
        return self.try_builtin(IN_PLACE, self.evidence.strategy)

    def confirm(self, read: SelectorOutcome) -> None:
        """Walk the list with selectors that have passed their own gate."""
        trial = StrategyTrial(Hypothesis(BUILTIN, IN_PLACE, self.evidence.strategy), read=read)
        trial = replace(
            trial, fetched={self.url: self.fetch([self.url], self.evidence.strategy)[0]}
        )
        self.trials.append(replace(self._walked(trial), is_replayed=False))

    def rule_out(self, finding: str) -> None:
        self.ruled_out += [] if finding in self.ruled_out else [finding]

    def note(self, proposer: str, idea: str, fault: str) -> StrategyTrial:
        """Record a proposer's turn that gave nothing to replay."""
        hypothesis = Hypothesis(proposer, idea, self.evidence.strategy)
        self.trials.append(StrategyTrial(hypothesis, fault, is_replayed=False))
        return self.trials[-1]

    def in_browser(self, base: Strategy, **actions: object) -> Strategy:
        return base.model_copy(update={"engines": self.visitor.named("browser"), **actions})

    def over_http(self, base: Strategy, **actions: object) -> Strategy:
        plain = dict(Browsing()) | {"engines": self.visitor.named("http")}
        return base.model_copy(update=plain | actions)

    def _uses_browser(self, strategy: Strategy) -> bool:
        engines = self.visitor.fetcher.plan.engines
        return strategy.needs_browser or any(engines[n].kind == "browser" for n in strategy.engines)

    def _objection(self, hypothesis: Hypothesis) -> str:
        evidence, strategy = self.evidence, hypothesis.strategy
        if strategy == evidence.strategy:
            is_all = not (hypothesis.start or hypothesis.selectors)
            return "this is the strategy that failed" if is_all and evidence.failures else ""
        for earlier, why in evidence.turned_down:
            is_alike = hypothesis.proposer != PERSON and _actions(earlier) == _actions(strategy)
            if is_alike or earlier == strategy:
                return f"it was turned down before ({why})"
        if self._uses_browser(strategy) and not evidence.site.browsers:
            return "it needs a browser: add `browser` to the engines in the site file"
        if self._uses_browser(strategy) and evidence.over_budget and not evidence.strategy.engines:
            return "it needs the browser, whose budget runs out: raise that in the site file"
        return ""

    def _replay(self, hypothesis: Hypothesis) -> StrategyTrial:
        strategy, evidence, url = hypothesis.strategy, self.evidence, hypothesis.start or self.url
        first = self.fetch([url], strategy)[0] if hypothesis.start else self.look(strategy)
        trial = StrategyTrial(hypothesis, fetched={url: first})
        if fault := _unretrieved(trial.fetched, strategy):
            return replace(trial, fault=fault)
        # Pages that were valid all along prove nothing by being so, and selectors cannot help.
        is_given = hypothesis.selectors or hypothesis.proposer == PERSON
        if not (evidence.failures or is_given) and first.page and not self._holds(first.page):
            walked = self._walked(replace(trial, read=SelectorOutcome(evidence.current)))
            if not (walked.reach and walked.passed):
                return (
                    walked
                    if walked.reach and walked.reach.found
                    else replace(trial, fault=NOT_THERE)
                )
        urls = [] if hypothesis.start else self._sample(strategy)
        others = dict(zip(urls, self.fetch(urls, strategy), strict=True))
        if self.expected.own.is_a_listing and self.expected.items:  # It may have fewer pages now.
            others = {url: one for url, one in others.items() if one.outcome != "not_found"}
        trial = replace(trial, fetched=trial.fetched | others)
        if fault := _unretrieved(trial.fetched, strategy):
            return replace(trial, fault=fault)
        trial = self._read(trial, evidence.current) if evidence.current else trial
        check = self.further_check
        return replace(trial, fault=check(trial)) if check and trial.passed else trial

    def _holds(self, page: Page) -> bool:
        expected = self.expected
        return expected.is_named_on(page) if expected.items else expected.is_on(page)

    def _read(self, trial: StrategyTrial, current: Extractor) -> StrategyTrial:
        """Find selectors for a trial's pages that pass their gate, and reach the known records."""
        pages, version, failed = valid_pages(trial.fetched), trial.hypothesis.selectors, []
        for examples in with_links_that_matter(self.evidence.known_good, self.expected):
            if version:
                read = judge_selectors(current, examples, pages, version)
            else:
                proposers, has_moved = self._proposers_for(trial), bool(trial.hypothesis.start)
                read = try_selectors(current, examples, pages, proposers, has_moved=has_moved)
            faults = [f"{target.lstrip(':')}: {why}" for target, why in read.faults.items()]
            tried = replace(trial, fault="; ".join(faults[:3]), read=read)
            if (tried := self._walked(tried) if tried.passed else tried).passed:
                return tried
            failed.append(tried)
            if any(not target.startswith(FOLLOW) for target in read.faults):
                break
        return max(failed, key=lambda one: len(one.reach.found) if one.reach else 0)

    def _proposers_for(self, trial: StrategyTrial) -> Sequence[Proposer]:
        """A model sees the case's own pages in the selector repair, and need not be paid twice."""
        is_own = self.evidence.family.name == self.evidence.case.family
        is_asked = is_own and trial.hypothesis.idea == IN_PLACE
        return [one for one in self.proposers if not (is_asked and one.name == "model")]

    def _walked(self, trial: StrategyTrial) -> StrategyTrial:
        """Walk the list, and let the families take the addresses that their pages have now."""
        expected, extractor, start = self.expected, trial.read.extractor, trial.hypothesis.start
        if not (extractor and expected.items):
            return trial
        fetch = partial(self.fetch, strategy=trial.hypothesis.strategy)
        site = self.site
        if start and start not in site.start_urls:
            site = starting_at(site, expected.family, self.url, start, fetch)
        following = partial(walk, expected, start or self.url, extractor=extractor, fetch=fetch)
        reach = following(site)
        for _ in range(MOST_MOVES):
            if reach.is_whole or not any(map(expected.is_named_on, reach.pages)):
                break
            sampling = partial(self._fetch_elsewhere, trial.hypothesis.strategy)
            wider = map(following, moved_links(reach, sampling))
            if not (better := next((one for one in wider if one.is_beyond(reach)), None)):
                break
            reach = better
        return replace(trial, fault="" if reach.is_enough else str(reach), reach=reach)

    def _fetch_elsewhere(self, strategy: Strategy, urls: Sequence[str]) -> list[Fetched]:
        """Fetch pages of an unknown family, for which a list's own actions would be wasted."""
        kept = {
            "headers",
            "cookies",
            "frames",
            "shadow_roots",
            *([] if strategy.scroll else ["click"]),
        }
        return self.fetch(urls, Strategy(**strategy.model_dump(include=kept)))

    def _sample(self, strategy: Strategy) -> list[str]:
        evidence, size = self.evidence, BROWSER_SAMPLE if self._uses_browser(strategy) else SAMPLE
        known = [example.page.url for example in evidence.known_good]
        if evidence.family.name != evidence.case.family:  # Its known addresses may be gone.
            known = [url for url in known if url in evidence.failing]
        unknown = [url for url in evidence.failing if url not in known]
        failing = [*unknown, *evidence.failing][:size]
        known = [url for url in dict.fromkeys(known) if url not in failing][:size]
        return list(dict.fromkeys([*failing, *known]))


def _settings(hypothesis: Hypothesis) -> object:
    return hypothesis.strategy, hypothesis.selectors, hypothesis.start


def cookies_chosen(before: Fetched, after: Fetched) -> dict[str, str]:
    """Return the cookies that a click has left, where they can be written into a strategy."""
    return {
        name: value
        for name, value in after.cookies.items()
        if before.cookies.get(name) != value
        if CHOICE.fullmatch(value) and not SENSITIVE.search(name)
    }


def valid_pages(fetched: dict[str, Fetched]) -> list[Page]:
    return [f.valid_page.scrubbed() for f in fetched.values() if f.valid_page]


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
