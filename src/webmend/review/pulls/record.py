"""What the forge has been given of a case, kept in the case's folder."""

from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from webmend.history.cases import Cases
from webmend.project import Project
from webmend.project.base import Stored
from webmend.project.files import write_atomically


class Record(Stored):
    case: str
    forge: str  # the repository's address
    branch: str = ""
    pushed: str | None = None  # the last commit that went out from here
    agreed: str | None = None  # the tip that both sides last had, with any reviewer's edits
    versions: dict[str, int] = {}  # what that change rolls out
    paths: list[str] = []  # and the files that it writes
    number: int | None = None  # of the pull request, until its end has been dealt with
    text: str = ""  # a digest of its title and body

    @classmethod
    def load(cls, project: Project, case_id: str, forge: str) -> Self:
        """A lost record is no loss: an open pull request is found again by its branch."""
        try:
            record = cls.model_validate_json(_path(project, case_id).read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls(case=case_id, forge=forge)
        return record if record.forge == forge else cls(case=case_id, forge=forge)

    def save(self, project: Project, **facts: Any) -> Self:
        record = self.model_copy(update=facts)
        if record != self:
            write_atomically(_path(project, self.case), record.model_dump_json(indent=1).encode())
        return record


def _path(project: Project, case_id: str) -> Path:
    return Cases(project.state).folder(case_id) / "pull.json"
