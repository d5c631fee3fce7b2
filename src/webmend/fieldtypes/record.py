"""A record holds fields of its own, which the extractor reads from the record's own rows."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from webmend.fieldtypes.base import FieldType
from webmend.fieldtypes.values import Context, NoValue, Typed
from webmend.page import Node

if TYPE_CHECKING:
    from webmend.fieldtypes.checks import FieldSpec


class RecordType(FieldType):
    setting = "fields"
    fields: Mapping[str, "FieldSpec"] = {}

    def of(self, field: "FieldSpec") -> Self:
        kind = type(self)()
        kind.fields = field.fields or {}
        return kind

    def read(self, node: Node, context: Context) -> Typed:
        raise NoValue("a record needs a selector with rows: and fields:")

    def parse(self, stored: Any) -> Hashable:
        if not isinstance(stored, Mapping):
            raise ValueError(stored)
        return repr([field.kind.comparable(stored.get(n)) for n, field in self.fields.items()])

    def same(self, a: object, b: object) -> bool:
        """A field that one side omits is unknown there, as it is in a fixture's own records."""
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(self.same, a, b))
        if not (isinstance(a, Mapping) and isinstance(b, Mapping)):
            return a == b
        shared = self.fields.keys() & a.keys() & b.keys()
        return all(self.fields[name].kind.same(a[name], b[name]) for name in shared)

    def column_type(self, stored: Sequence[Any]) -> str | None:
        if not all(isinstance(one, dict) and one.keys() <= self.fields.keys() for one in stored):
            return None
        members = []
        for name, field in self.fields.items():
            quoted = name.replace('"', '""')
            sql_type = field.column_type([one.get(name) for one in stored])
            members.append(f'"{quoted}" {sql_type or "VARCHAR"}')
        return f"STRUCT({', '.join(members)})"

    def could_be(self, text: str) -> bool:
        return False
