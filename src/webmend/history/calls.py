"""This module stores what a Python callback was given and what it yielded, as masked JSON."""

import math
import pkgutil
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any

from itemadapter import ItemAdapter, is_item

from webmend.fieldtypes.values import plain
from webmend.secrets import MASK, scrub_data, scrub_text

MAX_DEPTH = 8
MAX_MEMBERS = 1000  # A larger collection is a spider's cache, and would swell every visit.
# These are whole words, so that an `author` or a `keyword` is kept.
SECRET = re.compile(r"(?:^|[_-])(?:cookies?|auth|key|pass|pwd|session|proxy)(?:$|[_-])", re.I)
TYPE = "$type"
TEXTS: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "Decimal": Decimal,
}
COLLECTIONS: dict[str, Callable[[Any], object]] = {"tuple": tuple, "set": set, "dict": dict}


def snapshot(value: object, depth: int = 0) -> Any:
    """Copy a value as plain data. Anything else is only named: reading a generator uses it up."""
    if isinstance(value, Enum):
        value = value.value
    match value:
        case None | bool() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case str():
            return scrub_text(value).encode(errors="replace").decode()
        case Decimal() | date():
            return plain(value)
        case list() | tuple() | set() | frozenset() if depth < MAX_DEPTH:
            return [snapshot(one, depth + 1) for one in value]
    if depth < MAX_DEPTH and (isinstance(value, Mapping) or is_item(value)):
        fields = value if isinstance(value, Mapping) else ItemAdapter(value)
        return {snapshot(str(name)): snapshot(one, depth + 1) for name, one in fields.items()}
    return f"<{type(value).__name__}>"


def saved(value: object, name: str = "", depth: int = 0) -> Any:
    """Copy a callback's input so that `restored` can rebuild it. Other objects are only named."""
    kind = type(value).__name__
    if isinstance(value, str):
        return MASK if value and SECRET.search(name) else scrub_data(snapshot(value), name)
    if value is None or isinstance(value, int | float):
        return snapshot(value)
    if kind in TEXTS:
        return {TYPE: kind, "value": str(value)}
    if isinstance(value, list | tuple | set | dict) and len(value) > MAX_MEMBERS:
        return {TYPE: kind}
    return _saved_members(value, name, depth + 1) if depth < MAX_DEPTH else {TYPE: kind}


def _saved_members(value: object, name: str, depth: int) -> Any:
    if isinstance(value, list | tuple | set):
        members = [saved(one, name, depth) for one in value]
        kind = "set" if isinstance(value, set) else "tuple"
        return members if isinstance(value, list) else {TYPE: kind, "value": members}
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        pairs = [[saved(key, "", depth), saved(one, name, depth)] for key, one in value.items()]
        return {TYPE: "dict", "value": pairs}
    if not is_item(value):
        return {TYPE: type(value).__name__}
    outer = name if SECRET.search(name) else ""  # All that a dict of cookies holds is secret.
    fields = {key: saved(one, outer or key, depth) for key, one in ItemAdapter(value).items()}
    path = f"{type(value).__module__}:{type(value).__qualname__}"
    return fields if isinstance(value, dict) else {TYPE: "item", "class": path, "value": fields}


def restored(data: Any) -> Any:
    """Rebuild what `saved` copied. An object that it could only name becomes None."""
    if isinstance(data, list):
        return list(map(restored, data))
    if not isinstance(data, dict):
        return data
    if TYPE not in data:
        return {name: restored(one) for name, one in data.items()}
    if "value" not in data:
        return None
    value = restored(data["value"])
    if build := (TEXTS | COLLECTIONS).get(data[TYPE]):
        return build(value)
    # Only an item's class is called, so that a stored file cannot name any code to run.
    with suppress(ImportError, AttributeError, TypeError, ValueError):
        if ItemAdapter.is_item_class(item_class := pkgutil.resolve_name(data["class"])):
            return item_class(**value)
    return value
