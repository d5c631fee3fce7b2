"""This module finds new selectors for broken targets, without a model."""

from dataclasses import replace
from itertools import repeat

from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.alignment import align
from webmend.learn.choice import ClaimedNodes, choose, proposal_of
from webmend.learn.profile import Profile
from webmend.learn.ranking import FINALISTS, Ranking
from webmend.learn.targets import scopes_for, scopes_of
from webmend.learn.tasks import Proposal, RepairTask
from webmend.project.selectors import Selector


def relocate(task: RepairTask) -> Proposal:
    """Find a selector for each broken target, where one candidate leads clearly."""
    if ROWS not in task.targets or not (aligned := align(task)):
        return _relocate(task)
    links = [target for target in task.targets if target.startswith(FOLLOW)]
    rest = _relocate(replace(task, targets=links))
    return Proposal(aligned.selectors | rest.selectors, aligned.notes | rest.notes)


def _relocate(task: RepairTask) -> Proposal:
    choices = {}
    if ROWS in task.targets:
        ranking = _ranking(task, ROWS, None)
        choices[ROWS] = choose(ranking, ranking.candidates(_refused(task, ROWS)))
    winner = choices[ROWS].winner if choices else None
    rows = winner.selector if winner else None
    rankings = {t: _ranking(task, t, rows) for t in task.targets if t != ROWS}
    ranked = {t: ranking.candidates(_refused(task, t)) for t, ranking in rankings.items()}
    claims = ClaimedNodes(task)
    # The best scores go first, so that a field that is gone cannot take its neighbour's value.
    for target in sorted(ranked, key=lambda t: -max((c.score for c in ranked[t]), default=0)):
        checked = [claims.check(target, candidate) for candidate in ranked[target]]
        choices[target] = choose(rankings[target], checked)
        claims.add(target, choices[target].winner)
    return proposal_of({target: choices[target] for target in task.targets})


def shortlist(task: RepairTask, target: str, limit: int) -> list[Selector]:
    """Return the best selector for each of the likeliest answers, however low they score."""
    rows = None
    if ROWS in task.targets and target in task.current.schema.fields:
        rows = next(iter(shortlist(task, ROWS, 1)), None)
    ranking = _ranking(task, target, rows, max(FINALISTS, 2 * limit))
    best: dict[object, Selector] = {}
    for candidate in ranking.candidates(_refused(task, target)):
        if any(candidate.answer):
            best.setdefault(candidate.answer, candidate.selector)
    return list(best.values())[:limit]


def _ranking(
    task: RepairTask, target: str, new_rows: Selector | None, finalists: int = FINALISTS
) -> Ranking:
    profile = Profile.of(target, task.current, task.known_good)
    if new_rows and profile.target.is_field:
        scopes = scopes_of(task.changed, repeat(new_rows), task.known_good)
    else:
        scopes = scopes_for(profile.target, task.current, task.known_good, task.changed)
    ranking = Ranking(profile, scopes, finalists)
    for seen in profile.occurrences:
        if seen.selector and ranking.scorers:
            ranking.consider(seen.selector, 0)
    return ranking


def _refused(task: RepairTask, target: str) -> list[Selector]:
    return [refusal.selector for refusal in task.refusals if refusal.target == target]
