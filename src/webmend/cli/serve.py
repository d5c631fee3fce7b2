"""`webmend serve` and `webmend keys`: the fetch endpoint, and who may call it."""

from typing import Annotated

import typer

from webmend.cli.common import JsonOption, ProjectOption, open_project, print_json, print_table, say

app = typer.Typer()
keys = typer.Typer(help="API keys for `serve`, and what each has used.", no_args_is_help=True)
app.add_typer(keys, name="keys")


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8410,
    allow: Annotated[
        list[str] | None,
        typer.Option(help="A private host, host:port or network that may be fetched. Repeatable."),
    ] = None,
    key_rate: Annotated[int, typer.Option(min=1, help="Requests a minute for each key.")] = 120,
    host_rate: Annotated[int, typer.Option(min=1, help="The same for each target host.")] = 60,
    project: ProjectOption = None,
) -> None:
    """Serve retrieval over HTTP: GET /fetch?url=..."""
    from webmend.api import server

    server.serve(
        open_project(project),
        host,
        port,
        allowed=allow or [],
        key_rate=key_rate,
        host_rate=host_rate,
        ready=lambda url: say(f"Serving {url}/fetch?url=... (docs at {url}/docs)", progress=True),
    )


@keys.command()
def add(
    name: str,
    rate: Annotated[int | None, typer.Option(min=1, help="Its own requests a minute.")] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a key and print it. Only its hash is kept."""
    from webmend.api.keys import ApiKeys

    secret = ApiKeys(open_project(project).state).add(name, rate)
    if as_json:
        print_json({"name": name, "key": secret})
    else:
        say(secret)
        say("Keep it now: it cannot be shown again.", progress=True)


@keys.command("list")
def list_keys(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """List the keys by name."""
    from webmend.api.keys import ApiKeys

    found = ApiKeys(open_project(project).state).all()
    if as_json:
        print_json({"keys": [key.model_dump(exclude={"sha256"}) for key in found]})
    else:
        rows = [
            (k.name, k.per_minute, f"{k.created:%F}", k.revoked and f"{k.revoked:%F}")
            for k in found
        ]
        print_table(("key", "requests a minute", "created", "revoked"), rows)


@keys.command()
def revoke(name: str, project: ProjectOption = None) -> None:
    """Stop a key at once, also on a running server."""
    from webmend.api.keys import ApiKeys

    ApiKeys(open_project(project).state).revoke(name)
    say(f"Revoked {name}.")


@keys.command()
def usage(
    days: Annotated[int, typer.Option(min=1, max=36500, help="How far back to count.")] = 30,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each key's requests, attempts and cost."""
    from webmend.api.keys import usage
    from webmend.history.ledger import Ledger

    rows = usage(Ledger(open_project(project).state), days)
    if as_json:
        print_json({"usage": rows})
    else:
        header = ("key", "requests", "valid", "refused", "attempts", "cost")
        print_table(header, ([row[column] for column in header] for row in rows))
