"""Point to fix: a click or a typed selector gives values, a verdict, and at last a change."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError

from webmend.errors import UsageError
from webmend.learn.pointing import Click
from webmend.operate.fixing import (
    Fixer,
    SelectorEdits,
    evidence_revision,
    read_selector,
    refuse_if_moved,
    submit,
    written,
)
from webmend.operate.notify import exchange
from webmend.operate.styles import kept_styles
from webmend.operate.value_tables import marks_on
from webmend.project.selectors import WAIVABLE, Waiver
from webmend.review.changes import git_user
from webmend.web.rendering import fragment, redirect, render
from webmend.web.routes.cases import page_at
from webmend.web.workspace import Reviewer, Shared, Workspace

router = APIRouter(prefix="/cases/{case_id}/fix")


class PostedClick(BaseModel):
    page: int = 0
    number: int
    text: Annotated[str, Field(max_length=20_000)] = ""


class FixForm(BaseModel):
    seen: str
    selectors: dict[str, str]  # as typed, by target
    waivers: list[dict[str, str]] = []
    target: str = ""
    page: int = 0  # the one that is shown
    clicks: Annotated[list[PostedClick], Field(max_length=8)] = []


@router.get("")
def show_fix(request: Request, shared: Shared, case_id: str) -> Response:
    project, case = shared.project, shared.case(case_id)
    seen = evidence_revision(project, case)
    with shared.opened(case, anew=True) as fixer:
        if not fixer.comparison.can_be_fixed:
            return redirect(f"/cases/{case.id}", f"{case.id} takes no selectors.", is_good=False)
        findings, start = fixer.comparison.findings, fixer.start.selectors
        wanted = [t for t in fixer.targets if t in (findings.unrepaired or case.targets)]
        return render(
            request,
            "fix.html",
            case=case,
            seen=seen,
            fixer=fixer,
            comparison=fixer.comparison,
            texts={target: written(one, is_json=fixer.is_json) for target, one in start.items()},
            first=(wanted or fixer.targets)[0],
            has_styles=kept_styles(project, case) is not None,
        )


@router.post("/values")
def try_target(shared: Shared, case_id: str, form: FixForm) -> dict[str, Any]:
    """Turn any clicks into a selector, and say what the target gives on every kept page."""
    with _fixing(shared, case_id, form) as fixer:
        if form.target not in fixer.targets:
            raise UsageError(f"there is no target '{form.target}'")
        offered = []
        if form.clicks:
            clicks = [_click(fixer, click) for click in form.clicks]
            others = {t: text for t, text in form.selectors.items() if t != form.target}
            edits = _edits(fixer, form.model_copy(update={"selectors": others}))
            found = fixer.point(edits, form.target, clicks)
            offered = [written(one, is_json=fixer.is_json) for one in found]
            form.selectors[form.target] = offered[0]
        edits = _edits(fixer, form)
        return {
            "offered": offered,
            "html": fragment("fix_values.html", table=fixer.values(edits, form.target)),
            "marks": marks_on(page_at(fixer.comparison, form.page), fixer.reader(edits)),
        }


@router.post("/verdict")
def judge_edits(shared: Shared, case_id: str, form: FixForm) -> dict[str, Any]:
    with _fixing(shared, case_id, form) as fixer:
        result = fixer.verdict(_edits(fixer, form))
        fields = fixer.current.schema.fields
        waivable = [c for c in result.verdict.failures if c.name in WAIVABLE and c.target in fields]
        html = fragment("fix_verdict.html", result=result, waivable=waivable)
        return {"passed": result.complete, "failing": list(result.unrepaired), "html": html}


@router.post("")
def submit_edits(shared: Shared, by: Reviewer, case_id: str, form: FixForm) -> Response:
    with _fixing(shared, case_id, form) as fixer:
        version = fixer.version(_edits(fixer, form))
    case = submit(fixer.comparison, version, by or git_user(shared.project), form.seen)
    exchange(shared.project)  # This opens the pull request, if the project has a forge.
    is_open = case.state == "in_review"
    said = "Your change passed the gate, and waits for review." if is_open else case.reason
    response = redirect(f"/cases/{case.id}", said, is_good=is_open)
    response.status_code = 200  # The script goes there itself, and so the notice is seen.
    return response


@contextmanager
def _fixing(shared: Workspace, case_id: str, form: FixForm) -> Iterator[Fixer]:
    case = shared.case(case_id)
    refuse_if_moved(shared.project, case.id, form.seen)
    with shared.opened(case) as fixer:
        if not fixer.comparison.can_be_fixed:
            raise UsageError(f"{case.id} takes no selectors")
        yield fixer


def _click(fixer: Fixer, posted: PostedClick) -> Click:
    click = Click(page_at(fixer.comparison, posted.page), posted.number, posted.text.strip())
    if not click.exists:
        raise UsageError("the page has no such part", "reload it")
    return click


def _edits(fixer: Fixer, form: FixForm) -> SelectorEdits:
    selectors, fields = {}, fixer.current.schema.fields
    for target in (t for t in fixer.targets if t not in fields and t in form.selectors):
        if not form.selectors[target].strip():
            raise UsageError(f"{target.lstrip(':')} needs a selector", "click one, or type it")
    for target in (target for target in fixer.targets if form.selectors.get(target, "").strip()):
        try:
            selectors[target] = read_selector(form.selectors[target], is_json=fixer.is_json)
        except UsageError as error:
            raise UsageError(f"{target.lstrip(':')}: {error.problem}", error.fix) from None
    try:
        return SelectorEdits(selectors, [Waiver.model_validate(one) for one in form.waivers])
    except ValidationError as error:
        raise UsageError(error.errors()[0]["msg"]) from None
