"""Find what a text says under its escapes, and where in the text that stands.

A page may echo a secret in any mix of JSON's, HTML's and URLs' escapes, and in base64. So the text
is decoded and searched, rather than searched for each form that the secret could take.
"""

import base64
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

Span = tuple[int, int]
Search = Callable[[str], Iterable[Span]]

LAYERS = 3  # as for a URL in JSON in an attribute
ESCAPE = re.compile(
    r"%(?:[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3}|[0-9a-fA-F]{2})"
    r"|\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[\\/\"'])"
    r"|&(?:#\d{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[a-zA-Z]{2,12}\d?;)"
)
BASE64 = re.compile(r"[A-Za-z0-9+/_-]{8,}")
URL_SAFE = str.maketrans("-_", "+/")


def layers(text: str) -> list[str]:
    """Return the text, and what it says each time that one layer of escapes is taken off."""
    found = [text]
    while len(found) <= LAYERS:
        if (decoded := ESCAPE.sub(lambda escape: _meaning(escape[0]), found[-1])) == found[-1]:
            break
        found.append(decoded)
    return found


def spans_in(text: str, search: Search, first_layer: int = 0) -> list[Span]:
    """Search each layer, and return the parts of the text itself that the findings came from."""
    spans: list[Span] = []
    for depth, layer in reversed(list(enumerate(layers(text)))):
        spans = _before_decoding(layer, spans) if spans else []
        spans += search(layer) if depth >= first_layer else ()
    return spans


def in_base64(text: str, search: Search) -> Iterator[Span]:
    """Yield each run of base64 in which, once it is decoded, the search finds something."""
    # Encoded text has capitals inside it, which spares most words and paths a look.
    runs = {run for run in BASE64.findall(text) if not run[1:].islower()}
    decoded = {run: _from_base64(run) for run in runs}
    if spans_in("\0".join(decoded.values()), search):
        holding = {run for run, said in decoded.items() if spans_in(said, search)}
        yield from (run.span() for run in BASE64.finditer(text) if run[0] in holding)


def replaced(text: str, spans: Iterable[Span], mask: str) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        parts += [text[done:start], mask] if start >= done else []
        done = max(done, end)
    return "".join([*parts, text[done:]]) if parts else text


@lru_cache(maxsize=4096)
def _meaning(escape: str) -> str:
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[0] == "%":
        octets = bytes.fromhex(escape.replace("%", ""))
        with suppress(UnicodeError):
            return octets.decode()
        return octets.decode("latin-1")
    if len(escape) == 2:
        return escape[1]
    units = bytes.fromhex(escape.replace("\\u", "").replace("\\x", "00"))
    return units.decode("utf-16-be", "replace")


def _before_decoding(layer: str, spans: list[Span]) -> list[Span]:
    """Map spans of the next layer to this one."""
    ends, shifts = [0], [0]  # After each escape, so many characters have been saved.
    for escape in ESCAPE.finditer(layer):
        shifts.append(shifts[-1] + len(escape[0]) - len(_meaning(escape[0])))
        ends.append(escape.end() - shifts[-1])
    return [
        (start + shifts[bisect_right(ends, start) - 1], end + shifts[bisect_right(ends, end) - 1])
        for start, end in spans
    ]


def _from_base64(run: str) -> str:
    """Decode from each of four starts, since the run may begin with a path or a prefix."""
    plain = run.translate(URL_SAFE)
    parts = (plain[start:] for start in range(4))
    octets = (base64.b64decode(part + "AAA"[: -len(part) % 4]) for part in parts)
    return b"\0".join(octets).decode(errors="replace")
