"""`repair/policy.yaml` says who proposes, when an alarm is raised, and how a change rolls out."""

from typing import Annotated, Literal

from pydantic import AfterValidator
from pydantic import Field as Setting

from webmend.plugins import IMPORT_PATH
from webmend.project.base import Model, Stored, invalid, name_or_import_path, suggest
from webmend.project.forge import ForgeSettings
from webmend.project.models import ModelPolicy
from webmend.project.search import SearchSettings
from webmend.project.site import Schedule

PROPOSERS = {"builtin": "builtin", "model": "model", "claude": "model"}


class RoutingRules(Model):
    """These rules set how fast evidence fades and how often cheaper engines are tried again."""

    half_life_days: float = Setting(7, gt=0, le=3650, description="An attempt this old counts half")
    patience: int = Setting(3, ge=2, le=20, description="Failures before an engine is put last")
    probe_every: int = Setting(20, ge=2, description="One page in this many tries it first again")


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
    failing_share: Share = Setting(0.02, description="Share of records that may fail with no alarm")
    failing_count: int = Setting(20, ge=1, description="This many failures raise an alarm")
    lost_share: Share = Setting(0.3, description="Share of values, links or rows that may go")
    changed_share: Share = Setting(0.3, description="Share of known records whose text may change")
    unretrieved_share: Share = Setting(0.2, description="Share of pages that may go unretrieved")
    min_records: int = Setting(4, ge=1, description="Fewer records than this show no shift")


class CanaryRules(Model):
    steps: list[Annotated[float, Setting(gt=0, le=1)]] = Setting(
        [0.25, 1.0], min_length=1, description="The shares of URLs that a canary takes in turn"
    )
    min_pages: int = Setting(5, ge=1, description="Pages that a canary reads before it is judged")
    max_failing: Share = Setting(0.05, description="Share of those pages that may fail")


class Webhook(Model):
    url: str = Setting(description="An address, or ${NAME} to read it from the environment")
    style: Literal["json", "slack"] = "json"


class Retention(Model):
    history_days: float = Setting(90, gt=0, description="How long ledger rows are kept")
    pending_megabytes: float = Setting(
        2000, ge=0, description="For a site's pages that await a verdict"
    )
    page_days: float = Setting(14, gt=0, description="How long pages that nothing needs are kept")
    dagster_days: float = Setting(14, gt=0, description="How long Dagster's own runs are kept")


class Policy(Stored):
    proposers: list[ProposerName] = ["builtin", "model"]
    gate_checks: list[ImportPath] = Setting([], description="Import paths of further checks")
    model: ModelPolicy = ModelPolicy()
    thresholds: Thresholds = Thresholds()
    canary: CanaryRules = CanaryRules()
    routing: RoutingRules = RoutingRules()
    forge: ForgeSettings | None = Setting(None, description="Without one, changes stay local")
    search: SearchSettings | None = Setting(None, description="For `webmend discover`")
    schedules: dict[str, Schedule] = Setting({}, description="For Python spiders, by name")
    webhooks: list[Webhook] = []
    retention: Retention = Retention()
    base_branch: str | None = Setting(None, description="By default, main or master")

    @property
    def asks_a_model(self) -> bool:
        return "model" in map(PROPOSERS.get, self.proposers)
