"""A pull request's title and body."""

from webmend.history.cases import Case
from webmend.project import Project
from webmend.project.secrets import scrub_text
from webmend.review.drafts import Dossier
from webmend.review.forges.forge import MAX_BODY, MAX_TITLE
from webmend.review.markdown import code, document

INSTRUCTIONS = (
    "**Merge** to approve case {case}, or **close** to reject it. You can push edits to this "
    "branch first: the checks run again on what is merged."
)


def describe(project: Project, case: Case) -> tuple[str, str]:
    draft = Dossier(project, case.id).draft()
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
