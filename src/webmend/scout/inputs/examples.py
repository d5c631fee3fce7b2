"""This module reads `--examples`: pages and their values, as stored or as the page shows them."""

import dataclasses
from collections.abc import Iterator, Mapping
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


@dataclasses.dataclass(frozen=True)
class KnownRecord:
    """This is a record that is known to be right, with the URL that shows it."""

    url: str
    values: dict[str, Any]
    places: Mapping[str, str] = dataclasses.field(default_factory=dict)  # clicked XPaths, by field

    def typed(self, schema: Schema, locale: str | None) -> "KnownRecord":
        """Return a copy with its values as a crawl would write them."""
        context = Context(Page(self.url, b"<p>"), locale)
        return dataclasses.replace(self, values=self._record(self.values, schema.fields, context))

    def _record(self, given: Any, fields: Mapping[str, Field], context: Context) -> dict[str, Any]:
        if not isinstance(given, dict) or not given.keys() <= fields.keys():
            fix = f"give values by name, of {', '.join(fields)}"
            raise UsageError(f"the example {given!r:.80} is not a record of the schema", fix)
        return {name: self._typed(name, given[name], fields[name], context) for name in given}

    def _typed(self, name: str, given: Any, field: Field, context: Context) -> Any:
        items = given if isinstance(given, list) else [given]
        if field.fields:
            flat = [dict(_flattened(i, field.fields)) if isinstance(i, dict) else i for i in items]
            records = [self._record(item, field.fields, context) for item in flat if item]
            return (records if field.many else records[0]) if records else None
        texts = [str(item) for item in items if item is not None]
        try:
            found = [plain(field.kind.read_example(text, context)) for text in texts if text]
        except NoValue as error:
            problem = f"the example's {name} is not a valid {field.type}: {error}"
            fix = "write it as a crawl would, such as 1299.00 or 2024-06-22, or give --locale"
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
        flat = [_zipped(dict(_flattened(record, fields or {})), fields or {}) for record in records]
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


def _zipped(values: dict[str, Any], fields: Mapping[str, Field]) -> dict[str, Any]:
    """Take `variants.size: [S, M]` for a nested field's records too."""
    for name in (name for name, field in fields.items() if field.fields and name not in values):
        own = [key for key in values if key.startswith(f"{name}.")]
        lists = [one if isinstance(one := values.pop(key), list) else [one] for key in own]
        if len(set(map(len, lists))) > 1:
            raise invalid(f"the lists under '{name}.' differ in length", "write a list of records")
        keys = [key.removeprefix(f"{name}.") for key in own]
        rows = [dict(zip(keys, row, strict=True)) for row in zip(*lists, strict=True)]
        values |= {name: rows} if rows else {}
    return values


def _flattened(
    values: Mapping[str, Any], fields: Mapping[str, Field], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if (field := fields.get(prefix + name)) and field.fields:
            yield prefix + name, value
            continue
        if value and isinstance(value, list) and all(isinstance(one, dict) for one in value):
            value = {key: [one.get(key) for one in value] for key in value[0]}
        if not isinstance(value, dict):
            yield prefix + name, value
        elif name != "_meta":
            yield from _flattened(value, fields, f"{prefix}{name}.")
