"""This module tells from the ledger which families a browser has fetched."""

from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.project import Family, Project
from webmend.repair.evidence import baseline_of

MOSTLY_IN_BROWSER = """
    SELECT family, count(*) FILTER (engine IN $2::VARCHAR[]) AS pages FROM attempts
    WHERE run = $1 AND outcome = 'valid' GROUP BY family HAVING 2 * pages > count(*)
    ORDER BY pages DESC
"""


def browser_pages(project: Project, site: str, run: str) -> dict[str, int]:
    """Count the pages of each family that a run retrieved mostly with a browser."""
    rules = project.site(site)
    browsers = list(rules.browsers)
    if len(browsers) in (0, len(rules.engines)):
        return {}
    rows = Ledger(project.state).query(MOSTLY_IN_BROWSER, run, browsers)
    return {row["family"]: row["pages"] for row in rows if row["family"] in rules.families}


def has_become_an_app(family: Family, case: Case) -> bool:
    """Tell whether the case's run needed a browser for a family whose baseline needed none."""
    project, baseline = family.project, baseline_of(family.project, case, family.name)
    if not (baseline and case.site in project.site_names()):
        return False
    then, now = (browser_pages(project, case.site, run) for run in (baseline.run, case.runs[-1]))
    return family.name in now and family.name not in then
