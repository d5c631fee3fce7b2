"""`repair/policy.yaml`: who proposes, when an alarm sounds, and how a change goes out."""

from typing import Annotated, Literal

from pydantic import Field as Setting

from webmend.project.base import Model, Stored
from webmend.project.forge import ForgeSettings
from webmend.project.models import ModelPolicy
from webmend.project.routing import RoutingRules

Share = Annotated[float, Setting(ge=0, le=1)]


class Thresholds(Model):
    failing_share: Share = Setting(0.02, description="Of a family's records, may fail quietly")
    failing_count: int = Setting(20, ge=1, description="This many failures are never quiet")
    lost_share: Share = Setting(0.3, description="Of a field's values, links or rows, may vanish")
    changed_share: Share = Setting(0.3, description="Of known records, may change their text")
    unretrieved_share: Share = Setting(0.2, description="Of a family's pages, may be given up on")
    min_records: int = Setting(4, ge=1, description="Fewer records than this show no shift")


class CanaryRules(Model):
    steps: list[Annotated[float, Setting(gt=0, le=1)]] = Setting(
        [0.25, 1.0], min_length=1, description="The shares of URLs that a canary takes in turn"
    )
    min_pages: int = Setting(5, ge=1, description="Pages that a canary reads before it is judged")
    max_failing: Share = Setting(0.05, description="Of those pages, may fail")


class Webhook(Model):
    url: str = Setting(description="An address, or ${NAME} to read it from the environment")
    style: Literal["json", "slack"] = "json"


class Retention(Model):
    history_days: float = Setting(90, gt=0, description="How long ledger rows are kept")
    page_days: float = Setting(14, gt=0, description="How long pages that nothing needs are kept")


class Policy(Stored):
    proposers: list[Literal["builtin", "model", "claude"]] = ["builtin", "model"]
    model: ModelPolicy = ModelPolicy()
    thresholds: Thresholds = Thresholds()
    canary: CanaryRules = CanaryRules()
    routing: RoutingRules = RoutingRules()
    forge: ForgeSettings | None = Setting(None, description="Without one, changes stay local")
    webhooks: list[Webhook] = []
    retention: Retention = Retention()
    base_branch: str | None = Setting(None, description="By default, main or master")
