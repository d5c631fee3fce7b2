"""A case: its evidence, its pages, and the decisions on it."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from webmend.errors import UsageError
from webmend.extract.results import LAYOUT
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.timeline import timeline
from webmend.operate.comparison import CaseComparison, families_in_case
from webmend.operate.decisions import Decision, decide, possible_decisions, revision
from webmend.operate.styles import keep_styles, kept_styles
from webmend.operate.value_tables import NodeMark, marks_on, value_table
from webmend.page import Page
from webmend.project import Family, Project
from webmend.repair.strategy.evidence import attempts_by_crawl
from webmend.review.canaries import canaries_of, canary_stats
from webmend.review.pulls import WARNING
from webmend.review.summary import summarize_case
from webmend.web.rendering import redirect, render, sentence
from webmend.web.sandbox import sandboxed
from webmend.web.workspace import Reviewer, Shared

router = APIRouter()
EVENTS = 100


@router.get("/cases")
def list_cases(request: Request, shared: Shared) -> Response:
    cases = sorted(Cases(shared.project.state).all(), key=_urgency)
    return render(request, "cases.html", cases=cases)


@router.get("/cases/{case_id}")
def show_case(
    request: Request, shared: Shared, case_id: str, family: str | None = None
) -> Response:
    project, case = shared.project, shared.case(case_id)
    facts = {
        "case": case,
        "seen": revision(project, case),  # It is read first, so that it is never the newer.
        "summary": summarize_case(project, case.id),
        "decisions": possible_decisions(project, case),
        "families": families_in_case(project, case),
        "history": timeline(Ledger(project.state), case.id, EVENTS)[::-1],
        "waiting": [one.id for one in _waiting(project)],
        "is_code": bool(case.alarms) and Family(project, case.site, case.family).is_watched,
        "has_styles": kept_styles(project, case) is not None,
    }
    with shared.opened(case, family, anew=True) as fixer:
        comparison = fixer.comparison
        try:
            evidence = _evidence(comparison)
        except UsageError as error:  # A broken edit must not keep a person from rejecting it.
            evidence = {"fault": sentence(error)}
        return render(request, "case.html", 200, family=comparison.family.name, **facts, **evidence)


def _evidence(comparison: CaseComparison) -> dict[str, object]:
    case, family, findings = comparison.case, comparison.family, comparison.findings
    old, new = comparison.selectors(comparison.old), comparison.selectors(comparison.new)
    reader = comparison.new or comparison.old
    broken = [*findings.unrepaired, *(case.targets if comparison.is_own else [])]
    changed = [target for target in new if new[target] != old.get(target)]
    known = {*old, *new, *(reader.schema.fields if reader else ())} - {LAYOUT}
    targets = [t for t in dict.fromkeys([*changed, *broken]) if t in known and reader]
    pages = comparison.pages if comparison.changed else []
    tables = [value_table(comparison, t, reader, pages) for t in targets if reader and pages]
    is_a_strategy = case.kind == "strategy" or bool(findings.trials)
    return {
        "fault": "",
        "comparison": comparison,
        "findings": findings,
        "old": old,
        "new": new,
        "tables": sorted(tables, key=lambda table: not table.doubtful),
        "attempts": attempts_by_crawl(family) if is_a_strategy else [],
        "canary": canary_stats(family) if case.state == "approved" and canaries_of(family) else {},
    }


@router.get("/cases/{case_id}/pages/{number}")
def show_page(shared: Shared, case_id: str, number: int, family: str | None = None) -> Response:
    case = shared.case(case_id)
    with shared.opened(case, family) as fixer:
        page = page_at(fixer.comparison, number)
        return sandboxed(page, kept_styles(shared.project, case) or {})


@router.get("/cases/{case_id}/pages/{number}/marks")
def list_marks(
    shared: Shared, case_id: str, number: int, family: str | None = None
) -> dict[str, list[NodeMark]]:
    """List what each version reads on a page."""
    with shared.opened(shared.case(case_id), family) as fixer:
        comparison = fixer.comparison
        page, versions = page_at(comparison, number), {"old": comparison.old}
        if page in comparison.changed:
            versions["new"] = comparison.new
        return {age: marks_on(page, version) for age, version in versions.items() if version}


@router.post("/cases/{case_id}/styles")
def fetch_styles(shared: Shared, case_id: str) -> bool:
    """Fetch the style sheets unless that was done, and tell whether there are any."""
    keep_styles(shared.project, case := shared.case(case_id))
    return any((kept_styles(shared.project, case) or {}).values())


@router.post("/cases/{case_id}/decision")
def take_decision(
    shared: Shared,
    by: Reviewer,
    case_id: str,
    decision: Annotated[Decision, Form()],
    seen: Annotated[str, Form(min_length=1)],
    why: Annotated[str, Form(max_length=2000)] = "",
) -> Response:
    project, case = shared.project, shared.case(case_id)
    notes: list[str] = []
    try:
        if decision == "reject" and not why.strip():
            raise UsageError("A rejection needs a reason", "say what is wrong, for the next try")
        said = decide(project, case.id, decision, by=by, why=why, seen=seen, log=notes.append)
    except UsageError as error:
        return redirect(f"/cases/{case.id}", sentence(error), is_good=False)
    said = " ".join([said, *(note for note in notes if note.startswith(WARNING))])
    others = [one for one in _waiting(project) if one.id != case.id]
    following = next((one for one in others if one.opened > case.opened), None)
    return redirect(f"/cases/{(following or others[0]).id}" if others else "/", said)


def page_at(comparison: CaseComparison, number: int) -> Page:
    if not 0 <= number < len(comparison.pages):
        raise HTTPException(404, "that page is no longer kept")
    return comparison.pages[number]


def _waiting(project: Project) -> list[Case]:
    return [case for case in Cases(project.state).live() if case.waits_for_a_person]


def _urgency(case: Case) -> tuple[bool, bool, float]:
    return not case.waits_for_a_person, case.state == "resolved", -case.updated.timestamp()
