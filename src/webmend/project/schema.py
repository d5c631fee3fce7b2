"""`schema.yaml`: what a family's fields mean. Only people edit it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Literal, Self, get_args

from pydantic import field_validator, model_validator

from webmend.project.base import Model, OneOrMany, Stored, invalid, suggest

FieldType = Literal[
    "text", "integer", "decimal", "price", "currency", "availability", "url", "datetime"
]
Availability = Literal["in_stock", "out_of_stock", "preorder", "backorder"]
DENIAL = re.compile(
    r"\b(?:not|never|no|with|without|(?:ex|in)cluding|except|ignoring|rather than|instead of|after"
    r"|before(?= ship| deliv| fee))\b(?! vat| tax)[^.;]*"
)


class Unless(Model):
    """Required, except in a record whose other fields hold these values."""

    unless: dict[str, Annotated[list[str], OneOrMany]]


class Field(Model):
    type: FieldType
    description: str = ""
    many: bool = False
    required: bool | Unless = True
    _name: str = ""

    @property
    def meaning(self) -> str:
        """The field's name and description in lower case, less what the description rules out."""
        return _meaning(self._name, self.description)

    def required_in(self, record: Mapping[str, object]) -> bool:
        if isinstance(self.required, bool):
            return self.required
        excuses = self.required.unless.items()
        return not all(str(record.get(name)) in values for name, values in excuses)


class Schema(Stored):
    key: Annotated[list[str], OneOrMany] = []
    fields: dict[str, Field] = {}

    @field_validator("fields")
    @classmethod
    def _named(cls, fields: dict[str, Field]) -> dict[str, Field]:
        named = {name: field.model_copy() for name, field in fields.items()}
        for name, field in named.items():
            field._name = name
        return named

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        if "_meta" in self.fields:
            raise invalid("'_meta' is taken by every record", "rename it", "fields", "_meta")
        for index, name in enumerate(self.key):
            self._check_reference(name, "key", index)
        for name, field in self.fields.items():
            if isinstance(field.required, Unless):
                self._check_excuses(field.required, "fields", name, "required", "unless")
        return self

    def _check_reference(self, name: str, *at: str | int) -> None:
        if name not in self.fields:
            raise invalid(f"there is no field '{name}'", suggest(name, self.fields), *at)

    def _check_excuses(self, required: Unless, *at: str) -> None:
        states = get_args(Availability)
        for name, values in required.unless.items():
            self._check_reference(name, *at, name)
            for value in values:
                if self.fields[name].type == "availability" and value not in states:
                    raise invalid(
                        f"no availability is '{value}'", suggest(value, states), *at, name
                    )


@lru_cache(maxsize=1024)
def _meaning(name: str, description: str) -> str:
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
    return DENIAL.sub("", f"{words}; {description}".lower()).replace("-", " ")
