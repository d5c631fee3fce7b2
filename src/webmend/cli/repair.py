"""Commands of the slow loop: repair and backfill."""

import json
from pathlib import Path
from typing import Annotated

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
from webmend.errors import UsageError

app = typer.Typer()


@app.command()
def repair(
    site: Annotated[str | None, typer.Argument(help="By default, every site.")] = None,
    packet: Annotated[
        str | None, typer.Option(metavar="ID", help="Only print what the model would get.")
    ] = None,
    candidate: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Send an answer or a selector version through the gate."),
    ] = None,
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="The candidate's case, if several wait.")
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Detect breaks, propose, replay, and open changes for review."""
    from webmend.history.cases import Cases
    from webmend.operate import loop

    if case and not candidate:
        raise UsageError("--case says which case a candidate is for", "add --candidate FILE")
    opened = open_project(project)
    if packet and not candidate:
        say(loop.packet_of(opened, packet))
        return
    keep_in_step(opened)
    if candidate:
        result = loop.take_candidate(opened, case or packet or site, candidate)
    else:
        result = loop.repair(opened, site)
    keep_in_step(opened)
    print_cases([Cases(opened.state).get(found.id) for found in result.cases], as_json=as_json)
    for error in result.errors:
        say(f"error: {error}", progress=True)
    if result.errors:
        raise typer.Exit(2)
    finish(healthy=not any(c.state in ("open", "needs_person") for c in result.cases))


@app.command()
def backfill(
    site: str,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Is added to. By default, stdout."),
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recover quarantined records from their kept pages, offline and once only."""
    from webmend.operate.backfill import backfill

    file = None if output == Path("-") else output
    records = backfill(open_project(project), site, file)
    if file and as_json:
        print_json({"recovered": len(records)})
    for record in () if file else records:
        typer.echo(json.dumps(record, ensure_ascii=False))
    say(f"Recovered {len(records)} records.", progress=True)
