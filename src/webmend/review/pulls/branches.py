"""Keeping a case's branch the same here and on the forge, without losing a reviewer's edits."""

from collections.abc import Iterator

from webmend.history.cases import Case
from webmend.history.locks import lock
from webmend.review.pulls.record import Record
from webmend.review.pulls.remote import Remote


def exchange(remote: Remote, case: Case, record: Record) -> Iterator[str]:
    repository, project, branch = remote.repository, remote.repository.project, str(case.branch)
    ours, theirs = str(repository.tip(branch)), remote.tip(branch)
    only_they_moved = ours == record.agreed or remote.contains(theirs, ours)
    if theirs and theirs != ours and only_they_moved:
        with lock(project.state, "git"):
            if repository.tip(branch) != ours:  # decided or drafted anew this very moment
                return
            repository.point(branch, theirs)
        ours = theirs
        yield f"{case.id}: took the edits that were pushed to {branch}"
    elif theirs != ours:
        if theirs and theirs != record.pushed and not remote.contains(ours, theirs):
            aside = f"{branch}-edits-{theirs[:7]}"
            remote.push(theirs, aside)
            yield f"{case.id}: the edits on the forge are kept in {aside}"
        remote.push(ours, branch)
        record = record.save(project, pushed=ours)
        yield f"{case.id}: pushed {branch}"
    if ours != record.agreed:
        paths = list(repository.changes(branch))
        record.save(project, branch=branch, agreed=ours, versions=case.versions, paths=paths)
