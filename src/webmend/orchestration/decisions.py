"""The jobs by which a person decides a case, or offers a candidate for it."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from logging import Logger

import dagster as dg
import yaml
from pydantic import Field

from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.operate.decisions import Decision, decide, revision
from webmend.operate.loop import take_text
from webmend.orchestration.assets import sync_and_log
from webmend.orchestration.attribution import REVIEWER_TAG
from webmend.orchestration.case_page import page_event
from webmend.orchestration.launchpad import NO_REASON, NO_XPATH, OPS
from webmend.orchestration.partitions import CASES, register
from webmend.project import Project
from webmend.review.repository import Repository

URGENT = {"dagster/priority": "10"}  # A person is waiting.
RESOURCES = {"project", "tracebacks"}
DESCRIPTIONS: dict[Decision, str] = {
    "approve": "Merge a change, which starts its canary.",
    "reject": "Turn a change down. It is not offered again.",
    "dismiss": "End a case whose alarm was false, and release its records.",
    "promote": "Make a case's canary stable, at once.",
    "rollback": "Take a case's change back, and reopen the case.",
}


class DecisionConfig(dg.Config):
    case: str
    by: str = Field(description="Who decides.")
    why: str = Field("", description="Why, for the record.")
    seen: str = Field("", description="What was reviewed. A case that has moved is refused.")
    commit: str = Field("", description="In place of `seen`, the branch's reviewed commit.")


class CandidateConfig(dg.Config):
    case: str
    by: str = Field(description="Who offers it.")
    xpaths: dict[str, str] = Field({}, description="A new XPath for each field that is named.")
    file: str = Field("", description="In place of `xpaths`, the text of any candidate file.")


@dg.resource
def tracebacks() -> Iterator[None]:
    """Turn tracebacks on again after a refusal. Dagster has recorded the failure by then."""
    yield
    vars(sys).pop("tracebacklimit", None)


def _decision_job(decision: Decision) -> dg.JobDefinition:
    @dg.op(name=OPS[decision], required_resource_keys=RESOURCES)
    def step(context: dg.OpExecutionContext, config: DecisionConfig) -> None:
        def act(project: Project) -> str:
            why, log = config.why.removeprefix(NO_REASON), context.log.info
            seen = config.seen or _revision_at(project, config.case, config.commit)
            by = _who(context, config.by)
            return decide(project, config.case, decision, by=by, why=why, seen=seen, log=log)

        _report(context, config.case, act)

    @dg.job(name=decision, description=DESCRIPTIONS[decision], run_tags=URGENT)
    def job() -> None:
        step()

    return job


def _who(context: dg.OpExecutionContext, declared: str) -> str:
    """Whoever has signed in decides under their own name, whatever they type."""
    return context.run.tags.get(REVIEWER_TAG, declared)


def _revision_at(project: Project, case_id: str, commit: str) -> str:
    """Return the case's revision if its branch is at this commit, and else one that it is not."""
    case = Cases(project.state).get(case_id)
    is_there = commit and (Repository(project).tip(case.branch) or "").startswith(commit)
    return revision(project, case) if is_there else commit


@dg.op(name=OPS["candidate"], required_resource_keys=RESOURCES)
def submission(context: dg.OpExecutionContext, config: CandidateConfig) -> None:
    _report(context, config.case, partial(_offer, config, _who(context, config.by), context.log))


def _offer(config: CandidateConfig, by: str, log: Logger, project: Project) -> str:
    typed = {
        target: xpath.removeprefix(NO_XPATH).strip() for target, xpath in config.xpaths.items()
    }
    answers = [{"target": target, "xpath": xpath} for target, xpath in typed.items() if xpath]
    if bool(config.file.strip()) == bool(answers):
        raise UsageError("a candidate needs either an XPath in `xpaths`, or a `file`")
    text = yaml.safe_dump({"answers": answers}) if answers else config.file
    case = take_text(project, config.case, text, by=by)
    sync_and_log(project, log)
    if case.state not in ("in_review", "resolved"):
        raise UsageError(f"fails the gate: {case.reason}")
    return f"{case.id} is {case.state.replace('_', ' ')}: {case.reason}."


@dg.job(description="Send your own selectors or strategy through the gate.", run_tags=URGENT)
def candidate() -> None:
    submission()


def _report(context: dg.OpExecutionContext, case_id: str, act: Callable[[Project], str]) -> None:
    """Act, write the case's page again, and end the run's log with what happened or why not."""
    project, refusal = context.resources.project, None
    try:
        outcome = act(project)
    except UsageError as error:
        refusal = error
    if case_id in (case.id for case in Cases(project.state).all()):
        register(context.instance, CASES, [case_id])
        context.log_event(page_event(project, case_id))
    if refusal:
        sys.tracebacklimit = 0  # A refusal is no crash, and a stack trace would bury its sentence.
        fix = f" Next: {refusal.fix}" if refusal.fix else ""
        raise dg.Failure(f"Refused: {refusal.problem}.{fix}")
    context.log.info(outcome)


JOBS = [*map(_decision_job, DESCRIPTIONS), candidate]
