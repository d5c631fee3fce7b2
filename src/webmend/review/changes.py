"""Turn a draft into a branch, and approve, reject or dismiss it."""

from contextlib import suppress
from functools import partial

from webmend.crawl.retrieval.plan import remember_secrets
from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Run
from webmend.project import Family, Project
from webmend.repair.health import accept, alarms_of, judge
from webmend.review.drafts import CaseFiles, Draft, NoChange, report_path
from webmend.review.following import follow_merge, mark_approved
from webmend.review.markdown import document, prose
from webmend.review.merging import merge_into_base
from webmend.review.repository import ConflictError, Files, Repository
from webmend.review.scratch import dataset_failures, failures_with
from webmend.review.spider_changes import spider_failures
from webmend.review.summary import keep_diff

DISMISSED = "dismissed: "


class GateError(UsageError):
    """The change that was about to be merged fails its replay."""


def replay_draft(project: Project, case: Case, draft: Draft) -> Case:
    """Replay the draft's files on every fixture, as the last check before it becomes a branch."""
    failures = _overwritten(project, case, draft) or _failures(project, case, draft.files)
    kind = "replay_failed" if failures else "replay_passed"
    Cases(project.state).log(case, kind, "; ".join(failures) or draft.title)
    if not failures:
        return case
    listed = "\n".join(f"- {prose(failure)}" for failure in failures)
    report = document("**A person is needed.** The change fails its replay:", listed, draft.report)
    return record_no_change(project, case, NoChange(f"fails its replay: {failures[0]}", report))


def _failures(project: Project, case: Case, files: Files, branch: str | None = None) -> list[str]:
    repository = Repository(project)
    in_datasets = dataset_failures(repository, repository.base, files)
    return (
        in_datasets
        + failures_with(project, case.site, files)
        + spider_failures(project, files, branch)
    )


def _overwritten(project: Project, case: Case, draft: Draft) -> list[str]:
    """List the draft's versions that the base already has, as the working tree may be behind it."""
    repository = Repository(project)
    paths = [
        project.relative(Family(project, case.site, name).track(kind).path(version))
        for name, versions in ({case.family: draft.versions} | draft.other_families).items()
        for kind, version in versions.items()
    ]
    return [
        f"{repository.base} has a {path} already; check it out or merge it, and crawl again"
        for path in paths
        if repository.read(repository.base, path) is not None
    ]


def record_no_change(project: Project, case: Case, no_change: NoChange) -> Case:
    CaseFiles(project, case.id).file(no_change)
    return Cases(project.state).move(case, no_change.state, no_change.reason)


def open_branch(project: Project, case: Case, draft: Draft) -> Case:
    """Commit the draft to its branch, without touching the working tree or the current branch."""
    branch = branch_of(case)
    remember_secrets(project, case.site)
    files = draft.files | {report_path(case.id): draft.report_file()}
    with lock(project.state, "git"):
        repository = Repository(project)
        message = f"{draft.title}\n\n{evidence_line(case)}"
        repository.point(branch, repository.commit(repository.base, files, message))
        cases = Cases(project.state)
        cases.update(case, other_families=draft.other_families, callbacks=draft.callbacks)
        case = cases.move(case, "in_review", draft.title, branch=branch, versions=draft.versions)
        keep_diff(repository, case)
        for other in filter(partial(_is_part_of, case), cases.live()):
            repository.drop(other.branch)
            cases.move(other, "resolved", f"{case.id} repairs it too", branch=None, versions={})
        return case


def _is_part_of(case: Case, other: Case) -> bool:
    """Tell whether another case is about a symptom of the cause that this one's change mends."""
    is_waiting = other.id != case.id and bool(other.alarms) and other.state != "approved"
    if other.kind == case.kind and f"{other.site}/{other.family}" in case.callbacks:
        return is_waiting
    return is_waiting and other.site == case.site and case.mends(other.kind, other.family)


def branch_of(case: Case) -> str:
    return f"webmend/{case.id}"


def evidence_line(case: Case) -> str:
    """Return the line of a commit's message by which a branch's first commit is known."""
    return f"The evidence is in {report_path(case.id)}."


def offer(project: Project, case: Case, draft: Draft) -> Case:
    """Save, replay and commit a draft that a person has asked for, in one step."""
    CaseFiles(project, case.id).file(draft)
    case = replay_draft(project, case, draft)
    return open_branch(project, case, draft) if CaseFiles(project, case.id).draft() else case


def approve(project: Project, case_id: str, *, by: str | None = None, why: str = "") -> Case:
    """Merge the branch, with any edits of the reviewer's, if it still passes the gate."""
    cases = Cases(project.state)
    with lock(project.state, "git"):
        repository = Repository(project)
        by = by or repository.user()
        case = follow_merge(project, cases.get(case_id), by, why)
        if case.state in ("approved", "resolved") and case.branch:
            return case
        branch = _branch_in_review(case, repository)
        if not repository.contains(repository.base, branch):
            if failures := _failures(project, case, repository.changes(branch), branch):
                problem = f"{case.id} was not merged, as its branch fails its replay"
                raise GateError(f"{problem}: {'; '.join(failures)}", f"correct {branch}")
            keep_diff(repository, case)
            message = f"Approve {case.id}\n\n{why}\n\nApproved-by: {by}"
            try:
                repository.advance_base(merge_into_base(repository, branch, message))
            except ConflictError as error:
                cases.move(case, "open", error.problem, tried="")
                raise UsageError(error.problem, "run `webmend repair` for a fresh change") from None
        repository.drop(branch)
        case = mark_approved(project, case, by, why)
    repository.push_base()
    return case


def reject(project: Project, case_id: str, *, by: str | None = None, why: str = "") -> Case:
    cases = Cases(project.state)
    with lock(project.state, "git"):
        case = cases.get(case_id)
        with suppress(UsageError):  # A project that only watches needs no repository.
            case = follow_merge(project, case)
        if case.state == "rejected":
            return case
        if case.state in ("approved", "resolved"):
            fix = f"take it back with `webmend rollout rollback {case.site}/{case.family}`"
            raise UsageError(f"case {case.id} is {case.state} already", fix)
        reason, draft = why or "rejected", CaseFiles(project, case.id).draft()
        past = [draft.turned_down(Family(project, case.site, case.family), reason)] if draft else []
        facts = {"turned_down": [*case.turned_down, *past], "versions": {}, "callbacks": []}
        case = cases.move(case, "rejected", reason, actor=by or git_user(project), **facts)
        if case.branch:
            keep_diff(repository := Repository(project), case)
            repository.drop(case.branch)
        return cases.update(case, branch=None)


def dismiss(project: Project, case_id: str, *, by: str | None = None, why: str = "") -> Case:
    """End a case whose alarm was false, and release the records of every run that raised it."""
    case = reject(project, case_id, by=by, why=why)
    # A crawl may have raised the same alarms again since the case was last brought up to date.
    since = """site = ? AND state != 'running'
        AND started >= (SELECT min(started) FROM runs WHERE run IN ?::VARCHAR[])"""
    for run in Ledger(project.state).rows(Run, since, case.site, case.runs):
        raised = {a.target for a in alarms_of(judge(project, run)) if a.family == case.family}
        if run.run in case.runs[-1:] or (raised and raised <= set(case.targets)):
            accept(project, run, case.family)
    return Cases(project.state).move(case, "resolved", DISMISSED + (why or "no break"), actor=by)


def git_user(project: Project) -> str | None:
    with suppress(UsageError):  # A project that only watches needs no repository.
        return Repository(project).user()
    return None


def _branch_in_review(case: Case, repository: Repository) -> str:
    if case.state != "in_review" or not case.branch:
        fix = f"see `webmend review show {case.id}`"
        if case.kind != "dataset":
            fix += ", or offer your own candidate with "
            fix += f"`webmend repair --case {case.id} --candidate FILE`"
        raise UsageError(f"case {case.id} has no change to approve: it is {case.state}", fix)
    if not repository.tip(case.branch):
        raise UsageError(f"branch {case.branch} is gone", "run `webmend repair` to make it again")
    return case.branch
