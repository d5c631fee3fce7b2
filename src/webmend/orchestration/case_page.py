"""Build a case's page for reviewers, as the metadata of its partition of `changes`.

Dagster shows short Markdown in place, and long Markdown in a wide dialog. So the summary comes in
short rows, and the evidence as one document.
"""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import dagster as dg

from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.history.timeline import timeline
from webmend.operate.decisions import possible_decisions, revision
from webmend.orchestration import chart
from webmend.orchestration.launchpad import NO_REASON, NO_XPATH, FreeText, launch_url
from webmend.orchestration.partitions import review_url
from webmend.orchestration.picture import picture_path
from webmend.project import Family, Project
from webmend.review.changes import git_user
from webmend.review.drafts import CaseFiles
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.summary import CaseSummary, summarize_case

EVENTS = 20
# Each job has the name of its row, the words of its link, and what it does.
ACTIONS = {
    "approve": ("if it is right", "Approve", "merges the change, and starts its canary."),
    "reject": ("if it is wrong", "Reject", "turns the change down for good."),
    "dismiss": ("if nothing broke", "Dismiss", "ends the case, and releases its records."),
    "promote": ("to skip the wait", "Promote", "makes the canary stable at once."),
    "rollback": ("to undo it", "Roll back", "takes the change back, and reopens the case."),
    "candidate": ("to fix it yourself", "Offer a candidate", "sends your own through the gate."),
}


def page_event(project: Project, case_id: str) -> dg.AssetMaterialization:
    """Return an event that updates the page without a run."""
    return dg.AssetMaterialization(
        "changes", partition=case_id, metadata=case_page(project, case_id)
    )


def case_page(project: Project, case_id: str) -> dict[str, Any]:
    summary = summarize_case(project, case_id)
    case = summary.case
    actions = _actions(project, case)
    rows = {
        "state": f"**{case.state.replace('_', ' ').capitalize()}:** {prose(case.reason, 400)}",
        "review page": f"[See the pages side by side, and decide there]({review_url(case.id)})",
        "what broke": "\n\n".join(prose(alarm, 200) for alarm in case.alarms),
        "since": _chart(project, case),
        "candidate": _candidate(project, case),
        "evidence: picture, values, checks, diff": _evidence(project, summary, actions),
        **actions,
        **_next_step(summary),
        "model cost": f"${summary.cost:.4f}",
        "history": _history(project, case),
    }
    page: dict[str, Any] = {name: dg.MetadataValue.md(text) for name, text in rows.items() if text}
    if case.pull_request:
        page["pull request"] = dg.MetadataValue.url(case.pull_request)
    return page


def page_mark(project: Project, case: Case) -> object:
    """Return a value that changes whenever the page would, and is much cheaper to compute."""
    facts = case.reason, case.runs, case.pull_request, picture_path(project, case).exists()
    try:
        return facts, revision(project, case)
    except UsageError as error:  # The overview names the file, and other cases' pages go on.
        return facts, error.problem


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


def _evidence(project: Project, summary: CaseSummary, actions: dict[str, str]) -> str:
    """Join the evidence with the picture last, because Dagster opens a dialog at its end."""
    picture = picture_path(project, summary.case)
    if not (summary.report or summary.diff):
        return ""
    return document(
        summary.report.strip(),
        summary.diff and f"## Diff\n\n{block(summary.diff, 'diff')}",
        _image("The page", "image/png", picture.read_bytes()) if picture.exists() else "",
        *actions.values(),
    )


def _next_step(summary: CaseSummary) -> dict[str, str]:
    case = summary.case
    if case.state == "approved" and case.callbacks:  # A Python spider has no canary.
        return {"next": f"Nothing. The next crawl of {code(case.site)} tests its change."}
    if case.state == "approved":
        return {"next": f"Nothing. Its canary is judged after each crawl of {code(case.site)}."}
    return {} if case.state == "in_review" else {"in a terminal": summary.next_step}


def _actions(project: Project, case: Case) -> dict[str, str]:
    """Return a row for each job that the case can take. Dagster would fold one long row away."""
    try:
        decisions, seen = possible_decisions(project, case), revision(project, case)
    except UsageError as error:
        return {"cannot be decided": prose(error.located)}
    who = {"case": case.id, "by": git_user(project) or ""}
    configs: dict[str, Mapping[str, object]] = dict.fromkeys(
        decisions, who | {"seen": seen, "why": FreeText(NO_REASON)}
    )
    family = Family(project, case.site, case.family)
    if case.alarms and "dismiss" in decisions and not family.is_watched:
        configs["candidate"] = who | _candidate_form(case)
    return {
        row: f"**[{label}]({launch_url(job, config)})** {effect}"
        for job, config in configs.items()
        for row, label, effect in [ACTIONS[job]]
    }


def _candidate_form(case: Case) -> dict[str, Any]:
    fields = [target for target in case.targets if not target.startswith(":")]
    if case.kind == "selectors" and fields:
        return {"xpaths": {name: FreeText(NO_XPATH) for name in fields}}
    return {"file": FreeText("# Write a selector version or a strategy here.")}


def _history(project: Project, case: Case) -> str:
    rows = [
        [
            f"{event['time']:%m-%d %H:%M}",
            event["kind"].removeprefix("case_").replace("_", " "),
            prose(event["actor"] or ""),
            prose(event["reason"], 400),
        ]
        for event in timeline(Ledger(project.state), case.id, EVENTS)
    ]
    return table(["UTC", "Event", "Who", "Why"], rows)


def _image(description: str, media_type: str, content: bytes) -> str:
    return f"![{description}](data:{media_type};base64,{b64encode(content).decode()})"
