"""The evidence for a spot, as signals between 0 and 1, and the one sum that combines them."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean

from webmend.extract.results import ROWS
from webmend.repair.proposers.builtin.data import Datum, data_of
from webmend.repair.proposers.builtin.gists import Gist, holding, likeness
from webmend.repair.proposers.builtin.looks import Look
from webmend.repair.proposers.builtin.profile import Profile
from webmend.repair.proposers.builtin.reader import Reader, sample
from webmend.repair.proposers.builtin.spots import Spot, after, spots_in
from webmend.repair.proposers.builtin.targets import Scene
from webmend.repair.proposers.builtin.words import Bag, cosine

# A score is in log-odds against "the target is not here". Each signal is counted from its neutral
# value, which it also takes when the known-good pages have nothing to say about it.
#            signal: (weight, neutral)
WEIGHTS = {
    "recorded": (7.0, 0.3),  # it holds what was recorded for the same record
    "witness": (6.0, 0.2),  # embedded data for this field says the same
    "named": (3.0, 0.0),  # its markup bears the field's name or description
    "labelled": (2.0, 0.0),  # so do the words beside it, or its heading
    "misnamed": (-1.5, 0.0),  # they name another field, or what the description rules out
    "names": (3.0, 0.3),  # the markup calls it what it called the old node
    "label": (2.0, 0.3),  # the same words stand beside it
    "heading": (1.0, 0.3),  # it stands under the same heading
    "form": (3.0, 0.7),  # the same kind of text
    "size": (3.0, 0.6),  # of about the same length
    "tag": (2.0, 0.5),  # in the same kind of element
    "place": (2.0, 0.6),  # as far from the headline
    "count": (1.5, 0.6),  # as many of them
    "vocabulary": (1.0, 0.2),  # in the words of the recorded values
    "whole": (3.0, 1.0),  # a list takes all the nodes that are built like its items, and no others
    "framed": (-2.0, 0.0),  # in a menu, a footer, a sidebar or the like, unlike before
    "bystander": (-3.0, 0.0),  # its text stood on the known-good pages as something else
    "neighbour": (-1.5, 0.0),  # it is built as something else was
    "unseen": (-2.0, 0.0),  # no reader sees it, unlike before
    "cut": (-1.5, 0.0),  # it is only part of an element's text
}
BIAS = -1.0
# These change between crawls and embedded copies lag, so an equal value proves less.
VOLATILE = ("price", "availability")
VOLATILE_TRUST = 0.4
WITNESSES = 4


class Judge(Reader):
    def __init__(self, profile: Profile, scene: Scene, *, certain: bool = False) -> None:
        super().__init__(profile.target, scene)
        self.profile = profile
        self._items: dict[int, tuple[Look, dict[str, float]]] = {}
        self._constancy = (
            VOLATILE_TRUST if self.target.field.type in VOLATILE and not certain else 1
        )

    @cached_property
    def witnesses(self) -> list[tuple[float, Datum, list[Gist]]]:
        """The embedded data that best stands for the target, each with how far it is trusted."""
        data = data_of(self.scene.page, self.scene.row)
        trusted = [(t, datum) for datum in data if (t := self.profile.trust(datum)) >= 0.3]
        trusted.sort(key=lambda pair: -pair[0])
        spoken = [
            (t, datum, gists) for t, datum in trusted[:30] if (gists := self.testimony(datum))
        ]
        return [witness for witness in spoken[:WITNESSES] if witness[0] >= 0.7 * spoken[0][0]]

    def spots(self) -> Iterator[Spot]:
        yield from filter(self._is_plausible, spots_in(self.scene, self.target, self._cuts()))
        witnesses = [datum for _, datum, _ in self.witnesses]
        is_json = self.scene.page.json is not None or self.profile.was_data
        for datum in data_of(self.scene.page, self.scene.row):
            gists = self.testimony(datum) if is_json or self.recorded else []
            if any(datum is w for w in witnesses) or (
                gists and (is_json or self._agrees(gists, self.recorded) > 0.5)
            ):
                yield Spot(tuple(datum.nodes[: None if self.target.field.many else 1]), None, datum)

    def _cuts(self) -> list[str]:
        """The old regex, and any few words that stand before an expected text."""
        if self.target.field.type != "text" or self.target.field.many:
            return self.profile.cuts
        told = (self.outline.text_of(datum.nodes[0]) for _, datum, _ in self.witnesses)
        expected = {str(self.scene.recorded.get(self.target.name) or ""), *told} - {""}
        starts = (
            run.removesuffix(text)
            for text in expected
            for run in self.outline.runs
            if run.endswith(text)
        )
        labels = {
            s
            for s in starts
            if 0 < len(s.split()) <= 3 and not s[-1].isalnum() and not any(map(str.isdigit, s))
        }
        return [*self.profile.cuts, *map(after, sorted(labels))]

    def _is_plausible(self, spot: Spot) -> bool:
        first = spot.nodes[0]
        if self.target.field.type != "text":
            return self.gist(first) is not None
        if self.target.name == ROWS and len(spot.nodes) == 1 and len(self.recorded) != 1:
            return False
        low, high = self._lengths
        lengths = [
            len(n.text) if n.text is not None else self.outline.length(n.element)
            for n in sample(spot.nodes)
        ]
        return low <= fmean(lengths) <= high

    @cached_property
    def _lengths(self) -> tuple[float, float]:
        """Texts far from every known length are not worth weighing."""
        expected = [self.recorded, *(gists for _, _, gists in self.witnesses)]
        known = [fmean(len(gist.key) for gist in gists) for gists in expected if gists]
        known += [math.exp(self.profile.look.size)] if self.profile.look else []
        return (min(known) / 8, max(known) * 8 + 20) if any(known) else (1, 5000)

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
        terms = ((WEIGHTS[name], value) for name, value in self.signals(spot).items())
        return BIAS + sum(weight * (value - neutral) for (weight, neutral), value in terms)

    def signals(self, spot: Spot) -> dict[str, float]:
        items = [self._item(spot, node) for node in sample(spot.nodes)]
        first, found = items[0]
        if len(items) > 1:
            found = {name: sum(each[name] for _, each in items) / len(items) for name in found}
        size = sum(look.size for look, _ in items) / len(items)
        return found | self._of_value(spot) | self._of_place(spot, first, size)

    def _of_value(self, spot: Spot) -> dict[str, float]:
        found = {}
        gists = self.gists(spot.nodes) if self.recorded or self.witnesses else []
        if self.recorded:
            found["recorded"] = _toward(
                "recorded", self._agrees(gists, self.recorded), self._constancy
            )
        if self.witnesses:
            agreement = max(trust * self._agrees(gists, said) for trust, _, said in self.witnesses)
            best = self.witnesses[0][0]
            found["witness"] = _toward("witness", agreement / best, best * self._constancy)
        return found

    def _agrees(self, gists: Sequence[Gist], expected: Sequence[Gist]) -> float:
        if self.target.name == ROWS and expected:
            return holding([gist.words for gist in gists], [gist.words for gist in expected])
        return likeness(gists, expected)

    def _of_place(self, spot: Spot, first: Look, size: float) -> dict[str, float]:
        old, many, wanted = self.profile.look, self.target.field.many, self.profile.wanted
        is_part = spot.regex or (spot.nodes[0].text is not None and not spot.nodes[0].attribute)
        found = {
            "labelled": max(
                _mentions(first.label, wanted), many * _mentions(first.heading, wanted)
            ),
            "unseen": float(bool(spot.datum) and not self.profile.was_data),
            "neighbour": float(self.is_old_neighbour(spot)),
            "cut": float(bool(is_part) and not spot.datum and not self.profile.cuts),
        }
        if many and not spot.datum:
            found["whole"] = self._wholeness(spot)
        if old is None:
            found["place"] = 0.5 if spot.datum else _near(first.distance, 0.5, 3)
            return found | ({} if many else {"count": _near(first.repeats, 0, 1.5)})
        found["size"] = _near(size, old.size, 1)
        counts = (
            (math.log(len(spot.nodes)), self.profile.count)
            if many
            else (first.repeats, old.repeats)
        )
        found["count"] = _near(*counts, 1.5)
        if not (spot.datum or self.profile.was_data):
            found["label"] = cosine(first.label, old.label) if old.label else 0.3
            found["heading"] = cosine(first.heading, old.heading) if old.heading else 0.3
            found["place"] = _near(first.distance, old.distance, 2.5)
        return found

    def _item(self, spot: Spot, node) -> tuple[Look, dict[str, float]]:
        look = self.item_look(spot, node)
        if id(look) not in self._items:
            self._items[id(look)] = look, self._of_item(look, node, unseen=bool(spot.datum))
        return self._items[id(look)]

    def _of_item(self, look: Look, node, *, unseen: bool) -> dict[str, float]:
        profile, old = self.profile, self.profile.look
        usual = {} if old is None else {**old.names, **old.label, **old.landmarks}
        said = (*look.names.items(), *look.label.items())
        found = {
            "named": _mentions(look.names, profile.wanted),
            "misnamed": max(
                (w for word, w in said if word in profile.unwanted and word not in usual), default=0
            ),
            "framed": float(any(landmark not in usual for landmark in look.landmarks)),
        }
        if old is None:
            return found
        found["form"] = cosine(look.form, old.form)
        if self.target.field.type in ("text", "url"):
            words = gist.words if (gist := self.gist(node)) else frozenset()
            found["vocabulary"] = len(words & profile.vocabulary) / (len(words) + 1)
        if unseen == profile.was_data:
            found |= {"names": cosine(look.names, old.names), "tag": cosine(look.tag, old.tag)}
        if not unseen:
            found["bystander"] = self._stood_by(node)
        return found

    def _stood_by(self, node) -> float:
        if node.attribute or self.target.field.type != "text" or self.target.name == ROWS:
            return 0
        runs = (
            [node.text] if node.text else self.outline.runs[slice(*self.outline.span(node.element))]
        )
        return sum(len(run) for run in runs if run in self.profile.bystanders) / (
            sum(map(len, runs)) or 1
        )

    def _wholeness(self, spot: Spot) -> float:
        elements = {node.element for node in spot.nodes}
        middle = spot.nodes[len(spot.nodes) // 2].element
        if middle is None or self.row is not None:
            return 1
        kin = self.outline.kin(middle)
        shared = len(elements.intersection(kin))
        return shared / (len(elements) + len(kin) - shared)


def _toward(signal: str, value: float, certainty: float) -> float:
    neutral = WEIGHTS[signal][1]
    return neutral + certainty * (value - neutral)


def _near(a: float, b: float, scale: float) -> float:
    return math.exp(-abs(a - b) / scale)


def _mentions(bag: Bag, wanted: Bag) -> float:
    return min(1, sum(bag[word] * wanted[word] for word in bag.keys() & wanted.keys()))
