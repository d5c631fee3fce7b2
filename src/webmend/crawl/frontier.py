"""The URLs that a crawl has yet to visit. Visits record its steps, so the ledger can restore it."""

from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from w3lib.url import canonicalize_url

from webmend.history.ledger import Ledger
from webmend.project.site import Site
from webmend.secrets import MASK, scrub_url

MAX_URL = 4000


@lru_cache(maxsize=4096)  # menus repeat on every page
def digest(url: str) -> str:
    """The same for two spellings of one address."""
    is_plain = url.isascii() and not any(sign in url for sign in "?%# ") and url.count("/") > 2
    return blake2b((url if is_plain else canonicalize_url(url)).encode(), digest_size=8).hexdigest()


class Frontier:
    """First found, first visited, so that a site's crawls all take much the same way."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._waiting: deque[str] = deque()
        self._seen: set[str] = set()
        self._read: set[str] = set()
        self._again: set[str] = set()  # read before the resume, and visited again for their links

    def __len__(self) -> int:
        return len(self._waiting)

    def pop(self) -> str | None:
        while self._waiting:
            key = digest(url := self._waiting.popleft())
            if key not in self._read or key in self._again:
                return url
        return None

    def start_at(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._push(url, digest(url))

    def follow(self, links: Iterable[str]) -> dict[str, str]:
        """Queue the links that are new and belong to a family, and return those."""
        found = {}
        for link in links:
            try:
                key = digest(url := link.partition("#")[0])
            except ValueError:
                continue
            if key not in self._seen and self._belongs(url) and self._push(url, key):
                found[key] = scrub_url(url)
        return found

    def claim(self, requested: str, final: str) -> list[str] | None:
        """Mark a page as read, under both its addresses. None if it already was."""
        keys = {digest(requested), digest(final)}
        is_new = not keys & self._read
        self._read |= keys
        self._again -= keys
        return sorted(keys) if is_new else None

    def restore(self, ledger: Ledger, run: str) -> None:
        """Go on where the run's visits end. Pages that failed get another try."""
        rows = ledger.query("SELECT frontier FROM visits WHERE run = ? ORDER BY time", run)
        steps: list[dict[str, Any]] = [row["frontier"] for row in rows if row["frontier"]]
        self._read = {key for step in steps for key in step["done"]}
        found = {
            k: url for step in steps for k, url in step["found"].items() if k not in self._read
        }
        for key, url in found.items():
            if MASK not in url:
                self._push(url, key)
        if any(MASK in url for url in found.values()):  # only their pages know those addresses
            self._again = {key for step in steps if step["found"] for key in step["done"]}

    def _belongs(self, url: str) -> bool:
        return len(url) <= MAX_URL and self.site.covers(url) and bool(self.site.family_of(url))

    def _push(self, url: str, key: str) -> bool:
        if key in self._seen:
            return False
        self._seen.add(key)
        self._waiting.append(url)
        return True
