"""The partitions that give each site and case its own page and history, and links to them."""

from urllib.parse import quote

import dagster as dg
import yaml

from webmend.history.cases import Case
from webmend.project import Project
from webmend.review.markdown import prose

SITES = dg.DynamicPartitionsDefinition(name="sites")
CASES = dg.DynamicPartitionsDefinition(name="cases")

ProjectResource = dg.ResourceParam[Project]
LOCATION = "webmend"
OVERVIEW = "/assets/overview"


def register(
    instance: dg.DagsterInstance, partitions: dg.DynamicPartitionsDefinition, keys: list[str]
) -> None:
    """Add partitions at once rather than after the tick, so that the same tick can use them."""
    name = str(partitions.name)
    if new := sorted(set(keys) - set(instance.get_dynamic_partitions(name))):
        instance.add_dynamic_partitions(name, new)


def case_url(case_id: str) -> str:
    return f"/assets/changes?view=partitions&partition={quote(case_id)}"


def launch_url(job: str, op: str, config: dict[str, str]) -> str:
    """Return the link to a job's Launchpad with its config filled in."""
    text = yaml.safe_dump({"ops": {op: {"config": config}}}, sort_keys=False, allow_unicode=True)
    return f"/locations/{LOCATION}/jobs/{job}/playground/setup?config={quote(text, safe='')}"


def case_line(case: Case) -> str:
    state = f"**[{case.state.replace('_', ' ').capitalize()}]({case_url(case.id)})**"
    return f"{state} since {case.updated:%Y-%m-%d %H:%M} UTC: {prose(case.reason, 200)}"
