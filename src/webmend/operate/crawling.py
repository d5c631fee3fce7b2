"""This job crawls a site, judges the run, and only then lets its records take the file's place."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from webmend.crawl.output import SHEETS, StreamFilter, is_a_stream, open_output, records_in
from webmend.crawl.run import crawl
from webmend.extract.fingerprints import ADVERT
from webmend.history.datasets.formats import WRITERS, Sheet
from webmend.history.ledger import Ledger
from webmend.history.retention import tidy_if_due
from webmend.history.suspects import held_back
from webmend.history.tables import Health, Item, Output, Row, Run
from webmend.project import Project
from webmend.project.files import replacing
from webmend.repair.health import judge


@dataclass(frozen=True)
class JudgedCrawl:
    run: Run
    health: Health
    suspect: int  # records whose values are in doubt
    adverts: int
    written: bool  # whether the output file was replaced
    streamed: bool


def crawl_and_judge(
    project: Project,
    site: str,
    output: Path | None = None,
    *,
    suspect: bool = False,
    **options: Any,
) -> JudgedCrawl:
    """Crawl a site. With `suspect`, the output includes the records that would be held back."""
    stream = output if output and is_a_stream(output) else None
    if output and not stream:
        project.site(site)
        is_new = not output.exists()
        open_output(output).close()  # A wrong path is refused before the crawl, not after it.
        if is_new and output.suffix.lower() in SHEETS:
            output.resolve().unlink()  # An empty file is no valid table.
    run = crawl(project, site, output=stream, suspect=suspect, **options)
    health, ledger = judge(project, run), Ledger(project.state)
    held, written = held_back(ledger, [run.run]), False
    if output and not stream:
        delivered = ledger.rows(
            Item, "run = ? AND state = 'delivered'", run.run, without=["fingerprints"]
        )
        unwanted = {family.name for family in project.families(site) if not family.schema().deliver}
        delivered = [item for item in delivered if item.family not in unwanted]
        delivered.sort(key=lambda item: (item.time, item.attempt, item.position))
        items = [item for item in delivered if suspect or (item.attempt, item.position) not in held]
        rows = _as_piped(ledger, run, items) if run.piped else items
        # An empty file is news only from a crawl that saw the whole site, and found nothing wrong.
        is_sound = health.healthy and run.is_whole and not run.errors
        if written := bool(rows) or is_sound:
            _write(output, project, run, rows)
    tidy_if_due(project)
    adverts = sum(rule == ADVERT for rule in held.values())
    return JudgedCrawl(run, health, len(held) - adverts, adverts, written, bool(stream))


def _as_piped(ledger: Ledger, run: Run, items: list[Item]) -> list[Output]:
    """Return what the pipelines made of these items, less those that they dropped or failed on."""
    outputs = ledger.rows(Output, "run = ?", run.run)
    kept = {(one.attempt, one.position): one for one in outputs if one.record is not None}
    return [kept[place] for item in items if (place := (item.attempt, item.position)) in kept]


def _write(path: Path, project: Project, run: Run, rows: Sequence[Row]) -> None:
    families, suffix = project.families(run.site), path.suffix.lower()
    schemas = {family.name: family.schema() for family in families}
    records = records_in(rows, None if run.piped else StreamFilter(schemas, suspect=True))
    wanted = (family for family in families if schemas[family.name].deliver)
    fields = {name: field for family in wanted for name, field in family.record_fields().items()}
    if run.piped and records:  # A pipeline may have taken fields out.
        fields = {name: one for name, one in fields.items() if any(name in r for r in records)}
    write = WRITERS[suffix[1:] if suffix in SHEETS else "jsonl"]
    with replacing(path.resolve()) as scratch:
        with scratch.open("wb") as file:
            write(Sheet(records, fields, ["url", "family", "version"]), file)
        if path.exists():
            scratch.chmod(path.stat().st_mode)
