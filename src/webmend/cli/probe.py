"""The scout's probes, one at a time."""

from typing import Annotated

import typer

from webmend.cli.common import JsonOption, ProjectOption, finish, open_project, print_json, say

app = typer.Typer()

PROBES = (
    "fetch, consent, login, json_ld, app_state, html, api, render, links, rows, paging, scroll or "
    "sitemap."
)


@app.command()
def probe(
    name: Annotated[str, typer.Argument(help=PROBES)],
    url: str,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask one question about a page. The exit status is 1 if the answer is no."""
    import yaml

    from webmend.scout.by_hand import run_probe

    finding = run_probe(open_project(project), name, url)
    result = {"probe": name} | finding.plain()
    if as_json:
        print_json(result)
    else:
        shown = {key: value for key, value in result.items() if value != {}}
        say(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, width=200).rstrip())
    finish(healthy=finding.found)
