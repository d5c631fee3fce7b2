"""`webmend ui`: Dagster for the project."""

import signal
from typing import Annotated

import typer

from webmend.cli.common import ProjectOption, open_project, say

app = typer.Typer()


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
    host: Annotated[str, typer.Option(help="The UI has no login of its own.")] = "127.0.0.1",
    project: ProjectOption = None,
) -> None:
    """Run Dagster: scheduled crawls, unattended repair, and review. Ctrl-C stops it."""
    opened = open_project(project)
    say("Starting Dagster. Ctrl-C stops it.", progress=True)
    from webmend.orchestration.server import serve

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    serve(opened, host, port, say)
