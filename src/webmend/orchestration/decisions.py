"""Approving and rejecting, as jobs that a link on a case's page fills in."""

import dagster as dg
from pydantic import Field

from webmend.history.cases import Case, Cases
from webmend.orchestration.case_page import page_event
from webmend.orchestration.partitions import CASES, ProjectResource, register
from webmend.project import Project
from webmend.review import changes
from webmend.review.repository import Repository

URGENT = {"dagster/priority": "10"}  # a person is waiting


class DecisionConfig(dg.Config):
    case: str
    by: str = Field(description="Who decides.")
    why: str = Field("", description="Why, for the record.")
    commit: str = Field("", description="What was reviewed. A branch that has moved is refused.")


@dg.op
def approval(
    context: dg.OpExecutionContext, config: DecisionConfig, project: ProjectResource
) -> None:
    _insist_on_reviewed_commit(project, config)
    try:
        case = changes.approve(project, config.case, by=config.by, why=config.why)
    except changes.GateError as error:
        raise dg.Failure(f"Not merged: the branch fails its replay.\n{error}") from None
    _show(context, project, case)


@dg.op
def rejection(
    context: dg.OpExecutionContext, config: DecisionConfig, project: ProjectResource
) -> None:
    _insist_on_reviewed_commit(project, config)
    _show(context, project, changes.reject(project, config.case, by=config.by, why=config.why))


@dg.job(description="Merge a change, which starts its canary.", run_tags=URGENT)
def approve() -> None:
    approval()


@dg.job(description="Turn a change down. It is not offered again.", run_tags=URGENT)
def reject() -> None:
    rejection()


def _insist_on_reviewed_commit(project: Project, decision: DecisionConfig) -> None:
    case = Cases(project.state).get(decision.case)
    tip = Repository(project).tip(case.branch) if case.state == "in_review" else None
    if tip and not tip.startswith(decision.commit):
        raise dg.Failure(f"{case.branch} has changed since that page. Open the case's page again.")


def _show(context: dg.OpExecutionContext, project: Project, case: Case) -> None:
    context.log.info(f"{case.id} is {case.state}.")
    register(context.instance, CASES, [case.id])
    context.log_event(page_event(project, case.id))
