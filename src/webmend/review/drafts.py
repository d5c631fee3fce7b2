"""The result of working on a case: a draft of a change, or the reason why there is none."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter
from pydantic import Field as Setting

from webmend.history.cases import Case, Cases, RejectedCandidate, State
from webmend.project import Family, Project, yamlfile
from webmend.project.addresses import Addresses
from webmend.project.base import Stored
from webmend.project.files import write_atomically
from webmend.project.rollout import Canary
from webmend.project.selectors import Selector, Selectors
from webmend.project.strategy import Strategy
from webmend.repair.spiders.trace import LiteralEdit
from webmend.review.findings import Findings
from webmend.review.markdown import document, prose

EDITS = TypeAdapter(list[LiteralEdit])


class Draft(Stored):
    """A proposed change of any kind that is not yet a branch."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    title: str
    report: str  # Markdown
    files: dict[str, bytes]  # by their paths in the project
    versions: dict[str, int] = {}  # what it rolls out as a canary, by track
    selectors: dict[str, Selector] = {}  # the new ones, by target
    other_families: dict[str, dict[str, int]] = {}  # what it rolls out for each of those
    addresses: tuple[Addresses, Addresses] | None = None  # before and after, if it changes them
    findings: Findings = Setting(default_factory=Findings, exclude=True)  # in a file of their own
    edits: list[LiteralEdit] = []  # in a Python spider
    callbacks: list[str] = []  # those that the edits mend, as SITE/FAMILY

    def version_paths(self, family: Family) -> dict[str, str]:
        return {
            k: family.project.relative(family.track(k).path(v)) for k, v in self.versions.items()
        }

    def texts(self, family: Family) -> dict[str, str]:
        """Return what tells this change from another: its versions, and its new addresses."""
        texts = {k: self.files[path].decode() for k, path in self.version_paths(family).items()}
        texts |= {"literals": EDITS.dump_json(self.edits).decode()} if self.edits else {}
        return texts | (
            {"addresses": self.addresses[1].model_dump_json()} if self.addresses else {}
        )

    def report_file(self) -> bytes:
        return document(f"# {prose(self.title)}", self.report).encode()

    def turned_down(self, family: Family, reason: str) -> RejectedCandidate:
        return RejectedCandidate(
            reason=reason, selectors=self.selectors, versions=self.texts(family)
        )


@dataclass(frozen=True)
class NoChange:
    """Why there is no change. State `open` means try again, and `resolved` that none is needed."""

    reason: str
    report: str = ""
    state: State = "needs_person"
    partial: Selectors | Strategy | None = None  # what a person can start from
    findings: Findings = field(default_factory=Findings)


def report_path(case_id: str) -> str:
    return f"repair/reports/{case_id}.md"


def next_version(family: Family, kind: str) -> int:
    return max(family.track(kind).versions(), default=0) + 1


def canary_files(
    family: Family, case: Case, content: Selectors | Strategy, share: float | None = None
) -> dict[str, bytes]:
    """Return the files of a track's next version and of the rollout that starts its canary."""
    kind = "strategy" if isinstance(content, Strategy) else "selectors"
    track, version, project = family.track(kind), next_version(family, kind), family.project
    canary = Canary(version=version, share=share or project.policy().canary.steps[0], case=case.id)
    rollout = track.rollout().model_copy(update={"canary": canary})
    return {
        project.relative(track.path(version)): yamlfile.dump(content),
        project.relative(track.rollout_path): yamlfile.dump(rollout),
    }


@dataclass(frozen=True)
class CaseFiles:
    """The draft, report, findings and partial candidate that are stored in a case's folder."""

    project: Project
    case_id: str

    def _path(self, name: str) -> Path:
        return Cases(self.project.state).folder(self.case_id) / name

    @property
    def partial_path(self) -> Path:
        return self._path("candidate.yaml")

    def file(self, result: Draft | NoChange) -> None:
        """Save an attempt's result, replacing the previous one."""
        self.partial_path.unlink(missing_ok=True)
        write_atomically(self._path("report.md"), result.report.encode())
        findings = result.findings.model_dump_json(by_alias=True).encode()
        write_atomically(self._path("findings.json"), findings)
        if isinstance(result, Draft):
            content = result.model_dump_json(by_alias=True).encode()
            write_atomically(self._path("draft.json"), content)
            return
        self.discard_draft()
        if result.partial:
            write_atomically(self.partial_path, yamlfile.dump(result.partial))

    def discard_draft(self) -> None:
        self._path("draft.json").unlink(missing_ok=True)

    def draft(self) -> Draft | None:
        path = self._path("draft.json")
        return Draft.model_validate_json(path.read_bytes()) if path.exists() else None

    def findings(self) -> Findings:
        path = self._path("findings.json")
        return Findings.model_validate_json(path.read_bytes()) if path.exists() else Findings()

    def report(self) -> str:
        path = self._path("report.md")
        return path.read_text("utf-8") if path.exists() else ""
