"""This job crawls a site, judges the run, and only then lets its records take the file's place."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from webmend.crawl.output import RecordWriter, is_a_stream, open_output
from webmend.crawl.run import crawl
from webmend.extract.fingerprints import ADVERT
from webmend.history.ledger import Ledger
from webmend.history.retention import tidy_if_due
from webmend.history.suspects import held_back
from webmend.history.tables import Health, Item, Run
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
        open_output(output).close()  # A wrong path is refused before the crawl, not after it.
    run = crawl(project, site, output=stream, suspect=suspect, **options)
    health, ledger = judge(project, run), Ledger(project.state)
    held, written = held_back(ledger, [run.run]), False
    if output and not stream:
        delivered = ledger.rows(
            Item, "run = ? AND state = 'delivered'", run.run, without=["fingerprints"]
        )
        unwanted = {family.name for family in project.families(site) if not family.schema().deliver}
        delivered = [item for item in delivered if item.family not in unwanted]
        items = [item for item in delivered if suspect or (item.attempt, item.position) not in held]
        # An empty file is news only from a crawl that saw the whole site, and found nothing wrong.
        if written := bool(items) or (health.healthy and run.state == "complete"):
            _write(output.resolve(), project, site, items)
    tidy_if_due(project)
    adverts = sum(rule == ADVERT for rule in held.values())
    return JudgedCrawl(run, health, len(held) - adverts, adverts, written, bool(stream))


def _write(path: Path, project: Project, site: str, items: list[Item]) -> None:
    schemas = {family.name: family.schema() for family in project.families(site)}
    with replacing(path) as scratch:
        writer = RecordWriter(scratch, schemas, suspect=True)
        writer.write(sorted(items, key=lambda item: (item.time, item.attempt, item.position)))
        writer.close(keep_old=False)
        if path.exists():
            scratch.chmod(path.stat().st_mode)
