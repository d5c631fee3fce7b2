"""The command that investigates a new site."""

from pathlib import Path
from typing import Annotated

import typer

from webmend.cli.common import JsonOption, ProjectOption, finish, open_project, print_cases, say
from webmend.errors import UsageError

app = typer.Typer()


@app.command()
def scout(
    site: Annotated[str, typer.Argument(help="A name for the site.")],
    url: Annotated[str | None, typer.Argument(help="Where to start.")] = None,
    schema: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A schema.yaml or a JSON Schema.")
    ] = None,
    examples: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML list of {url, values}.")
    ] = None,
    describe: Annotated[
        str, typer.Option(metavar="TEXT", help="What is wanted; a model drafts the schema.")
    ] = "",
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="Take over a case that no selector can fix.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="NAME=VARIABLE", help="A login's input, and its variable."),
    ] = None,
    hops: Annotated[int, typer.Option(min=0, max=5, help="How many links deep to look.")] = 5,
    max_pages: Annotated[int, typer.Option(min=1, help="With the trial crawl's.")] = 300,
    max_seconds: Annotated[float, typer.Option(min=1)] = 300,
    delay: Annotated[
        float | None, typer.Option(min=0, help="Seconds between requests; 1, or 0 on this machine.")
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Investigate a site, and open a change that crawls it."""
    from dataclasses import replace

    from webmend.scout import run
    from webmend.scout.inputs.assignment import Assignment, hand_over, read_inputs
    from webmend.scout.inputs.examples import read_examples
    from webmend.scout.inputs.schemas import read_schema

    opened = open_project(project)
    if not (url or case):
        raise UsageError("there is no URL to start from", f"run `webmend scout {site} URL ...`")
    given = hand_over(opened, site, case, url) if case else Assignment(site, url or "")
    fields = read_schema(schema) if schema else given.schema
    assignment = replace(
        given,
        schema=fields,
        examples=read_examples(examples, given.url, fields) if examples else given.examples,
        description=describe,
        inputs=read_inputs(inputs or []),
        hops=hops,
        max_pages=max_pages,
        max_seconds=max_seconds,
        delay=delay,
    )
    result = run.scout(opened, assignment, lambda line: say(line, progress=True))
    print_cases([result], as_json=as_json)
    if result.state != "in_review":
        say(f"No change: {result.reason}", progress=True)
    finish(healthy=result.state == "in_review")
