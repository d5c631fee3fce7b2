"""This job crawls a site, judges the run, and only then lets its records take the file's place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from webmend.crawl.output import SHEETS, StreamFilter, is_a_stream, open_output
from webmend.crawl.reader import META
from webmend.crawl.run import crawl
from webmend.extract.fingerprints import ADVERT
from webmend.history.datasets.formats import WRITERS, Sheet
from webmend.history.ledger import Ledger
from webmend.history.retention import tidy_if_due
from webmend.history.spool import ordered, spooled
from webmend.history.suspects import HELD_RECORDS
from webmend.history.tables import Health, Run
from webmend.project import Project
from webmend.project.files import replacing
from webmend.repair.health import judge

HELD = f"""SELECT count(*) FILTER (rule != '{ADVERT}') AS suspect,
    count(*) FILTER (rule = '{ADVERT}') AS adverts FROM {HELD_RECORDS}"""
DELIVERED = f"""(
    SELECT * FROM items ANTI JOIN (FROM {HELD_RECORDS} WHERE NOT $2) USING (attempt, position)
    WHERE run IN $1::VARCHAR[] AND state = 'delivered' AND family NOT IN $3::VARCHAR[]
)"""
PLACE = "attempt, position, epoch_us(time) AS time"
AS_READ = f"SELECT {', '.join(META)}, record, {PLACE} FROM {DELIVERED}"
# These are what the pipelines made of the items, less those that they dropped or failed on.
AS_PIPED = f"""SELECT record, attempt, position, own.time
    FROM outputs JOIN (SELECT {PLACE} FROM {DELIVERED}) AS own USING (attempt, position)
    WHERE run IN $1::VARCHAR[] AND record IS NOT NULL"""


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
    [held], written = ledger.query(HELD, [run.run]), False
    if output and not stream:
        records = spooled(_records(project, run, suspect=suspect))
        # An empty file is news only from a crawl that saw the whole site, and found nothing wrong.
        is_sound = health.healthy and run.is_whole and not run.errors
        if written := bool(records) or is_sound:
            _write(output, project, run, records)
    tidy_if_due(project)
    return JudgedCrawl(run, health, held["suspect"], held["adverts"], written, bool(stream))


def _records(project: Project, run: Run, *, suspect: bool) -> Iterator[dict[str, Any]]:
    """Yield the run's records in the order of their pages."""
    schemas = {family.name: family.schema() for family in project.families(run.site)}
    unwanted = [name for name, schema in schemas.items() if not schema.deliver]
    sql = AS_PIPED if run.piped else AS_READ
    rows = Ledger(project.state).spool(sql, [run.run], suspect, unwanted)
    rows, wanted = ordered(rows, itemgetter("time", "attempt", "position")), StreamFilter(schemas)
    if run.piped:
        # A resumed crawl may have sent an item through the pipelines twice.
        for _, outputs in groupby(rows, itemgetter("attempt", "position")):
            yield [*outputs][-1]["record"]
    else:
        for row in (row for row in rows if wanted.is_new(row["family"], row["record"])):
            yield row["record"] | {"_meta": {name: row[name] for name in META}}


def _write(path: Path, project: Project, run: Run, records: Sequence[dict[str, Any]]) -> None:
    suffix = path.suffix.lower()
    wanted = (family for family in project.families(run.site) if family.schema().deliver)
    fields = {name: field for family in wanted for name, field in family.record_fields().items()}
    if run.piped and records:  # A pipeline may have taken fields out.
        fields = {name: one for name, one in fields.items() if any(name in r for r in records)}
    write = WRITERS[suffix[1:] if suffix in SHEETS else "jsonl"]
    with replacing(path.resolve()) as scratch:
        with scratch.open("wb") as file:
            write(Sheet(records, fields, META), file)
        if path.exists():
            scratch.chmod(path.stat().st_mode)
