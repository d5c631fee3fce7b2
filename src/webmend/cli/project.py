"""Commands that set up a project and its sites, and the demo."""

import shlex
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_cases,
    print_json,
    print_new_case,
    say,
    sync_project,
)
from webmend.errors import UsageError

if TYPE_CHECKING:
    from webmend.adopt.adoption import AdoptedCallback

app = typer.Typer()


@app.command()
def demo(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, ./webmend-demo.")
    ] = None,
) -> None:
    """Watch a bundled shop break and get repaired. The project is kept for you to explore."""
    from webmend.demo.story import DemoError, DemoRunner, tell

    numbers = count(1)

    def chapter(title: str, introduction: str) -> None:
        typer.secho(f"\n{next(numbers)}. {title}", bold=True)
        say(introduction)

    def command(arguments: list[str]) -> int:
        typer.secho(f"\n$ webmend {shlex.join(arguments)}", fg="cyan")
        return context.find_root().command.main(arguments, standalone_mode=False) or 0

    try:
        tell(DemoRunner(chapter, say, command), folder)
    except DemoError as error:
        say(f"The demo went wrong: {error}", progress=True)
        raise typer.Exit(1) from None


@app.command()
def shop(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8400,
    design: Annotated[str, typer.Option(help="classic, new or app.")] = "classic",
) -> None:
    """Serve the demo shop on this machine."""
    from webmend.demo.shop import Shop

    with Shop(port, design) as serving, suppress(KeyboardInterrupt):
        say(f"The shop is at {serving.url}/")
        say(f"To redesign it: curl -X POST {serving.url}/design/new", progress=True)
        threading.Event().wait()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a new project, as a git repository with a first commit."""
    from webmend.operate.scaffold import init

    say(f"Made a project in {init(folder).root}. Its README.md says how to add a site.")


@app.command()
def doctor(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Check a project and its machine. Exits 1 on a fault, but not on a note."""
    from webmend.operate.doctor import examine

    results = examine(open_project(project))
    diagnoses = [(check, diagnosis) for check, found in results.items() for diagnosis in found]
    faults = sum(diagnosis.level == "fault" for _, diagnosis in diagnoses)
    if as_json:
        listed = [{"check": check} | asdict(diagnosis) for check, diagnosis in diagnoses]
        print_json({"ok": not faults, "findings": listed})
    else:
        for check, diagnosis in diagnoses:
            say(f"{diagnosis.level:6}{check:9}{diagnosis.located}")
            if diagnosis.fix:
                say(f"{'':15}Fix: {diagnosis.fix}")
        say(f"\n{faults or 'No'} {'fault' if faults == 1 else 'faults'}.")
    finish(healthy=not faults)


@app.command()
def schemas(folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)]) -> None:
    """Write the JSON Schemas of the YAML files, for editors."""
    from webmend.operate.schemas import write_schemas

    for path in write_schemas(folder):
        say(str(path))


@app.command()
def scout(
    site: Annotated[str, typer.Argument(help="A name for the site.")],
    url: Annotated[str | None, typer.Argument(help="Where to start.")] = None,
    schema: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A schema.yaml or a JSON Schema. Repeat it for more kinds of record.",
        ),
    ] = None,
    examples: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A YAML list of {url, values}, for each schema."),
    ] = None,
    draft: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Go on from the draft that a failed scout left."),
    ] = None,
    describe: Annotated[
        str, typer.Option(metavar="TEXT", help="What is wanted; a model drafts the schema.")
    ] = "",
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="Take over a case that no selector can fix.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input", metavar="NAME=VARIABLE", help="A login field and its env variable."
        ),
    ] = None,
    hops: Annotated[int, typer.Option(min=0, max=5, help="How many links deep to look.")] = 5,
    locale: Annotated[
        str | None, typer.Option(metavar="en-GB", help="How the site writes dates and numbers.")
    ] = None,
    max_pages: Annotated[
        int | None,
        typer.Option(min=1, help="The page limit, trial crawl included; 300 for each schema."),
    ] = None,
    max_seconds: Annotated[float, typer.Option(min=1)] = 300,
    delay: Annotated[
        float | None, typer.Option(min=0, help="Seconds between requests; 1, or 0 on this machine.")
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Investigate a site, and open a change that crawls it."""
    from webmend.scout import run
    from webmend.scout.inputs.assignment import Assignment, hand_over, read_inputs, with_files
    from webmend.scout.unfinished import EditedDraft

    opened = open_project(project)
    if draft and (url or schema or examples):
        raise UsageError(
            "a draft has its own start, schema and examples", "edit them in its folder"
        )
    edited = EditedDraft(opened, site, draft) if draft else None
    if not (url := edited.site.start_addresses[0] if edited else url) and not case:
        raise UsageError("there is no URL to start from", f"run `webmend scout {site} URL ...`")
    given = hand_over(opened, site, case, url) if case else Assignment(site, url or "")
    assignment = replace(
        edited.assignment(given) if edited else with_files(given, schema or [], examples or []),
        description=describe,
        inputs=read_inputs(inputs or []),
        hops=hops,
        locale=locale,
        max_pages=max_pages,
        max_seconds=max_seconds,
        delay=delay,
    )
    result = run.scout(opened, assignment, lambda line: say(line, progress=True), edited)
    print_new_case(opened, result, as_json=as_json)
    if result.state != "in_review":
        say(f"No change: {result.reason}", progress=True)
    finish(healthy=result.state == "in_review")


@app.command()
def adopt(
    spider: str,
    field: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this field. May be repeated.")
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn selectors from a watched Python spider. The change also has a schema and fixtures."""
    from webmend.adopt.adoption import adopt
    from webmend.history.cases import Cases

    opened = open_project(project)
    adoption = adopt(opened, spider, field or ())
    if adoption.made_repository:
        say("Made an empty first commit here, since changes are git branches.", progress=True)
    sync_project(opened)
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
            _show_callback(callback)
        print_cases(cases, as_json=False)
    is_offered = all(case.state == "in_review" for case in cases)
    finish(healthy=is_offered and any(one.managed for one in callbacks))


def _show_callback(callback: "AdoptedCallback") -> None:
    fields = ", ".join(callback.managed)
    if not fields:
        say(f"{callback.name}: found no selector for any of its fields")
    elif callback.case:
        say(f"{callback.name}: {callback.family} can manage {fields}")
    else:
        say(f"{callback.name}: {callback.family} manages {fields}; add others to its schema.yaml")
    for name, why in callback.unexplained.items():
        say(f"  not explained: {name} ({why})")
