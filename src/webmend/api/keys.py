"""Manage API keys and report their usage. Only the keys' hashes are stored."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import Field as Setting

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event, now
from webmend.project.base import NAME, Model, Stored, suggest
from webmend.project.files import write_atomically

ANONYMOUS = "(no key)"
USAGE = """
SELECT key, count(*) AS requests,
       count(*) FILTER (outcome = 'valid') AS valid,
       count(*) FILTER (outcome IN ('refused', 'over_limit')) AS refused,
       sum(attempts)::BIGINT AS attempts, sum(cost) AS cost, max(time) AS last_used
FROM api_calls WHERE time >= $1 AND ($2::VARCHAR IS NULL OR key = $2)
GROUP BY key ORDER BY key
"""


class ApiKey(Model):
    name: str
    sha256: str  # A key is 256 random bits, so a slow hash would add nothing.
    per_minute: int | None = None  # in place of the server's limit
    created: datetime = Setting(default_factory=now)
    revoked: datetime | None = None


class _KeyFile(Stored):
    keys: list[ApiKey] = []


@dataclass(frozen=True)
class ApiKeys:
    """The key file is read on every call, so a running server sees keys added and revoked."""

    state: Path
    for_review: bool = False  # A caller of the fetch endpoint must not get to approve changes.

    @property
    def path(self) -> Path:
        return self.state / ("review-keys.json" if self.for_review else "api-keys.json")

    def all(self) -> list[ApiKey]:
        if not self.path.exists():
            return []
        return _KeyFile.from_json(self.path, "delete the file and add the keys again").keys

    def live(self) -> list[ApiKey]:
        return [key for key in self.all() if not key.revoked]

    def add(self, name: str, per_minute: int | None = None) -> str:
        """Create a key and return its secret, which cannot be recovered later."""
        if not NAME.fullmatch(name):
            raise UsageError(f"'{name}' cannot be a name", "use letters, digits, '.', '_' and '-'")
        secret = f"wm_{secrets.token_urlsafe(32)}"
        with lock(self.state, "api-keys"):
            keys = self.all()
            if any(key.name == name and not key.revoked for key in keys):
                raise UsageError(
                    f"there is a key '{name}' already", "revoke it, or use another name"
                )
            key = ApiKey(name=name, sha256=_hash(secret), per_minute=per_minute)
            self._save([*keys, key], "api_key_added", name)
        return secret

    def revoke(self, name: str) -> None:
        with lock(self.state, "api-keys"):
            keys = self.all()
            live = {key.name: key for key in keys if not key.revoked}
            if name not in live:
                raise UsageError(f"there is no key '{name}'", suggest(name, live))
            keys[keys.index(live[name])] = live[name].model_copy(update={"revoked": now()})
            self._save(keys, "api_key_revoked", name)

    def holder(self, secret: str) -> ApiKey | None:
        digest = _hash(secret)
        return next((key for key in self.live() if hmac.compare_digest(key.sha256, digest)), None)

    def _save(self, keys: list[ApiKey], kind: str, name: str) -> None:
        Ledger(self.state).add(Event(kind=kind, reason=f"the key '{name}'"))
        write_atomically(self.path, _KeyFile(keys=keys).model_dump_json(indent=1).encode())


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def usage(ledger: Ledger, days: int, key: str | None = None) -> list[dict[str, Any]]:
    return ledger.query(USAGE, now() - timedelta(days=days), key)
