"""What is remembered about pull requests. Losing it repeats a step, and decides nothing."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from webmend.history.cases import Case, Cases
from webmend.project import Project
from webmend.project.base import Model, Stored
from webmend.project.files import write_atomically
from webmend.project.forge import ForgeSettings


class ForgeMemory(Stored, ABC):
    forge: str  # the repository's address

    @abstractmethod
    def path(self, project: Project) -> Path:
        """Return the file that it is kept in."""

    def loaded(self, project: Project) -> Self:
        """Return what is stored in this one's place, or else this one."""
        try:
            stored = self.model_validate_json(self.path(project).read_bytes())
        except (FileNotFoundError, ValidationError):
            return self
        return stored if stored.forge == self.forge else self

    def save(self, project: Project, **facts: Any) -> Self:
        changed = self.model_copy(update=facts)
        if changed != self:
            write_atomically(self.path(project), changed.model_dump_json(indent=1).encode())
        return changed


class MergedPull(Model):
    number: int
    versions: dict[str, int]
    told: str = ""  # the outcome of its canary that a comment has reported


class PullRecord(ForgeMemory):
    """This is a case's record. Without one, its open pull request is found by its branch."""

    case: str
    branch: str = ""
    pushed: str | None = None  # the last commit that went out from here
    agreed: str | None = None  # the tip that both sides last had, with any reviewer's edits
    number: int | None = None  # of the pull request, until its end has been dealt with
    closed: int | None = None  # the number of one that was closed, and may be reopened
    merged: list[MergedPull] = []
    # Earlier releases wrote these three, which are no longer read.
    versions: dict[str, int] = {}
    paths: list[str] = []
    text: str = ""

    @classmethod
    def of(cls, project: Project, settings: ForgeSettings, case: Case) -> Self:
        return cls(forge=settings.address, case=case.id).loaded(project)

    def path(self, project: Project) -> Path:
        return Cases(project.state).folder(self.case) / "pull.json"


class RolloutPull(Model):
    number: int
    url: str
    files: str  # a digest of what it was given
    closed: bool = False


class ForgeRecord(ForgeMemory):
    refused: str = ""  # the last tip of the base that the forge would not take
    outage: str = ""  # why the last sync could not be finished
    rollouts: dict[str, RolloutPull] = {}  # by family
    judged: dict[int, str] = {}  # the head and the base at a pull request's last replay
    shown: dict[int, str] = {}  # a digest of the text and the status that it was given then

    @classmethod
    def of(cls, project: Project, settings: ForgeSettings) -> Self:
        return cls(forge=settings.address).loaded(project)

    def path(self, project: Project) -> Path:
        return project.state / "forge.json"


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
