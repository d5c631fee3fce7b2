"""One record of a dataset, and how a lesser source fills its blanks."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

from webmend.history.datasets.keys import is_blank
from webmend.project.schema import Field


@dataclass(frozen=True, slots=True)
class Origin:
    url: str
    family: str
    version: int
    site: str
    run: str
    attempt: str
    fetched_at: datetime
    stale: bool  # a later crawl could not confirm it
    suspect: bool  # it has never been read in a way that can be trusted

    def plain(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in self.__slots__}
        return facts | {"fetched_at": self.fetched_at.astimezone(UTC).isoformat()}


@dataclass(frozen=True, slots=True)
class Entry:
    values: dict[str, Any]
    origin: Origin
    filled: dict[str, Origin] = field(default_factory=dict)  # the fields that others gave

    def filled_from(self, other: "Entry", fields: Mapping[str, Field]) -> Self:
        if other.origin.suspect:
            return self
        withheld = () if self._same_money(other, fields) else ("price", "currency")
        gained = {
            name: value
            for name, value in other.values.items()
            if is_blank(self.values.get(name))
            and not is_blank(value)
            and name in fields
            and fields[name].type not in withheld
        }
        filled = self.filled | dict.fromkeys(gained, other.origin)
        return replace(self, values=self.values | gained, filled=filled)

    def _same_money(self, other: "Entry", fields: Mapping[str, Field]) -> bool:
        """One source's amount beside another's currency would be a price that nobody asks."""
        money = [name for name, field in fields.items() if field.type in ("price", "currency")]
        currencies = [name for name in money if fields[name].type == "currency"]
        has_none = all(is_blank(self.values.get(name)) for name in money)
        return has_none or all(self.values.get(n) == other.values.get(n) for n in currencies)

    def provenance(self) -> dict[str, Any]:
        filled = {name: origin.plain() for name, origin in self.filled.items()}
        return self.origin.plain() | ({"filled": filled} if filled else {})


Entries = dict[Hashable, Entry]  # by what makes a record the same from run to run
