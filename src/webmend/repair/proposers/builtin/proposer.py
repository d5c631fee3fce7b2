"""The proposer that needs no model: it ranks selectors, and answers when one leads clearly."""

from collections.abc import Sequence

from webmend.extract import Page
from webmend.extract.results import ROWS
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin.choice import choose, proposal_of
from webmend.repair.proposers.builtin.claims import Claims
from webmend.repair.proposers.builtin.evidence.profile import Profile
from webmend.repair.proposers.builtin.evidence.targets import (
    Scene,
    layout_of,
    page_scene,
    row_scenes,
)
from webmend.repair.proposers.builtin.ranking import FINALISTS, Ranking
from webmend.repair.proposers.interface import Brief, Example, Proposal

PAGES = 12
ROW_SCENES = 60


class BuiltinProposer:
    name = "builtin"

    def propose(self, brief: Brief) -> Proposal:
        choices = {}
        if ROWS in brief.targets:
            ranking = _ranking(brief, ROWS, None)
            choices[ROWS] = choose(ranking, ranking.candidates(_refused(brief, ROWS)))
        winner = choices[ROWS].winner if choices else None
        rows = winner.selector if winner else None
        rankings = {t: _ranking(brief, t, rows) for t in brief.targets if t != ROWS}
        ranked = {t: ranking.candidates(_refused(brief, t)) for t, ranking in rankings.items()}
        claims = Claims(brief)
        # The surest go first, so that a field that is gone cannot take its neighbour's value.
        for target in sorted(ranked, key=lambda t: -max((c.score for c in ranked[t]), default=0)):
            choices[target] = choose(rankings[target], claims.free(target, ranked[target]))
            claims.add(target, choices[target].winner)
        return proposal_of({target: choices[target] for target in brief.targets})


def shortlist(brief: Brief, target: str, limit: int) -> list[Selector]:
    """The best selector for each of the likeliest answers, even when none is sure enough."""
    rows = None
    if ROWS in brief.targets and target in brief.current.schema.fields:
        rows = next(iter(shortlist(brief, ROWS, 1)), None)
    ranking = _ranking(brief, target, rows, max(FINALISTS, 2 * limit))
    best: dict[object, Selector] = {}
    for candidate in ranking.candidates(_refused(brief, target)):
        if any(candidate.answer):
            best.setdefault(candidate.answer, candidate.selector)
    return list(best.values())[:limit]


def scenes_of(
    pages: Sequence[Page], rows: Sequence[Selector | None], examples: Sequence[Example]
) -> list[Scene]:
    scenes = []
    for page, selector in zip(pages[:PAGES], rows, strict=False):
        scenes += row_scenes(page, selector, examples) if selector else [page_scene(page, examples)]
    return scenes[:ROW_SCENES]


def _ranking(
    brief: Brief, target: str, new_rows: Selector | None, finalists: int = FINALISTS
) -> Ranking:
    profile = Profile.of(target, brief.current, brief.known_good)
    rows = [
        (new_rows or layout_of(brief.current, page).rows) if profile.target.is_field else None
        for page in brief.changed
    ]
    ranking = Ranking(profile, scenes_of(brief.changed, rows, brief.known_good), finalists)
    for seen in profile.sightings:
        if seen.selector and ranking.judges:
            ranking.consider(seen.selector, 0)
    return ranking


def _refused(brief: Brief, target: str) -> list[Selector]:
    return [refusal.selector for refusal in brief.refusals if refusal.target == target]
