"""This module writes out data whose parts refer to each other, as plain JSON."""

from collections.abc import Callable
from typing import Any

from webmend.page.limits import MAX_PAGE_BYTES, MAX_VALUES, Unreadable


def written_out(start: Any, follow: Callable[[Any], Any] = lambda value: value) -> Any:
    """Copy data, with each value replaced by what `follow` gives. A part inside itself is null.

    The copy is limited, since a few references to references can stand for any amount of data.
    """
    values = characters = 0
    around: set[int] = set()

    def copy(reference: Any) -> Any:
        nonlocal values, characters
        value = follow(reference)
        values += 1
        characters += len(value) if isinstance(value, str) else 0
        if values > MAX_VALUES or characters > MAX_PAGE_BYTES:
            size = f"{MAX_VALUES:,} values or {MAX_PAGE_BYTES >> 20} MB"
            raise Unreadable(f"a script's data comes to more than {size}")
        if not isinstance(value, dict | list):
            return value
        if id(value) in around:
            return None
        around.add(id(value))
        try:
            if isinstance(value, list):
                return [copy(item) for item in value]
            characters += sum(map(len, value))
            return {key: copy(item) for key, item in value.items()}
        finally:
            around.remove(id(value))

    return copy(start)
