"""Selectors for the likeliest spots, each tried in every scene, the best first."""

import heapq
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from statistics import fmean
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.extract import Value
from webmend.extract.results import plain
from webmend.extract.select import select
from webmend.project.selectors import MAX_LENGTH, Selector
from webmend.repair.proposers.builtin.gists import Gist, words_of
from webmend.repair.proposers.builtin.judge import Judge
from webmend.repair.proposers.builtin.outline import Outline
from webmend.repair.proposers.builtin.profile import Profile
from webmend.repair.proposers.builtin.spots import Spot
from webmend.repair.proposers.builtin.steps import Namer
from webmend.repair.proposers.builtin.targets import Scene
from webmend.repair.proposers.builtin.writer import TOO_FRAGILE, Writer

FINALISTS = 8
SEARCHES = 6
WORDINGS = 6
OUT_OF_REACH = 6.0  # a spot this far behind the best can neither win nor cast doubt
COST = 0.15  # of a point of a selector's fragility, in points of evidence
FITS_OLD_PAGES = 0.4
WRAPPER = 0.3  # more than the value may come to stand in it
ALIKE_RECORDS = 4


class Hit(NamedTuple):
    """What a selector gives in one scene."""

    spot: Spot | None = None
    value: Value | None = None
    key: tuple[str, ...] = ()  # empty when there is no value
    score: float = 0
    fault: str = ""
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
        return any(hit.spot and hit.spot.datum for hit in self.hits)

    @property
    def answer(self) -> tuple[tuple[str, ...], ...]:
        return tuple(hit.key for hit in self.hits)

    def lead_over(self, rival: "Candidate") -> float:
        """Only the scenes in which they differ can tell two candidates apart."""
        pairs = list(zip(self.hits, rival.hits, strict=True))
        disputed = [a.score - b.score for a, b in pairs if a.key != b.key]
        return max(fmean(disputed), fmean(a.score - b.score for a, b in pairs))


class Ranking:
    def __init__(
        self,
        profile: Profile,
        scenes: Sequence[Scene],
        finalists: int = FINALISTS,
        *,
        certain: bool = False,
    ) -> None:
        self.profile, self.finalists = profile, finalists
        self.judges = [Judge(profile, scene, certain=certain) for scene in scenes]
        self._found: dict[str, Candidate] = {}
        self._best: dict[Hashable, float] = {}

    def candidates(self, refused: Collection[Selector] = ()) -> list[Candidate]:
        """Scenes are searched until the best selector does well in all of them."""
        waiting = list(range(len(self.judges)))
        for search in range(min(SEARCHES, len(waiting))):
            leader = next((c for c in self._ranked(refused) if not c.fault), None)
            scores = [hit.score for hit in leader.hits] if leader else [0] * len(self.judges)
            index = min(waiting, key=scores.__getitem__)
            if search > 1 and scores[index] > max(scores) / 2:
                break
            waiting.remove(index)
            self._search(self.judges[index])
        self._unite(self._ranked(refused))
        return self._ranked(refused)

    def _ranked(self, refused: Collection[Selector]) -> list[Candidate]:
        allowed = (self._pooled(c) for c in self._found.values() if c.selector not in refused)
        return sorted(allowed, key=lambda candidate: -candidate.merit)

    def _pooled(self, candidate: Candidate) -> Candidate:
        """An element and its wrappers share their evidence, so the best wording wins among them."""
        hits = [hit._replace(score=self._best.get(hit.place, hit.score)) for hit in candidate.hits]
        return replace(candidate, hits=hits)

    def _search(self, judge: Judge) -> None:
        scored = ((judge.score(spot), spot) for spot in judge.spots())
        best = heapq.nlargest(5 * self.finalists, scored, key=lambda pair: pair[0])
        sound = ((score, s) for score, s in best if not self._fault(judge, s, judge.value(s.nodes)))
        finalists = list(islice(sound, self.finalists))
        for rank, (score, spot) in enumerate(finalists):
            if score < finalists[0][0] - OUT_OF_REACH and self.finalists == FINALISTS:
                break
            wordings = WORDINGS if rank < 3 or len(self.judges) > 1 else 1
            for cost, selector in islice(self._selectors(judge, spot), wordings):
                self.consider(selector, cost, spot)

    def consider(self, selector: Selector, cost: float, origin: Spot | None = None) -> Candidate:
        if str(selector) not in self._found:
            hits = [self._hit(judge, selector, origin) for judge in self.judges]
            if self._is_constant(hits):
                hits[0] = hits[0]._replace(fault="it gives every record the same value")
            cost -= FITS_OLD_PAGES * self._fits_old_pages(selector)
            self._found[str(selector)] = Candidate(selector, cost, hits)
        return self._found[str(selector)]

    def _hit(self, judge: Judge, selector: Selector, origin: Spot | None) -> Hit:
        nodes = select(selector, judge.scene.page, judge.scene.row)
        value, spot = judge.value(nodes, selector), judge.spot(selector, nodes)
        if value.value is None or spot is None:
            return Hit(fault=value.reason if value.ambiguous else "")
        if spot.datum and origin and origin.datum:
            spot = replace(spot, datum=replace(origin.datum, nodes=spot.datum.nodes))
        items = value.value if isinstance(value.value, list) else [value.value]
        key = tuple(sorted(Gist.of(item, judge.target.field.type).key for item in items))
        score, place = judge.score(spot), None
        if not spot.datum and not spot.nodes[0].attribute:
            place = (judge, key, *map(judge.outline.span, spot.elements))
            self._best[place] = max(score, self._best.get(place, score))
        return Hit(spot, value, key, score, self._fault(judge, spot, value), place)

    def _is_constant(self, hits: Sequence[Hit]) -> bool:
        """Whether it gives one value to all records, where each known-good one had its own."""
        keys = [hit.key for hit in hits if hit.key]
        records = {(j.scene.page.url, j.row) for j in self.judges}
        is_many = min(len(keys), len(records)) >= ALIKE_RECORDS
        return is_many and len(set(keys)) == 1 and self.profile.varies

    def _fault(self, judge: Judge, spot: Spot, value: Value) -> str:
        if value.value is None:
            return value.reason or "it holds no value"
        if judge.is_vouched(spot):
            return ""
        unusual = (d for d in judge.doubts(spot) if d not in self.profile.usual_doubts)
        return next((f"{plain(value.value)!r} {reason}" for _, reason in unusual), "")

    def _fits_old_pages(self, selector: Selector) -> bool:
        return bool(self.profile.spots) and all(
            reader.value(select(selector, reader.scene.page, reader.scene.row), selector).value
            == reader.value(spot.nodes).value
            for reader, spot in self.profile.spots
        )

    def _selectors(self, judge: Judge, spot: Spot) -> Iterator[tuple[float, Selector]]:
        if spot.datum:
            several = len(spot.datum.nodes) > len(spot.nodes)
            yield 2 + 0.3 * len(spot.datum.keys), spot.datum.selector(first=several)
            return
        first = spot.nodes[0]
        elements = spot.elements
        ending = f"/@{first.attribute}" if first.attribute else ""
        if not ending and _is_own_text(spot, judge):
            ending = "/text()"
        writer = Writer(
            elements, judge.outline, self._namer(judge, spot), judge.row, first.attribute
        )
        is_wrapper = not ending and _is_wrapper(elements[0], judge.outline)
        for cost, xpath in writer.xpaths():
            if len(xpath) < MAX_LENGTH / 2:
                yield (
                    cost + WRAPPER * is_wrapper,
                    Selector(
                        xpath=(xpath + ending).replace("./@", "@", xpath == "."), regex=spot.regex
                    ),
                )
        # No lasting selector, but the spot must still stand in the way of a worse answer.
        tree = judge.outline.root.getroottree()
        path = " | ".join(tree.getpath(element) + ending for element in elements)
        if judge.row is None and len(path) < MAX_LENGTH and ":" not in path:
            yield 2 * TOO_FRAGILE, Selector(xpath=path, regex=spot.regex)

    def _namer(self, judge: Judge, spot: Spot) -> Namer:
        record = judge.scene.recorded
        values = [judge.outline.headline_text, *(record.get(n) for n in self.profile.schema.fields)]
        if judge.target.field.type != "url":
            values += [judge.outline.text_of(node) for node in spot.nodes[:3]]
        private = (words_of(value) for value in values if isinstance(value, str))
        return Namer(frozenset(self.profile.wanted), tuple(words for words in private if words))

    def _unite(self, ranked: list[Candidate]) -> None:
        """Where page variants keep the target in different places, one selector names both."""
        partial: dict[tuple[bool, ...], Candidate] = {}
        for candidate in ranked:
            found = tuple(bool(hit.key) for hit in candidate.hits)
            if candidate.selector.xpath and not (all(found) or candidate.fault):
                partial.setdefault(found, candidate)
        for a, b in combinations(list(partial.values())[:6], 2):
            apart = not any(x.key and y.key for x, y in zip(a.hits, b.hits, strict=True))
            xpath = f"{a.selector.xpath} | {b.selector.xpath}"
            if (
                apart
                and min(a.score, b.score) > 1
                and a.selector.regex == b.selector.regex
                and len(xpath) < 300
            ):
                self.consider(
                    Selector(xpath=xpath, regex=a.selector.regex), max(a.cost, b.cost) + 2
                )


def _is_wrapper(element: HtmlElement, outline: Outline) -> bool:
    return any(outline.span(child) == outline.span(element) for child in element.iterchildren("*"))


def _is_own_text(spot: Spot, judge: Judge) -> bool:
    """Whether the spot is the text that an element holds directly, beside its children's."""
    return spot.nodes[0].text is not None and not spot.regex
