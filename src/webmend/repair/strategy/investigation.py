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
from webmend.repair.strategy.bench import PERSON, SAMPLE, Bench, Hypothesis, StopError, Trial
from webmend.repair.strategy.model import consult
from webmend.repair.strategy.probes import run_probes
from webmend.repair.strategy.skilled import follow_skills
from webmend.repair.strategy.trouble import Trouble
from webmend.skills import Budget, BudgetError, Visitor

PAGES, SECONDS = 120, 300  # for one investigation


@dataclass(frozen=True)
class Inquiry:
    trials: list[Trial]
    winner: Trial | None = None
    has_passed: bool = False  # the pages are back, with no change
    stopped: str = ""  # why nothing further was tried
    postponed: str = ""  # why a proposer that might have helped could not be asked


@contextmanager
def bench_for(trouble: Trouble) -> Iterator[Bench]:
    project, case = trouble.family.project, trouble.case
    proposers = build_proposers(project.policy().proposers, project, case.id)
    with Fetcher(project, case.site, draft=_with_a_browser(trouble.site), trial=True) as fetcher:
        visitor = Visitor(fetcher, Budget(PAGES, SECONDS))
        yield Bench(trouble, visitor, proposers, trouble.failing[0])


def investigate(trouble: Trouble, candidate: Path | None = None) -> Inquiry:
    given = candidate and Hypothesis(PERSON, *read_candidate(candidate, trouble.site))
    with bench_for(trouble) as bench:
        try:
            if given:
                bench.attempt(given)
            elif _has_passed(bench):
                return Inquiry([], has_passed=True)
            else:
                _propose(bench)
        except (StopError, BudgetError) as error:
            return Inquiry(bench.trials, bench.winner, stopped=str(error))
        except UnavailableError as error:
            return Inquiry(bench.trials, postponed=f"model: {error}")
    waiting = (trial.read.mending.postponed for trial in bench.trials if trial.read.mending)
    return Inquiry(bench.trials, bench.winner, postponed=next(filter(None, waiting), ""))


def _has_passed(bench: Bench) -> bool:
    """If it has not, the bench is left with a URL that still fails."""
    trouble = bench.trouble
    if trouble.needs_a_crawl:
        return False
    back = 0
    for bench.url in trouble.failing[:SAMPLE]:
        outcome = bench.look(trouble.strategy).outcome
        if outcome != "valid" and (outcome != "not_found" or trouble.strategy.api):
            return False
        back += outcome == "valid"
    return back > 0


def _propose(bench: Bench) -> None:
    follow_skills(bench)
    for proposer in bench.proposers:
        if bench.winner:
            return
        if isinstance(proposer, ModelProposer):
            consult(bench, proposer.client)
        else:
            run_probes(bench)


def _with_a_browser(site: Site) -> Site:
    """A site that crawls without one is still watched in one, to learn what its pages call."""
    if any(engine.kind == "browser" for engine in site.engines.values()):
        return site
    return site.model_copy(update={"engines": {"browser": Engine(kind="browser")} | site.engines})
