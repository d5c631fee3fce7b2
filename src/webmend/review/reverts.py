"""A spider's next crawl is the proof of its change. If that is unhealthy, offer a revert."""

from dataclasses import replace

from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Family, Project
from webmend.project.fixtures import RETIRED, VALUES
from webmend.repair.health import alarms_of, judge, latest_run
from webmend.repair.spiders.source import applied
from webmend.review.changes import offer, record_no_change
from webmend.review.drafts import CaseFiles, Draft
from webmend.review.markdown import code, document
from webmend.review.repository import Repository
from webmend.review.selector_draft import for_a_person
from webmend.review.selector_report import what_broke
from webmend.review.spider_report import example_pages, source_diff


def offer_reverts(project: Project, site: str) -> None:
    cases = Cases(project.state)
    waiting = [c for c in cases.live() if c.site == site and c.state == "approved" and c.callbacks]
    for case in waiting:
        run, draft = latest_run(project, site), CaseFiles(project, case.id).draft()
        if not (run and draft and run.started > case.updated):
            continue
        raised = alarms_of(judge(project, run))
        # Pages that were not retrieved say nothing of the selectors.
        if alarms := [a for a in raised if (a.kind, a.family) == (case.kind, case.family)]:
            reason = f"run {run.run}, the first with the change, was unhealthy: {alarms[0]}"
            past = [
                *case.turned_down,
                draft.turned_down(Family(project, site, case.family), reason),
            ]
            with lock(project.state, f"case-{case.id}"):
                # While the draft is there, its report on the base would approve the case again.
                CaseFiles(project, case.id).discard_draft()
                cases.update(case, alarms=alarms, turned_down=past, callbacks=[], pull_request=None)
                _offer(project, cases.move(case, "open", reason), draft)


def _offer(project: Project, case: Case, draft: Draft) -> None:
    repository = Repository(project)
    edits = [replace(edit, old=edit.new, new=edit.old) for edit in draft.edits]
    sources = {e.path: repository.read(repository.base, e.path) or b"" for e in edits}
    try:
        files = applied(edits, sources)
    except (ValueError, SyntaxError) as error:
        record_no_change(project, case, for_a_person(case, f"{case.reason}; no revert: {error}"))
        return
    report = document(
        f"**The crawl after this case's change was unhealthy,** in run {code(case.runs[-1])}. "
        "Approve this to take the change back, or reject it to keep the change.",
        source_diff(sources, files),
        what_broke(case),
        example_pages(case),
    )
    recorded = (path for path in draft.files if path.endswith(f"/{VALUES}"))
    retired = {
        path.removesuffix(VALUES) + RETIRED: b"Its change was reverted.\n" for path in recorded
    }
    title = f"Revert the repair of {case.site}/{case.family}"
    offer(project, case, Draft(title=title, report=report, files=files | retired, edits=edits))
