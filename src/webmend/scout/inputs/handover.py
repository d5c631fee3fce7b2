"""A case that no selector can fix, as an assignment: what was known good becomes the examples."""

from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.project import Family, Project
from webmend.repair.evidence import gather
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.examples import Known

EXAMPLES = 4


def hand_over(project: Project, site: str, case_id: str, url: str | None) -> Assignment:
    case = Cases(project.state).get(case_id)
    if case.site != site or case.state in ("approved", "resolved"):
        raise UsageError(f"{case.id} is no waiting case of {site}", "see `webmend review list`")
    families = [family for family in project.families(site) if family.schema().fields]
    if len(families) != 1:
        problem = f"{site} has {len(families)} families with records, and the scout builds one"
        raise UsageError(problem, "scout it under a new name, with --schema")
    [family] = families
    url = url or project.site(site).start_urls[0]
    return Assignment(
        site,
        url,
        family.schema(),
        _examples(project, family, case_id),
        handed_over=case,
        family_name=family.name,
    )


def _examples(project: Project, family: Family, case_id: str) -> list[Known]:
    """Without addresses, which a new platform has its own of."""
    case = Cases(project.state).get(case_id).model_copy(update={"family": family.name})
    fields = family.schema().fields
    return [
        Known(
            example.page.url,
            {n: v for n, v in record.items() if n in fields and fields[n].type != "url"},
        )
        for example in gather(project, case).known_good[:EXAMPLES]
        for record in example.records[:2]
    ]
