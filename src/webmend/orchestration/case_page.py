"""Build a case's page for reviewers, as the metadata of its partition of `changes`.

Dagster shows short Markdown in place, and long Markdown in a wide dialog. So the summary comes in
short rows, and the evidence as one document.
"""

from base64 import b64encode
from typing import Any

import dagster as dg

from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.history.timeline import timeline
from webmend.orchestration import chart
from webmend.orchestration.partitions import launch_url
from webmend.orchestration.picture import picture_path
from webmend.project import Family, Project
from webmend.review.drafts import CaseFiles
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.repository import Repository
from webmend.review.summary import CaseSummary, summarize_case

EVENTS = 20


def page_event(project: Project, case_id: str) -> dg.AssetMaterialization:
    """Return an event that updates the page without a run."""
    return dg.AssetMaterialization(
        "changes", partition=case_id, metadata=case_page(project, case_id)
    )


def case_page(project: Project, case_id: str) -> dict[str, Any]:
    summary = summarize_case(project, case_id)
    case = summary.case
    next_step = _next_step(project, summary)
    rows = {
        "state": f"**{case.state.replace('_', ' ').capitalize()}:** {prose(case.reason, 400)}",
        "what broke": "\n\n".join(prose(alarm, 200) for alarm in case.alarms),
        "since": _chart(project, case),
        "candidate": _candidate(project, case),
        "evidence: picture, values, checks, diff": _evidence(project, summary, next_step),
        "next": next_step,
        "model cost": f"${summary.cost:.4f}",
        "history": _history(project, case),
    }
    page: dict[str, Any] = {name: dg.MetadataValue.md(text) for name, text in rows.items() if text}
    if case.pull_request:
        page["pull request"] = dg.MetadataValue.url(case.pull_request)
    return page


def page_mark(project: Project, case: Case) -> object:
    """Return a value that changes whenever the page would, and is much cheaper to compute."""
    has_picture = picture_path(project, case).exists()
    return case.updated, case.reason, case.runs, case.pull_request, _tip(project, case), has_picture


def _tip(project: Project, case: Case) -> str:
    """Return the commit that is under review, or an empty string."""
    return (case.state == "in_review" and Repository(project).tip(case.branch)) or ""


def _chart(project: Project, case: Case) -> str:
    if not (crawls := chart.latest_crawls(project, case)):
        return ""
    bars = _image("Pages by crawl", "image/svg+xml", chart.bars(crawls).encode())
    return document(bars, chart.caption(crawls, case))


def _candidate(project: Project, case: Case) -> str:
    if not (draft := CaseFiles(project, case.id).draft()):
        return ""
    parts = [f"{code(target)}: {code(new)}" for target, new in draft.selectors.items()]
    if version := draft.versions.get("strategy"):
        path = Family(project, case.site, case.family).strategies.path(version)
        parts.append(block(draft.files[project.relative(path)].decode(), "yaml"))
    return "\n\n".join(parts)


def _evidence(project: Project, summary: CaseSummary, next_step: str) -> str:
    """Join the evidence with the picture last, because Dagster opens a dialog at its end."""
    picture = picture_path(project, summary.case)
    if not (summary.report or summary.diff):
        return ""
    return document(
        summary.report.strip(),
        summary.diff and f"## Diff\n\n{block(summary.diff, 'diff')}",
        _image("The page", "image/png", picture.read_bytes()) if picture.exists() else "",
        next_step,
    )


def _next_step(project: Project, summary: CaseSummary) -> str:
    case = summary.case
    if case.state == "approved":
        return f"Nothing. Its canary is judged after each crawl of {code(case.site)}."
    return _decisions(project, case) if case.state == "in_review" else summary.next_step


def _decisions(project: Project, case: Case) -> str:
    user, commit = Repository(project).user(), _tip(project, case)[:12]
    config = {"case": case.id, "by": user, "why": "", "commit": commit}
    approve = launch_url("approve", "approval", config)
    reject = launch_url("reject", "rejection", config)
    return f"**[Approve]({approve})** · **[Reject]({reject})**"


def _history(project: Project, case: Case) -> str:
    rows = [
        [
            f"{event['time']:%m-%d %H:%M}",
            event["kind"].removeprefix("case_").replace("_", " "),
            prose(event["actor"] or ""),
            prose(event["reason"], 200),
        ]
        for event in timeline(Ledger(project.state), case.id, EVENTS)
    ]
    return table(["UTC", "Event", "Who", "Why"], rows)


def _image(description: str, media_type: str, content: bytes) -> str:
    return f"![{description}](data:{media_type};base64,{b64encode(content).decode()})"
