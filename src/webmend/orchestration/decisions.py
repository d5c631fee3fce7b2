"""The jobs by which a person decides a case, or offers a candidate for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import dagster as dg
import yaml
from pydantic import Field

from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.operate.decisions import Decision, decide, revision
from webmend.operate.loop import take_candidate
from webmend.orchestration.assets import sync_and_log
from webmend.orchestration.attribution import REVIEWER_TAG
from webmend.orchestration.case_page import page_event
from webmend.orchestration.launchpad import NO_REASON, OPS
from webmend.orchestration.partitions import CASES, ProjectResource, register
from webmend.project import Project
from webmend.review.repository import Repository

URGENT = {"dagster/priority": "10"}  # A person is waiting.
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


def _decision_job(decision: Decision) -> dg.JobDefinition:
    @dg.op(name=OPS[decision])
    def step(
        context: dg.OpExecutionContext, config: DecisionConfig, project: ProjectResource
    ) -> None:
        why, log = config.why.removeprefix(NO_REASON), context.log.info
        with _reporting(context, project, config.case):
            seen = config.seen or _revision_at(project, config.case, config.commit)
            by = _who(context, config.by)
            log(decide(project, config.case, decision, by=by, why=why, seen=seen, log=log))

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


@dg.op(name=OPS["candidate"])
def submission(
    context: dg.OpExecutionContext, config: CandidateConfig, project: ProjectResource
) -> None:
    answers = [{"target": target, "xpath": xpath} for target, xpath in config.xpaths.items()]
    with _reporting(context, project, config.case), TemporaryDirectory() as folder:
        if bool(config.file.strip()) == bool(answers):
            raise UsageError("the candidate must be either `xpaths` or `file`")
        path = Path(folder, "candidate.yaml")
        path.write_text(yaml.safe_dump({"answers": answers}) if answers else config.file, "utf-8")
        [case] = take_candidate(project, config.case, path, by=_who(context, config.by)).cases
        sync_and_log(project, context.log)
        if case.state not in ("in_review", "resolved"):
            raise UsageError(f"fails the gate: {case.reason}")
        context.log.info(f"{case.id} is {case.state.replace('_', ' ')}: {case.reason}")


@dg.job(description="Send your own selectors or strategy through the gate.", run_tags=URGENT)
def candidate() -> None:
    submission()


@contextmanager
def _reporting(context: dg.OpExecutionContext, project: Project, case_id: str) -> Iterator[None]:
    """Show a refusal as one sentence, and write the case's page again whatever has happened."""
    refusal = ""
    try:
        yield
    except UsageError as error:
        refusal = f"Refused: {error.problem}." + (f" Next: {error.fix}" if error.fix else "")
    if case_id in (case.id for case in Cases(project.state).all()):
        register(context.instance, CASES, [case_id])
        context.log_event(page_event(project, case_id))
    if refusal:  # It is raised here, so that Dagster shows no chain of causes under it.
        context.log.error(refusal)
        raise dg.Failure(refusal, allow_retries=False)


JOBS = [*map(_decision_job, DESCRIPTIONS), candidate]
