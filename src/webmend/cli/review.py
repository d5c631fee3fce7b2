"""Commands that review a change without a forge, and roll it out or back."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import (
    FamilyArgument,
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_cases,
    print_json,
    print_table,
    say,
    sync_project,
    synced,
)

if TYPE_CHECKING:
    from webmend.operate.decisions import Decision
    from webmend.project import Project
    from webmend.project.rollout import Rollout
    from webmend.review.rollouts import RolloutStep

app = typer.Typer()
review = typer.Typer(help="Read, approve and reject changes.", no_args_is_help=True)
app.add_typer(review, name="review")
CaseId = Annotated[str, typer.Argument(metavar="ID")]
By = Annotated[str | None, typer.Option(help="Who decides. By default, the git user.")]
Why = Annotated[str, typer.Option("--reason", help="Why, for the record.")]
rollout = typer.Typer(help="Judge canaries, promote and roll back.", no_args_is_help=True)
app.add_typer(rollout, name="rollout")


@review.command("list")
def list_cases(
    resolved: Annotated[bool, typer.Option("--all", help="Resolved cases too.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the cases."""
    from webmend.history.cases import Cases
    from webmend.operate.loop import resolve_fixed_cases

    sync_project(opened := open_project(project))
    resolve_fixed_cases(opened)
    cases = Cases(opened.state)
    print_cases(cases.all() if resolved else cases.live(), as_json=as_json)


@review.command()
def show(case_id: CaseId, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show a case: its evidence, its diff, and what to do next."""
    from webmend.review.markdown import for_a_terminal
    from webmend.review.summary import summarize_case

    shown = summarize_case(open_project(project), case_id)
    if as_json:
        print_json(shown.case.summary() | {"report": shown.report, "diff": shown.diff})
    else:
        say(for_a_terminal(shown.markdown()))


@review.command()
def approve(
    case_id: CaseId,
    by: By = None,
    why: Why = "",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge a change, which starts its canary."""
    said = _decide(opened := open_project(project), case_id, "approve", by, why)
    if as_json:
        _print_case(opened, case_id, as_json=True)
    if said:
        say(said, progress=as_json)


@review.command()
def reject(
    case_id: CaseId,
    by: By = None,
    why: Why = "",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn a change down. Its candidate is not offered again."""
    _decide(opened := open_project(project), case_id, "reject", by, why)
    _print_case(opened, case_id, as_json=as_json)


@review.command()
def dismiss(
    case_id: CaseId,
    by: By = None,
    why: Why = "",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """End a case whose alarm was false. Its last crawl becomes the baseline."""
    _decide(opened := open_project(project), case_id, "dismiss", by, why)
    _print_case(opened, case_id, as_json=as_json)


def _decide(
    project: "Project", case_id: str, decision: "Decision", by: str | None, why: str
) -> str:
    """Return what happened, which is nothing if the same decision was taken before."""
    from webmend.operate.decisions import RepeatedDecisionError, decide
    from webmend.review.changes import GateError

    note = partial(say, progress=True)
    try:
        return decide(project, case_id, decision, by=by, why=why, log=note)
    except RepeatedDecisionError as error:
        note(f"{error.problem}.")
        sync_project(project)  # The first attempt may have been killed before its sync.
        return ""
    except GateError as error:
        note(str(error))
        raise typer.Exit(1) from None


def _print_case(project: "Project", case_id: str, *, as_json: bool) -> None:
    from webmend.history.cases import Cases

    print_cases([Cases(project.state).get(case_id)], as_json=as_json)


@rollout.command()
def status(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show each family's stable version and canary."""
    from webmend.crawl.admission import passed_over
    from webmend.review.canaries import canary_stats
    from webmend.review.following import rollouts_of

    rows = [
        (family, kind, found, canary_stats(family).get(kind) if found.canary else None)
        for family in open_project(project).versioned_families()
        for kind, found in rollouts_of(family).items()
    ]
    if as_json:
        listed = [
            {"site": family.site, "family": family.name, "kind": kind, "evidence": evidence}
            | found.model_dump(exclude={"format"})
            for family, kind, found, evidence in rows
        ]
        print_json({"rollouts": listed})
    else:
        shown = [
            (family, kind, _describe(found), stats and (passed_over(family) or stats))
            for family, kind, found, stats in rows
        ]
        print_table(["family", "track", "versions", "evidence"], shown)


@rollout.command()
def advance(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Judge every canary by its live pages. It waits, widens, is promoted or is rolled back."""
    from webmend.review.canaries import advance

    with synced(opened := open_project(project)):
        _present(steps := advance(opened), as_json=as_json)
    finish(healthy=all(step.action != "rolled_back" for step in steps))


@rollout.command()
def promote(
    family: FamilyArgument,
    reason: Why = "promoted by hand",
    by: By = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the canary stable, at once."""
    from webmend.review.rollouts import promote

    with synced(opened := open_project(project)):
        _present([promote(opened.family(family), reason, by=by)], as_json=as_json)


@rollout.command()
def rollback(
    family: FamilyArgument,
    reason: Why = "rolled back by hand",
    by: By = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Undo the latest change at once. Drops the canary, or restores the previous stable version."""
    from webmend.operate.decisions import roll_back_family

    opened = open_project(project)
    step = roll_back_family(opened, family, reason, by=by, log=partial(say, progress=True))
    _present([step], as_json=as_json)
    sync_project(opened)


def _describe(found: "Rollout") -> str:
    stable = f"v{found.stable} is stable" if found.stable else "the site's engines are stable"
    canary = found.canary
    return f"{stable}, v{canary.version} takes {canary.share:.0%} of URLs" if canary else stable


def _present(steps: "list[RolloutStep]", *, as_json: bool) -> None:
    if as_json:
        listed = [
            vars(step) | {"rollouts": {k: r.model_dump() for k, r in step.rollouts.items()}}
            for step in steps
        ]
        print_json({"steps": listed})
    elif not steps:
        say("No canary is out.")
    for step in steps:
        if not as_json:
            now = "; ".join(f"{kind} {_describe(r)}" for kind, r in step.rollouts.items())
            families = " and ".join([step.family, *step.together_with])
            say(f"{families} {step.action.replace('_', ' ')}: {step.reason}. Now {now}.")
        if step.action == "promoted":
            site = step.family.partition("/")[0]
            say(f"To recover what was held back: webmend backfill {site} -o FILE", progress=True)
        if step.warning:
            say(f"warning: {step.warning}", progress=True)
