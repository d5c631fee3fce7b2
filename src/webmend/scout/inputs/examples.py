"""This module reads `--examples`: pages and their values, as stored or as the page shows them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator

from webmend.errors import UsageError
from webmend.fieldtypes import Context, NoValue
from webmend.fieldtypes.values import plain
from webmend.learn.links import absolute
from webmend.page import Page
from webmend.project import yamlfile
from webmend.project.base import Model, invalid, suggest
from webmend.project.schema import Field, Schema

MAX_EXAMPLES = 50


@dataclass(frozen=True)
class KnownRecord:
    """This is a record that is known to be right, with the URL that shows it."""

    url: str
    values: dict[str, Any]

    def typed(self, schema: Schema, locale: str | None) -> "KnownRecord":
        """Return a copy with its values as a crawl would write them."""
        values = {name: self._typed(name, schema.fields[name], locale) for name in self.values}
        return KnownRecord(self.url, values)

    def _typed(self, name: str, field: Field, locale: str | None) -> Any:
        given, context = self.values[name], Context(Page(self.url, b"<p>"), locale)
        items = given if isinstance(given, list) else [given]
        texts = [str(item) for item in items if item is not None]
        try:
            found = [plain(field.kind.read_example(text, context)) for text in texts if text]
        except NoValue as error:
            problem = f"the example's {name} is not a valid {field.type}: {error}"
            fix = "write it as a crawl would, such as 1299.00 or 2024-06-22"
            raise UsageError(problem, fix) from None
        return (found if field.many else found[0]) if found else None


class _Entry(Model):
    url: str
    values: list[dict[str, Any]]  # A listing has one for each row.

    @field_validator("values", mode="before")
    @classmethod
    def _flat_and_known(cls, data: Any, info: ValidationInfo) -> Any:
        fields = (info.context or {})["fields"]
        records = data if isinstance(data, list) else [data]
        if not records or not all(record and isinstance(record, dict) for record in records):
            raise invalid("there are no values by name", "write values: {name: ..., price: ...}")
        flat = [dict(_flattened(record)) for record in records]
        for name in (name for record in flat for name in record):
            if fields is not None and name not in fields:
                raise invalid(f"the schema has no field '{name}'", suggest(name, fields), name)
        return flat


def read_examples(path: Path, base_url: str, schema: Schema | None) -> list[KnownRecord]:
    entries = yamlfile.load(path, list[_Entry], {"fields": schema and schema.fields})
    known = []
    for entry in entries:
        if not (url := absolute(base_url, entry.url)):
            raise UsageError(f"'{entry.url}' is not a URL", "write https://HOST/PATH", path)
        known += [KnownRecord(url, values) for values in entry.values]
    if len(known) > MAX_EXAMPLES:
        raise UsageError(f"has more than {MAX_EXAMPLES} records", "a few are enough", path)
    return known


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if value and isinstance(value, list) and all(isinstance(one, dict) for one in value):
            value = {key: [one.get(key) for one in value] for key in value[0]}
        if not isinstance(value, dict):
            yield prefix + name, value
        elif name != "_meta":
            yield from _flattened(value, f"{prefix}{name}.")
