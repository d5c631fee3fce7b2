"""Extraction gives values, with the nodes that they came from and what is wrong with them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from webmend.fieldtypes.checks import CheckName
from webmend.fieldtypes.values import Value, plain
from webmend.page import Node, PageRequest

# A target is what can break on a page: a field's name, "follow:<name>" for a link, or one of these.
ROWS, LAYOUT, FOLLOW = ":rows", ":layout", "follow:"
CALLBACK = ":callback"  # This is the target for a Python spider's callback.


@dataclass(frozen=True, slots=True)
class Problem:
    field: str  # a target
    check: CheckName
    reason: str

    def plain(self) -> dict[str, str]:
        return {"field": self.field, "check": self.check, "reason": self.reason}


@dataclass(frozen=True)
class Record:
    """A record has every field of the schema. A value that failed is None, but keeps its nodes."""

    values: dict[str, Value]
    problems: list[Problem] = field(default_factory=list)  # Any one quarantines the record.
    warnings: list[Problem] = field(default_factory=list)  # The record is still delivered.
    row: Node | None = None
    is_advert: bool = False  # It is held back, and what it fails is only a warning.
    nested: dict[str, list["Record"]] = field(default_factory=dict)  # by the field that holds them

    @property
    def passes(self) -> bool:
        return not (self.problems or self.is_advert)

    def typed(self) -> dict[str, Any]:
        return {name: value.value for name, value in self.values.items()}

    def plain(self) -> dict[str, Any]:
        return {name: plain(value.value) for name, value in self.values.items()}


class FollowedLink(NamedTuple):
    key: str
    post: PageRequest | None
    node: Node | None  # A plain link has its match, and one that was built has its record's place.
    position: int | None = None

    @classmethod
    def to(cls, request: PageRequest, position: int | None) -> Self:
        return cls(request.key, request if request.is_post else None, None, position)


@dataclass(frozen=True)
class Extraction:
    layout: int | None  # the index of the layout that was used
    records: list[Record] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)  # the requests' keys, by name
    page_problems: list[Problem] = field(default_factory=list)  # of the page, not of one record
    posts: dict[str, PageRequest] = field(default_factory=dict)  # the links that are POSTs

    @property
    def problems(self) -> list[Problem]:
        return self.page_problems + [p for record in self.records for p in record.problems]

    def passed(self) -> list[dict[str, Any]]:
        """Return the typed records that failed no check."""
        return [record.typed() for record in self.records if record.passes]
