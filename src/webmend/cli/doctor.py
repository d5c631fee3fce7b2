"""Commands that help to get a project's files right: doctor and schemas."""

from pathlib import Path
from typing import Annotated

import typer

from webmend.cli.common import JsonOption, ProjectOption, finish, open_project, print_json, say

app = typer.Typer()


@app.command()
def doctor(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Check a project and its machine. Exits 1 on a fault, but not on a note."""
    from dataclasses import asdict

    from webmend.operate.doctor import examine

    results = examine(open_project(project))
    findings = [(check, finding) for check, found in results.items() for finding in found]
    faults = sum(finding.level == "fault" for _, finding in findings)
    if as_json:
        listed = [{"check": check} | asdict(finding) for check, finding in findings]
        print_json({"ok": not faults, "findings": listed})
    else:
        for check, finding in findings:
            say(f"{finding.level:6}{check:9}{finding.located}")
            if finding.fix:
                say(f"{'':15}Fix: {finding.fix}")
        say(f"\n{faults or 'No'} {'fault' if faults == 1 else 'faults'}.")
    finish(healthy=not faults)


@app.command()
def schemas(folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)]) -> None:
    """Write the JSON Schemas of the YAML files, for editors."""
    from webmend.operate.schemas import write_schemas

    for path in write_schemas(folder):
        say(str(path))
