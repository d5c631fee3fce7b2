"""An entry is one record of a dataset, whose blanks a lower-priority source may fill."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

from webmend.project.schema import Field


@dataclass(frozen=True)
class RecordKey:
    names: Sequence[str]
    fields: Mapping[str, Field]
    match_case: bool = False

    def of(self, record: Mapping[str, Any]) -> Hashable | None:
        """Return the record's key, or None if there is no key or the record lacks a part of it."""
        parts = tuple(self._normal(record.get(name), self.fields[name]) for name in self.names)
        return None if not parts or any(map(is_blank, parts)) else parts

    def _normal(self, value: Any, field: Field) -> Any:
        if isinstance(value, list):
            return frozenset(self._normal(item, field) for item in value) or None
        return None if value is None else field.kind.key(value, match_case=self.match_case)


def is_blank(value: object) -> bool:
    return value in (None, "", [])


@dataclass(frozen=True, slots=True)
class Origin:
    url: str
    family: str
    version: int
    site: str
    run: str
    attempt: str
    fetched_at: datetime
    stale: bool  # A later crawl could not confirm it.
    suspect: bool  # It has never been read in a way that can be trusted.

    def plain(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in self.__slots__}
        return facts | {"fetched_at": self.fetched_at.astimezone(UTC).isoformat()}


@dataclass(frozen=True, slots=True)
class Entry:
    values: dict[str, Any]
    origin: Origin
    filled: dict[str, Origin] = field(default_factory=dict)  # the fields from other sources

    def filled_from(self, other: "Entry", fields: Mapping[str, Field]) -> Self:
        if other.origin.suspect:
            return self
        withheld = self._in_another_unit(other, fields)
        gained = {
            name: value
            for name, value in other.values.items()
            if is_blank(self.values.get(name))
            and not is_blank(value)
            and name in fields
            and name not in withheld
        }
        filled = self.filled | dict.fromkeys(gained, other.origin)
        return replace(self, values=self.values | gained, filled=filled)

    def _in_another_unit(self, other: "Entry", fields: Mapping[str, Field]) -> list[str]:
        """List the fields to leave blank, as one source's amount is wrong in another's unit."""
        units = [name for name, field in fields.items() if field.kind.is_unit]
        tied = units + [name for name, field in fields.items() if field.kind.needs_unit]
        has_none = all(is_blank(self.values.get(name)) for name in tied)
        is_same = all(self.values.get(name) == other.values.get(name) for name in units)
        return [] if has_none or is_same else tied

    def provenance(self) -> dict[str, Any]:
        filled = {name: origin.plain() for name, origin in self.filled.items()}
        return self.origin.plain() | ({"filled": filled} if filled else {})


Entries = Iterable[tuple[Hashable, Entry]]  # each with what identifies it from run to run
