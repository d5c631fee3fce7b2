"""One investigation's means, and its record of what it has tried."""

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
    """This approach leads nowhere. Another may."""


class StopError(Exception):
    """No approach can work until a person supplies what is needed."""

    def __init__(self, reason: str, needs: str) -> None:
        super().__init__(reason)
        self.needs = needs


@dataclass(frozen=True)
class InvestigationStep:
    name: str  # a probe's, or a stage's
    passed: bool
    summary: str


@dataclass
class StepLog:
    progress: Callable[[str], None] = lambda _: None
    steps: list[InvestigationStep] = field(default_factory=list)
    followed: dict[str, Skill] = field(default_factory=dict)  # by the probe that each led to

    def note(self, name: str, summary: str, *, passed: bool = True) -> None:
        step = InvestigationStep(name, passed, scrub_text(summary))
        if step not in self.steps:
            self.steps.append(step)
            self.progress(f"{name}: {step.summary}")

    @property
    def probes(self) -> list[str]:
        """Those that were run."""
        return list(dict.fromkeys(step.name for step in self.steps if step.name in PROBES))


@dataclass
class Investigation:
    project: Project
    assignment: Assignment
    case_id: str
    site: Site  # as far as it is known
    visitor: Visitor
    log: StepLog
    schema: Schema
    examples: list[KnownRecord] = field(default_factory=list)

    @property
    def family(self) -> Family:
        """The one that is to hold the records."""
        return Family(self.project, self.assignment.site, self.assignment.family)

    @property
    def library(self) -> Library:
        return Library(self.project)

    def consult(self, signals: set[str], text: str) -> list[Skill]:
        """The skills that apply, best first. One that says to stop is obeyed."""
        skills = self.library.retrieve(signals, text)
        for skill in skills:
            if stop := skill.playbook.stops_at(signals):
                needs = f"a person, who reads skills/{skill.name}/SKILL.md"
                raise StopError(f"the skill {skill.name} says to stop at {stop}", needs)
            for probe in skill.playbook.checks:
                self.log.followed.setdefault(probe, skill)
        return skills

    def probe(self, name: ProbeName, url: str) -> ProbeResult:
        finding = PROBES[name](self.visitor, url)
        self.log.note(name, finding.summary, passed=finding.found)
        return finding
