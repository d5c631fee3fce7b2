"""Commands that move a family between versions."""

from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    finish,
    keep_in_step,
    open_project,
    print_json,
    print_table,
    say,
)

if TYPE_CHECKING:
    from webmend.project.rollout import Rollout
    from webmend.review.rollouts import RolloutStep

app = typer.Typer()
rollout = typer.Typer(help="Judge canaries, promote and roll back.", no_args_is_help=True)
app.add_typer(rollout, name="rollout")

FamilyArgument = Annotated[str, typer.Argument(metavar="SITE/FAMILY")]


@rollout.command()
def status(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show each family's stable version and canary."""
    from webmend.review.canaries import tally
    from webmend.review.rollouts import rollouts_of

    rows = [
        (family, kind, found, tally(family).get(kind) if found.canary else None)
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
        shown = [(family, kind, _describe(found), tally) for family, kind, found, tally in rows]
        print_table(["family", "track", "versions", "evidence"], shown)


@rollout.command()
def advance(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Judge every canary by its live pages: wait, widen, promote or roll back."""
    from webmend.review.canaries import advance

    keep_in_step(opened := open_project(project))
    steps = advance(opened)
    _present(steps, as_json=as_json)
    keep_in_step(opened)
    finish(healthy=all(step.action != "rolled_back" for step in steps))


@rollout.command()
def promote(
    family: FamilyArgument,
    reason: Annotated[str, typer.Option(help="Why, for the record.")] = "promoted by hand",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the canary stable, at once."""
    from webmend.review.rollouts import promote

    keep_in_step(opened := open_project(project))
    _present([promote(opened.family(family), reason)], as_json=as_json)
    keep_in_step(opened)


@rollout.command()
def rollback(
    family: FamilyArgument,
    reason: Annotated[str, typer.Option(help="Why, for the record.")] = "rolled back by hand",
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Drop the canary or, with none, restore the previous stable version, at once."""
    from webmend.review.rollouts import rollback

    opened = open_project(project)
    _present([rollback(opened.family(family), reason)], as_json=as_json)
    keep_in_step(opened)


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
            say(f"{step.family} {step.action.replace('_', ' ')}: {step.reason}. Now {now}.")
        if step.action == "promoted":
            site = step.family.partition("/")[0]
            say(f"To recover what was quarantined: webmend backfill {site} -o FILE", progress=True)
        if step.warning:
            say(f"warning: {step.warning}", progress=True)
