"""Show on one page what waits for a person, and what else needs attention, across all sites."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from webmend.history.cases import Case, Cases
from webmend.operate.status import AttentionItem, SiteStatus, Status, status
from webmend.orchestration.partitions import REVIEW, ProjectResource, case_line
from webmend.review.markdown import code, document, prose

# Each of these checks fails on these kinds of attention item.
CHECKS = {
    "crawls_on_time": ("never_ran", "stalled"),
    "files_valid": ("bad_file",),
    "forge_reachable": ("forge_down",),
    "skills_fresh": ("stale_skill",),
}
ALL_CHECKS = ("nothing_waits_for_a_person", "sites_healthy", *CHECKS)


@dg.asset(check_specs=[dg.AssetCheckSpec(name, asset="overview") for name in ALL_CHECKS])
def overview(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """List what waits for a person, and what else needs attention."""
    fleet = status(project)
    live = sorted(Cases(project.state).live(), key=lambda case: not case.waits_for_a_person)
    found = {
        "nothing_waits_for_a_person": [case_line(c) for c in live if c.waits_for_a_person],
        "sites_healthy": [_site_line(site) for site in fleet.sites if site.health != "healthy"],
        **{
            name: [_line(finding) for finding in fleet.findings if finding.kind in kinds]
            for name, kinds in CHECKS.items()
        },
    }
    checks = [
        dg.AssetCheckResult(
            check_name=name,
            passed=not lines,
            metadata={"found": dg.MetadataValue.md(document(*lines) if lines else "Nothing.")},
        )
        for name, lines in found.items()
    ]
    yield dg.MaterializeResult(metadata=_page(fleet, live), check_results=checks)


def _page(fleet: Status, live: list[Case]) -> dict[str, Any]:
    """Return one metadata row for each item, since Dagster folds a long table away."""
    healthy = sum(site.health == "healthy" for site in fleet.sites)
    # A site that is not healthy gets a row of its own only if no other row speaks of it.
    named = {*(case.site for case in live), *(finding.site for finding in fleet.findings)}
    unnamed = [site for site in fleet.sites if site.health != "healthy" and site.site not in named]
    has_case = {(case.site, kind) for case in live for kind in ("unhealthy", case.state)}
    others = [finding for finding in fleet.findings if (finding.site, finding.kind) not in has_case]
    rows = {
        "review pages": f"[The fleet and its cases]({REVIEW})",
        **{case.id: case_line(case) for case in live},
        **{f"{n}. {one.kind.replace('_', ' ')}": _line(one) for n, one in enumerate(others, 1)},
        **{f"site {site.site}": _site_line(site) for site in unnamed},
    }
    return {
        "waiting for a person": sum(case.waits_for_a_person for case in live),
        "healthy sites": f"{healthy} of {len(fleet.sites)}",
        **{name: dg.MetadataValue.md(text) for name, text in rows.items()},
    }


def _line(finding: AttentionItem) -> str:
    message = prose(finding.message, 300)
    return f"{code(finding.site or 'project')}: {message}. Next: {code(finding.fix)}"


def _site_line(site: SiteStatus) -> str:
    return f"{code(site.site)} is not known to be healthy: {site.doubt or 'its last crawl failed'}."
