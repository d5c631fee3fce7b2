"""The fleet, and each site's records."""

import io
import json
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.responses import HTMLResponse

from webmend.history.datasets.formats import WRITERS, Sheet
from webmend.history.spool import where
from webmend.operate import loop
from webmend.operate.fleet import fleet
from webmend.operate.records import current_records, held_back_records
from webmend.operate.status import forge_outage
from webmend.project import Project
from webmend.web.rendering import fragment, render
from webmend.web.workspace import Shared

router = APIRouter()
Which = Literal["current", "held"]
PER_PAGE = 50


@router.get("/")
def show_fleet(request: Request, shared: Shared) -> Response:
    return render(request, "fleet.html", 200, **_fleet(shared.project))


@router.get("/fleet")
def fleet_table(shared: Shared) -> Response:
    return HTMLResponse(fragment("fleet_table.html", **_fleet(shared.project)))


def _fleet(project: Project) -> dict[str, object]:
    return {"sites": fleet(project), "warnings": [one.message for one in forge_outage(project)]}


@router.get("/sites/{site}")
def show_records(
    request: Request,
    shared: Shared,
    site: str,
    which: Which = "current",
    search: str = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    sheet, wanted = _sheet(shared.project, site, which), search.strip().casefold()
    found = where(
        sheet.records,
        lambda record: wanted in json.dumps([*record.values()], ensure_ascii=False).casefold(),
    )
    shown = found[(page - 1) * PER_PAGE : page * PER_PAGE]
    return render(
        request,
        "records.html",
        site=next((row for row in fleet(shared.project) if row.site == site), None),
        name=site,
        which=which,
        search=search,
        page=page,
        pages=-(-len(found) // PER_PAGE),
        total=len(found),
        records=shown,
        columns=[name for name in {n: 0 for record in shown for n in record} if name != "_meta"],
        formats=WRITERS,
    )


@router.get("/sites/{site}/{which}.{form}")
def download(shared: Shared, site: str, which: Which, form: str) -> Response:
    if form not in WRITERS:
        raise HTTPException(404, f"there is no format '{form}'")
    WRITERS[form](_sheet(shared.project, site, which), file := io.BytesIO())
    name = "".join(sign if sign.isascii() and sign.isalnum() else "-" for sign in site)
    headers = {"Content-Disposition": f'attachment; filename="{name}-{which}.{form}"'}
    return Response(file.getvalue(), headers=headers, media_type="application/octet-stream")


def _sheet(project: Project, site: str, which: Which) -> Sheet:
    if site not in loop.sites(project):
        raise HTTPException(404, f"there is no site '{site}'")
    return (held_back_records if which == "held" else current_records)(project, site)
