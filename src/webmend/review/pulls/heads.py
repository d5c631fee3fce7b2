"""Replay a pull request as its last commit has it."""

from dataclasses import dataclass

from webmend.review.repository import Files, Repository
from webmend.review.scratch import dataset_failures, failures_at, live_failures
from webmend.review.spider_changes import pull_failures


@dataclass(frozen=True)
class PullHead:
    commit: str
    files: Files  # what it changes
    failures: list[str]

    @classmethod
    def replayed(cls, repository: Repository, base: str, commit: str) -> "PullHead":
        files = repository.changes(commit, since=repository.fork(base, commit) or base)
        found = failures_at(repository, commit, files, live_failures, rules=base)
        failures = [one for own in found.values() for one in own]
        failures += pull_failures(repository.project, files, commit)
        return cls(commit, files, failures + dataset_failures(repository, base, files))
