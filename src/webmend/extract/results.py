"""What extraction gives: values with the nodes they came from, and what is wrong with them."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from lxml.html import HtmlElement

Typed = str | int | Decimal | date  # a datetime is a date too
CheckName = Literal["schema", "semantics", "provenance"]

# What can break on a page is a target: a field by its name, a link as "follow:<name>", or these.
ROWS, LAYOUT, FOLLOW = ":rows", ":layout", "follow:"
CALLBACK = ":callback"  # of a spider that is written in Python


@dataclass(frozen=True, slots=True)
class Node:
    """One match of a selector."""

    element: HtmlElement | None  # the match or what holds it; None in a JSON response
    text: str | None = None  # set unless the whole element is the match
    attribute: str | None = None
    data: Any = None  # the match itself, when it comes from JSON


@dataclass(frozen=True, slots=True)
class Value:
    """A field's typed value, or None and why. A `many` field holds a list, never an empty one."""

    value: Typed | list[Typed] | None
    nodes: tuple[Node, ...] = ()
    reason: str = ""
    ambiguous: bool = False  # something stands there, but any reading could be wrong


@dataclass(frozen=True, slots=True)
class Problem:
    field: str  # a target
    check: CheckName
    reason: str

    def plain(self) -> dict[str, str]:
        return {"field": self.field, "check": self.check, "reason": self.reason}


@dataclass(frozen=True)
class Record:
    """Every field of the schema. A value that failed a check is None, and keeps its nodes."""

    values: dict[str, Value]
    problems: list[Problem] = field(default_factory=list)  # any one quarantines the record
    warnings: list[Problem] = field(default_factory=list)  # worth showing; the record stands

    def typed(self) -> dict[str, Any]:
        return {name: value.value for name, value in self.values.items()}

    def plain(self) -> dict[str, Any]:
        return {name: plain(value.value) for name, value in self.values.items()}


@dataclass(frozen=True)
class Extraction:
    layout: int | None  # the index of the layout that was used
    records: list[Record] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)  # every name under `follow`
    page_problems: list[Problem] = field(default_factory=list)  # of the page, not of one record

    @property
    def problems(self) -> list[Problem]:
        return self.page_problems + [p for record in self.records for p in record.problems]

    def passed(self) -> list[dict[str, Any]]:
        """The typed records that failed no check."""
        return [record.typed() for record in self.records if not record.problems]


def plain(value: Typed | list[Typed] | None) -> Any:
    """A value as JSON holds it: amounts and dates are strings, so that nothing is rounded."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Decimal):
        return format(value, "f")
    return value.isoformat() if isinstance(value, date) else value
