"""`repair/policy.yaml`: who proposes, when an alarm sounds, and how a change goes out."""

from typing import Literal

from pydantic import Field as Setting

from webmend.project.base import Model, Stored
from webmend.project.models import ModelPolicy
from webmend.project.routing import RoutingRules


class Thresholds(Model):
    failing_share: float = Setting(
        0.05, ge=0, le=1, description="Share of a family's records that may fail without a case"
    )
    fill_drop: float = Setting(
        0.3, gt=0, le=1, description="Share of its former pages that a field or link may lose"
    )
    changed_share: float = Setting(
        0.6, gt=0, le=1, description="Share of known records whose value may change in one crawl"
    )
    min_records: int = Setting(5, ge=1, description="Fewer records than this show no shift")


class CanaryRules(Model):
    steps: list[float] = Setting([0.25], min_length=1, description="Shares of URLs, widening")
    min_pages: int = Setting(5, ge=1, description="Pages that a canary reads before it is judged")
    max_failing: float = Setting(0.05, ge=0, le=1)


class Policy(Stored):
    proposers: list[Literal["builtin", "model", "claude"]] = ["builtin", "model"]
    model: ModelPolicy = ModelPolicy()
    thresholds: Thresholds = Thresholds()
    canary: CanaryRules = CanaryRules()
    routing: RoutingRules = RoutingRules()
    base_branch: str | None = Setting(None, description="By default, main or master")
