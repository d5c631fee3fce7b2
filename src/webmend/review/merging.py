"""Merge by content. A squash or a rebase on the forge hides which commits it has."""

import re
from contextlib import suppress
from pathlib import Path

from webmend.errors import UsageError
from webmend.project import yamlfile
from webmend.project.fixtures import RETIRED
from webmend.project.rollout import Rollout
from webmend.repair.spiders.source import merged
from webmend.review.repository import Repository

ROLLOUT = re.compile(r"(?:selectors|spiders)/[^/]+/[^/]+/rollout\.yaml")
REPORT = re.compile(r"repair/reports/([^/]+)\.md")


def merge_into_base(repository: Repository, theirs: str, message: str) -> str:
    """Create a commit that merges `theirs` into the base, without moving a branch."""
    conflicts = repository.conflicts(repository.base, theirs)
    settled = {path: _settled(repository, path, theirs) for path in conflicts}
    return repository.merged(theirs, message, {p: c for p, c in settled.items() if c})


def unshared(repository: Repository) -> dict[str, bytes | None]:
    """Return what the remote's base must be given to have all that the base has changed here."""
    if not repository.remote():
        return {}
    ours, theirs = repository.base, repository.remote_tip(repository.base)
    if not (theirs and (fork := repository.fork(ours, theirs))):
        return dict(repository.files(ours, "selectors", "spiders", "repair"))
    files = repository.changes(ours, since=fork)
    for path in repository.conflicts(ours, theirs):
        files[path] = _settled(repository, path, theirs) or files[path]
    return {path: data for path, data in files.items() if data != repository.read(theirs, path)}


def rollout_at(repository: Repository, revision: str | None, path: str) -> Rollout | None:
    return parse_rollout(repository.read(revision, path) if revision else None)


def parse_rollout(content: bytes | None) -> Rollout | None:
    with suppress(UsageError):
        return yamlfile.parse(content, Rollout, Path("rollout.yaml")) if content else None
    return None


def merged_source(repository: Repository, path: str, theirs: str) -> bytes | None:
    sides = (repository.fork(repository.base, theirs) or theirs, repository.base, theirs)
    fork, ours, other = (repository.read(side, path) for side in sides)
    return merged(fork, ours, other) if fork and ours and other else None


def _settled(repository: Repository, path: str, theirs: str) -> bytes | None:
    """Return the content of a file that both sides changed, or None if a person must decide."""
    if REPORT.fullmatch(path) or Path(path).match(f"fixtures/*/*/*/{RETIRED}"):
        return repository.read(theirs, path)
    if path.endswith(".py"):
        return merged_source(repository, path, theirs)
    if not ROLLOUT.fullmatch(path):
        return None
    sides = (repository.fork(repository.base, theirs), repository.base, theirs)
    before, here, there = (rollout_at(repository, side, path) for side in sides)
    if not (here and there):
        return None
    # Only a version that is new here puts this side first, so that an edit there is never undone.
    is_ahead = here.latest > max(there.latest, before.latest if before else 0)
    joined = here.following(there) if is_ahead else there.following(here)
    return repository.read(theirs, path) if joined == there else yamlfile.dump(joined)
