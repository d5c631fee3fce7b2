"""An item of any class as JSON holds it, copied before a pipeline can change it."""

import math
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any

from itemadapter import ItemAdapter, is_item

from webmend.extract.results import plain
from webmend.project.secrets import scrub_text

MAX_DEPTH = 8


def snapshot(value: object, depth: int = 0) -> Any:
    """What is no data is only named: reading a generator, say, would use it up."""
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
