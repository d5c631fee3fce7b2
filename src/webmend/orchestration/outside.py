"""The forge and the webhooks. What either misses now, it gets from the next call."""

from logging import INFO, WARNING, Logger

import dagster as dg

from webmend.operate.notify import exchange
from webmend.orchestration.partitions import ProjectResource
from webmend.project import Project
from webmend.review import pulls


def tell_outside(project: Project, log: Logger) -> None:
    for note in exchange(project):
        log.log(WARNING if note.startswith(pulls.WARNING) else INFO, note)


@dg.op
def sync_forge_and_webhooks(context: dg.OpExecutionContext, project: ProjectResource) -> None:
    tell_outside(project, context.log)


@dg.job(description="Update pull requests, pick up merges and closes, and send webhooks.")
def sync() -> None:
    sync_forge_and_webhooks()
