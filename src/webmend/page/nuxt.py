"""This module reads the payload of Nuxt 3: one flat list, whose items refer to others by index."""

import json
from contextlib import suppress
from functools import cache
from typing import Any

from webmend.page.references import written_out


def unflattened(table: list[Any]) -> Any:
    @cache
    def at(index: int) -> Any:
        """Return an item without its type's wrapper. A negative index is `undefined` or `NaN`."""
        match table[index] if 0 <= index < len(table) else None:
            case ["Date" | "BigInt" | "URL" | "Object", written]:
                return written
            case ["Set", *items]:
                return items
            case ["Map", *pairs]:
                return {str(follow(k)): v for k, v in zip(pairs[::2], pairs[1::2], strict=False)}
            case ["null", *pairs]:
                return dict(zip(map(str, pairs[::2]), pairs[1::2], strict=False))
            case ["EmptyRef" | "EmptyShallowRef", inner]:
                with suppress(ValueError, TypeError):
                    return json.loads(follow(inner))
            case [str(), inner]:  # `Reactive`, `Ref` and their like only wrap a value.
                return follow(inner)
            case [str(), *_]:
                pass
            case plain:
                return plain
        return None

    def follow(reference: Any) -> Any:
        return at(reference) if type(reference) is int else None

    return written_out(0, follow)
