"""From one family's evidence to its route."""

from webmend.history.routing.evidence import Evidence
from webmend.project.base import Model


class FamilyRoute(Model):
    engine: str | None = None  # the lowest cost for each valid page, of those that were tried
    demoted: list[str] = []  # tried last, except by probes
    reason: str
    evidence: list[Evidence] = []

    def __str__(self) -> str:
        if not self.demoted:
            return "the declared order"
        return f"{self.engine} before {', '.join(self.demoted)}"


def decide(evidence: list[Evidence], patience: int) -> FamilyRoute:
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


def _loses(engine: Evidence, best_price: float, patience: int) -> bool:
    """It has failed often enough, and never works or is dearer even at the top of its interval."""
    if round(engine.attempts - engine.valid) < patience:
        return False
    return engine.cost_per_valid is None or engine.cost > (best_price + 0.01) * engine.high


def _shortfall(engine: Evidence) -> str:
    if engine.changed:
        return f"{engine.engine} has stopped working"
    return f"{engine.engine} retrieved {engine.valid:.0f} of {engine.attempts:.0f} pages"
