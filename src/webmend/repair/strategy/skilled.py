"""Skills come first: what has worked on another site is tried before anything is guessed."""

from webmend.project.strategy import Strategy
from webmend.repair.strategy.bench import Bench, Hypothesis, StopError, Trial
from webmend.repair.strategy.probes import embedded_marker
from webmend.skills import Finding, Library, Skill, follow, observe


def follow_skills(bench: Bench) -> None:
    """Only those that are confirmed to apply, and none that has failed in this case before."""
    trouble, case = bench.trouble, bench.trouble.case
    library = Library(trouble.family.project)
    if not library.folders():
        return
    signals = observe(bench.visitor, bench.url)
    for skill in library.retrieve(signals, case.reason, case_id=case.id):
        if stop := skill.playbook.stops_at(signals):
            raise StopError(f"the skill {skill.name} says to stop at {stop}")
        if skill.playbook.checks and _is_about_retrieval(skill):
            trial = _follow(bench, skill)
            reason = trial.fault or trial.hypothesis.idea
            library.record(
                skill, passed=trial.passed, reason=reason, site=case.site, case_id=case.id
            )
            if trial.passed:
                return


def _is_about_retrieval(skill: Skill) -> bool:
    return not {"consent", "api", "render", "json_ld", "app_state"}.isdisjoint(
        skill.playbook.checks
    )


def _follow(bench: Bench, skill: Skill) -> Trial:
    finding = follow(skill, bench.visitor, bench.url, bench.trouble.values_of(bench.url))
    name = f"skill {skill.name}"
    if finding.found:
        return bench.attempt(Hypothesis(name, finding.summary, _strategy_of(bench, finding)))
    hypothesis = Hypothesis(name, skill.front.description, bench.trouble.strategy)
    bench.trials.append(Trial(hypothesis, finding.summary))
    return bench.trials[-1]


def _strategy_of(bench: Bench, finding: Finding) -> Strategy:
    """Data that was found in a shell needs a marker, or the page check would refuse the page."""
    over_http = {"engines": bench.visitor.named("http")}
    if finding.strategy.api:
        return finding.strategy.model_copy(update=over_http)
    page = bench.visitor.get(bench.url).page
    if finding.strategy == Strategy() and page and (marker := embedded_marker(bench, page)):
        return Strategy(markers=[marker]).model_copy(update=over_http)
    return finding.strategy
