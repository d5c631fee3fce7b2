"""One target in one scene: the spots worth weighing, and the evidence for each."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import regex

from webmend.extract import Node
from webmend.extract.results import ROWS
from webmend.extract.values.roles import roles_named
from webmend.repair.proposers.builtin.evidence import signals
from webmend.repair.proposers.builtin.evidence.profile import Profile
from webmend.repair.proposers.builtin.evidence.reader import Reader, sample
from webmend.repair.proposers.builtin.evidence.signals import Signals, near
from webmend.repair.proposers.builtin.evidence.spots import LABELLED, Spot, label_cuts, spots_in
from webmend.repair.proposers.builtin.evidence.targets import Scene
from webmend.repair.proposers.builtin.evidence.weights import tempered, weigh
from webmend.repair.proposers.builtin.pages.data import Datum
from webmend.repair.proposers.builtin.pages.gists import Gist, holding, likeness
from webmend.repair.proposers.builtin.pages.labels import label_of
from webmend.repair.proposers.builtin.pages.looks import Look
from webmend.repair.proposers.builtin.pages.words import spaced, stems

# These change between crawls and embedded copies lag, so an equal value proves less.
VOLATILE = {"price": 0.7, "availability": 0.6}
BY_CHANCE = 0.6  # and so does a single digit
CLOSED = ("availability", "currency")  # so few texts are of these types that being one says much
PUBLIC = ("content", "datetime", "href")  # attributes that are there to give a value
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
        self._certain = certain
        self._constancy = 1 if certain else VOLATILE.get(self.target.field.type, 1)

    @cached_property
    def witnesses(self) -> list[Witness]:
        """The embedded data that best stands for the target."""
        trusted = [(t, d) for d in self.data if (t := self.profile.paths.trust(d)) >= LEAST_TRUST]
        trusted.sort(key=lambda pair: -pair[0])
        spoken = [Witness(t, d, says) for t, d in trusted[:30] if (says := self.testimony(d))]
        return [each for each in spoken[:WITNESSES] if each.trust >= 0.7 * spoken[0].trust]

    def spots(self) -> Iterator[Spot]:
        yield from filter(self._is_plausible, spots_in(self.scene, self.target, self._cuts))
        for datum in filter(self._is_apt, self.data):
            yield Spot(tuple(datum.nodes[: None if self.target.field.many else 1]), None, datum)

    def _is_apt(self, datum: Datum) -> bool:
        """Embedded data is vast, so a piece needs something in its favour to be weighed at all."""
        profile = self.profile
        if any(datum is witness.datum for witness in self.witnesses):
            return True
        if self.scene.is_data or profile.was_data or self.target.field.type in CLOSED:
            return bool(self.testimony(datum))
        if profile.shape and profile.shape.fullmatch(datum.nodes[0].text or ""):
            return True
        return bool(self.recorded) and self._agrees(self.testimony(datum), self.recorded) > 0.5

    @cached_property
    def _cuts(self) -> list[str]:
        """The old regex, and those that drop a label from before an expected text."""
        profile, outline = self.profile, self.outline
        if self.target.field.type != "text" or self.target.name == ROWS:
            return profile.cuts
        recorded = self.scene.recorded.get(self.target.name) or []
        expected = [*map(str, recorded[:1] if isinstance(recorded, list) else [recorded])]
        expected += [outline.text_of(witness.datum.nodes[0]) for witness in self.witnesses]
        if profile.shape:
            expected += [code for run in outline.runs for code in profile.shape.findall(run)][:20]
        inline = (match[1] for run in outline.runs if (match := LABELLED.match(run)))
        naming = {
            label for label in inline if stems(label) and stems(label) <= profile.wanted.keys()
        }
        return [*profile.cuts, *label_cuts(expected, profile.labels | naming, outline)]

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
        elif not self.recorded:
            naming = max(found.get(name, 0) for name in ("named", "keyed", "labelled"))
            found["nameless"] = max(0, 1 - 2 * naming)
        return found | self._of_value(spot) | self._of_source(spot) | self._of_list(spot)

    def _of_value(self, spot: Spot) -> Signals:
        found: Signals = {}
        gists = self.gists(spot.nodes) if self.recorded or self.witnesses else []
        if self.recorded:
            alike = self._agrees(gists, self.recorded)
            is_digit = not self._certain and len(self.recorded[0].key.removesuffix(".0")) == 1
            certainty = self._constancy * (BY_CHANCE if is_digit else 1)
            found |= tempered({"recorded": alike, "unchanged": alike == 1}, certainty)
        if self.witnesses:
            best = self.witnesses[0].trust
            votes = [(w.trust / best, self._agrees(gists, w.says)) for w in self.witnesses]
            heard = {
                "witness": max(say * alike for say, alike in votes),
                "sworn": sum(say for say, alike in votes if alike == 1) / sum(v[0] for v in votes),
            }
            found |= tempered(heard, best * self._constancy**2)
        return found

    def _agrees(self, gists: Sequence[Gist], expected: Sequence[Gist]) -> float:
        if self.target.name == ROWS and expected:
            return holding([gist.words for gist in gists], [gist.words for gist in expected])
        return likeness(gists, expected)

    def _of_source(self, spot: Spot) -> Signals:
        profile, node = self.profile, spot.nodes[0]
        found: Signals = {"typed": self.target.field.type in CLOSED, "rebuilt": self._rebuilt}
        if self.target.field.type == "price":
            found["miscast"] = bool(roles_named(self._called(spot)) - profile.roles)
        if spot.datum:
            return found | {
                "unseen": 0
                if profile.was_data or self.scene.is_data
                else 1
                if profile.look
                else 0.6,
                "unfaithful": profile.paths.is_unfaithful(spot.datum),
                "cut": bool(spot.datum.scale) and profile.look is None,
            }
        is_part = spot.regex or (node.text is not None and not node.attribute)
        is_private = self.target.field.type != "url" and node.attribute not in (None, *PUBLIC)
        text = self.outline.text_of(node)
        return found | {
            "attribute": is_private and node.attribute not in profile.attributes,
            "cut": bool(is_part) and not profile.cuts and spot.regex not in self._cuts,
            "uncut": not is_part and any(regex.match(c, text, timeout=1) for c in self._cuts),
        }

    @cached_property
    def _rebuilt(self) -> float:
        old = (reader.outline.markup for reader, _ in self.profile.spots)
        return min((self.outline.markup.strangeness(markup) for markup in old), default=0)

    def _called(self, spot: Spot) -> str:
        """The words of its keys, or of its attribute, its class and the label before it."""
        node = spot.nodes[0]
        if spot.datum or node.element is None:
            return spaced(" ".join(spot.datum.keys[-3:] if spot.datum else ()))
        label = label_of(node.element, self.outline)
        return spaced(node.attribute or f"{node.element.get('class', '')} {label}")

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
        if profile.shape:
            found["shape"] = bool(profile.shape.fullmatch(self.outline.text_of(node)))
        if spot.datum or node.attribute or node.element is None or self.target.name == ROWS:
            return found
        runs = [node.text] if node.text else self.outline.runs_in(node.element)
        stood_by = sum(len(run) for run in runs if run in profile.bystanders)
        found["bystander"] = stood_by / (sum(map(len, runs)) or 1)
        return found
