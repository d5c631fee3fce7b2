"""Asking the ledger."""

from typing import Annotated

import typer

from webmend.cli.common import JsonOption, ProjectOption, open_project, print_json, print_table, say
from webmend.errors import UsageError

app = typer.Typer()


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. `SHOW TABLES` lists the tables.")],
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Query the ledger, also while crawls run."""
    from webmend.history.ledger import Ledger

    columns, rows = Ledger(open_project(project).state).ask(query)
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        print_table(columns, rows)


@app.command()
def events(
    subject: Annotated[str | None, typer.Argument(metavar="[RUN|CASE|SITE]")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Only the latest so many.")] = 100,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read the history of a run, a case or a site."""
    from webmend.history.ledger import Ledger
    from webmend.history.timeline import timeline

    opened = open_project(project)
    found = timeline(Ledger(opened.state), subject, limit)
    if subject and not found and subject not in opened.site_names():
        fix = "`webmend events` lists the latest of all"
        raise UsageError(f"there is no run, case or site '{subject}'", fix)
    if as_json:
        print_json({"events": found})
        return
    rows = [
        (
            f"{e['time']:%Y-%m-%d %H:%M:%S}",
            e["kind"],
            e["case_id"] or e["run"] or e["site"],
            e["actor"],
            e["reason"],
        )
        for e in found
    ]
    print_table(["time", "event", "of", "by", "why"], rows)


@app.command()
def tidy(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Compact the ledger, and drop what is old and needed by nothing."""
    from webmend.history.retention import tidy

    done = tidy(open_project(project))
    if as_json:
        print_json(vars(done))
    else:
        say(f"Merged {done.segments_merged} segments and dropped {done.pages_dropped} pages.")
