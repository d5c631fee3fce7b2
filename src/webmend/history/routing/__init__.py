"""Routing policies: which engine each family tries first, learnt from the ledger."""

from webmend.history.routing.decide import ENGINE_FAULTS, FamilyRoute
from webmend.history.routing.policies import Policies, RoutingPolicy, update_routes

__all__ = ["ENGINE_FAULTS", "FamilyRoute", "Policies", "RoutingPolicy", "update_routes"]
