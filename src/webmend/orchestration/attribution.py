"""Tag each run with the person whom the guard let in, so that nobody decides in another's name."""

from urllib.parse import parse_qs

import dagster as dg
from dagster._core.run_coordinator import QueuedRunCoordinator, SubmitRunContext

REVIEWER_HEADER = "x-webmend-reviewer"
REVIEWER_TAG = "webmend/reviewer"


def reviewer_in(header: str | None) -> str | None:
    """Read the guard's header, which is encoded since a name need not be ASCII."""
    return next(iter(parse_qs(header or "").get("name", [])), None)


class AttributingRunCoordinator(QueuedRunCoordinator):
    def submit_run(self, context: SubmitRunContext) -> dg.DagsterRun:
        if name := reviewer_in(context.get_request_header(REVIEWER_HEADER)):
            self._instance.add_run_tags(context.dagster_run.run_id, {REVIEWER_TAG: name})
        return super().submit_run(context)
