"""This module reads `--schema`: a schema.yaml, or a JSON Schema (an object gives dotted names)."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from typing import Any

from webmend.errors import UsageError
from webmend.fieldtypes import built_in_types
from webmend.project import yamlfile
from webmend.project.schema import Field, Schema

MAX_FIELDS, MAX_DEPTH = 200, 8


def read_schema(path: Path) -> Schema:
    data = _data(path)
    is_json_schema = not data.keys().isdisjoint({"$schema", "properties", "items", "$ref"})
    schema = _JsonSchema(data, path).schema() if is_json_schema else yamlfile.load(path, Schema)
    if not 0 < len(schema.fields) <= MAX_FIELDS:
        raise UsageError("has no fields, or too many", f"give from 1 to {MAX_FIELDS}", path)
    return schema


def _data(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):  # JSON may be indented with tabs
        if path.stat().st_size <= yamlfile.MAX_BYTES:
            return dict(data) if isinstance(data := json.loads(path.read_bytes()), dict) else {}
    return yamlfile.load(path, dict[str, Any])


@dataclass(frozen=True)
class _JsonSchema:
    root: dict[str, Any]
    path: Path
    seen: Iterator[int] = field(default_factory=count)  # References can multiply the fields.

    def schema(self) -> Schema:
        record = self._resolved(self.root)
        record = self._resolved(record["items"]) if "items" in record else record
        fields = self._fields(record, (), required=True)
        own = (pair for pair in fields if pair[0].partition(".")[0] != "_meta")
        return Schema(fields=dict(islice(own, MAX_FIELDS + 1)))

    def _fields(
        self, node: dict[str, Any], names: tuple[str, ...], *, required: bool, depth: int = 0
    ) -> Iterator[tuple[str, Field]]:
        properties, needed = node.get("properties", {}), node.get("required", [])
        if depth > MAX_DEPTH or not isinstance(properties, dict):
            raise self._error(f"'{'.'.join(names)}' nests too deep, or has no properties by name")
        for name, given in properties.items():
            if next(self.seen) > MAX_FIELDS * MAX_DEPTH:
                raise self._error("has too many fields")
            inner = self._resolved(given)
            is_list = "items" in inner or "array" in _kinds(inner)
            item = self._resolved(inner.get("items", {})) if is_list else inner
            is_needed = isinstance(needed, list) and name in needed and "null" not in _kinds(inner)
            path, is_needed = (*names, name), required and is_needed
            dotted, meaning = ".".join(path), str(inner.get("description") or "")
            facts: dict[str, Any] = {"required": is_needed, "many": is_list, "description": meaning}
            if "properties" not in item:
                yield dotted, Field(type=_type_of(dotted, item), **facts)
            elif not is_list:
                yield from self._fields(item, path, required=is_needed, depth=depth + 1)
            elif own := dict(
                islice(self._fields(item, (), required=True, depth=depth + 1), MAX_FIELDS)
            ):
                yield dotted, Field(type="record", fields=own, **facts)

    def _resolved(self, node: Any, depth: int = 0) -> dict[str, Any]:
        """Follow the node's reference, and choose its first alternative that is not null."""
        if not isinstance(node, dict) or depth > MAX_DEPTH:
            raise self._error(f"{node!r:.60} describes no value, or refers to itself")
        own = {k: v for k, v in node.items() if k not in ("$ref", "anyOf", "oneOf", "allOf")}
        if "$ref" in node:
            return self._resolved(self._target(str(node["$ref"])), depth + 1) | own
        given = node.get("anyOf") or node.get("oneOf") or node.get("allOf")
        options = (
            [self._resolved(one, depth + 1) for one in given[:4]] if isinstance(given, list) else []
        )
        chosen = next((one for one in options if _kinds(one) != ["null"]), {})
        kinds = [kind for one in (own, *options) for kind in _kinds(one)]
        return chosen | own | {"type": kinds}

    def _target(self, reference: str) -> Any:
        start, *steps = reference.split("/")
        node: Any = self.root if start == "#" else None
        for step in steps:
            node = node.get(step) if isinstance(node, dict) else None
        if node is None:
            raise self._error(f"the reference '{reference}' leads nowhere in this file")
        return node

    def _error(self, problem: str) -> UsageError:
        return UsageError(
            problem, "describe one record, with its fields under properties", self.path
        )


def _kinds(node: dict[str, Any]) -> list[str]:
    kind = node.get("type", [])
    return [str(one or "null") for one in (kind if isinstance(kind, list) else [kind])]


def _type_of(name: str, node: dict[str, Any]) -> str:
    """Choose a field type. JSON Schema has few types, so the field's name has a say too."""
    types, declared = built_in_types(), {*_kinds(node), str(node.get("format"))}
    listed = [t for t in types if any(one in str(node.get("enum")) for one in types[t].choices[:1])]
    typed = [t for t in types if declared.intersection(types[t].json_schema)]
    named = [
        t for t in types if types[t].field_names and re.search(types[t].field_names, name, re.I)
    ]
    # A name may say what kind of number it is, but cannot make a number anything else.
    narrower = [t for t in named if typed and types[t].is_number and types[typed[0]].is_number]
    # A flag that is named like a state, as `in_stock` is, is read as that state.
    narrower += [t for t in named if typed and types[t].choices and types[typed[0]].is_a_test]
    return next(iter([*listed, *narrower, *typed, *named]), "text")
