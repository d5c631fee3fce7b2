"""A selector, and what it gives in each scene."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from webmend.fieldtypes.values import Value
from webmend.learn.locations import CandidateLocation
from webmend.project.selectors import Selector

COST = 0.15  # of a point of a selector's fragility, in points of evidence


class Hit(NamedTuple):
    """What a selector gives in one scene."""

    location: CandidateLocation | None = None
    value: Value | None = None
    key: tuple[str, ...] = ()  # empty when there is no value
    score: float = 0
    fault: str = ""
    is_crowded: bool = False  # the selector has other matches, which a crawl must pass over
    place: Hashable = None  # equal for an element and what wraps it tightly


@dataclass(frozen=True)
class Candidate:
    selector: Selector
    cost: float
    hits: list[Hit]

    @property
    def score(self) -> float:
        """Over the scenes that have the target. Those without count a little, as zero."""
        weights = [1 if hit.key else 0.3 for hit in self.hits]
        return fmean([hit.score for hit in self.hits], weights)

    @property
    def merit(self) -> float:
        return fmean(hit.score for hit in self.hits) - COST * self.cost

    @property
    def fault(self) -> str:
        return next((hit.fault for hit in self.hits if hit.fault), "")

    @property
    def is_data(self) -> bool:
        return any(hit.location and hit.location.datum for hit in self.hits)

    @property
    def answer(self) -> tuple[tuple[str, ...], ...]:
        return tuple(hit.key for hit in self.hits)

    def faulted(self, reason: str) -> "Candidate":
        return replace(self, hits=[self.hits[0]._replace(fault=reason), *self.hits[1:]])

    def is_part_of(self, other: "Candidate") -> bool:
        return all(a in ((), b) for a, b in zip(self.answer, other.answer, strict=True))

    def lead_over(self, rival: "Candidate") -> float:
        """Only the scenes in which they differ can tell two candidates apart."""
        pairs = list(zip(self.hits, rival.hits, strict=True))
        disputed = [a.score - b.score for a, b in pairs if a.key != b.key]
        return max(fmean(disputed), fmean(a.score - b.score for a, b in pairs))
