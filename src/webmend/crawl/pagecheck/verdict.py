"""The page check's answer."""

from dataclasses import dataclass

from webmend.history.tables import Outcome


@dataclass(frozen=True)
class PageVerdict:
    outcome: Outcome
    reason: str

    @property
    def is_a_wall(self) -> bool:
        """Sites show these under any status and at any address."""
        return self.outcome in ("blocked", "login_wall", "consent_wall", "rate_limited")
