"""These base classes and validators are shared by the models of all files."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    GetPydanticSchema,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from webmend.errors import UsageError
from webmend.plugins import IMPORT_PATH

FORMAT = 1
NAME = re.compile(r"\w[\w.-]*")


class Unquoted(str):
    """This is a number or a truth value without quotes. Only in a JSON body does that matter."""


def invalid(problem: str, fix: str, *at: str | int) -> PydanticCustomError:
    """Make a validation error that carries its fix. `at` is the path to the faulty key."""
    return PydanticCustomError("webmend", "{problem}", {"problem": problem, "fix": fix, "at": at})


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return the fix for a name that is not among the choices."""
    known = sorted(choices)
    if close := get_close_matches(word, known, n=1):
        return f"did you mean '{close[0]}'?"
    return f"use one of: {', '.join(known)}" if known else "there is none to choose from yet"


def checked_plugin(name: str, load: Callable[[str], object]) -> str:
    """Load a plug-in while its file is validated, so that a failure names the file and line."""
    try:
        load(name)
    except UsageError as error:
        raise invalid(error.problem, error.fix) from None
    return name


def name_or_import_path(names: Callable[[], Iterable[str]]) -> GetPydanticSchema:
    """Describe a setting to editors as one of some built-in names, or a plug-in's import path."""
    path = {"type": "string", "pattern": f"^{IMPORT_PATH.pattern}$"}
    return GetPydanticSchema(None, lambda *_: {"anyOf": [{"enum": list(names())}, path]})


def server_address(url: str, example: str) -> str:
    """Check the address of a server that messages may name, so it must hold no secret."""
    if not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", url):
        fix = f"write it like {example}, with no user or token in it"
        raise invalid("url is not a server's address", fix)
    return url.rstrip("/")


def variable_name(name: str | None, secret: str) -> str | None:
    """Check a setting such as `token_env`, which names the variable that holds a secret."""
    # Only capitals pass, or a pasted secret would count as a name and appear in messages.
    if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        fix = f"put the {secret} in an environment variable, and its name here, in capitals"
        raise invalid(f"{secret}_env is not a variable's name", fix)
    return name


def _name(value: str) -> str:
    if not NAME.fullmatch(value) or ".." in value:
        raise invalid(f"'{value}' cannot be a name", "use letters, digits, '.', '_' and '-'")
    return value


def _pattern(value: str) -> str:
    try:
        regex.compile(value)
    except regex.error as error:
        fix = "correct it; put it in single quotes, and a backslash before a literal ( [ ? or *"
        raise invalid(f"invalid regex {value!r}: {error}", fix) from None
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _item_or_list(listed: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [listed["items"], listed]}


OneOrMany = GetPydanticSchema(
    lambda kind, build: core_schema.no_info_before_validator_function(_listed, build(kind)),
    lambda schema, describe: _item_or_list(describe(schema)),
)
# A model that may be written as a bare string needs a JSON Schema that allows one.
OR_A_STRING = ConfigDict(json_schema_extra={"type": ["object", "string"]})
Name = Annotated[str, AfterValidator(_name)]
Pattern = Annotated[str, AfterValidator(_pattern)]


class Model(BaseModel):
    """A model is immutable and refuses unknown keys, since a misspelt one would do nothing."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            keys = {field.alias or name for name, field in cls.model_fields.items()}
            for key in data:
                if key not in keys and key not in cls.model_fields:
                    raise invalid(f"unknown key '{key}'", suggest(str(key), keys), key)
        return data


class Stored(Model):
    """This models a whole file. It states its format, so that a later release can migrate it."""

    format: int = FORMAT

    @field_validator("format")
    @classmethod
    def _readable(cls, value: int) -> int:
        if value != FORMAT:
            raise invalid(f"format {value} is not one that this release reads", "upgrade webmend")
        return value

    @classmethod
    def from_json(cls, path: Path, fix: str) -> Self:
        """Read a file that webmend has written. `fix` says what to do if it is damaged."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise UsageError(error.errors()[0]["msg"], fix, path) from None
