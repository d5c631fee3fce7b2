"""A new site: a URL, values that are clicked and named, and then the scout."""

import secrets
from dataclasses import dataclass, field
from threading import Thread
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response
from pydantic import BaseModel, Field

from webmend.crawl.guard import Guard
from webmend.errors import UsageError
from webmend.fieldtypes import built_in_types
from webmend.learn.pointing import Click
from webmend.operate.new_site import ExampleValue, PointedValue, SiteVisit
from webmend.operate.notify import exchange
from webmend.project import Project
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.run import scout
from webmend.web.rendering import ROOT, redirect, render, sentence
from webmend.web.routes.fixing import PostedClick
from webmend.web.sandbox import sandboxed
from webmend.web.workspace import Shared, Workspace

router = APIRouter(prefix="/new")
KEPT = 20


@dataclass
class NewSite:
    visit: SiteVisit
    steps: list[str] = field(default_factory=list)
    thread: Thread | None = None
    case_id: str = ""
    fault: str = ""

    @property
    def is_running(self) -> bool:
        return bool(self.thread and self.thread.is_alive())

    def run(self, project: Project, assignment: Assignment) -> None:
        self.fault = "The scout has failed. The terminal of `webmend ui` says why."
        try:
            case = scout(project, assignment, self.steps.append)
            exchange(project)  # This opens the pull request, if the project has a forge.
        except UsageError as error:
            self.fault = sentence(error)
        else:
            self.case_id, self.fault = case.id, "" if case.state == "in_review" else case.reason


class ScoutForm(BaseModel):
    values: Annotated[list[ExampleValue], Field(max_length=200)]
    locale: str = ""


@router.get("")
def ask_for_a_url(request: Request) -> Response:
    return render(request, "new_site.html", name="", url="", fault="")


@router.post("")
def begin(
    request: Request, shared: Shared, name: Annotated[str, Form()], url: Annotated[str, Form()]
) -> Response:
    # Where others can sign in, the server must not show them its own network.
    guard = Guard(shared.rules.allowed) if shared.rules.is_public else None
    try:
        visit = SiteVisit.begin(shared.project, name.strip(), url.strip(), guard)
    except UsageError as error:
        return render(request, "new_site.html", 400, name=name, url=url, fault=sentence(error))
    shared.new_sites[token := secrets.token_urlsafe(9)] = NewSite(visit)
    for old in list(shared.new_sites)[:-KEPT]:
        del shared.new_sites[old]
    return redirect(f"/new/{token}")


@router.get("/{token}")
def name_values(request: Request, shared: Shared, token: str) -> Response:
    types = [name for name, kind in built_in_types().items() if not kind.setting]
    return render(request, "naming.html", token=token, new=_get(shared, token), types=types)


@router.get("/{token}/page")
def show_page(shared: Shared, token: str) -> Response:
    visit = _get(shared, token).visit
    return sandboxed(visit.page, visit.sheets)


@router.post("/{token}/go")
def go_to(shared: Shared, token: str, url: Annotated[str, Form()]) -> Response:
    new = _get(shared, token)
    try:
        new.visit = new.visit.go_to(shared.project, url.strip())
    except UsageError as error:
        return redirect(f"/new/{token}", sentence(error), is_good=False)
    return redirect(f"/new/{token}")


@router.post("/{token}/value")
def read_click(shared: Shared, token: str, posted: PostedClick) -> PointedValue:
    click = Click(_get(shared, token).visit.page, posted.number, posted.text.strip())
    if not (click.exists and (value := PointedValue.of(click)).text):
        raise UsageError("That part shows no value", "click a text, a link or a picture")
    return value


@router.post("/{token}/scout")
def start_scout(shared: Shared, token: str, form: ScoutForm) -> dict[str, Any]:
    if not (new := _get(shared, token)).is_running:
        assignment = new.visit.assignment_for(form.values, form.locale.strip() or None)
        new.steps.clear()
        new.thread = Thread(target=new.run, args=(shared.project, assignment), daemon=True)
        new.thread.start()
    return progress(shared, token)


@router.get("/{token}/scout")
def progress(shared: Shared, token: str) -> dict[str, Any]:
    is_running = (new := _get(shared, token)).is_running
    case = f"{ROOT}/cases/{new.case_id}" if new.case_id else ""
    return {"running": is_running, "steps": list(new.steps), "fault": new.fault, "case": case}


def _get(shared: Workspace, token: str) -> NewSite:
    if token not in shared.new_sites:
        raise HTTPException(404, "That page is no longer kept, so begin the new site again")
    new: NewSite = shared.new_sites[token]
    return new
