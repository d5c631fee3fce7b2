"""One target in one scene: the spots worth weighing, and the evidence for each."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from webmend.extract import Node
from webmend.extract.results import ROWS
from webmend.repair.proposers.builtin import signals
from webmend.repair.proposers.builtin.data import Datum
from webmend.repair.proposers.builtin.gists import Gist, holding, likeness
from webmend.repair.proposers.builtin.looks import Look
from webmend.repair.proposers.builtin.profile import Profile
from webmend.repair.proposers.builtin.reader import Reader, sample
from webmend.repair.proposers.builtin.signals import Signals, near
from webmend.repair.proposers.builtin.spots import Spot, labels_before, spots_in
from webmend.repair.proposers.builtin.targets import Scene
from webmend.repair.proposers.builtin.weights import tempered, weigh

# These change between crawls and embedded copies lag, so an equal value proves less.
VOLATILE = ("price", "availability")
VOLATILE_TRUST = 0.4
WITNESSES = 4
LEAST_TRUST = 0.3
LENGTH_RATIO = 8  # a text this much longer or shorter than any that is known is not weighed


class Witness(NamedTuple):
    trust: float
    datum: Datum
    says: list[Gist]


class Judge(Reader):
    def __init__(self, profile: Profile, scene: Scene, *, certain: bool = False) -> None:
        """`certain` is for values that were recorded from this very page."""
        super().__init__(profile.target, scene)
        self.profile = profile
        self._items: dict[int, tuple[Look, Signals]] = {}
        is_volatile = self.target.field.type in VOLATILE and not certain
        self._constancy = VOLATILE_TRUST if is_volatile else 1

    @cached_property
    def witnesses(self) -> list[Witness]:
        """The embedded data that best stands for the target."""
        trusted = [(t, d) for d in self.data if (t := self.profile.paths.trust(d)) >= LEAST_TRUST]
        trusted.sort(key=lambda pair: -pair[0])
        spoken = [Witness(t, d, says) for t, d in trusted[:30] if (says := self.testimony(d))]
        return [each for each in spoken[:WITNESSES] if each.trust >= 0.7 * spoken[0].trust]

    def spots(self) -> Iterator[Spot]:
        yield from filter(self._is_plausible, spots_in(self.scene, self.target, self._cuts()))
        is_json = self.scene.page.json is not None or self.profile.was_data
        for datum in self.data:
            says = self.testimony(datum) if is_json or self.recorded else []
            is_apt = says and (is_json or self._agrees(says, self.recorded) > 0.5)
            if is_apt or any(datum is witness.datum for witness in self.witnesses):
                yield Spot(tuple(datum.nodes[: None if self.target.field.many else 1]), None, datum)

    def _cuts(self) -> list[str]:
        """The old regex, and those that drop a few words from before an expected text."""
        if self.target.field.type != "text" or self.target.name == ROWS:
            return self.profile.cuts
        recorded = self.scene.recorded.get(self.target.name) or []
        told = [self.outline.text_of(witness.datum.nodes[0]) for witness in self.witnesses]
        expected = [*map(str, recorded[:1] if isinstance(recorded, list) else [recorded]), *told]
        return [*self.profile.cuts, *labels_before(expected, self.outline)]

    def _is_plausible(self, spot: Spot) -> bool:
        if self.target.field.type != "text":
            return self.gist(spot.nodes[0]) is not None
        if self.target.name == ROWS and len(spot.nodes) == 1 and len(self.recorded) != 1:
            return False
        low, high = self._lengths
        return low <= fmean([self.outline.length_of(node) for node in sample(spot.nodes)]) <= high

    @cached_property
    def _lengths(self) -> tuple[float, float]:
        expected = [self.recorded, *(witness.says for witness in self.witnesses)]
        known = [fmean(len(gist.key) for gist in gists) for gists in expected if gists]
        known += [math.exp(self.profile.look.size)] if self.profile.look else []
        if not any(known):
            return 1, 5000
        return min(known) / LENGTH_RATIO, max(known) * LENGTH_RATIO + 20

    def is_vouched(self, spot: Spot) -> bool:
        """Whether it holds what was recorded for this record, and that is not apt to change."""
        return self._constancy == 1 and likeness(self.gists(spot.nodes), self.recorded) == 1

    def is_old_neighbour(self, spot: Spot) -> bool:
        """Whether it is built just as something else on the known-good pages was."""
        element = spot.nodes[0].element
        if spot.datum or element is None:
            return False
        return self.outline.build(element) in self.profile.other_builds

    def score(self, spot: Spot) -> float:
        return weigh(self.signals(spot))

    def signals(self, spot: Spot) -> Signals:
        items = [self._item(spot, node) for node in sample(spot.nodes)]
        first, found = items[0]
        if len(items) > 1:
            found = {name: sum(s.get(name, 0) for _, s in items) / len(items) for name in found}
        found = found | signals.of_place(first, self.profile, unseen=bool(spot.datum))
        if self.profile.look:
            size = sum(look.size for look, _ in items) / len(items)
            found["size"] = near(size, self.profile.look.size, self.profile.size_scale)
        return found | self._of_value(spot) | self._of_source(spot) | self._of_list(spot)

    def _of_value(self, spot: Spot) -> Signals:
        found = {}
        gists = self.gists(spot.nodes) if self.recorded or self.witnesses else []
        if self.recorded:
            alike = self._agrees(gists, self.recorded)
            found |= tempered({"recorded": alike, "unchanged": alike == 1}, self._constancy)
        if self.witnesses:
            best = self.witnesses[0].trust
            votes = [(w.trust / best, self._agrees(gists, w.says)) for w in self.witnesses]
            heard = {
                "witness": max(say * alike for say, alike in votes),
                "sworn": sum(say for say, alike in votes if alike == 1) / sum(v[0] for v in votes),
            }
            found |= tempered(heard, best * self._constancy)
        return found

    def _agrees(self, gists: Sequence[Gist], expected: Sequence[Gist]) -> float:
        if self.target.name == ROWS and expected:
            return holding([gist.words for gist in gists], [gist.words for gist in expected])
        return likeness(gists, expected)

    def _of_source(self, spot: Spot) -> Signals:
        profile, node = self.profile, spot.nodes[0]
        if spot.datum:
            return {
                "unseen": not profile.was_data,
                "unfaithful": profile.paths.is_unfaithful(spot.datum),
                "cut": bool(spot.datum.scale),
            }
        is_part = spot.regex or (node.text is not None and not node.attribute)
        is_private = (node.attribute or "").startswith("data-") and self.target.field.type != "url"
        return {
            "neighbour": self.is_old_neighbour(spot),
            "attribute": is_private and node.attribute not in profile.attributes,
            "cut": bool(is_part) and not profile.cuts,
        }

    def _of_list(self, spot: Spot) -> Signals:
        if not self.target.field.many:
            return {}
        found = {}
        if self.profile.look:
            found["count"] = near(math.log(len(spot.nodes)), self.profile.count, 1.5)
        if spot.elements and not spot.datum and self.row is None:
            found |= signals.of_list(spot.elements, self.outline, self.profile)
        return found

    def _item(self, spot: Spot, node: Node) -> tuple[Look, Signals]:
        look = self.item_look(spot, node)
        if id(look) not in self._items:
            found = signals.of_item(look, self.profile, unseen=bool(spot.datum))
            self._items[id(look)] = look, found | self._of_words(spot, node)
        return self._items[id(look)]

    def _of_words(self, spot: Spot, node: Node) -> Signals:
        profile, gist = self.profile, self.gist(node)
        if self.target.field.type not in ("text", "url") or gist is None or profile.look is None:
            return {}
        found = {
            "vocabulary": len(gist.words & profile.vocabulary) / (len(gist.words) + 1),
            "familiar": float(gist.key in profile.keys and not self.recorded),
        }
        if spot.datum or node.attribute or node.element is None or self.target.name == ROWS:
            return found
        runs = [node.text] if node.text else self.outline.runs_in(node.element)
        stood_by = sum(len(run) for run in runs if run in profile.bystanders)
        found["bystander"] = stood_by / (sum(map(len, runs)) or 1)
        found["retold"] = float(self._runs[self.outline.text_of(node)] > 1)
        return found

    @cached_property
    def _runs(self) -> Counter[str]:
        return Counter(self.outline.runs)
