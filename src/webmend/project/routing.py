"""How attempts become a routing policy, as `repair/policy.yaml` gives it."""

from webmend.project.base import Model


class RoutingRules(Model):
    """How fast evidence fades and how often cheaper engines are probed."""
