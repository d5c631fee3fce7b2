"""The command that finds sites for a schema."""

from pathlib import Path
from typing import Annotated, Any

import typer

from webmend.cli.common import (
    AllowOption,
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_cases,
    print_json,
    say,
    sync_project,
)
from webmend.errors import UsageError

app = typer.Typer()


@app.command()
def discover(
    query: Annotated[str, typer.Argument(help="What you want, as you would search for it.")],
    schema: Annotated[Path, typer.Option(metavar="FILE", help="A schema.yaml or a JSON Schema.")],
    scout: Annotated[
        int, typer.Option(min=0, metavar="N", help="Scout the best N, and join them in a dataset.")
    ] = 0,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, it is named after the query.")
    ] = None,
    max_queries: Annotated[int, typer.Option(min=1, help="Each gives a page of results.")] = 2,
    max_pages: Annotated[int, typer.Option(min=1, help="The page limit for ranking.")] = 60,
    scout_pages: Annotated[int, typer.Option(min=1, help="The page limit of each scout.")] = 300,
    delay: Annotated[
        float | None, typer.Option(min=0, help="Seconds between requests to a host; by default 1.")
    ] = None,
    allow: AllowOption = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search for sites, and rank them by the fields found there."""
    from webmend.discover import run
    from webmend.discover.search import SearchError
    from webmend.history.cases import Cases

    if dataset and not scout:
        raise UsageError("--dataset names what --scout opens", "add --scout N")
    opened = open_project(project)
    options = run.DiscoveryOptions(
        query, schema, max_queries, max_pages, delay, allow or (), scout, scout_pages, dataset
    )
    try:
        discovery = run.discover(opened, options, _tell)
    except SearchError as error:
        _tell(f"The search failed: {error}")
        raise typer.Exit(1) from None
    summary = discovery.summary()
    if not as_json:
        _present(summary)
    if cases := run.scout_best(opened, discovery, _tell):
        sync_project(opened)
        cases = [Cases(opened.state).get(case.id) for case in cases]
    if as_json:
        print_json(summary | {"cases": [case.summary() for case in cases]})
    elif cases:
        print_cases(cases, as_json=False)
    if scout and discovery.sites and not cases:
        _tell("Nothing was scouted: each site needs an example, or is here with another schema.")
    is_offered = bool(cases) and all(case.state != "needs_person" for case in cases)
    finish(healthy=is_offered if scout else bool(discovery.sites))


def _tell(line: str) -> None:
    say(line, progress=True)


def _present(summary: dict[str, Any]) -> None:
    for warning in summary["warnings"]:
        _tell(f"warning: {warning}")
    _tell(f"Queries: {summary['queries']}. Pages: {summary['pages']}.\n")
    for number, site in enumerate(summary["sites"], 1):
        values, missing = site["values"], site["missing"]
        found = f"{len(values)} of {len(values) + len(missing)} fields"
        say(f"{number}. {site['site']}: {found}, as on {site['sample_url']}")
        width = max(map(len, [*values, *missing]))
        for name, value in values.items():
            note = "  (a guess: needs an example)" if name in site["guessed"] else ""
            say(f"     {name:{width}}  {value}{note}")
        for name in missing:
            say(f"     {name:{width}}  (not found)")
        say(f"   {site['command'] or 'The project has this site already, or has it in review.'}\n")
    for site in summary["others"]:
        say(f"Nothing from {site['url']}: {site['reason']}")
    if not (summary["sites"] or summary["others"]):
        say("The search gave no results.")
    if any("--examples" in (site["command"] or "") for site in summary["sites"]):
        _tell("For --examples, write a page's true values as: [{url: URL, values: {FIELD: VALUE}}]")
