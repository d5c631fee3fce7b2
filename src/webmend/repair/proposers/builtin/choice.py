"""From ranked selectors to an answer, or to the reason for giving none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from webmend.repair.proposers.builtin import notes
from webmend.repair.proposers.builtin.candidates import Candidate
from webmend.repair.proposers.builtin.judge import VOLATILE
from webmend.repair.proposers.builtin.ranking import Ranking
from webmend.repair.proposers.builtin.writer import TOO_FRAGILE
from webmend.repair.proposers.interface import Proposal

# In log-odds: the lead that an answer needs over "it is not here", and over any other answer.
FLOOR = 0.5
MARGIN = 1.0


@dataclass(frozen=True)
class Choice:
    winner: Candidate | None
    note: str


def proposal_of(choices: Mapping[str, Choice]) -> Proposal:
    selectors = {target: c.winner.selector for target, c in choices.items() if c.winner}
    return Proposal(selectors, {target: choice.note for target, choice in choices.items()})


def choose(ranking: Ranking, candidates: Sequence[Candidate]) -> Choice:
    """The best candidate, if the evidence is for it and it leads every other answer."""
    if not ranking.judges:
        return Choice(None, "its rows were not found")
    found = [candidate for candidate in candidates if any(candidate.answer)]
    sound = [candidate for candidate in found if not candidate.fault]
    if ranking.profile.target.field.type in VOLATILE:
        sound = _visible_first(sound)
    if not sound or sound[0].score <= FLOOR:
        return Choice(None, notes.nothing(found))
    best = sound[0]
    is_required = ranking.profile.target.field.required is True
    for rival in sound:
        if is_required and rival.is_part_of(best):
            continue
        if rival.answer != best.answer and best.lead_over(rival) < _margin(best, rival):
            return Choice(None, notes.ambiguous(best, rival))
    if is_required and not all(best.answer):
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
    if best.is_data != rival.is_data:
        # Embedded data agrees with itself, so where the page shows otherwise, the page is believed.
        return 2.5 * MARGIN if best.is_data and rival.score > 1 else MARGIN if best.is_data else 0.3
    if any(len(items) > 1 for items in best.answer):
        # A list that takes a contorted selector is seldom the one that the site means.
        return MARGIN * max(0.2, min(1, 1 - (rival.cost - best.cost) / 2))
    return MARGIN
