"""Selectors for the likeliest spots, each tried in every scene, the best first."""

import heapq
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from itertools import combinations, islice

from webmend.extract import Value
from webmend.extract.limits import Unreadable
from webmend.extract.results import plain
from webmend.extract.select import select
from webmend.project.selectors import MAX_LENGTH, Selector
from webmend.repair.proposers.builtin.candidates import Candidate, Hit
from webmend.repair.proposers.builtin.evidence.judge import Judge
from webmend.repair.proposers.builtin.evidence.profile import Profile
from webmend.repair.proposers.builtin.evidence.spots import Spot
from webmend.repair.proposers.builtin.evidence.targets import Scene
from webmend.repair.proposers.builtin.pages.gists import Gist
from webmend.repair.proposers.builtin.writing.wording import selectors_for
from webmend.repair.proposers.builtin.writing.writer import TOO_FRAGILE

FINALISTS = 8
SEARCHES = 6
WORDINGS = 6
OUT_OF_REACH = 6.0  # a spot this far behind the best can neither win nor cast doubt
FITS_OLD_PAGES = 0.4
UNION = 2.0
CROWDED = 1.5
CONSTANT = "it gives every record the same value"
ALIKE_RECORDS = 4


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

    def unreadable(self, successor: Candidate) -> str:
        """Why the old selector's one match cannot be read, if a successor would look elsewhere."""
        old = {str(seen.selector): seen.selector for seen in self.profile.sightings}
        for judge, hit in zip(self.judges, successor.hits, strict=True):
            for nodes in (judge.matches(selector) for selector in old.values() if selector):
                element = nodes[0].element if len(nodes) == 1 else None
                if element is None or judge.outline.build(element) not in self.profile.builds:
                    continue
                is_inside = hit.spot and set(hit.spot.elements) <= set(element.iter())
                if (value := judge.value(nodes)).ambiguous and not is_inside:
                    return value.reason
        return ""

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
            for cost, selector in islice(selectors_for(spot, judge), wordings):
                self.consider(selector, cost, spot)

    def consider(self, selector: Selector, cost: float, origin: Spot | None = None) -> Candidate:
        if str(selector) not in self._found:
            hits = [self._hit(judge, selector, origin) for judge in self.judges]
            cost += CROWDED * any(hit.is_crowded for hit in hits)
            cost -= FITS_OLD_PAGES * self._fits_old_pages(selector)
            found = Candidate(selector, cost, hits)
            self._found[str(selector)] = (
                found.faulted(CONSTANT) if self._is_constant(hits) else found
            )
        return self._found[str(selector)]

    def _hit(self, judge: Judge, selector: Selector, origin: Spot | None) -> Hit:
        try:
            found = select(selector, judge.scene.page, judge.scene.row)
        except Unreadable as error:
            return Hit(fault=str(error))
        nodes = judge.sound(found)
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
        is_crowded = not judge.target.field.many and len(found) > 1
        return Hit(spot, value, key, score, self._fault(judge, spot, value), is_crowded, place)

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
            reader.value(reader.matches(selector), selector).value == reader.value(spot.nodes).value
            for reader, spot in self.profile.spots
        )

    def _unite(self, ranked: list[Candidate]) -> None:
        """Where page variants keep the target in different places, one selector names both."""
        partial: dict[tuple[bool, ...], Candidate] = {}
        for candidate in ranked:
            # A crawl passes over a match with a fault, as it does the usual price when struck out.
            found = tuple(bool(hit.key) and not hit.fault for hit in candidate.hits)
            is_fit = candidate.score > 1 and candidate.cost < TOO_FRAGILE
            if candidate.selector.xpath and is_fit and any(found) and not all(found):
                partial.setdefault(found, candidate)
        for (here, a), (there, b) in combinations(list(partial.items())[:6], 2):
            overlap = any(x and y for x, y in zip(here, there, strict=True))
            xpath, regex = f"{a.selector.xpath} | {b.selector.xpath}", a.selector.regex
            if not overlap and regex == b.selector.regex and len(xpath) < MAX_LENGTH / 3:
                self.consider(Selector(xpath=xpath, regex=regex), max(a.cost, b.cost) + UNION)
