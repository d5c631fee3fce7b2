"""This module masks secrets in whatever is stored or sent: URLs, headers and pages."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "REDACTED"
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
    rf"([?&;](?:[\w.-]{{0,30}}{_NAME}|key|sig|sid|auth|pass|pwd|session)=){_VALUE}", re.I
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
    """Mask this exact value wherever it appears, for the rest of the process."""
    if len(secret) >= 6:  # A shorter one would mask ordinary words.
        _known.add(secret)


def mask_known(body: bytes) -> bytes:
    """Mask only the values that this process was told of, which costs far less than scrubbing."""
    for secret in sorted(_known, key=len, reverse=True):
        body = body.replace(secret.encode(), MASK.encode())
    return body


def scrub_url(url: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):  # Another thread may add to the set.
        url = url.replace(secret, MASK)
    # Most texts lack these signs, and a crawl scrubs every value that a spider yields.
    url = _USERINFO.sub("://", url) if "@" in url else url
    return _PARAMETER.sub(rf"\1{MASK}", url) if "=" in url else url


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
