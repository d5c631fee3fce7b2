"""One page for the whole fleet: what waits for a person, and what else needs attention."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from webmend.history.cases import Cases
from webmend.operate.status import Finding, Status, status
from webmend.orchestration.links import case_table
from webmend.orchestration.partitions import ProjectResource
from webmend.project import Project
from webmend.review.markdown import code, prose, table

FOR_A_PERSON = ("in_review", "needs_person")
# Each check, and the kinds of finding that fail it.
CHECKS = {
    "nothing_waits_for_a_person": FOR_A_PERSON,
    "crawls_on_time": ("never_ran", "stalled"),
    "files_valid": ("bad_file",),
    "skills_fresh": ("stale_skill",),
}


@dg.asset(
    group_name="fleet",
    check_specs=[dg.AssetCheckSpec(name, asset="overview") for name in CHECKS],
)
def overview(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """What waits for a person, and what else needs attention."""
    fleet = status(project)
    checks = [
        dg.AssetCheckResult(check_name=name, passed=not found, metadata={"found": _listed(found)})
        for name, kinds in CHECKS.items()
        for found in [[finding for finding in fleet.findings if finding.kind in kinds]]
    ]
    yield dg.MaterializeResult(metadata=_page(project, fleet), check_results=checks)


def _page(project: Project, fleet: Status) -> dict[str, Any]:
    live = Cases(project.state).live()
    waiting = [case for case in live if case.state in FOR_A_PERSON]
    others = [case for case in live if case.state not in FOR_A_PERSON]
    healthy = sum(site.health == "healthy" for site in fleet.sites)
    return {
        "waits for a person": dg.MetadataValue.md(case_table(waiting) if waiting else "Nothing."),
        "needs attention": _listed([f for f in fleet.findings if f.kind not in FOR_A_PERSON]),
        "other cases": dg.MetadataValue.md(case_table(others) if others else "None."),
        "sites": f"{healthy} of {len(fleet.sites)} are healthy",
    }


def _listed(findings: list[Finding]) -> dg.MarkdownMetadataValue:
    rows = [[code(f.site or ""), prose(f.message, 300), code(f.fix)] for f in findings]
    return dg.MetadataValue.md(table(["Site", "What", "Next"], rows) if rows else "Nothing.")
