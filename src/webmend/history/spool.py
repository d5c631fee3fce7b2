"""A spool is a list that moves to a temporary file when it grows, so that memory stays flat.

DuckDB sorts and groups a spool by its keys alone. To sort whole records it needs a few times their
size in memory, and under a tight limit it fails instead of spilling.
"""

import os
import pickle
import tempfile
import weakref
from abc import abstractmethod
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar, overload

from webmend.errors import UsageError
from webmend.history.database import BATCH, lean_cursor

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
IN_MEMORY = 2000  # Up to this many values stay in a plain list.
SQL_TYPES = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN"}


class LazySequence(Sequence[T]):
    @abstractmethod
    def _at(self, position: int) -> T: ...

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> list[T]: ...
    def __getitem__(self, at: int | slice) -> T | list[T]:
        if isinstance(at, slice):
            return list(map(self._at, range(len(self))[at]))
        return self._at(at if at >= 0 else range(len(self))[at])

    def __iter__(self) -> Iterator[T]:
        return map(self._at, range(len(self)))


class Spool(LazySequence[T]):
    """Each read gives a new copy of a value. The file has no name, and goes with the spool."""

    def __init__(self, values: Iterable[T] = ()) -> None:
        self._file = _on_disk(tempfile.TemporaryFile)
        weakref.finalize(self, self._file.raw.close)  # Nothing that is unwritten is needed then.
        self._offsets = array("q", [0])
        for value in values:
            self.append(value)

    def append(self, value: T) -> None:
        stored = pickle.dumps(value)
        _on_disk(lambda: self._file.write(stored))
        self._offsets.append(self._offsets[-1] + len(stored))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def _at(self, position: int) -> T:
        _on_disk(self._file.flush)
        start, end = self._offsets[position], self._offsets[position + 1]
        value: T = pickle.loads(os.pread(self._file.fileno(), end - start, start))
        return value


class Selection(LazySequence[T]):
    """A selection is some of a sequence's values, in any order, without a copy of them."""

    def __init__(self, values: Sequence[T], positions: Iterable[int]) -> None:
        self._values, self.positions = values, array("q", positions)

    def __len__(self) -> int:
        return len(self.positions)

    def _at(self, position: int) -> T:
        return self._values[self.positions[position]]

    def __iter__(self) -> Iterator[T]:
        return map(self._values.__getitem__, self.positions)


class Index(Mapping[K, T]):
    """An index is a dict whose pairs are in a spool. Memory holds only the hashes of its keys."""

    def __init__(self, pairs: Sequence[tuple[K, T]]) -> None:
        groups = grouped(pairs, itemgetter(0))
        self._pairs = Selection(pairs, (group.positions[-1] for group in groups))
        # A page is looked up for each of its records, and a key just after it was iterated over.
        self._pair_at = lru_cache(maxsize=1)(self._pairs.__getitem__)
        self._hashes, self._positions = array("q"), array("q")
        hashes = ((hash(key),) for key in self)
        for hashed, at in _query_keys(hashes, "SELECT key0, position FROM keys ORDER BY ALL"):
            self._hashes.append(hashed)
            self._positions.append(at)

    def __len__(self) -> int:
        return len(self._pairs)

    def __iter__(self) -> Iterator[K]:
        return (self._pair_at(at)[0] for at in range(len(self)))

    def __getitem__(self, key: K) -> T:
        alike = slice(bisect_left(self._hashes, hash(key)), bisect_right(self._hashes, hash(key)))
        for own, value in map(self._pair_at, self._positions[alike]):
            if own == key:
                return value
        raise KeyError(key)


def spooled(values: Iterable[T]) -> Sequence[T]:
    rest = iter(values)
    first = list(islice(rest, IN_MEMORY + 1))
    return first if len(first) <= IN_MEMORY else Spool(chain(first, rest))


def indexed(pairs: Iterable[tuple[K, T]]) -> Mapping[K, T]:
    """Do what `dict` does."""
    both = spooled(pairs)
    return dict(both) if isinstance(both, list) else Index(both)


def batches(values: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def where(values: Sequence[T], is_wanted: Callable[[T], object]) -> Selection[T]:
    return Selection(values, (at for at, value in enumerate(values) if is_wanted(value)))


def ordered(values: Sequence[T], key: Callable[[T], tuple[float | str, ...]]) -> Sequence[T]:
    """Sort as `sorted` does."""
    if len(values) <= IN_MEMORY:
        return sorted(values, key=key)
    sql = "SELECT position FROM keys ORDER BY COLUMNS('^key'), position"
    return Selection(values, map(itemgetter(0), _query_keys(map(key, values), sql)))


def grouped(values: Sequence[T], key: Callable[[T], Hashable]) -> Iterator[Selection[T]]:
    """Yield the values that have equal keys together, each group where its first value stood."""
    candidates: Iterable[Sequence[int]] = [range(len(values))]
    if len(values) > IN_MEMORY:
        sql = """SELECT first, position FROM keys
            JOIN (SELECT key0, min(position) AS first FROM keys GROUP BY ALL) USING (key0)
            ORDER BY ALL"""
        rows = _query_keys(((hash(key(value)),) for value in values), sql)
        candidates = ([row[1] for row in own] for _, own in groupby(rows, itemgetter(0)))
    for positions in candidates:
        groups = defaultdict(list)
        for at in positions:  # Different keys may have the same hash.
            groups[key(values[at]) if len(positions) > 1 else None].append(at)
        yield from (Selection(values, group) for group in groups.values())


def distinct(values: Iterable[Hashable], *, beyond: Iterable[Hashable] = ()) -> Sequence[Any]:
    """Return each value once and in order, unless it is among those that it must be `beyond`."""
    known = spooled(beyond)
    both = spooled(chain(known, values))
    firsts = (group.positions[0] for group in grouped(both, lambda value: value))
    found = Selection(both, (at for at in firsts if at >= len(known)))
    return list(found) if isinstance(both, list) else found


def _on_disk(action: Callable[[], T]) -> T:
    """Name the folder in an error, and do not let it pass for a stored file that is missing."""
    try:
        return action()
    except OSError as error:
        problem = f"cannot write a temporary file: {error.strerror}"
        fix = "make room in this folder, or point TMPDIR at another"
        raise UsageError(problem, fix, Path(tempfile.tempdir or "")) from None


def _query_keys(keys: Iterator[tuple[float | str, ...]], sql: str) -> Iterator[tuple[int, ...]]:
    """Run SQL over the table `keys(position, key0, key1, ...)`."""
    first = next(keys)
    types = (SQL_TYPES[type(part)] for part in first)
    definition = ", ".join(f"key{number} {kind}" for number, kind in enumerate(types))
    with lean_cursor() as database:
        database.execute(f"CREATE TEMP TABLE keys (position BIGINT, {definition})")
        with database.appender("keys") as appender:
            for batch in batches((at, *key) for at, key in enumerate(chain([first], keys))):
                appender.append_rows(batch)
        database.execute(sql)
        while rows := database.fetchmany(BATCH):
            yield from rows
