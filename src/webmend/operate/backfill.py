"""Recover quarantined records from their kept pages, offline and once only."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from webmend.crawl.reader import as_record
from webmend.extract import Extractor
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.pages import PageStore
from webmend.history.retention import HOLDS_RECORDS
from webmend.history.tables import Event, Item, Visit, now
from webmend.project import Family, Project
from webmend.project.files import write_atomically
from webmend.secrets import MASK

FAILED = f"site = ? AND family = ? AND page IS NOT NULL AND {HOLDS_RECORDS}"


def backfill(project: Project, site: str, output: Path | None = None) -> list[dict[str, Any]]:
    """Read failed pages again with the stable selectors. Returns the records, as a crawl does."""
    families = [family for family in project.families(site) if family.selectors.versions()]
    with lock(project.state, f"backfill-{site}"):
        items = [item for family in families for item in _recoverable(family)]
        # A page that failed in several crawls is one record, unless its values changed between.
        lines = {json.dumps(as_record(item), ensure_ascii=False): None for item in items}
        if (
            output
        ):  # The file is written first, so that a crash between the two writes loses nothing.
            _add_to(output, lines)
        if items:
            event = Event(kind="backfilled", reason=f"{len(lines)} records recovered", site=site)
            Ledger(project.state).add(*items, event)
    return [json.loads(line) for line in lines]


def _add_to(output: Path, lines: Iterable[str]) -> None:
    """Add new lines to the file. Its old ones stay, since no backfill recovers them again."""
    there = output.read_bytes().splitlines() if output.is_file() else []
    known = set(there)
    new = [line for line in map(str.encode, lines) if line not in known]
    write_atomically(output, b"".join(line + b"\n" for line in (*there, *new)))


def _recoverable(family: Family) -> Iterator[Item]:
    ledger, store = Ledger(family.project.state), PageStore(family.project.state)
    extractor, version = Extractor.of(family), family.selectors.rollout().stable
    out: dict[str, list[Item]] = defaultdict(list)
    where = f"state != 'quarantined' AND attempt IN (SELECT attempt FROM visits WHERE {FAILED})"
    for item in ledger.rows(Item, where, family.site, family.name):
        out[item.attempt].append(item)

    for visit in ledger.rows(Visit, FAILED, family.site, family.name):
        page = store.page_of(visit)
        records = extractor(page).records if page else []
        same_rows = len(records) == visit.records + visit.quarantined
        for position, record in enumerate(records):
            item = Item(
                time=visit.time,
                attempt=visit.attempt,
                run=visit.run,
                site=visit.site,
                family=visit.family,
                url=visit.url,
                version=version,
                position=position,
                state="recovered",
                recovered=now(),
                record=record.plain(),
            )
            key = extractor.schema.key
            # A value that was masked in the kept page is lost, so its record waits for a crawl.
            is_sound = not record.problems and MASK not in str(item.record)
            if is_sound and not any(_same(item, o, key, same_rows) for o in out[visit.attempt]):
                yield item


def _same(a: Item, b: Item, key: list[str], same_rows: bool) -> bool:
    """Return whether two readings of one page are the same record."""
    if same_rows and not key:
        return a.position == b.position
    return all(a.record.get(name) == b.record.get(name) for name in key or b.record)
