"""This module runs a strategy repair: a recheck, then skills, built-in probes and the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from webmend.crawl.fetcher import Fetcher
from webmend.history.cases import Alarm, Case, Cases
from webmend.history.ledger import Ledger
from webmend.project import Family, Project
from webmend.project.engines import Engine
from webmend.project.site import Site
from webmend.project.strategy import Strategy
from webmend.repair.evidence import baseline_of
from webmend.repair.health.retrieval import retrieval_alarm
from webmend.repair.known_good import known_good
from webmend.repair.proposers.interface import UnavailableError
from webmend.repair.proposers.model import ModelProposer
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import (
    SAMPLE,
    Hypothesis,
    StrategyGate,
    StrategyStopError,
    StrategyTrial,
)
from webmend.repair.strategy.model import consult, read_candidate
from webmend.repair.strategy.probes import reading_embedded, run_probes, try_hypothesis
from webmend.repair.submission import Submission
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

PAGES, SECONDS = 120, 300  # for one investigation
RETRIEVING = {"consent", "api", "render", "json_ld", "app_state"}  # the probes that give a strategy
UNREACHED_SAMPLE = 2


@dataclass(frozen=True)
class StrategyResult:
    trials: list[StrategyTrial]
    winner: StrategyTrial | None = None
    has_passed: bool = False  # True if the pages are back without any change
    stopped: str = ""  # why nothing further was tried
    postponed: str = ""  # why a proposer that might have helped could not be asked


@contextmanager
def gate_for(evidence: StrategyEvidence) -> Iterator[StrategyGate]:
    project, case = evidence.family.project, evidence.case
    proposers = build_proposers(project.policy().proposers, project, case.id)
    with Fetcher(
        project, case.site, draft=_with_a_browser(evidence.site), trial=True, repeats=True
    ) as fetcher:
        visitor = Visitor(fetcher, FetchBudget(PAGES, SECONDS))
        yield StrategyGate(evidence, visitor, proposers, evidence.failing[0])


def investigate(evidence: StrategyEvidence, candidate: Submission | None = None) -> StrategyResult:
    given = candidate and Hypothesis(
        candidate.author, *read_candidate(candidate.path, evidence.site)
    )
    with gate_for(evidence) as gate:
        try:
            if given:
                gate.attempt(given)
            elif _has_recovered(gate):
                return StrategyResult([], has_passed=True)
            else:
                _propose(gate)
        except (StrategyStopError, BudgetError) as error:
            return StrategyResult(gate.trials, gate.winner, stopped=str(error))
        except UnavailableError as error:
            return StrategyResult(gate.trials, postponed=f"{error} (proposer: model)")
    waiting = (result.postponed for trial in gate.trials if (result := trial.read.repair_result))
    return StrategyResult(gate.trials, gate.winner, postponed=next(filter(None, waiting), ""))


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


def _propose(gate: StrategyGate) -> None:
    follow_skills(gate)
    for proposer in gate.proposers:
        if gate.winner:
            return
        if isinstance(proposer, ModelProposer):
            consult(gate, proposer.client)
        else:
            run_probes(gate)


def _with_a_browser(site: Site) -> Site:
    """Add a browser to a site that has none, in order to see which APIs its pages call."""
    if any(engine.kind == "browser" for engine in site.engines.values()):
        return site
    return site.model_copy(update={"engines": {"browser": Engine(kind="browser")} | site.engines})


def follow_skills(gate: StrategyGate) -> None:
    """Follow the skills that are confirmed to apply and have not failed in this case before."""
    case, library = gate.evidence.case, Library(gate.evidence.family.project)
    signals = observe(gate.visitor, gate.url) if library.folders() else set()
    skills = library.retrieve(signals, case.reason, case_id=case.id)
    for skill in skills:
        _stop_if_told(skill, signals)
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
    return try_hypothesis(gate, Hypothesis(name, finding.summary, strategy))


def open_cases_behind(project: Project, case: Case) -> None:
    """Open cases for unreached families, so that a site-wide wall is repaired in one round."""
    run, cases = case.runs[-1], Cases(project.state)
    rows = Ledger(project.state).query("SELECT DISTINCT family FROM attempts WHERE run = ?", run)
    settled = {row["family"] for row in rows}
    settled |= {c.family for c in cases.all() if c.kind == "strategy" and run in c.runs}
    for name in project.site(case.site).families:
        if name not in settled and (alarm := _unreached_alarm(project, case, name)):
            cases.open("strategy", case.site, name, str(alarm), alarms=[alarm], runs=[run])


def _unreached_alarm(project: Project, case: Case, name: str) -> Alarm | None:
    case = case.model_copy(update={"family": name})
    family = Family(project, case.site, case.family)
    examples = known_good(family, baseline_of(project, case))
    if not (urls := list(dict.fromkeys(example.page.url for example in examples))):
        return None
    with Fetcher(project, case.site, trial=True, repeats=True) as fetcher:
        results = fetcher.fetch_all(urls[:UNREACHED_SAMPLE])
    failed = [fetched for fetched in results if fetched.outcome != "not_found"]
    if not failed or any(fetched.outcome == "valid" for fetched in failed):
        return None
    cause = f"{failed[0].outcome}: {failed[0].reason}"
    detail = f"the crawl never reached it, and its known-good pages fail too ({cause})"
    return retrieval_alarm(family, "unreached", detail, urls)
