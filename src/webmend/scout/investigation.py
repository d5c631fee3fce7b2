"""An investigation holds the scout's tools and a log of what it has tried."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from webmend.project import Family, Project
from webmend.project.schema import Schema
from webmend.project.site import Site
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.examples import KnownRecord
from webmend.secrets import scrub_text
from webmend.skills import Library, ProbeResult, Skill, Visitor
from webmend.skills.playbook import ProbeName
from webmend.skills.probes import PROBES

if TYPE_CHECKING:
    from webmend.scout.paths.route import SiteRoute
    from webmend.scout.site_draft import SiteDraft


class DeadEndError(Exception):
    """This approach failed, but another may work."""

    def __init__(self, reason: str = "", needs: str = "") -> None:
        super().__init__(reason)
        self.needs = needs or "an example from a page that fails, or a selector that holds there"


class StopError(Exception):
    """No approach can work until a person supplies what is needed."""

    def __init__(self, reason: str, needs: str) -> None:
        super().__init__(reason)
        self.needs = needs
        self.best: Unfinished | None = None
        self.folder: Path | None = None  # where its draft was left
        self.command = ""  # It goes on from that draft.


@dataclass(frozen=True)
class Unfinished:
    """This is how far one attempt came, and what stopped it."""

    site_draft: "SiteDraft"
    route: "SiteRoute"
    stage: int
    dead_end: DeadEndError

    @property
    def merit(self) -> tuple[int, int, int]:
        return -len(self.route.source.faults), bool(self.route.found), self.stage


@dataclass(frozen=True)
class InvestigationStep:
    name: str  # the name of a probe or a stage
    passed: bool
    summary: str


@dataclass
class StepLog:
    progress: Callable[[str], None] = lambda _: None
    steps: list[InvestigationStep] = field(default_factory=list)
    followed: dict[str, Skill] = field(default_factory=dict)  # probe -> the skill that named it
    notes: list[str] = field(default_factory=list)  # for the reviewer

    def note(self, name: str, summary: str, *, passed: bool = True) -> None:
        step = InvestigationStep(name, passed, scrub_text(summary))
        if step not in self.steps:
            self.steps.append(step)
            self.progress(f"{name}: {step.summary}")

    @property
    def probes(self) -> list[str]:
        """Return the names of the probes that were run."""
        return list(dict.fromkeys(step.name for step in self.steps if step.name in PROBES))


@dataclass
class Investigation:
    project: Project
    assignment: Assignment
    case_id: str
    site: Site  # This is filled in as the investigation goes on.
    visitor: Visitor
    log: StepLog
    schema: Schema
    examples: list[KnownRecord] = field(default_factory=list)
    routes: dict[str, "SiteRoute"] = field(default_factory=dict)  # to the earlier kinds of record
    best: Unfinished | None = None
    family_name: str = ""  # of the kind of record that is being looked for

    def leave(self, attempt: Unfinished) -> None:
        """Keep a failed attempt's draft, if it is the best so far."""
        self.best = max(filter(None, (self.best, attempt)), key=lambda one: one.merit)

    @property
    def family(self) -> Family:
        """Return the family that will hold the records."""
        return Family(
            self.project, self.assignment.site, self.family_name or self.assignment.family
        )

    @property
    def library(self) -> Library:
        return Library(self.project)

    def consult(self, signals: set[str], text: str) -> list[Skill]:
        """Return the skills that apply, best first. Raise StopError if one says to stop."""
        skills = self.library.retrieve(signals, text)
        for skill in skills:
            if stop := skill.playbook.stops_at(signals):
                needs = f"a person, who reads skills/{skill.name}/SKILL.md"
                raise StopError(f"the skill {skill.name} says to stop at {stop}", needs)
            for probe in skill.playbook.checks:
                self.log.followed.setdefault(probe, skill)
        return skills

    def probe(self, name: ProbeName, url: str) -> ProbeResult:
        result = PROBES[name](self.visitor, url)
        self.log.note(name, result.summary, passed=result.found)
        return result
