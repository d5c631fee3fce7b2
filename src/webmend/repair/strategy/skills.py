"""Skills come first: what has worked on another site is tried before anything is guessed."""

from webmend.project.strategy import Strategy
from webmend.repair.strategy.consent import enter
from webmend.repair.strategy.gate import Hypothesis, StrategyGate, StrategyStopError, StrategyTrial
from webmend.repair.strategy.probes import reading_embedded
from webmend.skills import Library, ProbeResult, Skill, follow, observe

RETRIEVING = {"consent", "api", "render", "json_ld", "app_state"}  # the probes that give a strategy


def follow_skills(gate: StrategyGate) -> None:
    """Only those that are confirmed to apply, and none that has failed in this case before."""
    case, library = gate.evidence.case, Library(gate.evidence.family.project)
    signals = observe(gate.visitor, gate.url) if library.folders() else set()
    skills = library.retrieve(signals, case.reason, case_id=case.id)
    for skill in skills:
        _obey(skill, signals)
    for skill in skills:
        if RETRIEVING.intersection(skill.playbook.checks) and not gate.winner:
            finding = follow(skill, gate.visitor, gate.url, gate.evidence.values_of(gate.url))
            trial = _verify(gate, skill, finding)
            reason, passed = trial.fault or finding.summary, trial.passed
            library.record(skill, passed=passed, reason=reason, site=case.site, case_id=case.id)
            _obey(skill, {finding.outcome or ""})


def _obey(skill: Skill, signals: set[str]) -> None:
    if stop := skill.playbook.stops_at(signals):
        raise StrategyStopError(f"the skill {skill.name} says to stop at {stop}")


def _verify(gate: StrategyGate, skill: Skill, finding: ProbeResult) -> StrategyTrial:
    name = f"skill {skill.name}"
    if finding.found:
        return enter(gate, Hypothesis(name, finding.summary, _strategy_of(gate, finding)))
    return gate.note(name, "it applies", finding.summary)


def _strategy_of(gate: StrategyGate, finding: ProbeResult) -> Strategy:
    strategy = finding.strategy
    if strategy == Strategy():  # the data is in the shell itself
        return reading_embedded(gate, strategy) or strategy
    return gate.over_http(strategy) if strategy.api else strategy
