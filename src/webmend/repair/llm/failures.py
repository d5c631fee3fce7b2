"""Tell an outage, which passes, from a request that will always be refused."""

import re
import time
from dataclasses import dataclass, field
from typing import Any

from webmend.repair.llm.messages import Reply

REFUSED = (400, 413, 422)
# Providers answer 400 for these too, and have no code that tells them from a faulty request.
OF_THE_ACCOUNT = re.compile(r"credit balance|(usage|spend\w*) limit|billing|quota|api.key", re.I)
TOO_LONG = re.compile(r"too (long|large)|context.(length|window|size|limit)|token count", re.I)


class OutageError(Exception):
    """The endpoint gave no reply."""


def refusal_or_outage(error: Exception) -> Reply:
    """Return the reply that an SDK's error amounts to, or raise if a later try may succeed."""
    status = getattr(error, "status_code", None)
    if status not in REFUSED or OF_THE_ACCOUNT.search(str(error)):
        raise OutageError(str(error)) from error
    is_too_long = status == 413 or TOO_LONG.search(str(error))
    return Reply("model_context_window_exceeded" if is_too_long else "rejected", str(error))


@dataclass
class TimeoutCounter:
    """Count the tries that timed out, which an SDK retries unseen and a provider may bill."""

    limit: float
    count: int = 0
    _waiting: list[float] = field(default_factory=list)

    @property
    def hooks(self) -> dict[str, list[Any]]:
        return {"request": [self._sent], "response": [lambda _: self._waiting.clear()]}

    def settle(self) -> int:
        self.count += sum(time.monotonic() - sent >= self.limit for sent in self._waiting)
        self._waiting.clear()
        return self.count

    def _sent(self, _: object) -> None:
        self.settle()
        self._waiting.append(time.monotonic())
