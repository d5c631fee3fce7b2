"""Skills come first: what has worked on another site is tried before anything is guessed."""

from webmend.project.strategy import Strategy
from webmend.repair.strategy.bench import Bench, Hypothesis, StopError, Trial
from webmend.repair.strategy.entry import enter
from webmend.repair.strategy.sources import reading_embedded
from webmend.skills import Finding, Library, Skill, follow, observe

RETRIEVING = {"consent", "api", "render", "json_ld", "app_state"}  # the probes that give a strategy


def follow_skills(bench: Bench) -> None:
    """Only those that are confirmed to apply, and none that has failed in this case before."""
    case, library = bench.trouble.case, Library(bench.trouble.family.project)
    signals = observe(bench.visitor, bench.url) if library.folders() else set()
    skills = library.retrieve(signals, case.reason, case_id=case.id)
    for skill in skills:
        _obey(skill, signals)
    for skill in skills:
        if RETRIEVING.intersection(skill.playbook.checks) and not bench.winner:
            finding = follow(skill, bench.visitor, bench.url, bench.trouble.values_of(bench.url))
            trial = _verify(bench, skill, finding)
            reason, passed = trial.fault or finding.summary, trial.passed
            library.record(skill, passed=passed, reason=reason, site=case.site, case_id=case.id)
            _obey(skill, {finding.outcome or ""})


def _obey(skill: Skill, signals: set[str]) -> None:
    if stop := skill.playbook.stops_at(signals):
        raise StopError(f"the skill {skill.name} says to stop at {stop}")


def _verify(bench: Bench, skill: Skill, finding: Finding) -> Trial:
    name = f"skill {skill.name}"
    if finding.found:
        return enter(bench, Hypothesis(name, finding.summary, _strategy_of(bench, finding)))
    return bench.note(name, "it applies", finding.summary)


def _strategy_of(bench: Bench, finding: Finding) -> Strategy:
    strategy = finding.strategy
    if strategy == Strategy():  # the data is in the shell itself
        return reading_embedded(bench, strategy) or strategy
    return bench.over_http(strategy) if strategy.api else strategy
