"""When two values are the same, and so when two records are."""

import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from w3lib.url import canonicalize_url

from webmend.project.schema import Field

NUMBERS = ("integer", "decimal", "price")


@dataclass(frozen=True)
class Key:
    names: Sequence[str]
    fields: Mapping[str, Field]
    match_case: bool = False

    def of(self, record: Mapping[str, Any]) -> Hashable | None:
        """None if there is no key, or the record lacks a part of it."""
        parts = tuple(self._normal(record.get(name), self.fields[name]) for name in self.names)
        return None if not parts or any(map(is_blank, parts)) else parts

    def _normal(self, value: Any, field: Field) -> Any:
        if isinstance(value, list):
            return frozenset(self._normal(item, field) for item in value) or None
        if value is None or field.type not in ("text", "url"):
            return meaning(value, field)
        if field.type == "url":
            return canonicalize_url(str(value), keep_fragments=True)
        text = unicodedata.normalize("NFKC", str(value))
        text = " ".join("".join(c for c in text if unicodedata.category(c) != "Cf").split())
        return text if self.match_case else text.casefold()


def meaning(value: Any, field: Field | None) -> Any:
    """Equal for 9.5 and 9.50, and for one instant in two time zones."""
    if isinstance(value, list):
        return [meaning(item, field) for item in value]
    with suppress(ArithmeticError, ValueError):  # it was stored when the field had another type
        if field and field.type in NUMBERS:
            return Decimal(str(value))
        if field and field.type == "datetime":
            return datetime.fromisoformat(str(value))
    return value


def is_blank(value: object) -> bool:
    return value in (None, "", [])
