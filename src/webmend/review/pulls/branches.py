"""Keep a case's branch the same here and on the forge, and based on the forge's own history."""

from collections.abc import Iterator

from webmend.history.cases import Case
from webmend.history.locks import lock
from webmend.review.changes import evidence_line
from webmend.review.merging import unshared
from webmend.review.pulls.held import files_of
from webmend.review.pulls.record import PullRecord
from webmend.review.pulls.remote import Remote
from webmend.review.repository import ConflictError
from webmend.review.summary import keep_diff


def take_edits(remote: Remote, case: Case, record: PullRecord) -> Iterator[str]:
    """Move a case's branch to the forge's, if only that one has changed."""
    repository, project, branch = remote.repository, remote.repository.project, str(case.branch)
    with lock(project.state, "git"):
        ours, theirs = repository.tip(branch), remote.tip(branch)
        if not (ours and theirs) or theirs == ours:
            return
        if ours != record.agreed and not repository.contains(theirs, ours):
            return
        repository.point(branch, theirs)
        keep_diff(repository, case)
        record.save(project, branch=branch, agreed=theirs)
    yield f"{case.id}: took the edits that were pushed to {branch}"


def push_branch(remote: Remote, case: Case, record: PullRecord) -> Iterator[str]:
    """Push a case's branch if it is new. Raises `ConflictError` if it is out of date."""
    repository, project, branch = remote.repository, remote.repository.project, str(case.branch)
    with lock(project.state, "git"):
        if not (ours := repository.tip(branch)):  # The case was decided just now.
            return
        theirs = remote.tip(branch)
        if recut := _recut(remote, case, ours):
            repository.point(branch, ours := recut)
    if case.alarms and (paths := repository.conflicts(remote.taken(), ours)):
        raise ConflictError(f"{repository.base} has changed {paths[0]} too")
    if theirs != ours:
        if theirs and theirs != record.pushed and not repository.contains(ours, theirs):
            aside = f"{branch}-edits-{theirs[:7]}"
            remote.push(theirs, aside)
            yield f"{case.id}: the edits on the forge are kept in {aside}"
        remote.push(ours, branch)
        record = record.save(project, pushed=ours)
        yield f"{case.id}: pushed {branch}"
    record.save(project, branch=branch, agreed=ours)


def _recut(remote: Remote, case: Case, tip: str) -> str | None:
    """Move a change from local commits onto the forge's, with only its own family's files."""
    repository, base, theirs = remote.repository, remote.repository.base, remote.base_tip()
    first = repository.run("rev-list", "-1", "-F", f"--grep={evidence_line(case)}", tip, "--")
    if not first or repository.contains(theirs, start := f"{first}^"):
        return None
    if case.alarms and (paths := repository.conflicts(base, tip, start)):
        raise ConflictError(f"{base} has changed {paths[0]} too")
    needed = files_of(repository, f"{case.site}/{case.family}", unshared(repository))
    files = {**needed, **repository.changes(tip, since=start)}
    message = repository.run("log", "-1", "--format=%B", first)
    return repository.commit(remote.taken(), files, message)
