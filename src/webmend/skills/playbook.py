"""`playbook.yaml`: the part of a skill that plain code reads. It only names probes."""

from collections.abc import Set
from datetime import date
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator
from pydantic import Field as Setting

from webmend.history.tables import Outcome
from webmend.project.base import Model, Stored, invalid, suggest

ProbeName = Literal[
    "fetch",
    "json_ld",
    "app_state",
    "html",
    "api",
    "render",
    "consent",
    "login",
    "links",
    "rows",
    "paging",
    "scroll",
    "sitemap",
]
FEATURES = ("json_ld", "app_state", "scripts", "rows", "paging", "consent_button", "login_form")
IN_A_BROWSER = ("calls", "no_calls")  # whether the page asks an API for what it shows
SIGNALS = (*get_args(Outcome), *FEATURES, *IN_A_BROWSER)
GENERATOR = "generator:"  # followed by the platform that a page names


def _signal(value: str) -> str:
    if value not in SIGNALS and not value.startswith(GENERATOR):
        raise invalid(f"there is no signal '{value}'", suggest(value, SIGNALS))
    return value


Signals = list[Annotated[str, AfterValidator(_signal)]]


class DeadEnd(Model):
    probe: ProbeName
    why: str


class Tested(Model):
    on: date
    target: str = Setting(description="The kind of site")
    site: str | None = Setting(None, description="One of the project's, to test it on again")


class Playbook(Stored):
    applies: Signals = Setting([], description="A page shows all of these")
    unless: Signals = Setting([], description="And none of these")
    inputs: list[str] = Setting([], description="What a person has to supply")
    checks: list[ProbeName] = Setting([], description="In order, until one finds")
    stop: Signals = Setting([], description="At any of these, go no further")
    dead_ends: list[DeadEnd] = []
    tested: Tested

    def applies_to(self, signals: Set[str]) -> bool:
        fits = set(self.applies) <= signals and signals.isdisjoint(self.unless)
        return fits and bool(self.checks or self.stop)

    def stops_at(self, signals: Set[str]) -> str | None:
        return next((signal for signal in self.stop if signal in signals), None)
