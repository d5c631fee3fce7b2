"""From ranked selectors to an answer, or to the reason for giving none."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lxml.html import HtmlElement

from webmend.fieldtypes.values import Value
from webmend.learn import notes
from webmend.learn.ranking import Candidate, Ranking
from webmend.learn.tasks import Proposal, RepairTask
from webmend.learn.xpaths import TOO_FRAGILE
from webmend.page.elements import lineage

# In log-odds: the lead that an answer needs over "it is not here", and over any other answer.
FLOOR = 0.7
MARGIN = 1.0
SURE = 6.0  # what it needs while the old node still stands, with a value that cannot be read


@dataclass(frozen=True)
class Choice:
    winner: Candidate | None
    note: str


def proposal_of(choices: Mapping[str, Choice]) -> Proposal:
    selectors = {target: c.winner.selector for target, c in choices.items() if c.winner}
    return Proposal(selectors, {target: choice.note for target, choice in choices.items()})


def choose(ranking: Ranking, candidates: Sequence[Candidate]) -> Choice:
    """The best candidate, if the evidence is for it and it leads every other answer."""
    if not ranking.scorers:
        return Choice(None, "its rows were not found")
    found = [candidate for candidate in candidates if any(candidate.answer)]
    sound = [candidate for candidate in found if not candidate.fault]
    if ranking.profile.target.kind.stability < 1:
        sound = _visible_first(sound)
    if not sound or sound[0].score <= FLOOR:
        return Choice(None, notes.nothing(found))
    is_required = ranking.profile.target.field.required is True
    best = _completed(sound) if is_required else sound[0]
    rivals = (c for c in sound if not (is_required and c.is_part_of(best)))
    for rival in rivals:
        if rival.answer != best.answer and best.lead_over(rival) < _margin(best, rival):
            return Choice(None, notes.ambiguous(best, rival))
    if is_required and not all(best.answer):
        return Choice(None, notes.partial(best))
    if best.score < SURE and (reason := ranking.unreadable(best)):
        return Choice(None, f"its node still stands, but {reason}")
    lasting = (c for c in sound if c.answer == best.answer and c.cost <= TOO_FRAGILE)
    if winner := next(lasting, None):
        return Choice(winner, notes.moved(ranking, winner))
    return Choice(None, notes.fragile(best))


def _completed(candidates: list[Candidate]) -> Candidate:
    """The best or, if that has gaps, one that says the same and fills them credibly."""
    whole = (c for c in candidates if all(hit.score > FLOOR for hit in c.hits))
    return next(filter(candidates[0].is_part_of, whole), candidates[0])


def _visible_first(candidates: list[Candidate]) -> list[Candidate]:
    """Embedded prices and stock lag behind, so they serve only where the page shows none."""
    shown = [candidate for candidate in candidates if not candidate.is_data]
    return shown if shown and shown[0].score > MARGIN else candidates


def _margin(best: Candidate, rival: Candidate) -> float:
    # Embedded data agrees with itself, so where the page shows otherwise, the page is believed.
    if best.is_data and not rival.is_data:
        return MARGIN * (2.5 if rival.score > FLOOR else 1)
    if rival.is_data and not best.is_data:
        return MARGIN / 4
    if any(len(items) > 1 for items in best.answer):
        # A list that takes a contorted selector is seldom the one that the site means.
        return MARGIN * max(0.2, min(1, 1 - (rival.cost - best.cost) / 2))
    return MARGIN


class ClaimedNodes:
    def __init__(self, task: RepairTask) -> None:
        self.fields = task.current.schema.fields
        self.recorded = [record for example in task.known_good for record in example.records]
        self.read: dict[str, list[tuple[HtmlElement, str]]] = defaultdict(list)  # by value
        for record in (r for page in task.changed for r in task.current(page).records):
            for name in self.fields.keys() - task.targets:
                self._note(name, record.values[name])

    def add(self, target: str, winner: Candidate | None) -> None:
        for hit in winner.hits if winner and target in self.fields else ():
            self._note(target, hit.value)

    def free(self, target: str, candidates: list[Candidate]) -> list[Candidate]:
        """The same candidates, with a fault in those that mostly read another field."""
        return [self._checked(target, c) if target in self.fields else c for c in candidates]

    def _note(self, name: str, value: Value | None) -> None:
        if value and (element := _element(value)) is not None:
            self.read[str(value.value)].append((element, name))

    def _checked(self, target: str, candidate: Candidate) -> Candidate:
        values = [hit.value for hit in candidate.hits if hit.value]
        owners = [owner for value in values if (owner := self._owner(target, value))]
        return (
            candidate.faulted(f"it reads {owners[0]}")
            if 2 * len(owners) > len(values)
            else candidate
        )

    def _owner(self, target: str, value: Value) -> str | None:
        if (element := _element(value)) is None:
            return None
        for other, owner in self.read[str(value.value)]:
            is_nested = other in lineage(element) or element in lineage(other)
            if is_nested and not self._were_equal(owner, target):
                return owner
        return None

    def _were_equal(self, one: str, other: str) -> bool:
        both = [r for r in self.recorded if r.get(one) is not None and r.get(other) is not None]
        return any(record[one] == record[other] for record in both)


def _element(value: Value) -> HtmlElement | None:
    """What holds a value that is in the markup."""
    node = value.nodes[0] if value.value is not None and value.nodes else None
    return node.element if node and node.data is None else None
