"""What type a callback's values are of, and those values as managed selectors would give them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from webmend.fieldtypes import Context, FieldType, NoValue, built_in_types
from webmend.fieldtypes.values import plain
from webmend.page import Page
from webmend.page.words import spaced

SAMPLE = 100  # This many of a field's values decide its type.


def type_of(name: str, values: Sequence[Any]) -> str:
    """Name the built-in type that fits a field's name and values best."""
    types = built_in_types()
    return max(types, key=lambda one: types[one].fit(name, values[:SAMPLE]))


def typed(name: str, value: Any, kind: FieldType, page: Page) -> Any:
    """Return the value as a crawl would store it, or None if it is not of this type."""
    try:
        return plain(kind.read_item(value, Context(page, meaning=spaced(name))))
    except NoValue:
        return None


def flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each field's values without the blank ones, and nested fields under dotted names."""
    for name, value in record.items():
        values = value if isinstance(value, list) else [value]
        if values and all(isinstance(one, dict) for one in values):
            names = dict.fromkeys(key for one in values for key in one)
            merged = {key: [v for one in values for v in _listed(one.get(key))] for key in names}
            yield from flattened(merged, f"{prefix}{name}.")
        else:
            tidied = (" ".join(v.split()) if isinstance(v, str) else v for v in values)
            yield prefix + name, [one for one in tidied if one not in (None, "", [], {})]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
