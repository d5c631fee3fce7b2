"""Commands that inspect a running project, and that start its servers."""

import signal
from dataclasses import asdict
from itertools import groupby
from typing import Annotated

import typer

from webmend.cli.common import (
    AllowOption,
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_json,
    print_table,
    say,
)
from webmend.errors import UsageError

app = typer.Typer()
keys = typer.Typer(help="Manage the API keys for `serve` and `ui`.", no_args_is_help=True)
app.add_typer(keys, name="keys")
ReviewOption = Annotated[
    bool, typer.Option("--review", help="A key for `webmend ui`, and not for `webmend serve`.")
]


@app.command()
def status(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show every site, and what needs attention. Exits 1 if anything does."""
    from webmend.operate.loop import resolve_fixed_cases
    from webmend.operate.status import status

    resolve_fixed_cases(opened := open_project(project))
    fleet = status(opened)
    if as_json:
        print_json({"ok": not fleet.findings} | asdict(fleet))
    else:
        rows = [
            (
                site.site,
                site.health + (", running" if site.running else ""),
                f"{site.last_crawled:%Y-%m-%d %H:%M}" if site.last_crawled else "never",
                site.pages,
                site.records,
                site.quarantined,
                ", ".join(site.cases),
            )
            for site in fleet.sites
        ]
        header = ["site", "health", "last crawl", "pages", "records", "quarantined", "cases"]
        print_table(header, rows)
        say("\nNeeds attention:" if fleet.findings else "\nNothing needs attention.")
        for fix, findings in groupby(fleet.findings, lambda finding: finding.fix):
            for finding in findings:
                site = f"{finding.site}: " if finding.site else ""
                say(f"- {site}{finding.message}")
            say(f"  Next: {fix}")
    finish(healthy=not fleet.findings)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. `SHOW TABLES` lists the tables.")],
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Query the ledger with SQL, even while crawls run."""
    from webmend.history.ledger import Ledger

    columns, rows = Ledger(open_project(project).state).ask(query)
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        print_table(columns, rows)


@app.command()
def events(
    subject: Annotated[str | None, typer.Argument(metavar="[RUN|CASE|SITE]")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Show only this many of the latest.")] = 100,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read the history of a run, a case or a site."""
    from webmend.history.ledger import Ledger
    from webmend.history.timeline import timeline

    opened = open_project(project)
    found = timeline(Ledger(opened.state), subject, limit)
    if subject and not found and subject not in opened.site_names():
        fix = "`webmend events` lists the latest events, with their ids"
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
    """Compact the ledger, and drop old data that nothing needs."""
    from webmend.history.retention import tidy

    done = tidy(open_project(project))
    if as_json:
        print_json(vars(done))
    else:
        say(f"Merged {done.segments_merged} segments and dropped {done.pages_dropped} pages.")


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
    host: Annotated[
        str, typer.Option(help="Any host but loopback needs a key, or --user-header.")
    ] = "127.0.0.1",
    server_name: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name that browsers use. May be repeated."),
    ] = None,
    user_header: Annotated[
        str | None, typer.Option(metavar="HEADER", help="Where a proxy names the signed-in user.")
    ] = None,
    proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="That proxy's address or network, if not loopback."),
    ] = None,
    allow: AllowOption = None,
    project: ProjectOption = None,
) -> None:
    """Serve the review pages and Dagster, which runs the schedules."""
    opened = open_project(project)
    from webmend.web.access import AccessRules
    from webmend.web.server import serve

    rules = AccessRules(host, server_name or (), user_header, proxy or (), allow or ())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    serve(opened, rules, port, say)


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(help="Any host but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8410,
    allow: AllowOption = None,
    key_rate: Annotated[int, typer.Option(min=1, help="Requests a minute for each key.")] = 120,
    host_rate: Annotated[int, typer.Option(min=1, help="The same for each target host.")] = 60,
    project: ProjectOption = None,
) -> None:
    """Serve page retrieval over HTTP. The route is GET /fetch?url=URL."""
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


@app.command()
def mcp(allow: AllowOption = None, project: ProjectOption = None) -> None:
    """Lend the repair tools to a coding assistant, over stdio."""
    from webmend.mcp.server import build_server

    build_server(open_project(project).root, allow or []).run()


@keys.command()
def add(
    name: str,
    rate: Annotated[int | None, typer.Option(min=1, help="Its own requests a minute.")] = None,
    review: ReviewOption = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a key and print it. Only its hash is kept."""
    from webmend.api.keys import ApiKeys

    secret = ApiKeys(open_project(project).state, review).add(name, rate)
    if as_json:
        print_json({"name": name, "key": secret})
    else:
        say(secret)
        say("Save this key now: it cannot be shown again.", progress=True)


@keys.command("list")
def list_keys(
    review: ReviewOption = False, project: ProjectOption = None, as_json: JsonOption = False
) -> None:
    """List the keys by name."""
    from webmend.api.keys import ApiKeys

    found = ApiKeys(open_project(project).state, review).all()
    if as_json:
        print_json({"keys": [key.model_dump(exclude={"sha256"}) for key in found]})
    else:
        rows = [
            (k.name, k.per_minute, f"{k.created:%F}", k.revoked and f"{k.revoked:%F}")
            for k in found
        ]
        print_table(("key", "requests a minute", "created", "revoked"), rows)


@keys.command()
def revoke(name: str, review: ReviewOption = False, project: ProjectOption = None) -> None:
    """Stop a key at once, also on a running server."""
    from webmend.api.keys import ApiKeys

    ApiKeys(open_project(project).state, review).revoke(name)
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
