"""A case tracks one cause of failure, from its first alarm until it is resolved."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field as Setting

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event, now
from webmend.project.base import Model, Stored, suggest
from webmend.project.files import write_atomically
from webmend.project.selectors import Selector

Kind = Literal["selectors", "strategy", "skill", "dataset"]
State = Literal["open", "in_review", "needs_person", "approved", "rejected", "resolved"]
SKILLS = "skills"  # A recorded skill belongs to no site, so its case has this in place of one.


class Alarm(Model):
    """An alarm reports one thing that is wrong with a run."""

    kind: Kind = "selectors"
    family: str
    target: str
    rule: str
    detail: str
    urls: list[str] = []  # a few pages that show it
    version: int = 0  # of the selectors or the strategy that was stable then

    def __str__(self) -> str:
        return f"{self.family} {self.target.lstrip(':')}: {self.detail}"


def fields_of(alarms: list[Alarm]) -> list[str]:
    """Name what the alarms are about for a reader: fields, rows, links or retrieval."""
    return list(dict.fromkeys(alarm.target.lstrip(":") for alarm in alarms))


class RejectedCandidate(Model):
    """A person rejected this candidate or rolled it back, so it is not offered again."""

    reason: str
    selectors: dict[str, Selector] = {}  # by target
    versions: dict[str, str] = {}  # the text of its version files, by track
    by_rule: bool = False  # If so, it is a strategy that failed as a canary, for this case only.


class Case(Stored):
    id: str
    kind: Kind
    site: str
    family: str
    state: State = "open"
    reason: str = ""  # why it is in this state
    opened: datetime = Setting(default_factory=now)
    updated: datetime = Setting(default_factory=now)
    broken_since: datetime | None = None  # the start of the first failing crawl
    alarms: list[Alarm] = []
    runs: list[str] = []  # those that failed, the latest last
    tried: str = ""  # This identifies the evidence that proposers last saw; they wait for new.
    branch: str | None = None
    pull_request: str | None = None  # its web address
    versions: dict[str, int] = {}  # what its change rolls out, by track
    other_families: dict[str, dict[str, int]] = {}  # and what it rolls out for each of those
    is_a_saving: bool = False  # If so, nothing broke, and its change makes crawls cheaper.
    turned_down: list[RejectedCandidate] = []
    sources: list[str] = []  # of a dataset, as SITE/FAMILY by priority
    callbacks: list[str] = []  # those whose literals its change mends, as SITE/FAMILY

    def versions_of(self, family: str) -> dict[str, int]:
        """Return what its change rolls out for one of the site's families, while it has one."""
        if family == self.family or not self.versions:
            return self.versions
        return self.other_families.get(family, {})

    def mends(self, kind: str, family: str) -> bool:
        """Tell whether its change answers a family's alarms of some kind, beside its own."""
        versions = self.versions_of(family) if self.alarms else {}
        return kind in versions or (bool(versions) and family != self.family)

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(alarm.target for alarm in self.alarms))

    @property
    def waits_for_a_person(self) -> bool:
        """Tell whether a person must act. Rejecting a repair leaves its site broken."""
        is_unmended = self.state == "rejected" and bool(self.alarms) and not self.is_a_saving
        return self.state in ("in_review", "needs_person") or is_unmended

    @property
    def label(self) -> str:
        """Say what the case is about. The scout and `adopt` store theirs under other kinds."""
        if self.kind == "skill" and self.site != SKILLS:
            return "new site"
        return "adoption" if self.kind == "selectors" and not self.alarms else self.kind

    def summary(self) -> dict[str, Any]:
        shown = {"id", "kind", "site", "family", "state", "branch", "pull_request", "reason"}
        derived = {"label": self.label, "targets": self.targets}
        return self.model_dump(mode="json", include=shown) | derived


@dataclass(frozen=True)
class Cases:
    state: Path

    def folder(self, case_id: str) -> Path:
        return self.state / "cases" / case_id

    def all(self) -> list[Case]:
        cases = map(_read, self.state.glob("cases/*/case.json"))
        return sorted(cases, key=lambda case: case.opened)

    def live(self) -> list[Case]:
        return [case for case in self.all() if case.state != "resolved"]

    def get(self, case_id: str) -> Case:
        known = [path.parent.name for path in self.state.glob("cases/*/case.json")]
        if case_id not in known:
            raise UsageError(f"there is no case '{case_id}'", suggest(case_id, known))
        return _read(self.folder(case_id) / "case.json")

    def open(self, kind: Kind, site: str, family: str, reason: str, **facts: Any) -> Case:
        """Return the family's live case of this kind, and open one only if it has none."""
        with lock(self.state, "cases"):
            earlier = [c for c in self.all() if (c.kind, c.site, c.family) == (kind, site, family)]
            if live := next((case for case in earlier if case.state != "resolved"), None):
                return live
            # Rejected versions carry over, so a design that comes and goes cannot bring them back.
            past = [
                RejectedCandidate(reason=offer.reason, versions=offer.versions)
                for case in earlier[-1:]
                for offer in case.turned_down
                if not offer.by_rule
            ]
            case = Case(
                id=self._next_id(site, family), kind=kind, site=site, family=family, reason=reason
            ).model_copy(update={"turned_down": past} | facts)
            self._log_state(case, "case_opened", None)
            return self._save(case)

    def update(self, case: Case, **facts: Any) -> Case:
        """Change some fields of the case as it is stored now, since others may have changed it."""
        with lock(self.state, "cases"):
            return self._save(self.get(case.id).model_copy(update=facts))

    def move(
        self, case: Case, state: State, reason: str, *, actor: str | None = None, **facts: Any
    ) -> Case:
        """Change a case's state, and log an event only if the state is new."""
        with lock(self.state, "cases"):
            stored = self.get(case.id)
            moved = stored.model_copy(update={"state": state, "reason": reason, **facts})
            if stored.state != state:
                moved = moved.model_copy(update={"updated": now()})
                kind = "case_reopened" if state == "open" else f"case_{state}"
                self._log_state(moved, kind, actor)
            return self._save(moved)

    def log(self, case: Case, kind: str, reason: str, **facts: Any) -> None:
        """Add an event to a case's history."""
        facts |= {"site": case.site, "family": case.family, "case_id": case.id}
        Ledger(self.state).add(Event(kind=kind, reason=reason, **facts))

    def _next_id(self, site: str, family: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", f"{site}-{family}").strip("-")
        taken = {case.id for case in self.all()}
        return next(i for n in range(1, len(taken) + 2) if (i := f"{stem}-{n}") not in taken)

    def _save(self, case: Case) -> Case:
        content = case.model_dump_json(indent=1, by_alias=True).encode()
        write_atomically(self.folder(case.id) / "case.json", content)
        return case

    def _log_state(self, case: Case, kind: str, actor: str | None) -> None:
        self.log(case, kind, case.reason, actor=actor, run=case.runs[-1] if case.runs else None)


def _read(path: Path) -> Case:
    fix = "delete the case's folder; `webmend repair` opens it again if it still applies"
    return Case.from_json(path, fix)
