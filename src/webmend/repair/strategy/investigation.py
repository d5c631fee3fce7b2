"""One strategy repair: is it still failing, then skills, built-in probes and the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from webmend.crawl.fetcher import Fetcher
from webmend.project.engines import Engine
from webmend.project.site import Site
from webmend.repair.proposers.interface import UnavailableError
from webmend.repair.proposers.model import ModelProposer
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.strategy.answer import read_candidate
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import (
    PERSON,
    SAMPLE,
    Hypothesis,
    StrategyGate,
    StrategyStopError,
    StrategyTrial,
)
from webmend.repair.strategy.model import consult
from webmend.repair.strategy.probes import run_probes
from webmend.repair.strategy.skills import follow_skills
from webmend.skills import BudgetError, FetchBudget, Visitor

PAGES, SECONDS = 120, 300  # for one investigation


@dataclass(frozen=True)
class StrategyResult:
    trials: list[StrategyTrial]
    winner: StrategyTrial | None = None
    has_passed: bool = False  # the pages are back, with no change
    stopped: str = ""  # why nothing further was tried
    postponed: str = ""  # why a proposer that might have helped could not be asked


@contextmanager
def bench_for(evidence: StrategyEvidence) -> Iterator[StrategyGate]:
    project, case = evidence.family.project, evidence.case
    proposers = build_proposers(project.policy().proposers, project, case.id)
    with Fetcher(project, case.site, draft=_with_a_browser(evidence.site), trial=True) as fetcher:
        visitor = Visitor(fetcher, FetchBudget(PAGES, SECONDS))
        yield StrategyGate(evidence, visitor, proposers, evidence.failing[0])


def investigate(evidence: StrategyEvidence, candidate: Path | None = None) -> StrategyResult:
    given = candidate and Hypothesis(PERSON, *read_candidate(candidate, evidence.site))
    with bench_for(evidence) as gate:
        try:
            if given:
                gate.attempt(given)
            elif _has_passed(gate):
                return StrategyResult([], has_passed=True)
            else:
                _propose(gate)
        except (StrategyStopError, BudgetError) as error:
            return StrategyResult(gate.trials, gate.winner, stopped=str(error))
        except UnavailableError as error:
            return StrategyResult(gate.trials, postponed=f"model: {error}")
    waiting = (
        trial.read.repair_result.postponed for trial in gate.trials if trial.read.repair_result
    )
    return StrategyResult(gate.trials, gate.winner, postponed=next(filter(None, waiting), ""))


def _has_passed(gate: StrategyGate) -> bool:
    """If it has not, the bench is left with a URL that still fails."""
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
    """A site that crawls without one is still watched in one, to learn what its pages call."""
    if any(engine.kind == "browser" for engine in site.engines.values()):
        return site
    return site.model_copy(update={"engines": {"browser": Engine(kind="browser")} | site.engines})
