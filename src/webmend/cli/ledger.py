"""Asking the ledger."""

from typing import Annotated

import typer

from webmend.cli.common import JsonOption, ProjectOption, open_project, print_json, print_table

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
