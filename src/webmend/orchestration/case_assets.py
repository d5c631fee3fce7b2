"""The assets that have one partition for each case, of whatever kind."""

import dagster as dg

from webmend.history.cases import Case, Cases
from webmend.operate import loop
from webmend.orchestration.case_page import case_page
from webmend.orchestration.outside import tell_outside
from webmend.orchestration.partitions import CASES, ProjectResource
from webmend.orchestration.picture import take_picture

Result = dg.MaterializeResult[None]


@dg.asset(
    partitions_def=CASES,
    deps=[dg.AssetDep("cases", partition_mapping=dg.AllPartitionMapping())],
)
def proposals(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """The proposers suggest, and the gate refuses what it must. The same evidence is tried once."""
    return _standing(loop.propose(project, Cases(project.state).get(context.partition_key)))


@dg.asset(partitions_def=CASES, deps=[proposals])
def replay(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """The candidate's files, offline, on every known-good fixture."""
    return _standing(loop.replay(project, Cases(project.state).get(context.partition_key)))


@dg.asset(partitions_def=CASES, kinds={"git"}, deps=[replay])
def changes(context: dg.AssetExecutionContext, project: ProjectResource) -> Result:
    """A branch, and a pull request where there is a forge. Each partition is a case's page."""
    case = loop.open_change(project, Cases(project.state).get(context.partition_key))
    tell_outside(project, context.log)
    take_picture(project, case, context.log)
    return dg.MaterializeResult(metadata=case_page(project, case.id))


def _standing(case: Case) -> Result:
    return dg.MaterializeResult(metadata={"state": case.state, "why": case.reason})
