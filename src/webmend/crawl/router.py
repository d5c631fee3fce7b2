"""The router orders a URL's engines by the site's policy and by what this crawl has seen."""

import re
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from webmend.history.routing import ENGINE_FAULTS, RoutingPolicy, update_routes
from webmend.project import Project
from webmend.project.policy import RoutingRules

SECTION = re.compile(r"[A-Za-z]{1,16}(?:[_-][A-Za-z]{2,12})?|v\d{1,2}")
EXTENSION = re.compile(r"\.[A-Za-z]{2,5}$")


@dataclass(frozen=True)
class Route:
    engines: list[str]
    reason: str


@dataclass
class _EngineHealth:
    """This tracks the recent failures of one family's engines."""

    streaks: dict[str, int] = field(default_factory=dict)  # failures since the last valid page
    since_probe: int | None = 0  # None until a family with a policy has had its first page
    source: str = "this run"


class Router:
    """A router puts an engine last while it fails and another works, and probes it at times."""

    def __init__(self, policy: RoutingPolicy, rules: RoutingRules) -> None:
        self._rules = rules
        self._families: dict[str, _EngineHealth] = defaultdict(_EngineHealth)
        for family, route in policy.routes.items():
            if route.engine and route.demoted:
                streaks = dict.fromkeys(route.demoted, rules.patience + rules.probe_every)
                source = f"policy v{policy.version}"
                self._families[family] = _EngineHealth(streaks | {route.engine: 0}, None, source)

    @classmethod
    def load(cls, project: Project, site: str) -> Self:
        """Update the site's policy and load it, so that crawling alone learns routes."""
        (policy,) = update_routes(project, site)
        return cls(policy, project.policy().routing)

    def order(self, family: str, url: str, costs: Mapping[str, float]) -> Route:
        """Order the engines of `costs`, which is in declared order. Call this once per page."""
        health, declared = self._families[family], list(costs)
        streaks = {name: health.streaks[name] for name in declared if name in health.streaks}
        failing = [name for name, streak in streaks.items() if streak >= self._rules.patience]
        engines = [name for name in declared if name not in failing] + failing
        if engines == declared or len(failing) == len(streaks):
            return Route(declared, "the declared order")
        cheaper = [name for name in failing if costs[name] <= costs[engines[0]]]
        if cheaper and self._probe_is_due(health, url, min(streaks[name] for name in cheaper)):
            rest = [name for name in engines if name not in cheaper]
            return Route(cheaper + rest, f"a probe: {', '.join(cheaper)} may work again")
        return Route(engines, f"{health.source}: {', '.join(failing)} keeps failing")

    def observe(self, family: str, engine: str, outcome: str) -> None:
        health = self._families[family]
        if outcome == "valid":
            if health.streaks.get(engine, 0) >= self._rules.patience:
                health.source = "this run"
            health.streaks[engine] = 0
        elif outcome in ENGINE_FAULTS:
            health.streaks[engine] = health.streaks.get(engine, 0) + 1

    def _probe_is_due(self, health: _EngineHealth, url: str, streak: int) -> bool:
        """Tell whether to probe now. The gap doubles with each failure, up to `probe_every`."""
        every = self._rules.probe_every
        if health.since_probe is None:
            # Every crawl probes by its second page. Lone fetches do so for one URL in `every`.
            health.since_probe = every - (2 if zlib.crc32(url.encode()) % every else 1)
        health.since_probe += 1
        if health.since_probe < min(2 << min(streak - self._rules.patience, 30), every):
            return False
        health.since_probe = 0
        return True


def group_of(url: str) -> str:
    """Return a family name for an undeclared URL from its host and path, as `a.example/p/*`."""
    parts = urlsplit(url)
    *folders, last = parts.path.strip("/").split("/")
    shape = [name.lower() if SECTION.fullmatch(name) else "*" for name in folders[:2]]
    extension = EXTENSION.search(last)
    leaf = "*" + (extension[0].lower() if extension else "") if last else ""
    return "/".join([parts.netloc.rpartition("@")[2].lower(), *shape, leaf])
