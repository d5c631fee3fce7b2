"""Learn from the ledger which engine each family should try first.

Each site's routing policy is stored in immutable versions, and the highest is in force.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pydantic import Field as Setting

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event, now
from webmend.project import Project
from webmend.project.base import Model, Stored, suggest
from webmend.project.files import write_atomically
from webmend.project.policy import RoutingRules

# Another engine may get past these. Any other failure says nothing about the engine.
ENGINE_FAULTS = ("blocked", "empty_shell", "consent_wall", "unknown")
HALF_LIVES = 8  # Older attempts are not read.
LONGEST_STREAK = 20  # This many failures in a row mean a change, whatever came before.
CHANCE = 0.002  # A shorter streak also means a change if it is less likely than this.
Z = 1.96

EVIDENCE = f"""
WITH judged AS (
    SELECT site, family, engine, engine_version, strategy, cost, outcome = 'valid' AS served,
           exp((epoch_us(time) - epoch_us($1::TIMESTAMPTZ)) * ln(2) / $2) AS weight
    FROM attempts
    WHERE time >= $1::TIMESTAMPTZ - to_microseconds(($2 * {HALF_LIVES})::BIGINT)
      AND trial IS NOT TRUE
      AND outcome IN {("valid", *ENGINE_FAULTS)} AND ($3::VARCHAR IS NULL OR site = $3)
), totals AS (  -- a later attempt weighs more, so weights also order attempts in time
    SELECT site, family, engine, engine_version, strategy, cost,
           sum(weight * served::INT) AS valid,
           sum(weight) AS attempts,
           max(weight) AS latest,
           max(weight * served::INT) AS latest_valid,
           max(CASE WHEN NOT served THEN weight END, {LONGEST_STREAK}) AS latest_failures
    FROM judged GROUP BY ALL
), current AS (  -- today's strategy, and today's settings of each engine
    SELECT *, list_filter(coalesce(latest_failures, []), lambda w: w > latest_valid) AS streak,
           (attempts - valid - list_sum(streak) + 1) / (attempts - list_sum(streak) + 2) AS missed,
           valid > 0 AND len(streak) >= $4
               AND (len(streak) = {LONGEST_STREAK} OR missed ** len(streak) < {CHANCE}) AS changed
    FROM totals
    QUALIFY strategy = arg_max(strategy, latest) OVER (PARTITION BY site, family)
        AND row_number() OVER (PARTITION BY site, family, engine, strategy ORDER BY latest DESC) = 1
), counted AS (
    SELECT site, family, engine, cost, changed,
           if(changed, 0, valid) AS k, if(changed, list_sum(streak), attempts) AS n,
           (k + {Z**2 / 2}) / (n + {Z**2}) AS centre,  -- Wilson's interval
           {Z} * sqrt(k * greatest(n - k, 0) / n + {Z**2 / 4}) / (n + {Z**2}) AS margin
    FROM current
)
SELECT site, family, engine, cost, changed, round(k, 2) AS valid, round(n, 2) AS attempts,
       round(k / n, 4) AS rate, round(cost * n / nullif(k, 0), 2) AS cost_per_valid,
       round(greatest(centre - margin, 0), 4) AS low, round(least(centre + margin, 1), 4) AS high
FROM counted ORDER BY site, family, cost, engine
"""


class EngineStats(Model):
    """These are one engine's results on one family, with older attempts weighted less."""

    engine: str
    cost: float
    valid: float
    attempts: float
    rate: float
    low: float  # the 95% interval of the rate
    high: float
    cost_per_valid: float | None
    changed: bool  # It has stopped working, so its earlier successes no longer count.


def gather(
    ledger: Ledger, rules: RoutingRules, site: str | None, at: datetime
) -> dict[str, dict[str, list[EngineStats]]]:
    """Return the evidence by site and family, with the cheapest engine first."""
    half_life = rules.half_life_days * 86_400e6
    found: dict[str, dict[str, list[EngineStats]]] = defaultdict(lambda: defaultdict(list))
    for row in ledger.query(EVIDENCE, at, half_life, site, rules.patience):
        families, family = found[row.pop("site")], row.pop("family")
        families[family].append(EngineStats(**row))
    return found


class FamilyRoute(Model):
    engine: str | None = None  # the lowest cost for each valid page, of those that were tried
    demoted: list[str] = []  # tried last, except by probes
    reason: str
    evidence: list[EngineStats] = []

    def __str__(self) -> str:
        if not self.demoted:
            return "the declared order"
        return f"{self.engine} before {', '.join(self.demoted)}"


def decide(evidence: list[EngineStats], patience: int) -> FamilyRoute:
    prices = {e.engine: e.cost_per_valid for e in evidence if e.cost_per_valid is not None}
    if not prices:
        return FamilyRoute(reason="no engine has retrieved a valid page lately", evidence=evidence)
    best = min(prices, key=prices.__getitem__)
    losers = [e for e in evidence if _loses(e, prices[best], patience)]
    reasons = [f"{best} costs {prices[best]:g} for each valid page", *map(_shortfall, losers)]
    return FamilyRoute(
        engine=best,
        demoted=[loser.engine for loser in losers],
        reason="; ".join(reasons),
        evidence=evidence,
    )


def _loses(engine: EngineStats, best_price: float, patience: int) -> bool:
    """Tell whether an engine has failed often and never works or costs more even at its best."""
    if round(engine.attempts - engine.valid) < patience:
        return False
    return engine.cost_per_valid is None or engine.cost > (best_price + 0.01) * engine.high


def _shortfall(engine: EngineStats) -> str:
    if engine.changed:
        return f"{engine.engine} has stopped working"
    return f"{engine.engine} retrieved {engine.valid:.0f} of {engine.attempts:.0f} pages"


Routes = dict[str, FamilyRoute]


class RoutingPolicy(Stored):
    site: str
    version: int = 0  # 0 means no policy, so every family uses the declared order.
    created: datetime = Setting(default_factory=now)
    reason: str = ""
    routes: Routes = {}
    held: list[str] = []  # families that were rolled back; updates leave their routes alone
    restores: int | None = None  # the version that a rollback went back to


@dataclass(frozen=True)
class Policies:
    state: Path

    def sites(self) -> list[str]:
        folders = self.state.glob("routing/site-*")
        return sorted(unquote(folder.name.removeprefix("site-")) for folder in folders)

    def current(self, site: str) -> RoutingPolicy:
        return self._read(site, max(self._versions(site), default=0))

    def last_changed(self) -> str:
        """Return the site whose policy is the newest."""
        if not (policies := [self.current(site) for site in self.sites()]):
            raise UsageError("there is no routing policy yet", "crawl, then run `webmend routes`")
        return max(policies, key=lambda policy: policy.created).site

    def history(self, site: str) -> list[RoutingPolicy]:
        self._existing(site)
        return [self._read(site, version) for version in self._versions(site)]

    def learn(self, learnt: dict[str, Routes]) -> list[RoutingPolicy]:
        """Return the sites' policies with these routes, as a new version if a route changed."""
        policies, events = [], []
        with lock(self.state, "routing"):
            for site, routes in sorted(learnt.items()):
                old = self.current(site)
                new = old.model_copy(update={"routes": _holding(old, routes)})
                changes = _changes(old.routes, new.routes)
                if changes or (routes and not old.version):
                    reason = (
                        _summary(changes) or "the first evidence agrees with the declared order"
                    )
                    new = self._save_next(old, routes=new.routes, reason=reason, held=old.held)
                    events.append(_event("routes_updated", new, changes))
                policies.append(new)
            Ledger(self.state).add(*events)
        return policies

    def rollback(self, site: str, to: int | None = None) -> RoutingPolicy:
        """Go back to an earlier version, and hold the routes that this changes."""
        with lock(self.state, "routing"):
            old = self._existing(site)
            if to is None:
                to = (old.version if old.restores is None else old.restores) - 1
            if to == old.version or to not in (0, *self._versions(site)):
                fix = "see `webmend routes history`; version 0 is the declared order"
                which = f"v{to}" if to >= 0 else "to go back to"
                raise UsageError(f"'{site}' has no earlier routing policy {which}", fix)
            routes = self._read(site, to).routes
            changes = _changes(old.routes, routes)
            held = sorted({*old.held, *changes})
            reason = f"rolled back to v{to}"
            new = self._save_next(old, routes=routes, reason=reason, held=held, restores=to)
            Ledger(self.state).add(_event("routes_rolled_back", new, changes))
            return new

    def release(self, site: str) -> RoutingPolicy:
        """End a rollback's hold, so that the next update follows the evidence again."""
        with lock(self.state, "routing"):
            old = self._existing(site)
            if not old.held:
                return old
            new = self._save_next(old, routes=old.routes, reason=f"released {', '.join(old.held)}")
            Ledger(self.state).add(_event("routes_released", new, {}))
            return new

    def _save_next(self, old: RoutingPolicy, **fields: Any) -> RoutingPolicy:
        new = RoutingPolicy(site=old.site, version=old.version + 1, **fields)
        path = self._folder(new.site) / f"v{new.version}.json"
        write_atomically(path, new.model_dump_json(indent=1).encode())
        return new

    def _existing(self, site: str) -> RoutingPolicy:
        if site not in (known := self.sites()):
            raise UsageError(f"'{site}' has no routing policy", suggest(site, known))
        return self.current(site)

    def _folder(self, site: str) -> Path:
        return self.state / "routing" / f"site-{quote(site, safe='')}"

    def _versions(self, site: str) -> list[int]:
        numbers = (path.stem[1:] for path in self._folder(site).glob("v*.json"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def _read(self, site: str, version: int) -> RoutingPolicy:
        if not version:
            return RoutingPolicy(site=site)
        fix = "delete the file; `webmend routes update` learns the policy again"
        return RoutingPolicy.from_json(self._folder(site) / f"v{version}.json", fix)


def update_routes(
    project: Project, site: str | None = None, *, at: datetime | None = None
) -> list[RoutingPolicy]:
    """Update one site's policy or every site's, and return them with the current evidence."""
    rules, policies = project.policy().routing, Policies(project.state)
    evidence = gather(Ledger(project.state), rules, site, at or now())
    sites = {*evidence, *policies.sites()} if site is None else {site}
    return policies.learn(
        {
            name: {family: decide(seen, rules.patience) for family, seen in evidence[name].items()}
            for name in sites
        }
    )


def _holding(old: RoutingPolicy, learnt: Routes) -> Routes:
    """Return the learnt routes, except that a held family keeps its route with the new evidence."""
    routes = dict(learnt)
    for family in old.held:
        kept = old.routes.get(family, FamilyRoute(reason=""))
        favoured = learnt.get(family, kept)
        reason = f"held by a rollback; the evidence favours {favoured}"
        routes[family] = kept.model_copy(update={"reason": reason, "evidence": favoured.evidence})
    return routes


def _changes(old: Routes, new: Routes) -> dict[str, str]:
    none = FamilyRoute(reason="")
    pairs = {name: (old.get(name, none), new.get(name, none)) for name in sorted({*old, *new})}
    return {name: f"{was} -> {to}" for name, (was, to) in pairs.items() if str(was) != str(to)}


def _summary(changes: dict[str, str], shown: int = 3) -> str:
    lines = [f"{family}: {change}" for family, change in changes.items()]
    more = f"; and {len(lines) - shown} more" if len(lines) > shown else ""
    return "; ".join(lines[:shown]) + more


def _event(kind: str, policy: RoutingPolicy, changes: dict[str, str]) -> Event:
    detail = {"version": policy.version, "changes": changes}
    return Event(kind=kind, reason=policy.reason, site=policy.site, detail=detail)
