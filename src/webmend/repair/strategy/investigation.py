"""This module finds one family's way: a recheck, then skills, built-in probes and the model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from webmend.crawl.fetcher import Fetched, Fetcher
from webmend.page.controls import has_scripts, options_on
from webmend.project import Project
from webmend.project.engines import Engine
from webmend.project.site import Site
from webmend.project.strategy import Strategy
from webmend.repair.proposers.interface import UnavailableError
from webmend.repair.proposers.model import ModelProposer
from webmend.repair.strategy.choices import UnclearChoiceError, changed_values, try_choices
from webmend.repair.strategy.gate import (
    SAMPLE,
    Hypothesis,
    StrategyGate,
    StrategyStopError,
    StrategyTrial,
)
from webmend.repair.strategy.listings import rest_of_the_list
from webmend.repair.strategy.model import consult
from webmend.repair.strategy.probes import (
    look_behind,
    own_api,
    reading_embedded,
    run_probes,
    try_hypothesis,
)
from webmend.repair.submission import ASSISTANT
from webmend.skills import (
    BudgetError,
    FetchBudget,
    Library,
    ProbeResult,
    Skill,
    Visitor,
    follow,
    observe,
)

PAGES, SECONDS = 120, 300  # for one family
RETRIEVING = {"consent", "api", "render", "json_ld", "app_state"}  # the probes that give a strategy
MAY_BE_A_CHOOSER = ("valid", "not_found", "consent_wall", "empty_shell", "unknown")


@dataclass(frozen=True)
class StrategyResult:
    trials: list[StrategyTrial]
    winner: StrategyTrial | None = None
    has_passed: bool = False  # True if the pages are back without any change
    stopped: str = ""  # why nothing further was tried
    is_for_a_person: bool = False  # True if it stopped at a choice that changes the data
    postponed: str = ""  # why a proposer that might have helped could not be asked
    ruled_out: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, gate: StrategyGate, **facts: Any) -> Self:
        return cls([*gate.trials], gate.winner, ruled_out=[*gate.ruled_out], **facts)


def fresh_budget() -> FetchBudget:
    return FetchBudget(PAGES, SECONDS)


@contextmanager
def visitor_for(project: Project, site: str) -> Iterator[Visitor]:
    draft = _with_a_browser(project.site(site))
    with Fetcher(project, site, draft=draft, trial=True, repeats=True) as fetcher:
        yield Visitor(fetcher, fresh_budget())


def investigate(
    gate: StrategyGate, given: Hypothesis | None = None, first: Sequence[Hypothesis] = ()
) -> StrategyResult:
    """Try only what is `given`, or else all that is known, beginning with those in `first`."""
    try:
        if given:
            if given.proposer == ASSISTANT:  # Only a person may choose a region that changes data.
                gate.further_check = partial(changed_values, gate)
            gate.attempt(given)
        elif gate.evidence.failures and _has_recovered(gate):
            return StrategyResult([], has_passed=True)
        elif not any(gate.attempt(hypothesis).passed for hypothesis in first):
            _propose(gate, first[0].strategy if first else gate.sending_only)
    except (StrategyStopError, BudgetError) as error:
        is_for_a_person = isinstance(error, UnclearChoiceError)
        return StrategyResult.of(gate, stopped=str(error), is_for_a_person=is_for_a_person)
    except UnavailableError as error:
        return StrategyResult.of(gate, postponed=f"{error} (proposer: model)")
    waiting = (result.postponed for trial in gate.trials if (result := trial.read.repair_result))
    return StrategyResult.of(gate, postponed=next(filter(None, waiting), ""))


def _has_recovered(gate: StrategyGate) -> bool:
    """Tell whether the pages are back. If not, leave `gate.url` at a URL that still fails."""
    evidence = gate.evidence
    if evidence.needs_a_crawl:
        return False
    back = 0
    for gate.url in evidence.failing[:SAMPLE]:
        outcome = gate.look(evidence.strategy).outcome
        if outcome != "valid" and (outcome != "not_found" or evidence.strategy.api):
            return False
        back += outcome == "valid"
    return back > 0


def _propose(gate: StrategyGate, base: Strategy) -> None:
    served = None if gate.evidence.failures else gate.look(gate.evidence.strategy)
    if served and served.outcome == "valid":
        _for_a_valid_page(gate, base, served)
        return
    skills = _skills_for(gate)
    # A skill or a probe for consent would take any choice, so the known values make it first.
    if chosen := _choose(gate, base):
        base, skills = chosen, []
    _follow_skills(gate, skills)
    rest_of_the_list(gate)
    for proposer in gate.proposers:
        if gate.winner:
            return
        if isinstance(proposer, ModelProposer):
            consult(gate, proposer.client)
        else:
            run_probes(gate, base)


def _for_a_valid_page(gate: StrategyGate, base: Strategy, served: Fetched) -> None:
    evidence = gate.evidence
    is_unread = served.page and evidence.current and evidence.current(served.page).problems
    if is_unread and served.api_calls:  # It needs new selectors anyway, so they may be cheap ones.
        own_api(gate, base, served)
    if not (gate.winner or gate.as_it_is().passed):
        base = _choose(gate, base) or base
    if not gate.winner:
        look_behind(gate, base)


def _choose(gate: StrategyGate, base: Strategy) -> Strategy | None:
    if gate.evidence.outcome not in MAY_BE_A_CHOOSER or not gate.expected.records:
        return None
    seen = gate.look(base)
    if not (page := seen.page) or seen.outcome not in MAY_BE_A_CHOOSER:
        return None
    if seen.outcome == "valid" and not options_on(page) and has_scripts(page):
        page = gate.look(gate.in_browser(base)).page or page
    return None if gate.expected.is_named_on(page) else try_choices(gate, base, page)


def _with_a_browser(site: Site) -> Site:
    """Add a browser to a site that has none, in order to see which APIs its pages call."""
    if site.browsers:
        return site
    return site.model_copy(update={"engines": {"browser": Engine(kind="browser")} | site.engines})


def _skills_for(gate: StrategyGate) -> list[Skill]:
    """Return the skills that are confirmed to apply and have not failed in this case before."""
    case, library = gate.evidence.case, Library(gate.evidence.family.project)
    signals = observe(gate.visitor, gate.url) if library.folders() else set()
    skills = library.retrieve(signals, case.reason, case_id=case.id)
    for skill in skills:
        _stop_if_told(skill, signals)
    return skills


def _follow_skills(gate: StrategyGate, skills: list[Skill]) -> None:
    case, library = gate.evidence.case, Library(gate.evidence.family.project)
    for skill in skills:
        if RETRIEVING.intersection(skill.playbook.checks) and not gate.winner:
            finding = follow(skill, gate.visitor, gate.url, gate.evidence.values_of(gate.url))
            trial = _verify(gate, skill, finding)
            reason, passed = trial.fault or finding.summary, trial.passed
            library.record(skill, passed=passed, reason=reason, site=case.site, case_id=case.id)
            _stop_if_told(skill, {finding.outcome or ""})


def _stop_if_told(skill: Skill, signals: set[str]) -> None:
    if stop := skill.playbook.stops_at(signals):
        raise StrategyStopError(f"the skill {skill.name} says to stop at {stop}")


def _verify(gate: StrategyGate, skill: Skill, finding: ProbeResult) -> StrategyTrial:
    name = f"skill {skill.name}"
    if not finding.found:
        return gate.note(name, "it applies", finding.summary)
    strategy = gate.over_http(finding.strategy) if finding.strategy.api else finding.strategy
    if strategy == Strategy():  # The data is in the shell itself.
        strategy = reading_embedded(gate, strategy) or strategy
    is_consent = strategy.click or strategy.cookies
    cause = "the site now asks for consent, and" if is_consent else "the records are now in"
    return try_hypothesis(gate, Hypothesis(name, f"{cause} {finding.summary}", strategy))
