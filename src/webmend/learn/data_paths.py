"""Which paths in a page's embedded data stand for a target: by their past, or by their names."""

from collections.abc import Collection, Sequence
from functools import cache
from statistics import fmean

from webmend.learn.data import Datum
from webmend.learn.reader import ScopeReader
from webmend.learn.similarity import likeness
from webmend.page.words import Bag, stems

Path = tuple[str, ...]

# Keys that only unwrap a value: an author is the same field as an author's name.
WRAPPERS = frozenset(
    ["name", "text", "url", "value", "amount", "itemListElement", "contentUrl", "src"]
)
BY_CHANCE = 6  # a value shorter than this is met by chance


class DataPaths:
    def __init__(
        self,
        known: Sequence[ScopeReader],
        wanted: Bag,
        unwanted: Collection[str],
        props: Collection[str],
    ) -> None:
        """`known` are scenes with recorded values, and `props` the old nodes' microdata names."""
        self.wanted, self.unwanted, self.props = wanted, unwanted, props
        self.agreement_by_path = _agreement_by_path(known)
        is_small = all(
            len(normalized.key) < BY_CHANCE for reader in known for normalized in reader.recorded
        )
        trusted = ((path, min(1, 2 * alike**1.3)) for path, alike in self.agreement_by_path.items())
        self.held = {
            path: trust * (min(1, 0.5 + self._fitting(path)) if is_small else 1)
            for path, trust in trusted
            if trust > 0.3
        }
        self._trust = cache(self._trust_in)

    def trust(self, datum: Datum) -> float:
        """How far a piece of embedded data can be taken for the target."""
        return self._trust(_path(datum))

    def held_other_values(self, datum: Datum) -> bool:
        return self.agreement_by_path.get(_path(datum), 1) < 0.6

    def _trust_in(self, path: Path) -> float:
        if path in self.agreement_by_path:
            return self.held.get(path, 0.5 * self._fitting(path))
        kindred = (trust for old, trust in self.held.items() if self._is_kindred(old, path))
        return max(0.85 * max(kindred, default=0), self._fitting(path))

    def _is_kindred(self, old: Path, new: Path) -> bool:
        """The same path in another holder, or the same property of another type of thing."""
        is_property = len(old) == len(new) == 2 and old[-1] == new[-1] and new[-1] not in WRAPPERS
        return old[-2:] == new[-2:] or (is_property and self._fitting(new) > 0)

    def _fitting(self, path: Path) -> float:
        words = stems(path[-1]) if path else frozenset()
        if not words or not words.isdisjoint(self.unwanted):
            return 0
        weights = [self.wanted.get(word, 0) for word in words]
        share = sum(map(bool, weights)) / len(weights)
        named = 1 if path[-1] in self.props else sum(weights) * share**0.7
        context = any(stems(key) & self.wanted.keys() for key in path[:-1])
        return float(0.8 * min(1, named * (1 + 0.3 * context)) * 0.85 ** max(0, len(path) - 2))


def _agreement_by_path(known: Sequence[ScopeReader]) -> dict[Path, float]:
    """For each path that holds a value of the right type, how like the recorded one that was."""
    agreement: dict[Path, list[float]] = {}
    for reader in known:
        best: dict[Path, float] = {}
        for datum in reader.data:
            if says := reader.values_in(datum):
                path = _path(datum)
                alike = likeness(says, reader.recorded)
                is_chance = alike < 1 and says[0].amount is not None
                best[path] = max(best.get(path, 0), 0 if is_chance else alike)
        for path, alike in best.items():
            agreement.setdefault(path, []).append(alike)
    return {path: fmean(alike) for path, alike in agreement.items()}


def _path(datum: Datum) -> Path:
    keys = datum.keys
    while len(keys) > 2 and keys[-1] in WRAPPERS:
        keys = keys[:-1]
    return keys
