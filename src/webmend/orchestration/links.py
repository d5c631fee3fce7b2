"""Addresses inside the Dagster UI."""

from urllib.parse import quote

import yaml

from webmend.history.cases import Case
from webmend.review.markdown import prose

LOCATION = "webmend"
OVERVIEW = "/assets/overview"


def case_url(case_id: str) -> str:
    return f"/assets/changes?view=partitions&partition={quote(case_id)}"


def launch_url(job: str, op: str, config: dict[str, str]) -> str:
    """A job's Launchpad, filled in."""
    text = yaml.safe_dump({"ops": {op: {"config": config}}}, sort_keys=False, allow_unicode=True)
    return f"/locations/{LOCATION}/jobs/{job}/playground/setup?config={quote(text, safe='')}"


def case_line(case: Case) -> str:
    state = f"**[{case.state.replace('_', ' ').capitalize()}]({case_url(case.id)})**"
    return f"{state} since {case.updated:%Y-%m-%d %H:%M} UTC: {prose(case.reason, 200)}"
