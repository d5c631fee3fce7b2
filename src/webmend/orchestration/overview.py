"""Show on one page what waits for a person, and what else needs attention, across all sites."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from webmend.history.cases import Cases
from webmend.operate.status import AttentionItem, Status, status
from webmend.orchestration.partitions import ProjectResource, case_line
from webmend.project import Project
from webmend.review.markdown import code, document, prose

FOR_A_PERSON = ("in_review", "needs_person")
# Each check fails on these kinds of attention item.
CHECKS = {
    "nothing_waits_for_a_person": FOR_A_PERSON,
    "crawls_on_time": ("never_ran", "stalled"),
    "files_valid": ("bad_file",),
    "skills_fresh": ("stale_skill",),
}


@dg.asset(check_specs=[dg.AssetCheckSpec(name, asset="overview") for name in CHECKS])
def overview(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """List what waits for a person, and what else needs attention."""
    fleet = status(project)
    checks = [
        dg.AssetCheckResult(check_name=name, passed=not found, metadata={"found": _listed(found)})
        for name, kinds in CHECKS.items()
        for found in [[finding for finding in fleet.findings if finding.kind in kinds]]
    ]
    yield dg.MaterializeResult(metadata=_page(project, fleet), check_results=checks)


def _page(project: Project, fleet: Status) -> dict[str, Any]:
    """Return one metadata row for each item, since Dagster folds a long table away."""
    live = sorted(Cases(project.state).live(), key=lambda case: case.state not in FOR_A_PERSON)
    waiting = sum(case.state in FOR_A_PERSON for case in live)
    healthy = sum(site.health == "healthy" for site in fleet.sites)
    has_case = {(case.site, kind) for case in live for kind in ("unhealthy", case.state)}
    others = [finding for finding in fleet.findings if (finding.site, finding.kind) not in has_case]
    return {
        "waiting for a person": waiting,
        "healthy sites": f"{healthy} of {len(fleet.sites)}",
        **{case.id: dg.MetadataValue.md(case_line(case)) for case in live},
        **{
            f"{number}. {finding.kind.replace('_', ' ')}": _listed([finding])
            for number, finding in enumerate(others, 1)
        },
    }


def _listed(findings: list[AttentionItem]) -> dg.MarkdownMetadataValue:
    lines = (
        f"{code(f.site or 'project')}: {prose(f.message, 300)}. Next: {code(f.fix)}"
        for f in findings
    )
    return dg.MetadataValue.md(document(*lines) if findings else "Nothing.")
