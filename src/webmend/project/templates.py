"""A template is a request with placeholders, such as `{postcode}` or `{day:%d/%m/%Y}`."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import date
from decimal import Decimal
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self
from urllib.parse import quote, urljoin, urlsplit

from pydantic import Field as Setting
from pydantic import field_validator, model_validator

from webmend.page import PageRequest
from webmend.project.base import Model, Unquoted, invalid, suggest

PLACEHOLDER = re.compile(r"(\$?)\{(\w+)(?::([^{}]{1,40}))?\}")
VARIABLE = re.compile(r"\$\{(\w+)\}")
WIDE = re.compile(r"\d{4}")  # No format needs to pad a value to a thousand characters.

Values = Mapping[str, Any]


class Template(Model):
    """A value is always data: it is quoted in a URL, and is one field of a form or of JSON."""

    url: str | None = None
    form: dict[str, str] | None = Setting(None, description="These fields are posted as a form")
    json_: dict[str, Any] | list[Any] | None = Setting(
        None, alias="json", description="This is posted as JSON"
    )

    @field_validator("json_", mode="before")
    @classmethod
    def _typed(cls, data: Any) -> Any:
        return map_text(data, lambda text: json.loads(text) if isinstance(text, Unquoted) else text)

    @field_validator("form", mode="before")
    @classmethod
    def _blank_fields(cls, data: Any) -> Any:
        is_a_form = isinstance(data, dict)
        return {k: "" if v is None else v for k, v in data.items()} if is_a_form else data

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.form is not None and self.json_ is not None:
            raise invalid("a request has one body", "give form: or json:, and not both", "json")
        return self

    @cached_property
    def digest(self) -> str:
        parts = self.model_dump_json(include={"url", "form", "json_"})
        return blake2b(parts.encode(), digest_size=4).hexdigest()

    @cached_property
    def placeholders(self) -> list[str]:
        """List the names in braces. After a `$`, one may also be a variable of the environment."""
        texts = (text for _, text in self._texts() if not _is_code(text))
        return list(dict.fromkeys(m[2] for text in texts for m in PLACEHOLDER.finditer(text)))

    @cached_property
    def variables(self) -> list[str]:
        """List each `${NAME}`. A value under such a key is filled in unquoted, wherever it is."""
        return [found[0] for _, text in self._texts() for found in VARIABLE.finditer(text)]

    def check(self, names: Collection[str], *at: str | int, environment: bool = False) -> None:
        """Refuse, in a validator, a placeholder that would be sent as it stands."""
        for key, text in self._texts():
            for dollar, name, spec in PLACEHOLDER.findall(text):
                if _is_code(text) and name in names:
                    problem = f"{{{name}}} stands among other braces, where nothing is filled in"
                    fix = f"pass it under variables:, or write {{ {name} }} to select that field"
                    raise invalid(problem, fix, *at, key)
                if not (_is_code(text) or name in names or (dollar and environment)):
                    raise invalid(f"there is no value '{name}'", suggest(name, names), *at, key)
                if WIDE.search(spec) and "%" not in spec and not _is_code(text):
                    raise invalid(f"the format '{spec}' is too wide", "shorten it", *at, key)
        for name in _unquoted_placeholders(self.json_):
            if name in names:
                fix = f"put it in quotes: '{{{name}}}'"
                raise invalid(f"YAML reads {{{name}}} as a mapping", fix, *at, "json")

    def fill(self, values: Values, base: str = "") -> PageRequest:
        """Make the request, by default to `base`. Raise ValueError if a value does not fit."""
        url = urljoin(base, _url(self.url or "", values)).partition("#")[0]
        if self.form is None and self.json_ is None:
            return PageRequest(url)
        form = self.form and {name: fill_text(text, values) for name, text in self.form.items()}
        data = map_text(self.json_, lambda text: _json(text, values))
        return PageRequest(url, form, data, template=self.digest)

    def _texts(self) -> Iterator[tuple[str, str]]:
        for key, part in (("url", self.url), ("form", self.form), ("json", self.json_)):
            found: list[str] = []
            map_text(part, found.append)
            yield from ((key, text) for text in found)


def map_text(data: Any, change: Callable[[str], Any]) -> Any:
    """Return a copy of some JSON with each of its strings changed."""
    if isinstance(data, dict):
        return {key: map_text(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [map_text(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


def _is_code(text: str) -> bool:
    """Tell whether a text has braces of its own, as a GraphQL query does. It is sent as it is."""
    return "{" in PLACEHOLDER.sub("", text)


def _unquoted_placeholders(data: Any) -> Iterator[str]:
    for value in data.values() if isinstance(data, dict) else data or ():
        if isinstance(value, dict) and list(value.values()) == [None]:
            yield from value
        elif isinstance(value, dict | list):
            yield from _unquoted_placeholders(value)


def _shown(value: Any, spec: str | None) -> str:
    if spec:
        try:
            return format(value, spec)
        except (ValueError, TypeError):
            raise ValueError(f"{str(value)!r:.60} does not fit the format '{spec}'") from None
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, bool) else str(value)


def fill_text(text: str, values: Values, encode: Callable[[str], str] = str) -> str:
    """Fill in one pass, so that nothing inside a value is ever taken for a placeholder."""

    def filled(found: re.Match[str]) -> str:
        dollar, name, spec = found.groups()
        if found[0] in values:
            return str(values[found[0]])
        is_filled = name in values and not _is_code(text)
        return dollar + encode(_shown(values[name], spec)) if is_filled else found[0]

    return PLACEHOLDER.sub(filled, text)


def _url(text: str, values: Values) -> str:
    if PLACEHOLDER.fullmatch(text):  # The value is the whole address.
        return fill_text(text, values)
    url = fill_text(text, values, lambda value: quote(value, safe="", errors="replace"))
    dots = [sum(step in (".", "..") for step in urlsplit(u).path.split("/")) for u in (url, text)]
    if dots[0] > dots[1]:
        raise ValueError("a value of dots would lead to another path")
    return url


def _json(text: str, values: Values) -> Any:
    """Keep the type of a number or a truth value that is the whole of its string."""
    found = PLACEHOLDER.fullmatch(text)
    value = values.get(found[2]) if found and not (found[1] or found[3]) else None
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value if isinstance(value, int | float) else fill_text(text, values)
