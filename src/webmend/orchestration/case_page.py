"""A case's page: all that a reviewer needs, as the metadata of its partition of `changes`."""

from base64 import b64encode
from typing import Any

import dagster as dg

from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.history.timeline import timeline
from webmend.orchestration.chart import chart
from webmend.orchestration.links import launch_url
from webmend.orchestration.picture import picture_path
from webmend.project import Project
from webmend.review.briefing import Briefing, briefing
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.repository import Repository

EVENTS = 20


def page_event(project: Project, case_id: str) -> dg.AssetMaterialization:
    """Brings the page up to date without a run."""
    return dg.AssetMaterialization(
        "changes", partition=case_id, metadata=case_page(project, case_id)
    )


def case_page(project: Project, case_id: str) -> dict[str, Any]:
    brief = briefing(project, case_id)
    case, picture = brief.case, picture_path(project, brief.case)
    bars = chart(project, case)
    parts = {
        "case": _heading(project, brief),
        "since": bars and _image("Pages in each crawl", "image/svg+xml", bars.encode()),
        "page": picture.exists() and _image("The page", "image/jpeg", picture.read_bytes()),
        "evidence": brief.report,
        "diff": brief.diff and block(brief.diff, "diff"),
        "history": _history(project, case),
    }
    page: dict[str, Any] = {name: dg.MetadataValue.md(text) for name, text in parts.items() if text}
    if case.pull_request:
        page["pull request"] = dg.MetadataValue.url(case.pull_request)
    return page


def tip_of(project: Project, case: Case) -> str:
    """The commit that is under review, if one is."""
    return (case.state == "in_review" and Repository(project).tip(case.branch)) or ""


def _heading(project: Project, brief: Briefing) -> str:
    case = brief.case
    return document(
        f"**{case.state.replace('_', ' ').capitalize()}:** {prose(case.reason)}",
        f"{code(f'{case.site}/{case.family}')}, a {case.kind} case since "
        f"{case.opened:%Y-%m-%d %H:%M} UTC. Model calls cost ${brief.cost:.4f}.",
        _decisions(project, case) if case.state == "in_review" else brief.next_step,
    )


def _decisions(project: Project, case: Case) -> str:
    user, commit = Repository(project).user(), tip_of(project, case)[:12]
    config = {"case": case.id, "by": user, "why": "", "commit": commit}
    approve = launch_url("approve", "approval", config)
    reject = launch_url("reject", "rejection", config)
    return f"**[Approve]({approve})** · **[Reject]({reject})**"


def _history(project: Project, case: Case) -> str:
    rows = [
        [
            f"{event['time']:%Y-%m-%d %H:%M}",
            event["kind"].removeprefix("case_").replace("_", " "),
            prose(event["actor"] or ""),
            prose(event["reason"], 200),
        ]
        for event in timeline(Ledger(project.state), case.id, EVENTS)
    ]
    return table(["UTC", "Event", "Who", "Why"], rows)


def _image(description: str, media_type: str, content: bytes) -> str:
    return f"![{description}](data:{media_type};base64,{b64encode(content).decode()})"
