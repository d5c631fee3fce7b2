"""The stored record of a case's pull request, and its title and body."""

from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from webmend.history.cases import Case, Cases
from webmend.project import Project
from webmend.project.base import Stored
from webmend.project.files import write_atomically
from webmend.review.drafts import CaseFiles
from webmend.review.forges import MAX_BODY, MAX_TITLE
from webmend.review.markdown import code, document
from webmend.secrets import scrub_text

INSTRUCTIONS = (
    "**Merge** to approve case {case}, or **close** to reject it. You can push edits to this "
    "branch first: the checks run again on what is merged."
)


class PullRecord(Stored):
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
        """Load the record, or start a new one: an open pull request is found by its branch."""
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


def describe(project: Project, case: Case) -> tuple[str, str]:
    draft = CaseFiles(project, case.id).draft()
    title, report = (draft.title, draft.report) if draft else (case.id, "")
    body = _fit(case, scrub_text(report))
    return " ".join(scrub_text(title).split())[:MAX_TITLE], body


def _fit(case: Case, report: str) -> str:
    instructions = INSTRUCTIONS.format(case=code(case.id))
    if len((whole := document(instructions, report)).encode()) <= MAX_BODY:
        return whole
    # The notice goes first and the cut falls between lines, so that scraped text stays in its code.
    notice = f"This report is cut short. All of it is in {code(f'repair/reports/{case.id}.md')}."
    start = document(instructions, notice, report).encode()[:MAX_BODY]
    return start.rpartition(b"\n")[0].decode()
