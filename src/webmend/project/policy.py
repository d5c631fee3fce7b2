"""`repair/policy.yaml`: who proposes, when an alarm sounds, and how a change goes out."""

from typing import Annotated, Literal

from pydantic import AfterValidator
from pydantic import Field as Setting

from webmend.plugins import IMPORT_PATH
from webmend.project.base import Model, Stored, invalid, name_or_import_path, suggest
from webmend.project.forge import ForgeSettings
from webmend.project.models import ModelPolicy


class RoutingRules(Model):
    """How fast evidence fades and how often cheaper engines are probed."""

    half_life_days: float = Setting(7, gt=0, le=3650, description="An attempt then counts half")
    patience: int = Setting(3, ge=2, le=20, description="Failures before an engine is put last")
    probe_every: int = Setting(20, ge=2, description="One page in this many tries it first again")


PROPOSERS = {"builtin": "builtin", "model": "model", "claude": "model"}


def _proposer(name: str) -> str:
    if name not in PROPOSERS and not IMPORT_PATH.fullmatch(name):
        raise invalid(f"there is no proposer '{name}'", suggest(name.lower(), PROPOSERS))
    return name


def _import_path(path: str) -> str:
    if not IMPORT_PATH.fullmatch(path):
        raise invalid(f"'{path}' is not an import path", "write it as MODULE.FUNCTION")
    return path


# These plug-ins are loaded only when a repair needs them, so that a crawl never imports them.
ProposerName = Annotated[str, AfterValidator(_proposer), name_or_import_path(PROPOSERS.keys)]
ImportPath = Annotated[str, AfterValidator(_import_path)]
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
    proposers: list[ProposerName] = ["builtin", "model"]
    gate_checks: list[ImportPath] = Setting([], description="Import paths of further checks")
    model: ModelPolicy = ModelPolicy()
    thresholds: Thresholds = Thresholds()
    canary: CanaryRules = CanaryRules()
    routing: RoutingRules = RoutingRules()
    forge: ForgeSettings | None = Setting(None, description="Without one, changes stay local")
    webhooks: list[Webhook] = []
    retention: Retention = Retention()
    base_branch: str | None = Setting(None, description="By default, main or master")

    @property
    def asks_a_model(self) -> bool:
        return "model" in map(PROPOSERS.get, self.proposers)
