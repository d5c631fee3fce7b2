"""`webmend crawl` and `webmend fetch`."""

import gc
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_json,
    say,
)

if TYPE_CHECKING:
    from webmend.crawl.fetcher import Fetched
    from webmend.history.tables import Health, Run

app = typer.Typer()


@app.command()
def crawl(
    site: Annotated[str, typer.Argument(help="The name of a file in spiders/.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="JSON Lines; - for standard output."),
    ] = None,
    max_pages: Annotated[int | None, typer.Option(min=1, help="Stop after so many URLs.")] = None,
    max_seconds: Annotated[
        float | None, typer.Option(min=0.001, help="Stop after so long.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the last crawl, if it is unfinished.")
    ] = False,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Visit only the known records' pages, if changed.")
    ] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Crawl a site, and judge the result. Exits 1 if it is unhealthy."""
    from dataclasses import asdict

    from webmend.crawl.run import crawl as run_crawl
    from webmend.errors import UsageError
    from webmend.history.retention import tidy_if_due
    from webmend.repair.health import judge
    from webmend.repair.watched.output import watched_spiders

    streaming = output == Path("-")
    if streaming and as_json:
        raise UsageError("-o - and --json both want standard output", "give -o a file")
    opened = open_project(project)
    if not opened.site_path(site).exists() and site in watched_spiders(opened):
        raise UsageError(f"'{site}' is a spider written in Python", f"run `scrapy crawl {site}`")
    _collect_garbage_rarely()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run = run_crawl(
        opened,
        site,
        output=output,
        max_pages=max_pages,
        max_seconds=max_seconds,
        resume=resume,
        refresh=refresh,
        progress=lambda line: say(line, progress=True),
    )
    health = judge(opened, run)
    tidy_if_due(opened)
    if as_json:
        print_json(asdict(run) | {"healthy": health.healthy, "alarms": health.alarms or []})
    else:
        for line in _summary(run, health):
            say(line, progress=streaming)
    finish(healthy=health.healthy and run.state in ("complete", "limit"))


def _collect_garbage_rarely() -> None:
    """What the imports made is here to stay, and a page's objects go when the page does."""
    gc.freeze()
    gc.set_threshold(20_000)


def _summary(run: "Run", health: "Health") -> list[str]:
    counts = f"{run.pages} pages, {run.records} records, {run.quarantined} quarantined"
    lines = [f"{run.site}: {counts}, {run.failed} failed (run {run.run})"]
    if run.state != "complete":
        lines.append(f"Ended early, {run.state}: {run.reason}")
    if run.state in ("limit", "interrupted"):
        flags = "--refresh --resume" if run.mode == "refresh" else "--resume"
        lines.append(f"Go on with `webmend crawl {run.site} {flags}`.")
    for alarm in health.alarms or []:
        target = (alarm.get("target") or "").lstrip(":")
        subject = " ".join(filter(None, (alarm.get("family"), target)))
        lines.append(f"Alarm: {subject or run.site}: {alarm['detail']}")
        lines += [f"  {url}" for url in (alarm.get("urls") or [])[:2]]
    if not health.healthy and run.mode == "refresh":
        lines.append(f"Unhealthy. Run `webmend crawl {run.site}`, then `webmend repair`.")
    elif not health.healthy:
        lines.append("Unhealthy. `webmend repair` looks for a fix.")
    elif run.state == "complete":
        lines.append("Healthy.")
    return lines


@app.command()
def fetch(
    url: str,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="Use only this one.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Save a valid page here.")
    ] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Also read the page with its family's selectors.")
    ] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Retrieve any URL. The content goes to standard output, its attempts to standard error."""
    from webmend.crawl.fetcher import fetch_once

    fetched, reading = fetch_once(project, url, engine=engine, read=record, save_to=output)
    page = fetched.page if fetched.outcome == "valid" else None
    result = fetched.plain()
    if reading:
        result |= {"records": reading.records, "problems": reading.visit.problems or []}
    if as_json:
        print_json(result | {"content": page.text if page and not output else None})
    else:
        _show_attempts(fetched)
        if reading:
            print_json({key: result[key] for key in ("records", "problems")})
        elif page and not output:
            say(page.text.replace("\r\n", "\n"))
    finish(healthy=bool(page) and not result.get("problems"))


def _show_attempts(fetched: "Fetched") -> None:
    for row in fetched.attempts:
        facts = f"status {row.status or 'none'}, {row.size} bytes, {row.seconds:.2f} s"
        say(f"{row.engine}: {row.outcome}: {row.reason} ({facts})", progress=True)
    if not fetched.attempts:
        say(f"{fetched.outcome}: {fetched.reason}", progress=True)
    for call in fetched.plain()["api_calls"]:
        say(f"  the page called {call['method']} {call['url']} ({call['status']})", progress=True)
