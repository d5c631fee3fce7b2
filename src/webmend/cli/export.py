"""Taking the data out."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import ProjectOption, open_project, say

if TYPE_CHECKING:
    from webmend.operate.export import Export

app = typer.Typer()


@app.command()
def export(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[SITE|SITE/FAMILY|DATASET]", help="By default, every site."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, or as -, stdout."),
    ] = None,
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="jsonl|csv|parquet", help="By default, FILE's suffix."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="RUN", help="Only what is new, changed or gone since.")
    ] = None,
    suspect: Annotated[
        bool, typer.Option("--suspect", help="Add records that were only read under an alarm.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Write the current records, or what has changed since a run."""
    from webmend.operate.export import export, format_for, write

    output = None if output == Path("-") else output
    format_name = format_for(output, format_name)
    result = export(open_project(project), name, since=since, suspect=suspect)
    write(result.sheet, output, format_name)
    say(_summary(result, since), progress=True)


def _summary(result: "Export", since: str | None) -> str:
    metas = [record["_meta"] for record in result.sheet.records]
    changes = Counter(meta.get("change") for meta in metas)
    parts = [f"{changes[c]} {c}" for c in ("new", "changed", "gone")] if since else []
    parts = parts or [f"{len(metas)} records"]
    parts += [f"{n} {mark}" for mark in ("stale", "suspect") if (n := sum(m[mark] for m in metas))]
    if result.withheld:
        parts.append(f"{result.withheld} suspect left out (see --suspect)")
    ending = f"as of run {result.run}" if result.run else "as nothing has been crawled yet"
    return f"{', '.join(parts)}, {ending}"
