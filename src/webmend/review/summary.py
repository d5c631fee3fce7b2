"""Summarize a case for a reviewer: its state, its evidence, its diff, and what to do next."""

from dataclasses import dataclass

from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.project import Family, Project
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
    has_branch = case.branch and Repository(project).tip(case.branch)
    diff = Repository(project).diff(case.branch) if case.branch and has_branch else ""
    sql = "SELECT coalesce(sum(cost), 0) AS cost FROM model_calls WHERE case_id = ?"
    [row] = Ledger(project.state).query(sql, case.id)
    return CaseSummary(case, case_files.report(), diff, row["cost"], _next_step(case, case_files))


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
