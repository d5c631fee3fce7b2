"""A request is a value: its method, URL and body say which page it asks for."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, Self
from urllib.parse import urlencode

from w3lib.url import canonicalize_url

from webmend.secrets import MASK, mask_known, scrub_data, scrub_url

POSTED = "#post-"
FINGERPRINT = re.compile(rf"{POSTED}[0-9a-f]{{16}}$")


def is_posted(key: str) -> bool:
    return bool(FINGERPRINT.search(key))  # A forum's own `#post-12` is none.


@lru_cache(maxsize=4096)  # Menu links repeat on every page.
def digest(key: str) -> str:
    """Return a hash of a request's key that is the same for every spelling of its URL."""
    url, _, fragment = key.partition("#")
    if not url.isascii() or any(sign in url for sign in "?% ") or url.count("/") < 3:
        with suppress(ValueError):  # Such a link is on no host, and so is never followed.
            path, mark, query = canonicalize_url(url).partition("?")
            # Some sites add the same parameter once more to every link.
            url = path + mark + "&".join(dict.fromkeys(query.split("&")))
    name = url + fragment if fragment and is_posted(key) else url
    return blake2b(name.encode(errors="replace"), digest_size=8).hexdigest()


@dataclass(frozen=True)
class PageRequest:
    """A request with a `form` or `json` is a POST, and any other is a GET."""

    url: str
    form: dict[str, str] | None = None
    json: Any = None
    # A form's own inputs are sent too. They change from crawl to crawl, so they name no page.
    inputs: list[list[str]] = field(default_factory=list)
    source: str = ""  # In their place stands a digest of the page that had the form.
    step: int = 0  # This tells apart the pages of a form whose "next" always posts the same.
    template: str = ""  # a digest of the part of a file that named this POST

    @property
    def is_post(self) -> bool:
        return self.form is not None or self.json is not None

    @property
    def method(self) -> str:
        return "POST" if self.is_post else "GET"

    @property
    def content_type(self) -> str:
        return "application/json" if self.form is None else "application/x-www-form-urlencoded"

    @property
    def fields(self) -> list[tuple[str, str]]:
        form = self.form or {}
        return [*((name, value) for name, value in self.inputs if name not in form), *form.items()]

    @property
    def body(self) -> bytes:
        if self.form is None:
            return json.dumps(self.json).encode() if self.is_post else b""
        return urlencode(self.fields, errors="replace").encode()

    @cached_property
    def fingerprint(self) -> str:
        """Return a digest of the body, whatever its order of keys. A GET has none."""
        if not self.is_post:
            return ""
        body = json.dumps([self.form, self.json, self.source, self.step], sort_keys=True).encode()
        return blake2b(mask_known(body), digest_size=8).hexdigest()

    @property
    def key(self) -> str:
        """Return the page's name in the ledger, in fixtures and in a canary's slice."""
        return self.key_at(self.url)

    def key_at(self, url: str) -> str:
        """Return the key of a page that the request ended on. A GET's is simply its URL."""
        return f"{url.partition('#')[0]}{POSTED}{self.fingerprint}" if self.is_post else url

    @property
    def is_masked(self) -> bool:
        """Tell whether it was stored without a secret that it needs, so it cannot be sent again."""
        return MASK in self.url or MASK.encode() in self.body

    def scrubbed(self) -> Self:
        """Mask its secrets, and all of a form's own inputs, which are large and soon stale."""
        inputs = [[MASK, ""]] if self.inputs else []
        form, data = scrub_data(self.form), scrub_data(self.json)
        return replace(self, url=scrub_url(self.url), form=form, json=data, inputs=inputs)

    def stored(self) -> dict[str, Any] | None:
        """Return a POST as the ledger and fixtures keep it. A GET needs nothing but its URL."""
        return asdict(self.scrubbed()) if self.is_post else None

    @classmethod
    def restored(cls, stored: dict[str, Any] | None) -> Self | None:
        return cls(**stored) if stored else None
