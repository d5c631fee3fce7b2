"""This module rates the paths in embedded data, by their old values and by their names."""

from collections.abc import Collection, Sequence
from functools import cache
from statistics import fmean

from webmend.learn.data import Datum
from webmend.learn.reader import ScopeReader
from webmend.learn.similarity import likeness
from webmend.page.words import Bag, name_words, stems

Path = tuple[str, ...]

# These keys only unwrap a value: an author is the same field as an author's name.
WRAPPERS = {"name", "text", "url", "value", "amount", "itemListElement", "contentUrl", "src"}
IDENTIFIERS = {"id", "ids", "uuid"}
SHORT_VALUE = 6  # A shorter value can match by chance, so its path needs a fitting name too.
AGREEMENT_POWER, LEAST_PAST_TRUST = 1.3, 0.3
OTHER_VALUE_AGREEMENT = 0.6  # A path that agreed less than this held something else.
# Trust is multiplied by these for a path that moved, is only named right, or is one key deeper.
MOVED_FACTOR, NAME_FACTOR, DEPTH_FACTOR = 0.85, 0.8, 0.85
NAME_SHARE_POWER, CONTEXT_BONUS = 0.7, 0.3


class DataPaths:
    def __init__(
        self,
        known: Sequence[ScopeReader],
        wanted: Bag,
        unwanted: Collection[str],
        props: Collection[str],
    ) -> None:
        """`known` are scopes with recorded values, and `props` are the old microdata names."""
        self.wanted, self.unwanted, self.props = wanted, unwanted, props
        self.agreement_by_path = _agreement_by_path(known)
        values = [value for reader in known for value in reader.recorded]
        self._is_wordy = 2 * sum(sum(map(str.isalpha, v.words)) > 1 for v in values) > len(values)
        is_short = all(len(v.key) < SHORT_VALUE for v in values)
        trusted = ((p, min(1, 2 * a**AGREEMENT_POWER)) for p, a in self.agreement_by_path.items())
        self.held = {
            path: trust * (min(1, 0.5 + self._name_fit(path)) if is_short else 1)
            for path, trust in trusted
            if trust > LEAST_PAST_TRUST
        }
        self._trust = cache(self._trust_in)

    def trust(self, datum: Datum) -> float:
        """Return a confidence between 0 and 1 that the datum holds the target."""
        return self._trust(_path(datum))

    def held_other_values(self, datum: Datum) -> bool:
        return self.agreement_by_path.get(_path(datum), 1) < OTHER_VALUE_AGREEMENT

    def _trust_in(self, path: Path) -> float:
        if path in self.agreement_by_path:
            return self.held.get(path, 0.5 * self._name_fit(path))
        related = (trust for old, trust in self.held.items() if self._is_related(old, path))
        return max(MOVED_FACTOR * max(related, default=0), self._name_fit(path))

    def _is_related(self, old: Path, new: Path) -> bool:
        """Tell whether the paths end alike, or name one property of two types of item."""
        is_property = len(old) == len(new) == 2 and old[-1] == new[-1] and new[-1] not in WRAPPERS
        return old[-2:] == new[-2:] or (is_property and self._name_fit(new) > 0)

    def _name_fit(self, path: Path) -> float:
        words = stems(path[-1]) if path else frozenset()
        if not words or not words.isdisjoint(self.unwanted):
            return 0
        if self._is_wordy and name_words(path[-1])[-1] in IDENTIFIERS:
            return 0  # `authorId` is named after the author, but does not hold a name.
        weights = [self.wanted.get(word, 0) for word in words]
        share = sum(map(bool, weights)) / len(weights)
        named = 1 if path[-1] in self.props else sum(weights) * share**NAME_SHARE_POWER
        context = any(stems(key) & self.wanted.keys() for key in path[:-1])
        fit = NAME_FACTOR * min(1, named * (1 + CONTEXT_BONUS * context))
        return float(fit * DEPTH_FACTOR ** max(0, len(path) - 2))


def _agreement_by_path(known: Sequence[ScopeReader]) -> dict[Path, float]:
    """Return how similar each path's values were to the recorded ones."""
    agreement: dict[Path, list[float]] = {}
    for reader in known:
        best: dict[Path, float] = {}
        for datum in reader.data:
            if values := reader.values_in(datum):
                path = _path(datum)
                alike = likeness(values, reader.recorded)
                is_chance = alike < 1 and values[0].amount is not None
                best[path] = max(best.get(path, 0), 0 if is_chance else alike)
        for path, alike in best.items():
            agreement.setdefault(path, []).append(alike)
    return {path: fmean(alike) for path, alike in agreement.items()}


def _path(datum: Datum) -> Path:
    keys = datum.keys
    while len(keys) > 2 and keys[-1] in WRAPPERS:
        keys = keys[:-1]
    return keys
