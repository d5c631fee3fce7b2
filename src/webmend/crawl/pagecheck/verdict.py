"""The page check's answer."""

from dataclasses import dataclass

from webmend.history.tables import Outcome


@dataclass(frozen=True)
class PageVerdict:
    outcome: Outcome
    reason: str
