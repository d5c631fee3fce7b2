"""The partitions that give each site and case its own page and history, and links to them."""

from urllib.parse import quote

import dagster as dg

from webmend.history.cases import Case, fields_of
from webmend.project import Project
from webmend.review.markdown import code, prose

SITES = dg.DynamicPartitionsDefinition(name="sites")
CASES = dg.DynamicPartitionsDefinition(name="cases")

ProjectResource = dg.ResourceParam[Project]
LOCATION = "webmend"
OVERVIEW = "/assets/overview"
REVIEW = "/review/"
FIELDS = 6  # Dagster folds a long row away.


def register(
    instance: dg.DagsterInstance, partitions: dg.DynamicPartitionsDefinition, keys: list[str]
) -> None:
    """Add partitions at once rather than after the tick, so that the same tick can use them."""
    name = str(partitions.name)
    if new := sorted(set(keys) - set(instance.get_dynamic_partitions(name))):
        instance.add_dynamic_partitions(name, new)


def case_url(case_id: str) -> str:
    return f"/assets/changes?view=partitions&partition={quote(case_id)}"


def review_url(case_id: str) -> str:
    return f"{REVIEW}cases/{quote(case_id)}"


def case_line(case: Case) -> str:
    """Describe a case in a row, with its fields, since a decision replaces its reason."""
    state = f"**[{case.state.replace('_', ' ').capitalize()}]({case_url(case.id)})**"
    what = ", ".join(map(code, fields_of(case.alarms)[:FIELDS]))
    what += f", broken since {case.broken_since:%Y-%m-%d %H:%M} UTC" if case.broken_since else ""
    parts = (state, what, prose(case.reason, 200), f"[Review page]({review_url(case.id)})")
    return " · ".join(filter(None, parts))
