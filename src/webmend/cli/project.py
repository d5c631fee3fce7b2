"""Commands for a project's own files: init, extract, fixtures and replay."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_json,
    print_table,
    say,
)

app = typer.Typer()
fixtures = typer.Typer(help="Keep known-good pages, and retire wrong ones.", no_args_is_help=True)
app.add_typer(fixtures, name="fixtures")

FamilyArgument = Annotated[str, typer.Argument(metavar="SITE/FAMILY")]


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a new project, as a git repository with a first commit."""
    from webmend.operate.scaffold import init

    say(f"Made a project in {init(folder).root}. Its README.md says how to add a site.")


@app.command()
def extract(
    family: FamilyArgument,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A saved page.")],
    url: Annotated[str, typer.Option(help="The address that it was saved from.")],
    version: Annotated[int | None, typer.Option(min=1, help="By default, the stable one.")] = None,
    fetched_at: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="When it was fetched, for relative dates and `since` layouts.",
        ),
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a family's selectors on a saved page."""
    from webmend.operate.saved_page import extract_file

    result = extract_file(open_project(project).family(family), file, url, version, fetched_at)
    records = [record.plain() for record in result.records]
    problems = [problem.plain() for problem in result.problems]
    warnings = [w.plain() | {"warning": True} for r in result.records for w in r.warnings]
    if as_json:
        print_json({"records": records, "problems": problems + warnings, "links": result.links})
    else:
        rows = [(name, "null" if v is None else v) for r in records for name, v in r.items()]
        rows += [(f"follow:{name}", f"{len(found)} links") for name, found in result.links.items()]
        print_table(["field", "value"], rows)
        for label, found in (("problem", problems), ("warning", warnings)):
            for fault in found:
                say(f"{label}: {fault['field']}: {fault['reason']}")
    finish(healthy=not problems)


@fixtures.command("add")
def add_fixtures(
    site: str,
    limit: Annotated[int, typer.Option(min=1, help="At most this many for a family.")] = 8,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a varied sample of the last healthy crawl known-good fixtures."""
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


@app.command()
def replay(
    site: Annotated[str | None, typer.Argument()] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the gate alone, offline: for CI and hand edits."""
    from dataclasses import asdict

    from webmend.repair.replay import replay_project

    results = replay_project(open_project(project), site)
    passed = all(result.verdict.passed for result in results)
    if as_json:
        listed = [asdict(result) | {"passed": result.verdict.passed} for result in results]
        print_json({"passed": passed, "versions": listed})
    for result in () if as_json else results:
        pages = f"{result.fixtures} fixtures"
        pages += f" and {result.changed} changed pages" if result.changed else ""
        verdict = "passed" if result.verdict.passed else "FAILED"
        if result.fixtures or result.changed:
            say(f"{result.family} v{result.version}: {verdict} on {pages}")
        else:
            say(f"{result.family} v{result.version}: no fixtures; see `webmend fixtures add`")
        for check in result.verdict.failures:
            say(f"  {check.target}, {check.name}: {check.detail}")
    finish(healthy=passed)
