"""Options and output that all commands share."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from webmend.history.cases import Case
    from webmend.project import Project

ProjectOption = Annotated[
    Path | None, typer.Option("--project", metavar="DIR", help="The project's folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
AllowOption = Annotated[
    list[str] | None,
    typer.Option(help="A private host, host:port or network that may be fetched. Repeatable."),
]
FamilyArgument = Annotated[str, typer.Argument(metavar="SITE/FAMILY")]

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def open_project(folder: Path | None) -> "Project":
    from webmend.project import Project

    return Project.find(folder)


def say(text: str = "", *, progress: bool = False) -> None:
    """Print a result to stdout or progress to stderr, replacing any control characters."""
    typer.echo(CONTROL.sub("\ufffd", text), err=progress)


def print_json(data: object) -> None:
    typer.echo(json.dumps(data, indent=2, ensure_ascii=False, default=_plain))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, *(["" if c is None else " ".join(str(c).split()) for c in r] for r in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(w) for cell, w in zip(line, widths, strict=True)).rstrip())


def print_cases(cases: Sequence["Case"], *, as_json: bool) -> None:
    if as_json:
        print_json({"cases": [case.summary() for case in cases]})
    elif not cases:
        say("No cases.")
    else:
        for case in cases:
            change = case.pull_request or (case.branch if case.state == "in_review" else None)
            say(f"{case.id} ({case.label}): {case.state}" + (f", {change}" if change else ""))
            say(fill(case.reason, 100, initial_indent="  ", subsequent_indent="  ", max_lines=4))
            say(f"  For the evidence: webmend review show {case.id}", progress=True)


def sync_project(project: "Project", said: Container[str] = ()) -> list[str]:
    """Sync with the forge and send webhooks, if the project has any."""
    from webmend.operate.notify import exchange

    lines = exchange(project)
    for line in lines:
        if line not in said:
            say(line, progress=True)
    return lines


def print_new_case(project: "Project", case: "Case", *, as_json: bool) -> None:
    """Print a case that a command has just opened, with its pull request if it gets one."""
    from webmend.history.cases import Cases

    sync_project(project)
    print_cases([Cases(project.state).get(case.id)], as_json=as_json)


@contextmanager
def synced(project: "Project") -> Iterator[None]:
    """Sync before a block and after it. A trouble that both rounds meet is printed once."""
    said = sync_project(project)
    yield
    sync_project(project, said)


def catch_up(project: "Project") -> None:
    """Take what has been merged, on the forge or here. A quiet project skips even the imports."""
    if project.policy().forge or (project.state / "cases").exists():
        from webmend.review import pulls

        for line in pulls.catch_up(project):
            say(line, progress=True)


def finish(*, healthy: bool) -> None:
    """Exit 1 if the thing examined is unhealthy or failed its checks."""
    if not healthy:
        raise typer.Exit(1)


def _plain(value: object) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
