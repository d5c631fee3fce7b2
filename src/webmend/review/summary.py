"""Summarize a case for a reviewer: its state, its evidence, its diff, and what to do next."""

from dataclasses import dataclass
from pathlib import Path

from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.project import Family, Project
from webmend.project.files import write_atomically
from webmend.review.drafts import CaseFiles
from webmend.review.markdown import block, code, document, prose
from webmend.review.repository import Repository


@dataclass(frozen=True)
class CaseSummary:
    case: Case
    report: str
    diff: str
    cost: float  # of the model calls, in US dollars
    next_step: str

    def markdown(self) -> str:
        case = self.case
        return document(
            f"# {case.id}: {case.state.replace('_', ' ')}",
            prose(case.reason),
            self.report.strip(),
            f"## Diff\n\n{block(self.diff, 'diff')}" if self.diff else "",
            f"Model calls cost {self.cost:.4f} US dollars." if self.cost else "",
            f"## Next\n\n{self.next_step}" if self.next_step else "",
        )


def summarize_case(project: Project, case_id: str) -> CaseSummary:
    case, case_files = Cases(project.state).get(case_id), CaseFiles(project, case_id)
    diff = _branch_diff(Repository(project), case) if case.branch else ""
    kept = _kept(project, case)
    if not diff and case.state in ("approved", "rejected", "resolved") and kept.exists():
        diff = kept.read_text("utf-8", "replace")
    sql = "SELECT coalesce(sum(cost), 0) AS cost FROM model_calls WHERE case_id = ?"
    [row] = Ledger(project.state).query(sql, case.id)
    return CaseSummary(case, case_files.report(), diff, row["cost"], _next_step(case, case_files))


def keep_diff(repository: Repository, case: Case) -> None:
    """Store the diff of a case's branch, since the branch is deleted once the case is decided."""
    if diff := _branch_diff(repository, case):
        write_atomically(_kept(repository.project, case), diff.encode(errors="replace"))


def _branch_diff(repository: Repository, case: Case) -> str:
    return repository.diff(case.branch) if case.branch and repository.tip(case.branch) else ""


def _kept(project: Project, case: Case) -> Path:
    return Cases(project.state).folder(case.id) / "change.diff"


def _next_step(case: Case, case_files: CaseFiles) -> str:
    if case.state == "in_review":
        approve, reject = (code(f"webmend review {v} {case.id}") for v in ("approve", "reject"))
        return f"Run {approve} or {reject}."
    if case.state == "approved" and case.callbacks:
        return f"Crawl, then run {code('webmend repair')}; a healthy crawl ends the case."
    if case.state == "approved":
        return f"Crawl, then run {code('webmend rollout advance')}."
    if case.state == "resolved" or not case.alarms:
        return ""
    dismiss = f"- If nothing is broken: {code(f'webmend review dismiss {case.id}')}."
    if Family(case_files.project, case.site, case.family).is_watched:
        return f"- Fix the spider and crawl again; a healthy crawl ends the case.\n{dismiss}"
    start = case_files.partial_path
    steps = [
        f"- Write a version, and run {code(f'webmend repair --case {case.id} --candidate FILE')}."
        + (f" The partial candidate is in {code(start, 400)}." if start.exists() else ""),
        f"- To brief a coding assistant: {code(f'webmend repair --packet {case.id}')}."
        if case.kind == "selectors"
        else "",
        dismiss,
    ]
    return "\n".join(filter(None, steps))
