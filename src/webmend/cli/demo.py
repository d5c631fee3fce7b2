"""The bundled shop, and the whole loop told on it."""

import shlex
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from webmend.cli.common import say

app = typer.Typer()


@app.command()
def demo(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, ./webmend-demo.")
    ] = None,
) -> None:
    """Watch the whole loop on a bundled shop, and keep the project to explore."""
    from webmend.demo.story import DemoError, DemoRunner, tell

    numbers = count(1)

    def chapter(title: str, introduction: str) -> None:
        typer.secho(f"\n{next(numbers)}. {title}", bold=True)
        say(introduction)

    def command(arguments: list[str]) -> int:
        typer.secho(f"\n$ webmend {shlex.join(arguments)}", fg="cyan")
        return context.find_root().command.main(arguments, standalone_mode=False) or 0

    try:
        tell(DemoRunner(chapter, say, command), folder)
    except DemoError as error:
        say(f"The demo went wrong: {error}", progress=True)
        raise typer.Exit(1) from None


@app.command()
def shop(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8400,
    design: Annotated[str, typer.Option(help="classic, new or app.")] = "classic",
) -> None:
    """Serve the demo shop on loopback."""
    from webmend.demo.shop import Shop

    with Shop(port, design) as serving, suppress(KeyboardInterrupt):
        say(f"The shop is at {serving.url}/")
        say(f"To redesign it: curl -X POST {serving.url}/design/new", progress=True)
        threading.Event().wait()
