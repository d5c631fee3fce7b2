"""How attempts become a routing policy, as `repair/policy.yaml` gives it."""

from pydantic import Field as Setting

from webmend.project.base import Model


class RoutingRules(Model):
    """How fast evidence fades and how often cheaper engines are probed."""

    half_life_days: float = Setting(7, gt=0, le=3650, description="An attempt then counts half")
    patience: int = Setting(3, ge=2, le=20, description="Failures before an engine is put last")
    probe_every: int = Setting(20, ge=2, description="One page in this many tries it first again")
