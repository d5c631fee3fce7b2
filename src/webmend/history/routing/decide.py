"""From one family's evidence to its route."""

from collections import defaultdict
from datetime import datetime

from webmend.history.ledger import Ledger
from webmend.project.base import Model
from webmend.project.policy import RoutingRules

# Another engine may get past these. Any other failure says nothing about the engine.
ENGINE_FAULTS = ("blocked", "empty_shell", "consent_wall", "unknown")
HALF_LIVES = 8  # older attempts are not read
LONGEST_STREAK = 20  # this many failures in a row are a change, whatever came before
CHANCE = 0.002  # and so is a shorter streak that is less likely than this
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
    """One engine's record on one family. The counts have faded with age."""

    engine: str
    cost: float
    valid: float
    attempts: float
    rate: float
    low: float  # the 95% interval of the rate
    high: float
    cost_per_valid: float | None
    changed: bool  # it has stopped working, so its earlier successes no longer count


def gather(
    ledger: Ledger, rules: RoutingRules, site: str | None, at: datetime
) -> dict[str, dict[str, list[EngineStats]]]:
    """The evidence by site and family, the cheapest engine first."""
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
    """It has failed often enough, and never works or is dearer even at the top of its interval."""
    if round(engine.attempts - engine.valid) < patience:
        return False
    return engine.cost_per_valid is None or engine.cost > (best_price + 0.01) * engine.high


def _shortfall(engine: EngineStats) -> str:
    if engine.changed:
        return f"{engine.engine} has stopped working"
    return f"{engine.engine} retrieved {engine.valid:.0f} of {engine.attempts:.0f} pages"
