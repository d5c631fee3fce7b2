"""This package masks secrets in whatever is stored or sent: URLs, headers and pages."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from webmend.secrets.decoding import Span, in_base64, layers, replaced, spans_in

MASK = "REDACTED"
SHORTEST = 6  # A shorter value would mask ordinary words.
# APIs often call a cursor a token. It is no secret, and masking it would make all pages one.
_CURSORS = ("page", "paging", "pagination", "next", "cursor", "continuation", "resumption")
_TOKEN = "token" + "".join(f"(?<!{name}token)(?<!{name}[_-]token)" for name in _CURSORS)
_NAME = (
    rf"(?:{_TOKEN}|secret|passw(?:or)?d|api[_-]?key|access[_-]?key|signature|session[_-]?id"
    r"|sessid|csrf|xsrf|nonce|authorization|credential)"
)
_USERINFO = re.compile(r"://[^/\s@\"'<>]+@")
# A value ends before the end of a CDATA section, and before an escaped quote.
_VALUE = r"(?:(?!\]\]>|\\{1,7}\")[^&#\s\"'<>])+"
_PARAMETER = re.compile(
    rf"([?&;](?:[\w.-]{{0,30}}{_NAME}|key|sig|hmac|sid|auth|pass|pwd|session)=){_VALUE}", re.I
)
_SECRET_NAME = re.compile(rf"{_NAME}$", re.I)
_SECRET_ELEMENT = re.compile(
    rf"(<[\w:.-]{{0,40}}{_NAME}(?:\s[^<>]*)?(?<!/)>\s*(?:<!\[CDATA\[)?)[^\s<\]]{{6,}}", re.I
)
_SECRET_KEY = re.compile(_NAME, re.I)
_SECRET_HEADER = re.compile(rf"cookie|auth|key|session|{_NAME}", re.I)
_ASSIGNMENT = re.compile(
    rf"{_NAME}[\w-]{{0,20}}\\?[\"']?\s*[:=]\s*\\?[\"']([^\"'\\\s]{{6,}})".encode()
)
_SECRET_TAG = re.compile(rf"<(?:input|meta)\b[^<>]*{_NAME}[^<>]*>", re.I)
_TAG_NAME = re.compile(rf"\b(?:name|id|type)=[\"']?[\w.-]*{_NAME}", re.I)
_TAG_VALUE = re.compile(r"\b((?:value|content)=)(?:\"[^\"]*\"|'[^']*'|[^\s>]+)", re.I)
_KNOWN_SHAPE = re.compile(
    r"\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|gh[pousr]_\w{30,}"
    r"|sk-ant-[\w-]{10,}|sk_live_\w{16,}|xox[abp]-[\w-]{10,})",
    re.A,
)

_known: set[str] = set()


def remember(secret: str) -> None:
    """Mask this value wherever and however it is written, for the rest of the process."""
    if len(secret) >= SHORTEST:
        # A secret may hold what looks like an escape, which decoding a page would take off too.
        _known.update(form.replace("+", " ") for form in layers(secret) if len(form) >= SHORTEST)


def remembered() -> set[str]:
    """Return the values that are masked, for a child process to remember too."""
    return _known.copy()


def known_in(text: str) -> set[str]:
    """Return the parts of a text that give away a value that this process was told of."""
    return {text[start:end] for start, end in _known_spans(text)}


def mask_known(body: bytes) -> bytes:
    """Mask only the values that this process was told of, which costs far less than scrubbing."""
    if not _known:
        return body
    return _without_known(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def scrub_url(url: str) -> str:
    url = _without_known(url)
    # Most texts lack these signs, and a crawl scrubs every value that a spider yields.
    url = _USERINFO.sub("://", url) if "@" in url else url
    return _PARAMETER.sub(rf"\1{MASK}", url) if "=" in url else url


def _without_known(text: str) -> str:
    return replaced(text, _known_spans(text), MASK)


def _known_spans(text: str) -> list[Span]:
    if not _known:
        return []
    return spans_in(text, lambda layer: [*_plainly(layer), *in_base64(layer, _plainly)])


def _plainly(text: str) -> Iterator[Span]:
    text = text.replace("+", " ")  # A form writes a space so.
    for secret in list(_known):  # Another thread may add to the set.
        end = 0
        while (start := text.find(secret, end)) >= 0:
            yield start, (end := start + len(secret))


def _in_addresses(text: str) -> Iterator[Span]:
    yield from ((found.end(1), found.end()) for found in _PARAMETER.finditer(text))
    yield from ((found.start() + 3, found.end() - 1) for found in _USERINFO.finditer(text))


def scrub_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: MASK if _SECRET_HEADER.search(name) else scrub_url(value)
        for name, value in headers.items()
    }


def scrub_data(data: Any, key: str = "") -> Any:
    """Mask the secrets in a form or in JSON, by their values and by their keys."""
    if isinstance(data, dict):
        return {name: scrub_data(value, name) for name, value in data.items()}
    if isinstance(data, list):
        return [scrub_data(item, key) for item in data]
    if not (data and isinstance(data, str)):
        return data
    return MASK if _SECRET_KEY.search(key) else _KNOWN_SHAPE.sub(MASK, scrub_url(data))


def scrub_text(text: str) -> str:
    """Mask the tokens in a page or a message, without adding or removing any element."""
    text = scrub_url(text)
    text = _SECRET_TAG.sub(_mask_tag, text) if "<" in text else text
    # A signed address may stand in JSON, or inside another address.
    text = replaced(text, spans_in(text, _in_addresses, first_layer=1), MASK)
    text = _mask_assignments(text) if '"' in text or "'" in text else text
    return _KNOWN_SHAPE.sub(MASK, text)


def scrub_xml(text: str) -> str:
    return _SECRET_ELEMENT.sub(rf"\1{MASK}", scrub_text(text))


def scrub_named(name: str, value: str) -> str:
    """Mask a value whose name, such as its column's head, calls it a secret."""
    return MASK if value and _SECRET_NAME.search(name) else value


def _mask_assignments(text: str) -> str:
    """Search a lower-case copy with the same offsets, which is far quicker than ignoring case."""
    found = _ASSIGNMENT.finditer(text.encode("ascii", "replace").lower())
    edges = [0, *(edge for match in found for edge in match.span(1)), len(text)]
    return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _mask_tag(tag: re.Match[str]) -> str:
    return _TAG_VALUE.sub(rf'\1"{MASK}"', tag[0]) if _TAG_NAME.search(tag[0]) else tag[0]
