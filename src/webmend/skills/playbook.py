"""`playbook.yaml` is the part of a skill that plain code reads. It names signals and probes."""

import re
from collections.abc import Set
from datetime import date
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator
from pydantic import Field as Setting

from webmend.crawl.retrieval.results import Fetched
from webmend.history.tables import Outcome
from webmend.learn import links, rows
from webmend.page.controls import CODE, consent_clicks, login_form
from webmend.page.embedded import app_state, linked_data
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
    site: str | None = Setting(None, description="A site of the project to test it on again")


class Playbook(Stored):
    applies: Signals = Setting([], description="A page shows all of these")
    unless: Signals = Setting([], description="The page shows none of these")
    inputs: list[str] = Setting([], description="What a person has to supply")
    checks: list[ProbeName] = Setting([], description="Probes to run until one succeeds")
    stop: Signals = Setting([], description="At any of these, go no further")
    dead_ends: list[DeadEnd] = []
    sites: list[str] = Setting([], description="The project's sites whose selectors to try first")
    tested: Tested

    def applies_to(self, signals: Set[str]) -> bool:
        fits = set(self.applies) <= signals and signals.isdisjoint(self.unless)
        return fits and bool(self.checks or self.stop)

    def stops_at(self, signals: Set[str]) -> str | None:
        return next((signal for signal in self.stop if signal in signals), None)


def signals_of(fetched: Fetched) -> set[str]:
    """Return a response's outcome, the features of its markup, and the platform that it names."""
    page = fetched.page
    if page is None or page.json is not None:
        return {fetched.outcome}
    features = {
        "json_ld": linked_data(page),
        "app_state": app_state(page),
        "scripts": page.root.xpath(CODE),
        "rows": rows.repeated(page),
        "paging": links.next_selector(page),
        "consent_button": consent_clicks([page], is_a_wall=False),
        "login_form": login_form(page),
    }
    generator = page.root.xpath("string(//meta[@name='generator']/@content)")
    platform = re.findall(r"[a-z]{2,20}", generator.lower())[:1]
    present = (name for name, found in features.items() if found)
    return {fetched.outcome, *present, *(GENERATOR + name for name in platform)}
