"""A visitor fetches for an investigation, within a budget and never the same thing twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING

from webmend.crawl.retrieval.results import Fetched
from webmend.page import Page
from webmend.project.strategy import Strategy

if TYPE_CHECKING:
    from webmend.crawl.fetcher import Fetcher

PLAIN = Strategy()
OPEN = ("valid", "empty_shell")  # With these outcomes, no wall or error hides the page.


class BudgetError(Exception):
    """The pages or the seconds are used up."""


@dataclass
class FetchBudget:
    pages: int = 200
    seconds: float = 300
    used: int = 0
    began: float = field(default_factory=monotonic)

    @property
    def seconds_left(self) -> float:
        return self.seconds - (monotonic() - self.began)

    @property
    def share_used(self) -> float:
        return max(self.used / self.pages, 1 - self.seconds_left / self.seconds)

    def spend(self, pages: int) -> None:
        if self.used + pages > self.pages:
            raise BudgetError(f"the budget of {self.pages} pages is used up")
        if self.seconds_left <= 0:
            raise BudgetError(f"the budget of {self.seconds:g} seconds is used up")
        self.used += pages


@dataclass
class Visitor:
    """A strategy with no engine gets plain HTTP and no fallback, so success proves it works."""

    fetcher: "Fetcher"
    budget: FetchBudget = field(default_factory=FetchBudget)
    entry: Strategy = PLAIN  # what every request needs to get past a wall
    inside: dict[str, bool] = field(default_factory=dict)  # whether to read frames and shadow roots
    _seen: dict[tuple[str, str], Fetched] = field(default_factory=dict)

    def get(self, url: str, strategy: Strategy = PLAIN) -> Fetched:
        return self.get_all([url], strategy)[0]

    def get_all(self, urls: Sequence[str], strategy: Strategy = PLAIN) -> list[Fetched]:
        strategy = self.complete(strategy)
        strategy = strategy.model_copy(update={"engines": strategy.engines or self.named("http")})
        key = strategy.model_dump_json()
        new = [url for url in dict.fromkeys(urls) if (url, key) not in self._seen]
        if new:
            self.budget.spend(len(new))
            results = self.fetcher.fetch_all(new, strategy=strategy)
            self._seen |= {(url, key): one for url, one in zip(new, results, strict=True)}
        return [self._seen[url, key] for url in urls]

    def get_file(self, url: str) -> Page | None:
        """Fetch robots.txt or a sitemap, ignoring the page check, which is meant for pages."""
        fetched = self.get(url)
        return fetched.page if fetched.status == 200 else None

    def in_browser(self, **settings: object) -> Strategy:
        return Strategy.model_validate(
            {"engines": self.named("browser"), **self.inside, **settings}
        )

    def is_slow(self, strategy: Strategy) -> bool:
        """Tell whether the strategy needs a browser."""
        return bool(strategy.engines or self.entry.engines) and not strategy.api

    def complete(self, strategy: Strategy) -> Strategy:
        """Add what gets past the site's wall, as a crawl needs it. An API needs no clicks."""
        entry = Strategy(cookies=self.entry.cookies) if strategy.api else self.entry
        own = {key: value for key, value in strategy if value}
        return entry.model_copy(update=own | {"click": [*entry.click, *strategy.click]})

    def named(self, kind: str) -> list[str]:
        """Name the site's cheapest engine of this kind, or else its cheapest of any kind."""
        engines = self.fetcher.plan.engines
        return [min(engines, key=lambda name: (engines[name].kind != kind, engines[name].cost))]
