"""This module reads the props that Next.js sends to a page's components, in `self.__next_f`.

The payload is numbered rows that refer to each other. Their numbers and their nesting change with
each build, so the result is a flat list, with the props of one component in each item.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from webmend.page.references import written_out
from webmend.secrets import MASK

PUSH = re.compile(r'__next_f\.push\(\[\s*1\s*,\s*(?=")')
ROW = re.compile(rb"([0-9a-f]*):(?:T([0-9a-f]+),)?")
REFERENCE = re.compile(r"\$[L@W]?([0-9a-f]+)((?::[^:]*)*)")
LONGEST_CHAIN = 50  # references to references
_decode = json.JSONDecoder(strict=False).raw_decode


def props_in(scripts: Iterable[str]) -> list[Any]:
    chunks = [
        _decode(script, push.end())[0].encode(errors="replace")
        for script in scripts
        for push in PUSH.finditer(script)
    ]
    rows = dict(_rows(chunks))
    parts = [part for row in rows.values() for part in _parts(row)]
    cited = {m[1] for part in parts if isinstance(part, str) and (m := REFERENCE.fullmatch(part))}
    found = [_props(part) for part in parts if _is_element(part)]
    found += [row for name, row in rows.items() if isinstance(row, dict) and name not in cited]
    props = written_out(found, lambda value: _followed(value, rows))
    # A component may be sent twice, and its records must not count twice.
    return list({json.dumps(one): one for one in props if one}.values())


def _rows(chunks: list[bytes]) -> Iterator[tuple[str, Any]]:
    """Yield the rows that are JSON, which end with their line, and texts, which have a length."""
    stream, at = b"".join(chunks), 0
    while row := ROW.match(stream, at):
        if row[2]:
            at = row.end() + int(row[2], 16)
            if MASK.encode() in stream[row.end() : at + len(MASK)]:
                at = _end_of_masked(chunks, stream, at)
            text = stream[row.end() : at].decode(errors="replace")
            yield row[1].decode(), f"${text}" if text.startswith("$") else text
            continue
        at = stream.find(b"\n", row.end()) + 1 or len(stream)
        with suppress(ValueError):  # Imports and hints start with a letter, and hold no data.
            yield row[1].decode(), json.loads(stream[row.end() : at])


def _end_of_masked(chunks: list[bytes], stream: bytes, stated: int) -> int:
    """Masking a secret changes a text's length. Next.js ends a chunk where a long text ends."""
    ends = (end for end in accumulate(map(len, chunks)) if ROW.match(stream, end))
    return min((*ends, len(stream)), key=lambda end: abs(end - stated))


def _parts(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, dict | list):
            pending += reversed(part.values() if isinstance(part, dict) else part)


def _is_element(value: Any) -> bool:
    is_one = isinstance(value, list) and len(value) > 3 and value[0] == "$"
    return is_one and isinstance(value[3], dict)


def _props(element: list[Any]) -> dict[str, Any]:
    """Leave out what the page's HTML shows anyway: children, styles and a tag's attributes."""
    is_a_tag = not str(element[1]).startswith("$")
    return {
        name: value
        for name, value in element[3].items()
        if name not in ("children", "style") and (not is_a_tag or isinstance(value, dict | list))
    }


def _followed(value: Any, rows: dict[str, Any]) -> Any:
    """Return what a value stands for. React marks with `$` all that JSON cannot say."""
    steps: list[str] = []
    for _ in range(LONGEST_CHAIN):
        if isinstance(value, str) and (reference := REFERENCE.fullmatch(value)):
            value, steps = rows.get(reference[1]), [*reference[2].split(":")[1:], *steps]
        elif steps:
            value = _inside(value, steps.pop(0))
        elif isinstance(value, str) and value.startswith("$"):
            return {"$$": value[1:], "$D": value[2:], "$n": value[2:]}.get(value[:2])
        else:
            return None if _is_element(value) else value
    return None


def _inside(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value.get(step)
    with suppress(ValueError, IndexError):
        return value[3 if step == "props" else int(step)] if isinstance(value, list) else None
    return None
