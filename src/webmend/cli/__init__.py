"""The `webmend` command. A command parses, calls one function and presents the result.

Commands import the library inside their bodies, so that `--help` starts at once.
"""

import os
import pkgutil
import sys
from importlib import import_module

import typer

from webmend.errors import UsageError

app = typer.Typer(
    help="A deterministic scraper with a maintenance loop beside it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(__path__):
    if commands := getattr(import_module(f"{__name__}.{module.name}"), "app", None):
        app.add_typer(commands)


def main() -> None:
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # or importing it fails without git
    try:
        app(prog_name="webmend")
    except (UsageError, OSError) as error:
        fault = UsageError.of(error) if isinstance(error, OSError) else error
        print(f"error: {fault}", file=sys.stderr)
        sys.exit(2)
