"""A key for a schema that has none, so that a record which is listed twice is written once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from webmend.scout.source import Source


def with_key(source: Source, records: Sequence[dict[str, Any]]) -> Source | None:
    """None unless records came twice, and one field tells all the others apart."""
    schema, distinct = source.extractor.schema, {str(one): one for one in records}.values()
    if schema.key or len(distinct) == len(records):
        return None
    for name, field in schema.fields.items():
        values = {str(one[name]) for one in distinct if one[name]}
        if field.type in ("text", "url") and not field.many and len(values) == len(distinct):
            keyed = schema.model_copy(update={"key": [name]})
            return replace(source, extractor=replace(source.extractor, schema=keyed))
    return None
