"""This module lists the ways to read JSON as a table: its sets of rows, and the paths in a row."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from webmend.page.embedded import MAX_DEPTH, MAX_LEAVES, jmespath_key, jmespath_of, walk
from webmend.page.words import is_nameable

MAX_PATHS, MAX_STEPS = 400, 2000  # These are cost limits, for all the rows and for each.
MAX_KINDS = 30  # No more of an object's values are tried as its kind.
KIND = re.compile(r"[^\W\d][\w :./()-]{0,39}")  # It is also safe to write between quotes.


class ValuePath(NamedTuple):
    path: str = ""
    keys: tuple[str, ...] = ()  # the keys and kinds on the way, which may name the value
    places: tuple[tuple[str, int], ...] = ()  # each list that it counts in, with that list's length
    projections: int = 0

    def to(self, step: str, *keys: str, projects: bool = False) -> "ValuePath":
        path = (self.path + step).removeprefix(".")
        return ValuePath(path, (*self.keys, *keys), self.places, self.projections + projects)


def row_paths(document: Any) -> list[str]:
    """Return a JMESPath for each list of records, and two for each object that is keyed by id."""
    found = []
    for path, value in islice(walk(document), MAX_LEAVES):
        is_listed = any(isinstance(step, int) for step in path)
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            found.append(jmespath_of((*path, 0), every=True))
        elif isinstance(value, list) and value and isinstance(value[0], list) and not is_listed:
            found.append(jmespath_of(path))
        elif isinstance(value, dict) and is_keyed(value) and not is_listed:
            # Only `items` lets a field read an id that is now just the key.
            found += [f"values({jmespath_of(path)})", f"items({jmespath_of(path)})"]
        elif isinstance(value, dict) and not is_listed and len(groups := _groups(value)) > 1:
            named = f"{jmespath_of(path)}.[{', '.join(map(jmespath_key, groups))}]"
            found.append(
                f"{named if len(groups) < len(value) else f'values({jmespath_of(path)})'}[]"
            )
    return list(dict.fromkeys(found))


def value_paths(rows: Sequence[Any]) -> list[ValuePath]:
    """Return the paths to these rows' values, the commonest first."""
    counts = Counter(path for row in rows for path in dict.fromkeys(_first_paths(row)))
    lengths = defaultdict(set)
    for holder, length in (place for path in counts for place in path.places):
        lengths[holder].add(length)
    # A position means something only in a list that always has the same length.
    steady = (p for p, _ in counts.most_common() if all(len(lengths[h]) == 1 for h, _ in p.places))
    return list(islice(steady, MAX_PATHS))


def is_keyed(value: dict[str, Any]) -> bool:
    """Tell whether an object holds records, rather than the parts of one."""
    items = list(value.values())
    if not items or not all(isinstance(item, dict) for item in items):
        return False
    return bool(items[0].keys() & items[-1].keys())


def _groups(value: dict[str, Any]) -> list[str]:
    """Return the keys under which an object holds lists of one kind of record."""
    firsts = {k: v[0] for k, v in value.items() if isinstance(v, list) and v and is_nameable(k)}
    records = {key: first for key, first in firsts.items() if isinstance(first, dict)}
    model = next(iter(records.values()), {})
    return [key for key, one in records.items() if 2 * len(one.keys() & model.keys()) > len(model)]


def _first_paths(row: Any) -> Iterator[ValuePath]:
    return islice(_paths(row, ValuePath(), MAX_DEPTH), MAX_STEPS)


def _paths(value: Any, at: ValuePath, depth: int) -> Iterator[ValuePath]:
    if value is None or not depth:
        return
    if isinstance(value, dict):
        for key in filter(is_nameable, value):
            yield from _paths(value[key], at.to(f".{jmespath_key(key)}", key), depth - 1)
    elif isinstance(value, list):
        for item, step in _items(value, at):
            yield from _paths(item, step, depth - 1)
    elif at.path:
        yield at.to("[]") if at.projections > 1 and not at.path.endswith("[]") else at


def _kinds(item: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Yield each word or small code that may say what an object is: its key, a test, and itself."""
    for path, kind in islice(walk(item), MAX_KINDS):
        if 0 < len(path) < 3 and all(isinstance(key, str) and is_nameable(key) for key in path):
            if isinstance(kind, str) and KIND.fullmatch(kind):
                yield str(path[0]), f"{jmespath_of(path)}=='{kind}'", kind
            elif type(kind) is int and 0 <= kind < 100:
                yield str(path[0]), f"{jmespath_of(path)}==`{kind}`", str(kind)


def _items(items: list[Any], at: ValuePath) -> Iterator[tuple[Any, ValuePath]]:
    """Yield the ways to a list's items. Objects may change order, so they are picked by kind."""
    if all(isinstance(item, dict) for item in items):
        for item in items:
            for key, test, kind in _kinds(item):
                rest = {name: inner for name, inner in item.items() if name != key}
                yield rest, at.to(f"[?{test}]", kind, projects=True)
    else:
        counted = at._replace(places=(*at.places, (at.path, len(items))))
        yield from ((item, counted.to(f"[{index}]")) for index, item in enumerate(items))
    yield from ((item, at.to("[]", projects=True)) for item in items)
