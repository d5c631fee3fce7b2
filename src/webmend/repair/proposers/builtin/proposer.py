"""The proposer that needs no model: it ranks selectors, and answers when one leads clearly."""

from collections.abc import Sequence
from dataclasses import dataclass

from webmend.extract import Page
from webmend.extract.results import ROWS
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin import notes
from webmend.repair.proposers.builtin.candidates import Candidate
from webmend.repair.proposers.builtin.judge import VOLATILE
from webmend.repair.proposers.builtin.profile import Profile
from webmend.repair.proposers.builtin.ranking import FINALISTS, Ranking
from webmend.repair.proposers.builtin.targets import Scene, layout_of, page_scene, row_scenes
from webmend.repair.proposers.builtin.writer import TOO_FRAGILE
from webmend.repair.proposers.interface import Brief, Example, Proposal

MARGIN = 1.0
PAGES = 12
ROW_SCENES = 60


@dataclass(frozen=True)
class Choice:
    winner: Candidate | None
    note: str


class BuiltinProposer:
    name = "builtin"

    def propose(self, brief: Brief) -> Proposal:
        proposal = Proposal()
        for target in sorted(brief.targets, key=lambda target: target != ROWS):
            ranking = _ranking(brief, target, proposal.selectors.get(ROWS))
            choice = choose(ranking, ranking.candidates(_refused(brief, target)))
            proposal.notes[target] = choice.note
            if choice.winner:
                proposal.selectors[target] = choice.winner.selector
        return proposal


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


def choose(ranking: Ranking, candidates: Sequence[Candidate]) -> Choice:
    """The best candidate, if the evidence is for it and it leads every other answer."""
    if not ranking.judges:
        return Choice(None, "its rows were not found")
    found = [candidate for candidate in candidates if any(candidate.answer)]
    sound = [candidate for candidate in found if not candidate.fault]
    if ranking.profile.target.field.type in VOLATILE:
        sound = _visible_first(sound)
    if not sound or sound[0].score <= 0:
        return Choice(None, notes.nothing(found))
    best = sound[0]
    for rival in sound:
        if rival.answer != best.answer and best.lead_over(rival) < _margin(best, rival):
            return Choice(None, notes.ambiguous(best, rival))
    if ranking.profile.target.field.required is True and not all(best.answer):
        return Choice(None, notes.partial(best))
    lasting = (c for c in sound if c.answer == best.answer and c.cost <= TOO_FRAGILE)
    if winner := next(lasting, None):
        return Choice(winner, notes.moved(ranking, winner))
    return Choice(None, notes.fragile(best))


def _visible_first(candidates: list[Candidate]) -> list[Candidate]:
    """Embedded prices and stock lag behind, so they serve only where the page shows none."""
    shown = [candidate for candidate in candidates if not candidate.is_data]
    return shown if shown and shown[0].score > MARGIN else candidates


def _margin(best: Candidate, rival: Candidate) -> float:
    """Embedded data agrees with itself, so it must lead further when the page shows otherwise."""
    is_contradicted = best.is_data and not rival.is_data and rival.score > 1
    return MARGIN * (3 if is_contradicted else 1)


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
