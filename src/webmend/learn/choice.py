"""This module picks an answer from ranked selectors, or gives the reason for picking none."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lxml.html import HtmlElement

from webmend.fieldtypes import FieldType
from webmend.fieldtypes.values import Value
from webmend.learn import notes
from webmend.learn.padding import is_padded
from webmend.learn.profile import Profile
from webmend.learn.ranking import Candidate, Ranking
from webmend.learn.tasks import Proposal, RepairTask
from webmend.learn.xpaths import TOO_FRAGILE
from webmend.page.elements import lineage

# These are in log-odds. An answer needs FLOOR over "not here", and MARGIN over any other answer.
FLOOR = 0.7
MARGIN = 1.0
DATA_OVER_VISIBLE_MARGIN, VISIBLE_OVER_DATA_MARGIN, LEAST_LIST_MARGIN = 2.5, 0.25, 0.2
EXACT_MARGIN = 0.25  # A vaguer form of an answer needs this lead over the exact one.
SURE = 6.0  # An answer needs this score while the old node is still there but cannot be read.


@dataclass(frozen=True)
class Choice:
    winner: Candidate | None
    note: str


def proposal_of(choices: Mapping[str, Choice]) -> Proposal:
    selectors = {target: c.winner.selector for target, c in choices.items() if c.winner}
    return Proposal(selectors, {target: choice.note for target, choice in choices.items()})


def choose(ranking: Ranking, candidates: Sequence[Candidate]) -> Choice:
    """Pick the best candidate, if it scores high enough and leads every other answer."""
    if not ranking.scorers:
        return Choice(None, notes.NO_ROWS)
    found = [candidate for candidate in candidates if any(candidate.answer)]
    valid = _without_vaguer([c for c in found if not c.fault], ranking.profile.target.kind)
    if ranking.profile.target.kind.stability < 1:
        valid = _visible_first(valid)
    if ranking.profile.target.kind.is_text:
        valid = _unpadded(valid, ranking.profile)
    if not valid or valid[0].score <= FLOOR:
        return Choice(None, notes.not_found(found))
    is_required = ranking.profile.target.field.required is True
    best = _completed(valid) if is_required else valid[0]
    rivals = (c for c in valid if not (is_required and c.is_part_of(best)))
    for rival in rivals:
        is_close = rival.answer != best.answer and best.lead_over(rival) < _margin(best, rival)
        if is_close or _is_fuller(rival, best, ranking):
            return Choice(None, notes.ambiguous(best, rival))
    if is_required and not all(best.answer):
        return Choice(None, notes.partial(best))
    if best.score < SURE and (reason := ranking.unreadable(best)):
        return Choice(None, f"the old selector still matches, but {reason}")
    stable = (c for c in valid if c.answer == best.answer and c.cost <= TOO_FRAGILE)
    if winner := next(stable, None):
        return Choice(winner, notes.moved(ranking, winner))
    return Choice(None, notes.fragile(best))


def _without_vaguer(candidates: list[Candidate], kind: FieldType) -> list[Candidate]:
    """Drop vaguer forms of an answer that scores about as well, such as a time with no zone."""
    plausible = [c for c in candidates if c.score > FLOOR]

    def is_vaguer(one: Candidate) -> bool:
        least = one.score - EXACT_MARGIN
        return any(other.score > least and _restates(one, other, kind) for other in plausible)

    return [c for c in candidates if not is_vaguer(c)]


def _restates(vague: Candidate, exact: Candidate, kind: FieldType) -> bool:
    return all(
        kind.restates(a.value.value, b.value.value) if a.value and b.value else a.key == b.key
        for a, b in zip(vague.hits, exact.hits, strict=True)
    )


def _completed(candidates: list[Candidate]) -> Candidate:
    """Return the best candidate or, if it has gaps, one that agrees with it and fills them."""
    whole = (c for c in candidates if all(hit.score > FLOOR for hit in c.hits))
    return next(filter(candidates[0].is_part_of, whole), candidates[0])


def _unpadded(candidates: list[Candidate], profile: Profile) -> list[Candidate]:
    """Drop what only puts the template's words around one of the leading answers."""
    least = max(FLOOR, candidates[0].score - MARGIN) if candidates else FLOOR
    leading = {c.answer: c for c in candidates if c.score > least}.values()
    return [c for c in candidates if not any(is_padded(c, inner, profile) for inner in leading)]


def _visible_first(candidates: list[Candidate]) -> list[Candidate]:
    """Drop embedded data if the page shows a value, since embedded prices and stock lag."""
    shown = [candidate for candidate in candidates if not candidate.is_data]
    return shown if shown and shown[0].score > MARGIN else candidates


def _is_fuller(rival: Candidate, best: Candidate, ranking: Ranking) -> bool:
    """Tell whether a list has the best one's items and more, as many as the page's data lists."""
    return rival.score > FLOOR and all(
        short
        and set(short) < set(full)
        and scorer.data_matches
        and len(scorer.data_matches[0].values) == len(full)
        for short, full, scorer in zip(best.answer, rival.answer, ranking.scorers, strict=True)
    )


def _margin(best: Candidate, rival: Candidate) -> float:
    # Embedded copies of a value confirm each other, so the visible page gets the advantage.
    if best.is_data and not rival.is_data:
        return DATA_OVER_VISIBLE_MARGIN if rival.score > FLOOR else MARGIN
    if rival.is_data and not best.is_data:
        return VISIBLE_OVER_DATA_MARGIN
    if any(len(items) > 1 for items in best.answer):
        # A list that needs a more complicated selector is seldom the one that the site means.
        return max(LEAST_LIST_MARGIN, MARGIN * min(1, 1 - (rival.cost - best.cost) / 2))
    return MARGIN


class ClaimedNodes:
    """This class tracks the nodes that fields read, so that no other field takes them."""

    def __init__(self, task: RepairTask) -> None:
        self.fields = task.current.schema.fields
        self.recorded = [record for example in task.known_good for record in example.records]
        self.by_value: dict[str, list[tuple[HtmlElement, str]]] = defaultdict(list)
        for record in (r for page in task.changed for r in task.current(page).records):
            for name in self.fields.keys() - task.targets:
                self._note(name, record.values[name])

    def add(self, target: str, winner: Candidate | None) -> None:
        for hit in winner.hits if winner and target in self.fields else ():
            self._note(target, hit.value)

    def check(self, target: str, candidate: Candidate) -> Candidate:
        """Return the candidate, with a fault if it mostly reads another field."""
        values = [hit.value for hit in candidate.hits if hit.value and target in self.fields]
        owners = [owner for value in values if (owner := self._owner(target, value))]
        if 2 * len(owners) > len(values):
            return candidate.faulted(f"reads the same node as {owners[0]}")
        return candidate

    def _note(self, name: str, value: Value | None) -> None:
        if value and (element := _element(value)) is not None:
            self.by_value[str(value.value)].append((element, name))

    def _owner(self, target: str, value: Value) -> str | None:
        if (element := _element(value)) is None:
            return None
        for other, owner in self.by_value[str(value.value)]:
            is_nested = other in lineage(element) or element in lineage(other)
            if is_nested and not self._were_equal(owner, target):
                return owner
        return None

    def _were_equal(self, one: str, other: str) -> bool:
        both = [r for r in self.recorded if r.get(one) is not None and r.get(other) is not None]
        return any(record[one] == record[other] for record in both)


def _element(value: Value) -> HtmlElement | None:
    """Return the element that holds a value, or None if the value is embedded data."""
    node = value.nodes[0] if value.value is not None and value.nodes else None
    return node.element if node and node.data is None else None
