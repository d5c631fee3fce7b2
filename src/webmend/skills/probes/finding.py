"""What a probe answers."""

from dataclasses import dataclass, field
from typing import Any

from webmend.crawl.retrieval.results import Fetched
from webmend.project.strategy import Strategy
from webmend.skills.visitor import PLAIN


@dataclass(frozen=True)
class Finding:
    found: bool
    summary: str
    strategy: Strategy = PLAIN  # how a crawl gets what was found
    details: dict[str, Any] = field(default_factory=dict)
    text: str | None = None  # the data that was found, if the probe looks for data
    outcome: str | None = None  # of the response that stood in its way

    @classmethod
    def barred(cls, fetched: Fetched) -> "Finding":
        return cls(False, f"{fetched.outcome}: {fetched.reason}", outcome=fetched.outcome)

    def plain(self) -> dict[str, Any]:
        strategy = self.strategy.model_dump(mode="json", exclude_defaults=True)
        return {"found": self.found, "summary": self.summary, "strategy": strategy} | self.details
