"""The `webmend` command. A command parses, calls one function and presents the result.

Commands import the library inside their bodies, so that `--help` starts at once.
"""

import os
import sys

import typer

from webmend.cli import (
    adopt,
    crawl,
    demo,
    doctor,
    export,
    ledger,
    probe,
    project,
    repair,
    review,
    rollout,
    routes,
    scout,
    serve,
    skills,
    status,
    ui,
)
from webmend.errors import UsageError

app = typer.Typer(
    help="A deterministic scraper with a maintenance loop beside it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    *(demo, project, doctor, scout, adopt),  # setting up
    *(crawl, export, routes, serve),  # the fast path
    *(repair, review, rollout, skills, probe),  # the slow loop
    *(status, ledger, ui),  # operating
):
    app.add_typer(module.app)


def main() -> None:
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # or importing it fails without git
    try:
        app(prog_name="webmend")
    except (UsageError, OSError) as error:
        fault = UsageError.of(error) if isinstance(error, OSError) else error
        print(f"error: {fault}", file=sys.stderr)
        sys.exit(2)
