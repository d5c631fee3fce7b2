"""This module wraps a response's JSON, so that a replay sees which keys the callback reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from webmend.repair.spiders.trace import Language, Query, QueryStep, Steps

Reader = Callable[[Any, Any], Any]  # It takes a key and its value, and gives what to return.


def sliced(steps: Steps, position: int | slice) -> Steps:
    """Note that only a part of the last step's matches was taken."""
    if not isinstance(position, slice):
        position = slice(position, position + 1 or None)
    return (*steps[:-1], replace(steps[-1], part=(position.start, position.stop)))


class TracedDict(dict[Any, Any]):
    read: Reader | None = None  # A copy, as `type(value)(...)` makes, is not traced.

    def __getitem__(self, key: Any) -> Any:
        value = super().__getitem__(key)
        return self.read(key, value) if self.read else value

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class TracedList(list[Any]):
    read: Reader | None = None

    def __getitem__(self, position: Any) -> Any:
        value = super().__getitem__(position)
        if self.read and not isinstance(position, slice):
            self[position] = value = self.read(position, value)
        return value

    def __iter__(self) -> Iterator[Any]:
        for position, value in enumerate(super().__iter__()):
            if self.read:
                self[position] = value = self.read(None, value)
            yield value


@dataclass(frozen=True)
class TracedData:
    step: Callable[[Language, str], QueryStep]
    note: Callable[[Query, object], None]

    def mapping(self, values: dict[Any, Any], read: Reader) -> dict[Any, Any]:
        traced = TracedDict(values)
        traced.read = read
        return traced

    def traced(self, value: Any, steps: Steps = ()) -> Any:
        """Wrap one level of the data. Each deeper one is wrapped when it is read."""
        if isinstance(value, dict):
            return self._keys(value, steps)
        if isinstance(value, list):
            members, steps = TracedList(value), steps or (QueryStep("jmespath", "@"),)
            members.read = lambda position, member: self._member(steps, position, member)
            return members
        if value is not None:
            self.note(Query(steps, first=True), value)
        return value

    def _keys(self, value: dict[Any, Any], steps: Steps) -> dict[Any, Any]:
        def read(key: Any, inner: Any) -> Any:
            if not isinstance(key, str) or isinstance(inner, TracedDict | TracedList):
                return inner
            # The wrapper takes the value's place, so that what the callback writes to it lasts.
            traced[key] = wrapped = self.traced(inner, (*steps, self.step("key", key)))
            return wrapped

        traced = self.mapping(value, read)
        return traced

    def _member(self, steps: Steps, position: int | None, member: Any) -> Any:
        if isinstance(member, TracedDict | TracedList):
            return member
        if position is not None:
            return self.traced(member, sliced(steps, position))
        if not isinstance(member, dict | list):
            self.note(Query(steps), member)
            return member
        return self.traced(member, (*steps[:-1], replace(steps[-1], each=True)))
