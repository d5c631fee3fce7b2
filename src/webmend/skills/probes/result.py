"""Every probe returns a `ProbeResult`."""

from dataclasses import dataclass, field
from typing import Any

from webmend.crawl.retrieval.results import Fetched
from webmend.project.strategy import Strategy
from webmend.secrets import MASK, scrub_text
from webmend.skills.visitor import PLAIN


@dataclass(frozen=True)
class ProbeResult:
    found: bool
    summary: str
    strategy: Strategy = PLAIN  # how a crawl gets what was found
    details: dict[str, Any] = field(default_factory=dict)
    text: str | None = None  # the data that was found, if the probe looks for data
    outcome: str | None = None  # the outcome of the response that stopped the probe

    @classmethod
    def not_retrieved(cls, fetched: Fetched) -> "ProbeResult":
        return cls(False, f"{fetched.outcome}: {fetched.reason}", outcome=fetched.outcome)

    def plain(self) -> dict[str, Any]:
        strategy = self.strategy.model_dump(mode="json", exclude_defaults=True)
        facts = {"found": self.found, "summary": self.summary, "strategy": strategy} | self.details
        return {key: _scrubbed(value) for key, value in facts.items()}


def _scrubbed(data: Any) -> Any:
    """Mask secrets in the data, by their keys too, as they would be in a stored page."""
    if isinstance(data, dict):
        hidden = {
            key
            for key, value in data.items()
            if MASK in scrub_text(f'{key}="{value}"') and isinstance(value, str)
        }
        return {scrub_text(k): MASK if k in hidden else _scrubbed(v) for k, v in data.items()}
    if isinstance(data, list):
        return list(map(_scrubbed, data))
    return scrub_text(data) if isinstance(data, str) else data
