"""Register the secrets that retrieval handles, so they are masked even where a site echoes them."""

import re
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from w3lib.http import basic_auth_header

from webmend.secrets import remember

# Masking an ordinary value, such as a region's name, would spoil the pages and URLs that hold it.
SECRET_NAME = re.compile(r"auth|token|key|secret|pass|sess|sid\b|jwt|login", re.I)
OPAQUE = re.compile(r"(?=[^\s;]*\d|[^\s;]{16})[^\s;]{8,}")
MAX_ISSUED, ISSUED_LENGTH = 100, 16

_issued: set[str] = set()


def remember_pairs(pairs: Mapping[str, str]) -> None:
    """Register the header or cookie values that are named and shaped like secrets."""
    for name, value in pairs.items():
        if name.lower() == "cookie":
            remember_pairs(cookies_in(value))
        elif SECRET_NAME.search(name) and (found := OPAQUE.findall(value)):
            remember(found[-1])


def remember_issued(cookies: Mapping[str, str]) -> None:
    """Register a site's session cookies, up to a limit, as some sites issue one with every page."""
    for name, value in cookies.items():
        if len(_issued) < MAX_ISSUED and len(value) >= ISSUED_LENGTH and SECRET_NAME.search(name):
            _issued.add(value)
            remember(value)


def remember_credentials(url: str) -> str | None:
    """Register a URL's user and password, if any, and return their Authorization header."""
    parts = urlsplit(url)
    if not parts.username:
        return None
    user, password = unquote(parts.username), unquote(parts.password or "")
    header = basic_auth_header(user, password, encoding="utf-8").decode()
    remember(password)
    remember(header.removeprefix("Basic "))
    return header


def cookies_in(header: str) -> dict[str, str]:
    pairs = (pair.strip().partition("=") for pair in header.split(";"))
    return {name: value for name, _, value in pairs if name}
