"""Export the current records, or what has changed since a run."""

import sys
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path

from webmend.errors import UsageError
from webmend.history.datasets import Table, changes
from webmend.history.datasets.entries import Entries, Origin
from webmend.history.datasets.formats import WRITERS, Sheet
from webmend.history.datasets.runs import every_row
from webmend.history.ledger import Ledger
from webmend.history.spool import spooled
from webmend.history.tables import Run
from webmend.project import Project
from webmend.project.files import replacing
from webmend.repair.health import judge

UNJUDGED = """site IN ? AND mode IN ('crawl', 'refresh') AND state != 'running'
    AND run NOT IN (SELECT run FROM health)"""
SUFFIXES = {".ndjson": "jsonl"} | {f".{name}": name for name in WRITERS}


@dataclass(frozen=True)
class Export:
    sheet: Sheet
    withheld: int  # suspect records
    run: str | None  # the one that ended last, for the next export's `since`
    is_behind: bool = False  # whether later runs were left out, as the state is read-only


def export(
    project: Project, name: str | None, *, since: str | None = None, suspect: bool = False
) -> Export:
    table, ledger = Table.named(project, name), Ledger(project.state)
    ended = [r for r in ledger.rows(Run, "state != 'running'") if r.site in table.sites]
    moment = _end_of(ledger, since, ended) if since else None
    unjudged, until = ledger.rows(Run, UNJUDGED, table.sites or [""]), None
    if unjudged and not ledger.is_writable:
        # No verdict can be stored here, and without one nothing says which records are suspect.
        until = min(run.started for run in unjudged)
        ended = [run for run in ended if run.time <= until]
    for run in () if until else unjudged:
        judge(project, run)
    withheld = 0

    def entries() -> Entries:
        nonlocal withheld
        for identity, entry in table.entries(until):
            withheld += entry.origin.suspect and not suspect
            yield identity, entry

    meta = [field.name for field in fields(Origin)] + (["filled"] if table.dataset else [])
    if moment:
        records = spooled(changes(table, table.entries(moment), entries(), suspect=suspect))
        meta = ["change", "changes", *meta]
    else:
        records = spooled(table.record(e) for _, e in entries() if suspect or not e.origin.suspect)
    sheet = Sheet(records, table.fields, meta)
    return Export(sheet, withheld, ended[-1].run if ended else None, bool(until))


def format_for(output: Path | None, chosen: str | None) -> str:
    name = chosen or (SUFFIXES.get(output.suffix.lower()) if output else "jsonl")
    if name not in WRITERS:
        problem = f"there is no format '{chosen}'" if chosen else "has no suffix of a known format"
        fix = f"use one of {', '.join(WRITERS)}, as the suffix or with --format"
        raise UsageError(problem, fix, None if chosen else output)
    if name == "parquet" and not output and sys.stdout.isatty():
        raise UsageError("Parquet cannot be printed to a terminal", "add -o FILE.parquet")
    return name


def write(sheet: Sheet, output: Path | None, format_name: str) -> None:
    """Replace the output file atomically, or write to stdout if there is none."""
    writer = WRITERS[format_name]
    if not output:
        writer(sheet, sys.stdout.buffer)
    elif output.exists() and not output.is_file():  # A pipe or a device must not be replaced.
        with output.open("wb") as file:
            writer(sheet, file)
    else:
        with replacing(output.resolve()) as scratch, scratch.open("wb") as file:
            writer(sheet, file)


def _end_of(ledger: Ledger, run: str, ended: list[Run]) -> datetime:
    """Return when the run first ended, so that what it added after resuming counts as a change."""
    ends = [row for row in every_row(ledger, Run, "run", run) if row.state != "running"]
    if not ends:
        latest = ", ".join(row.run for row in ended[:-4:-1])
        fix = f"the latest are {latest}" if latest else "crawl first"
        raise UsageError(f"no run '{run}' has ended", fix)
    [kept] = ledger.query("SELECT count(*) AS n FROM items WHERE run = ?", run)
    if kept["n"] < ends[0].records:
        fix = "export everything, or keep more with retention.history_days in repair/policy.yaml"
        raise UsageError(f"the records of run {run} have expired", fix)
    return ends[0].time
