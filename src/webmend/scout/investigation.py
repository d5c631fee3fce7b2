"""An investigation holds the scout's tools and a log of what it has tried."""

from collections.abc import Callable
from dataclasses import dataclass, field

from webmend.project import Family, Project
from webmend.project.schema import Schema
from webmend.project.site import Site
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.examples import KnownRecord
from webmend.secrets import scrub_text
from webmend.skills import Library, ProbeResult, Skill, Visitor
from webmend.skills.playbook import ProbeName
from webmend.skills.probes import PROBES


class DeadEndError(Exception):
    """This approach failed, but another may work."""


class StopError(Exception):
    """No approach can work until a person supplies what is needed."""

    def __init__(self, reason: str, needs: str) -> None:
        super().__init__(reason)
        self.needs = needs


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

    @property
    def family(self) -> Family:
        """Return the family that will hold the records."""
        return Family(self.project, self.assignment.site, self.assignment.family)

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
