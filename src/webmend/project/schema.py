"""`schema.yaml` says what a family's fields mean. Only people edit it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import AfterValidator, field_validator, model_validator
from pydantic import Field as Setting

from webmend.fieldtypes import FieldType, built_in_types, field_type
from webmend.page.words import spaced
from webmend.plugins import IMPORT_PATH
from webmend.project.base import (
    Model,
    Name,
    OneOrMany,
    Stored,
    checked_plugin,
    invalid,
    name_or_import_path,
    suggest,
)

DENIAL = re.compile(
    r"\b(?:not|never|no|with|without|(?:ex|in)cluding|except|ignoring|rather than|instead of|after"
    r"|before(?= ship| deliv| fee))\b(?! vat| tax)[^.;]*"
)


def _type_name(name: str) -> str:
    if name not in built_in_types() and not IMPORT_PATH.fullmatch(name):
        raise invalid(f"there is no type '{name}'", suggest(name.lower(), built_in_types()))
    return checked_plugin(name, field_type)


TypeName = Annotated[str, AfterValidator(_type_name), name_or_import_path(built_in_types)]


class Unless(Model):
    """The field is required, except in a record whose other fields hold these values."""

    unless: dict[str, Annotated[list[str], OneOrMany]]


class Field(Model):
    type: TypeName
    description: str = ""
    many: bool = False
    required: bool | Unless = True
    values: list[str] | None = Setting(None, min_length=1, description="The words of an enum")
    fields: "dict[str, Field] | None" = Setting(None, min_length=1, description="A record's own")
    _name: str = ""

    @property
    def kind(self) -> FieldType:
        """Return the object that knows all about the field's type."""
        return field_type(self.type).of(self)

    @property
    def meaning(self) -> str:
        """Return the name and description in lower case, less what the description rules out."""
        # Pydantic's own look-up of a private attribute is slow, and a crawl asks for every value.
        return _meaning((self.__pydantic_private__ or {})["_name"], self.description)

    def column_type(self, stored: Sequence[Any]) -> str | None:
        """Return the SQL type for these values, or None if one was stored under an earlier type."""
        given = [value for value in stored if value is not None]
        if any(isinstance(value, list) != self.many for value in given):
            return None
        if not self.many:
            return self.kind.column_type(given)
        return f"{self.kind.column_type([i for value in given for i in value]) or 'VARCHAR'}[]"

    @field_validator("fields")
    @classmethod
    def _as_a_schema(cls, fields: "dict[str, Field] | None") -> "dict[str, Field] | None":
        _check_excuses(fields or {})
        return fields and _named(fields)

    @model_validator(mode="after")
    def _has_its_setting(self) -> Self:
        needed = field_type(self.type).setting
        for key, given, kind in (
            ("values", self.values, "enum"),
            ("fields", self.fields, "record"),
        ):
            if key == needed and not given:
                raise invalid(f"a field of the type {self.type} needs {key}:", f"add {key}:")
            if given and key != needed:
                raise invalid(f"the type {self.type} has no {key}", f"write type: {kind}", key)
        return self

    def required_in(self, record: Mapping[str, object]) -> bool:
        if isinstance(self.required, bool):
            return self.required
        # A schema writes a truth value as `false`, and Python as `False`.
        found = {n: str(v).lower() if isinstance(v, bool) else str(v) for n, v in record.items()}
        return not all(found.get(n, "None") in values for n, values in self.required.unless.items())


class Carry(Model):
    """A record also gets these fields of the row whose link led to its page."""

    source: Name = Setting(alias="from", description="The family of the listing")
    fields: Annotated[list[str], OneOrMany] = Setting(min_length=1)


class Schema(Stored):
    key: Annotated[list[str], OneOrMany] = []
    fields: dict[str, Field] = {}
    carry: Carry | None = None
    deliver: bool = Setting(True, description="False for rows that only lead to other records")

    def is_excused(self, record: Mapping[str, Any]) -> bool:
        """Tell whether a record holds a value, such as "sold out", that excuses missing fields."""
        return any(record.get(name) in field.kind.excusing for name, field in self.fields.items())

    def has_moved(self, name: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
        """Tell whether another field now has this one's value, as the price does after a sale."""
        kind = self.fields[name].kind
        others = (n for n, field in self.fields.items() if n != name and field.kind is kind)
        changed = (after[n] for n in others if after.get(n) not in (None, before.get(n)))
        return kind.has_lookalikes and any(kind.same(one, before.get(name)) for one in changed)

    def variety(self, record: Mapping[str, Any]) -> frozenset[tuple[str, str]]:
        """Return what is equal for records that put the same demands on selectors."""
        return frozenset(
            (name, str(value))
            for name, value in record.items()
            if name in self.fields and (value is None or self.fields[name].kind.choices)
        )

    @field_validator("fields")
    @classmethod
    def _with_names(cls, fields: dict[str, Field]) -> dict[str, Field]:
        return _named(fields)

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        if "_meta" in self.fields:
            raise invalid("'_meta' is taken by every record", "rename it", "fields", "_meta")
        for index, name in enumerate(self.carry.fields if self.carry else ()):
            if name in (*self.fields, "_meta"):
                fix = "take it out of one of the two, or rename it"
                raise invalid(f"'{name}' is also under fields:", fix, "carry", "fields", index)
        if self.carry and not self.fields:
            raise invalid("there is no record to carry values into", "add fields:", "carry")
        for index, name in enumerate(self.key):
            _check_reference(name, self.fields, "key", index)
        _check_excuses(self.fields, "fields")
        return self


def _named(fields: dict[str, Field]) -> dict[str, Field]:
    named = {name: field.model_copy() for name, field in fields.items()}
    for name, field in named.items():
        field._name = name
    return named


def _check_reference(name: str, fields: Mapping[str, Field], *at: str | int) -> None:
    if name not in fields:
        raise invalid(f"there is no field '{name}'", suggest(name, fields), *at)


def _check_excuses(fields: Mapping[str, Field], *start: str) -> None:
    for own, field in fields.items():
        unless = field.required.unless if isinstance(field.required, Unless) else {}
        for name, values in unless.items():
            at = (*start, own, "required", "unless", name)
            _check_reference(name, fields, *at)
            for value in values:
                if (choices := fields[name].kind.choices) and value not in choices:
                    problem = f"no {fields[name].type} is '{value}'"
                    raise invalid(problem, suggest(value, choices), *at)


@lru_cache(maxsize=1024)
def _meaning(name: str, description: str) -> str:
    return DENIAL.sub("", f"{spaced(name)}; {description.lower()}").replace("-", " ")


def unless_excused(types: Mapping[str, str]) -> Unless | None:
    """Return the rule that lets fields be missing, if one of these fields' types has one."""
    excuses = ({name: list(field_type(kind).excusing)} for name, kind in types.items())
    return next((Unless(unless=one) for one in excuses if all(one.values())), None)
