"""This module finds new selectors for broken targets, without a model."""

from dataclasses import replace
from itertools import repeat

from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.alignment import align
from webmend.learn.built_links import built_targets, find_value
from webmend.learn.choice import ClaimedNodes, choose, proposal_of
from webmend.learn.exact import exactly
from webmend.learn.known_links import links_by_address, next_link
from webmend.learn.profile import Profile
from webmend.learn.ranking import FINALISTS, Ranking
from webmend.learn.targets import scopes_for, scopes_of
from webmend.learn.tasks import Proposal, RepairTask
from webmend.project.selectors import Selector

LEADS_THERE = "these links lead where the known-good ones did"


def relocate(task: RepairTask) -> Proposal:
    """Find a selector for each broken target, where one candidate leads clearly."""
    built = [find_value(task, target) for target in built_targets(task)]
    rest = [t for t in task.targets if not any(t in one.notes for one in built)]
    found = [*built, _relocate(replace(task, targets=rest))] if rest else built
    selectors = {target: selector for one in found for target, selector in one.selectors.items()}
    return Proposal(
        selectors, {target: note for one in found for target, note in one.notes.items()}
    )


def _relocate(task: RepairTask) -> Proposal:
    table, follow = align(task), [t for t in task.targets if t.startswith(FOLLOW)]
    links = {target: one for target in follow if (one := next_link(task, target))}
    # A field that no column holds is searched for once its rows are in place.
    waiting = task.current.schema.fields if ROWS in task.targets and table.notes else ()
    settled = {*table.notes, *links, *waiting}
    rest = _search(replace(task, targets=[t for t in task.targets if t not in settled]))
    for target in (t for t in follow if t not in links):
        is_lost = target not in rest.selectors or task.refused(target)
        if is_lost and (one := links_by_address(task, target)):
            links[target] = one
    notes = table.notes | rest.notes | dict.fromkeys(links, LEADS_THERE)
    return exactly(task, Proposal(table.selectors | rest.selectors | links, notes))


def _search(task: RepairTask) -> Proposal:
    if not task.targets:
        return Proposal()
    choices = {}
    if ROWS in task.targets:
        ranking = _ranking(task, ROWS, None)
        choices[ROWS] = choose(ranking, ranking.candidates(task.refused(ROWS)))
    winner = choices[ROWS].winner if choices else None
    rows = winner.selector if winner else None
    rankings = {t: _ranking(task, t, rows) for t in task.targets if t != ROWS}
    ranked = {t: ranking.candidates(task.refused(t)) for t, ranking in rankings.items()}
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
    for candidate in ranking.candidates(task.refused(target)):
        if any(candidate.answer):
            best.setdefault(candidate.answer, candidate.selector)
    return list(best.values())[:limit]


def _ranking(
    task: RepairTask, target: str, new_rows: Selector | None, finalists: int = FINALISTS
) -> Ranking:
    profile = Profile.of(target, task.current, task.known_good)
    examples = task.examples if profile.target.is_field else task.known_good
    if new_rows and profile.target.is_field:
        scopes = scopes_of(task.changed, repeat(new_rows), examples)
    else:
        scopes = scopes_for(profile.target, task.current, examples, task.changed)
    ranking = Ranking(profile, scopes, finalists)
    for seen in profile.occurrences:
        if seen.selector and ranking.scorers:
            ranking.consider(seen.selector, 0)
    return ranking
