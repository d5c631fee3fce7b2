"""Taking over the fields of a spider that is written in Python."""

from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    finish,
    keep_in_step,
    open_project,
    print_cases,
    print_json,
    say,
)

if TYPE_CHECKING:
    from webmend.adopt.adoption import AdoptedCallback

app = typer.Typer()


@app.command()
def adopt(
    spider: str,
    field: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this field. May be repeated.")
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a schema, selectors and fixtures from a watched spider, and open them as a change."""
    from webmend.adopt.adoption import adopt
    from webmend.history.cases import Cases

    opened = open_project(project)
    adoption = adopt(opened, spider, field or ())
    if adoption.made_repository:
        say("A change is a git branch, so an empty first commit was made here.", progress=True)
    keep_in_step(opened)
    callbacks = adoption.callbacks
    cases = [Cases(opened.state).get(one.case.id) for one in callbacks if one.case]
    if as_json:
        shown = ("name", "family", "managed", "unexplained")
        print_json(
            {
                "cases": [case.summary() for case in cases],
                "unexplained": sorted({name for one in callbacks for name in one.unexplained}),
                "callbacks": [{key: getattr(one, key) for key in shown} for one in callbacks],
            }
        )
    else:
        for callback in callbacks:
            _show(callback)
        print_cases(cases, as_json=False)
    is_offered = all(case.state == "in_review" for case in cases)
    finish(healthy=is_offered and any(one.managed for one in callbacks))


def _show(callback: "AdoptedCallback") -> None:
    fields = ", ".join(callback.managed)
    if not fields:
        say(f"{callback.name}: no selector explains any of its fields")
    elif callback.case:
        say(f"{callback.name}: {callback.family} can manage {fields}")
    else:
        say(f"{callback.name}: {callback.family} manages {fields}; add others to its schema.yaml")
    for name, why in callback.unexplained.items():
        say(f"  not explained: {name} ({why})")
