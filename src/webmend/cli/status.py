"""The fleet at a glance."""

from itertools import groupby

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_json,
    print_table,
    say,
)

app = typer.Typer()


@app.command()
def status(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show every site, and what needs attention. Exits 1 if anything does."""
    from dataclasses import asdict

    from webmend.operate.loop import end_mended
    from webmend.operate.status import status

    end_mended(opened := open_project(project))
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
