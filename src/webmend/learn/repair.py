"""The proposer that needs no model: it ranks selectors, and answers when one leads clearly."""

from collections.abc import Sequence

from webmend.extract.results import ROWS
from webmend.learn.choice import ClaimedNodes, choose, proposal_of
from webmend.learn.profile import Profile
from webmend.learn.ranking import FINALISTS, Ranking
from webmend.learn.targets import SearchScope, layout_of, page_scope, row_scopes
from webmend.learn.tasks import Example, Proposal, RepairTask
from webmend.page import Page
from webmend.project.selectors import Selector

PAGES = 12
MAX_ROW_SCOPES = 60


def relocate(task: RepairTask) -> Proposal:
    """Find a selector for each broken target, where one candidate leads clearly."""
    choices = {}
    if ROWS in task.targets:
        ranking = _ranking(task, ROWS, None)
        choices[ROWS] = choose(ranking, ranking.candidates(_refused(task, ROWS)))
    winner = choices[ROWS].winner if choices else None
    rows = winner.selector if winner else None
    rankings = {t: _ranking(task, t, rows) for t in task.targets if t != ROWS}
    ranked = {t: ranking.candidates(_refused(task, t)) for t, ranking in rankings.items()}
    claims = ClaimedNodes(task)
    # The surest go first, so that a field that is gone cannot take its neighbour's value.
    for target in sorted(ranked, key=lambda t: -max((c.score for c in ranked[t]), default=0)):
        choices[target] = choose(rankings[target], claims.free(target, ranked[target]))
        claims.add(target, choices[target].winner)
    return proposal_of({target: choices[target] for target in task.targets})


def shortlist(task: RepairTask, target: str, limit: int) -> list[Selector]:
    """The best selector for each of the likeliest answers, even when none is sure enough."""
    rows = None
    if ROWS in task.targets and target in task.current.schema.fields:
        rows = next(iter(shortlist(task, ROWS, 1)), None)
    ranking = _ranking(task, target, rows, max(FINALISTS, 2 * limit))
    best: dict[object, Selector] = {}
    for candidate in ranking.candidates(_refused(task, target)):
        if any(candidate.answer):
            best.setdefault(candidate.answer, candidate.selector)
    return list(best.values())[:limit]


def scopes_of(
    pages: Sequence[Page], rows: Sequence[Selector | None], examples: Sequence[Example]
) -> list[SearchScope]:
    scopes = []
    for page, selector in zip(pages[:PAGES], rows, strict=False):
        scopes += row_scopes(page, selector, examples) if selector else [page_scope(page, examples)]
    return scopes[:MAX_ROW_SCOPES]


def _ranking(
    task: RepairTask, target: str, new_rows: Selector | None, finalists: int = FINALISTS
) -> Ranking:
    profile = Profile.of(target, task.current, task.known_good)
    rows = [
        (new_rows or layout_of(task.current, page).rows) if profile.target.is_field else None
        for page in task.changed
    ]
    ranking = Ranking(profile, scopes_of(task.changed, rows, task.known_good), finalists)
    for seen in profile.occurrences:
        if seen.selector and ranking.scorers:
            ranking.consider(seen.selector, 0)
    return ranking


def _refused(task: RepairTask, target: str) -> list[Selector]:
    return [refusal.selector for refusal in task.refusals if refusal.target == target]
