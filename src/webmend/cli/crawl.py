"""Commands that retrieve pages, extract records and export them."""

import atexit
import gc
import signal
from collections import Counter
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import (
    FamilyArgument,
    JsonOption,
    ProjectOption,
    catch_up,
    finish,
    open_project,
    print_json,
    print_table,
    say,
)
from webmend.errors import UsageError

if TYPE_CHECKING:
    from webmend.crawl.fetcher import Fetched
    from webmend.history.tables import Health, Run
    from webmend.operate.crawling import JudgedCrawl
    from webmend.operate.export import Export

app = typer.Typer()


@app.command()
def crawl(
    site: Annotated[str, typer.Argument(help="The name of a file in spiders/.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="A .jsonl, .csv or .parquet file; - for stdout."
        ),
    ] = None,
    argument: Annotated[
        list[str] | None,
        typer.Option("-a", "--arg", metavar="NAME=VALUE", help="Override one of the site's args."),
    ] = None,
    max_pages: Annotated[int | None, typer.Option(min=1, help="Stop after this many URLs.")] = None,
    max_seconds: Annotated[
        float | None, typer.Option(min=0.001, help="Stop after this many seconds.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Resume the last crawl, if it is unfinished.")
    ] = False,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Visit only the known records' pages, if changed.")
    ] = False,
    suspect: Annotated[
        bool, typer.Option("--suspect", help="Also write the records that are in doubt.")
    ] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Crawl a site, and judge the result. Exits 1 if it is unhealthy."""
    _tune_for_crawling()
    from webmend.operate.crawling import crawl_and_judge
    from webmend.repair.watched.output import watched_spiders

    streaming = output == Path("-")
    if streaming and as_json:
        raise UsageError("-o - and --json both write to standard output", "give -o a file")
    opened = open_project(project)
    catch_up(opened)
    if not opened.site_path(site).exists() and site in watched_spiders(opened):
        raise UsageError(f"'{site}' is a spider written in Python", f"run `scrapy crawl {site}`")
    gc.freeze()  # Imported objects are permanent, and a worker can then share their memory.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result = crawl_and_judge(
        opened,
        site,
        output=output,
        arguments=_read_arguments(argument or []),
        max_pages=max_pages,
        max_seconds=max_seconds,
        resume=resume,
        refresh=refresh,
        suspect=suspect,
        progress=lambda line: say(line, progress=True),
        may_fork=True,
    )
    run, health = result.run, result.health
    if as_json:
        held = {"suspect": result.suspect, "adverts": result.adverts}
        print_json(asdict(run) | held | {"healthy": health.healthy, "alarms": health.alarms or []})
    else:
        for line in _crawl_summary(run, health, _held_back(result, output, suspect=suspect)):
            say(line, progress=streaming)
    finish(healthy=health.healthy and run.state in ("complete", "limit") and not run.errors)


def _read_arguments(pairs: list[str]) -> dict[str, str]:
    arguments: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or name in arguments:
            problem = f"-a {name} is given twice" if equals else f"-a {name} has no value"
            raise UsageError(problem, f"write -a {name}=VALUE once")
        arguments[name] = value
    return arguments


def _tune_for_crawling() -> None:
    """Spare a process that runs one crawl the work that does not help it."""
    gc.set_threshold(50_000)  # A page's objects are freed with it, so few need collecting.
    atexit.register(gc.freeze)  # Nor does anything at the exit.
    # This module inspects the stack and all loaded modules, so it is quickest when it is first.
    import scrapy.core.downloader.contextfactory  # noqa: F401


def _held_back(result: "JudgedCrawl", output: Path | None, *, suspect: bool) -> list[str]:
    """Say how many records are in doubt, and what became of them and of the output."""
    fate = "included, as --suspect asks" if suspect else "held back"
    counts = {"records in doubt": result.suspect, "rows marked as adverts": result.adverts}
    lines = [f"{what.capitalize()}: {count}, {fate}." for what, count in counts.items() if count]
    if result.suspect and not suspect:
        site = result.run.site
        lines.append(
            f"`webmend export {site} --suspect` shows them. A repair or a dismissal releases them."
        )
        if result.streamed:
            lines.append("The stream left out only those that their own pages put in doubt.")
    if output and not (result.written or result.streamed):
        lines.append(f"No record is left, so nothing was written to {output}.")
    return lines


def _of_scrapys_parts(run: "Run") -> list[str]:
    facts = {
        "Pages from the HTTP cache: {}. They say nothing of the site's health.": run.cached,
        "Records dropped by the pipelines: {}.": run.dropped,
        "Errors in pipelines, feeds or other Scrapy components: {}. "
        f"`webmend export {run.site}` still has the records.": run.errors,
    }
    return [line.format(count) for line, count in facts.items() if count]


def _crawl_summary(run: "Run", health: "Health", held_back: list[str]) -> list[str]:
    counts = f"{run.pages} pages, {run.records} records, {run.quarantined} quarantined"
    lines = [f"{run.site}: {counts}, {run.failed} failed (run {run.run})"]
    if run.arguments:
        lines.append(f"Arguments: {', '.join(f'{n}={v}' for n, v in run.arguments.items())}")
    lines += [*(run.notes or []), *_of_scrapys_parts(run)]
    if run.state != "complete":
        lines.append(f"The crawl ended early ({run.state}): {run.reason}")
    if run.state in ("limit", "interrupted"):
        flags = "--refresh --resume" if run.mode == "refresh" else "--resume"
        lines.append(f"To continue, run `webmend crawl {run.site} {flags}`.")
    for alarm in health.alarms or []:
        target = (alarm.get("target") or "").lstrip(":")
        subject = " ".join(filter(None, (alarm.get("family"), target)))
        lines.append(f"Alarm: {subject or run.site}: {alarm['detail']}")
        lines += [f"  {url}" for url in (alarm.get("urls") or [])[:2]]
    lines += held_back
    if not health.healthy and run.mode == "refresh":
        lines.append(f"Unhealthy. Run `webmend crawl {run.site}`, then `webmend repair`.")
    elif not health.healthy:
        lines.append("Unhealthy. `webmend repair` looks for a fix.")
    elif run.state == "complete" and not run.cached:
        lines.append("Healthy.")
    return lines


@app.command()
def fetch(
    url: str,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use only this engine.")
    ] = None,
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
    page = fetched.valid_page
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


@app.command()
def export(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[SITE|SITE/FAMILY|DATASET]", help="By default, every site."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, or with -, stdout."),
    ] = None,
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="jsonl|csv|parquet", help="By default, FILE's suffix."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="RUN", help="Only the changes since this run.")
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
    say(_export_summary(result, since), progress=True)


def _export_summary(result: "Export", since: str | None) -> str:
    counts: Counter[str] = Counter()
    for meta in (record["_meta"] for record in result.sheet.records):
        counts.update([meta.get("change"), *(mark for mark in ("stale", "suspect") if meta[mark])])
    parts = [f"{counts[c]} {c}" for c in ("new", "changed", "gone")] if since else []
    parts = parts or [f"{len(result.sheet.records)} records"]
    parts += [f"{counts[mark]} {mark}" for mark in ("stale", "suspect") if counts[mark]]
    if result.withheld:
        parts.append(f"{result.withheld} suspect left out (see --suspect)")
    ending = f"as of run {result.run}" if result.run else "as nothing has been crawled yet"
    if result.is_behind:
        ending += "; later runs wait for `webmend status` where the state can be written"
    return f"{', '.join(parts)}, {ending}"


@app.command()
def extract(
    family: FamilyArgument,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A saved page.")],
    url: Annotated[str, typer.Option(help="The address that it was saved from.")],
    version: Annotated[int | None, typer.Option(min=1, help="By default, the stable one.")] = None,
    fetched_at: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="When it was fetched, for relative dates and `since` layouts.",
        ),
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a family's selectors on a saved page."""
    from webmend.operate.saved_page import extract_file

    result = extract_file(open_project(project).family(family), file, url, version, fetched_at)
    records = [record.plain() for record in result.records]
    problems = [problem.plain() for problem in result.problems]
    warnings = [w.plain() | {"warning": True} for r in result.records for w in r.warnings]
    if as_json:
        print_json({"records": records, "problems": problems + warnings, "links": result.links})
    else:
        rows = [(name, "null" if v is None else v) for r in records for name, v in r.items()]
        rows += [(f"follow:{name}", f"{len(found)} links") for name, found in result.links.items()]
        print_table(["field", "value"], rows)
        for label, found in (("problem", problems), ("warning", warnings)):
            for fault in found:
                say(f"{label}: {fault['field']}: {fault['reason']}")
    finish(healthy=not problems)
