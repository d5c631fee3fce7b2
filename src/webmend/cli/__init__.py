"""The `webmend` command. A command parses, calls one function and presents the result.

Commands import the library inside their bodies, so that `--help` starts at once.
"""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from webmend.cli import crawl, discover, operate, project, repair, review, routes, skills
from webmend.errors import UsageError

HEADINGS = {
    "Set up": ("demo", "shop", "init", "doctor", "schemas"),
    "Add sites": ("discover", "scout", "adopt", "skills", "probe"),
    "Crawl": ("crawl", "fetch", "extract", "export", "routes"),
    "Repair and review": ("repair", "review", "rollout", "backfill", "replay", "fixtures"),
    "Operate": ("status", "events", "sql", "tidy", "ui", "mcp", "serve", "keys"),
}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under their headings, each with the first sentence of its help."""
        width = max(map(len, self.commands))
        for heading, names in HEADINGS.items():
            rows = [(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=GroupedCommands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (project, discover, skills, crawl, routes, repair, review, operate):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"webmend {version('webmend')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A deterministic scraper with a maintenance loop beside it."""


def main() -> None:
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # GitPython must import without git.
    try:
        app(prog_name="webmend")
    except (UsageError, OSError) as error:
        print(f"error: {UsageError.of(error)}", file=sys.stderr)
        sys.exit(2)
