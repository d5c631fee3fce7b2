"""Review without a forge."""

from typing import Annotated

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    keep_in_step,
    open_project,
    print_cases,
    print_json,
    say,
)

app = typer.Typer()
review = typer.Typer(help="Read, approve and reject changes.", no_args_is_help=True)
app.add_typer(review, name="review")

CaseId = Annotated[str, typer.Argument(metavar="ID")]
By = Annotated[str | None, typer.Option(help="Who decides. By default, the git user.")]
Why = Annotated[str, typer.Option("--reason", help="Why, for the record.")]


@review.command("list")
def list_cases(
    resolved: Annotated[bool, typer.Option("--all", help="Resolved cases too.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the cases."""
    from webmend.history.cases import Cases
    from webmend.operate.loop import end_mended

    end_mended(opened := open_project(project))
    keep_in_step(opened)
    cases = Cases(opened.state)
    print_cases(cases.all() if resolved else cases.live(), as_json=as_json)


@review.command()
def show(case_id: CaseId, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show a case: its evidence, its diff, and what to do next."""
    from webmend.review.summary import summarize_case

    shown = summarize_case(open_project(project), case_id)
    if as_json:
        print_json(shown.case.summary() | {"report": shown.report, "diff": shown.diff})
    else:
        say(shown.markdown())


@review.command()
def approve(
    case_id: CaseId,
    by: By = None,
    why: Why = "",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge a change, which starts its canary."""
    from webmend.review.changes import GateError, approve
    from webmend.review.repository import Repository

    opened = open_project(project)
    try:
        case = approve(opened, case_id, by=by, why=why)
    except GateError as error:
        say(f"Not merged: the branch fails its replay.\n{error}", progress=True)
        raise typer.Exit(1) from None
    keep_in_step(opened)
    repository = Repository(opened)
    if as_json:
        print_json({"cases": [case.summary()]})
    elif case.state == "approved":
        say(f"Merged {case.id}. Its canary is out: crawl, then run `webmend rollout advance`.")
    else:
        say(f"Merged {case.id}.")
    if not repository.base_is_here():
        say(f"Crawls here will not see it until {repository.base} is checked out.", progress=True)


@review.command()
def reject(
    case_id: CaseId,
    by: By = None,
    why: Why = "",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn a change down. Its candidate is not offered again."""
    from webmend.review.changes import reject

    opened = open_project(project)
    print_cases([reject(opened, case_id, by=by, why=why)], as_json=as_json)
    keep_in_step(opened)


@review.command()
def dismiss(
    case_id: CaseId,
    by: By = None,
    why: Why = "",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """End a case whose alarm was false, and take its last crawl as the baseline."""
    from webmend.review.changes import dismiss

    opened = open_project(project)
    print_cases([dismiss(opened, case_id, by=by, why=why)], as_json=as_json)
    keep_in_step(opened)
