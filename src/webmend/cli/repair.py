"""Commands that repair breaks, replay fixtures and recover records."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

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
    synced,
)
from webmend.errors import UsageError

app = typer.Typer()
fixtures = typer.Typer(help="Keep known-good pages, and retire wrong ones.", no_args_is_help=True)
app.add_typer(fixtures, name="fixtures")


@app.command()
def repair(
    site: Annotated[str | None, typer.Argument(help="By default, every site.")] = None,
    packet: Annotated[
        str | None, typer.Option(metavar="ID", help="Only print what the model would get.")
    ] = None,
    candidate: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An answer, version or site file for the gate."),
    ] = None,
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="The candidate's case, if several wait.")
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Detect breaks, and open tested repairs for review."""
    from webmend.history.cases import Cases
    from webmend.operate import loop

    if case and not candidate:
        raise UsageError(f"--case {case} needs a candidate", "add --candidate FILE")
    opened = open_project(project)
    if packet and not candidate:
        say(loop.packet_of(opened, packet))
        return
    with synced(opened):
        if candidate:
            result = loop.take_candidate(opened, case or packet or site, candidate)
        else:
            result = loop.repair(opened, site)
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
        typer.Option(
            "-o", "--output", metavar="FILE", help="Add to this file. By default, stdout."
        ),
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recover held-back records from their kept pages. It runs offline, and takes each once."""
    from webmend.crawl.output import STDOUT
    from webmend.operate.backfill import backfill

    records = backfill(open_project(project), site, output := output or STDOUT)
    if as_json and output != STDOUT:
        print_json({"recovered": len(records)})
    say(f"Recovered {len(records)} records.", progress=True)


@app.command()
def replay(
    site: Annotated[str | None, typer.Argument()] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check selectors and spiders on fixtures, offline. Use it in CI and after hand edits."""
    from webmend.repair.replay import replay_project

    results = replay_project(open_project(project), site)
    passed = all(result.verdict.passed for result in results)
    if as_json:
        listed = [asdict(result) | {"passed": result.verdict.passed} for result in results]
        print_json({"passed": passed, "versions": listed})
    elif not results:
        say("There is nothing to replay yet; see `webmend fixtures add --help`.", progress=True)
    for result in () if as_json else results:
        pages = f"{result.fixtures} fixtures"
        pages += f" and {result.changed} changed pages" if result.changed else ""
        verdict = "passed" if result.verdict.passed else "FAILED"
        if result.fixtures or result.changed:
            version = f" v{result.version}" if result.version else ""
            say(f"{result.family}{version}: {verdict} on {pages}")
        else:
            add = f"webmend fixtures add {result.family.partition('/')[0]}"
            say(f"{result.family} v{result.version}: no fixtures; see `{add}`")
        for check in result.verdict.failures:
            say(f"  {check.target}, {check.name}: {check.detail}")
        for check in result.verdict.waived:
            say(f"  {check.target}, {check.name}: waived ({check.detail})")
        if waiver := result.verdict.waiver:
            say(f"  If the check is wrong, add this to the layout in a new version: {waiver}")
    finish(healthy=passed)


@fixtures.command("add")
def add_fixtures(
    site: str,
    limit: Annotated[int, typer.Option(min=1, help="At most this many for a family.")] = 8,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a sample of the last healthy crawl as fixtures."""
    from webmend.operate.fixtures import add_fixtures

    added = add_fixtures(open_project(project), site, limit)
    if as_json:
        print_json({"added": added})
        return
    print_table(["family", "new fixtures"], [(name, len(ids)) for name, ids in added.items()])
    if any(added.values()):
        say("Look over their values in fixtures/, then commit them.", progress=True)


@fixtures.command("retire")
def retire_fixture(
    family: FamilyArgument,
    fixture: Annotated[str, typer.Argument(metavar="ID")],
    reason: Annotated[str, typer.Option(help="What is wrong with it.")],
    project: ProjectOption = None,
) -> None:
    """Stop replaying a fixture whose values are wrong."""
    from webmend.operate.fixtures import retire_fixture

    retire_fixture(open_project(project).family(family), fixture, reason)
    say(f"Retired {fixture}.")
