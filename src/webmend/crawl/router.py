"""The order in which a URL's engines are tried: the site's policy, and what this crawl has seen."""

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
    """How one family's engines are doing."""

    streaks: dict[str, int] = field(default_factory=dict)  # failures since the last valid page
    since_probe: int | None = 0  # None until a family with a policy has had its first page
    source: str = "this run"


class Router:
    """Puts an engine last while it keeps failing and another works, and probes it now and then."""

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
        """Brings the site's policy up to date first, so that crawling is enough to learn."""
        (policy,) = update_routes(project, site)
        return cls(policy, project.policy().routing)

    def order(self, family: str, url: str, costs: Mapping[str, float]) -> Route:
        """Every engine of `costs`, which is in the site's declared order. Ask once for a page."""
        standing, declared = self._families[family], list(costs)
        streaks = {name: standing.streaks[name] for name in declared if name in standing.streaks}
        failing = [name for name, streak in streaks.items() if streak >= self._rules.patience]
        engines = [name for name in declared if name not in failing] + failing
        if engines == declared or len(failing) == len(streaks):
            return Route(declared, "the declared order")
        cheaper = [name for name in failing if costs[name] <= costs[engines[0]]]
        if cheaper and self._probe_is_due(standing, url, min(streaks[name] for name in cheaper)):
            rest = [name for name in engines if name not in cheaper]
            return Route(cheaper + rest, f"a probe: {', '.join(cheaper)} may work again")
        return Route(engines, f"{standing.source}: {', '.join(failing)} keeps failing")

    def observe(self, family: str, engine: str, outcome: str) -> None:
        standing = self._families[family]
        if outcome == "valid":
            if standing.streaks.get(engine, 0) >= self._rules.patience:
                standing.source = "this run"
            standing.streaks[engine] = 0
        elif outcome in ENGINE_FAULTS:
            standing.streaks[engine] = standing.streaks.get(engine, 0) + 1

    def _probe_is_due(self, standing: _EngineHealth, url: str, streak: int) -> bool:
        """The gap between probes doubles with each failure, up to `probe_every`."""
        every = self._rules.probe_every
        if standing.since_probe is None:
            # Every crawl probes by its second page. Lone fetches do so for one URL in `every`.
            standing.since_probe = every - (2 if zlib.crc32(url.encode()) % every else 1)
        standing.since_probe += 1
        if standing.since_probe < min(2 << min(streak - self._rules.patience, 30), every):
            return False
        standing.since_probe = 0
        return True


def group_of(url: str) -> str:
    """The family of a URL that no site declares: its host and path shape, as `a.example/p/*`."""
    parts = urlsplit(url)
    *folders, last = parts.path.strip("/").split("/")
    shape = [name.lower() if SECTION.fullmatch(name) else "*" for name in folders[:2]]
    extension = EXTENSION.search(last)
    leaf = "*" + (extension[0].lower() if extension else "") if last else ""
    return "/".join([parts.netloc.rpartition("@")[2].lower(), *shape, leaf])
