"""Recovering quarantined records from their kept pages: offline, and once only."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from webmend.extract import Extractor
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.pages import PageStore
from webmend.history.tables import Event, Item, Visit, now
from webmend.project import Family, Project
from webmend.project.files import write_atomically
from webmend.project.secrets import MASK

FAILED = "site = ? AND family = ? AND page IS NOT NULL AND json_array_length(problems) > 0"


def backfill(project: Project, site: str, output: Path | None = None) -> list[dict[str, Any]]:
    """Read failed pages again with the stable selectors. Returns the records, as a crawl does."""
    families = [family for family in project.families(site) if family.selectors.versions()]
    with lock(project.state, f"backfill-{site}"):
        items = [item for family in families for item in _recoverable(family)]
        # A page that failed in several crawls is one record, unless its values changed between.
        lines = {json.dumps(_as_output(item), ensure_ascii=False): None for item in items}
        if output:  # first, so that a crash between the two writes loses nothing
            write_atomically(output, "".join(f"{line}\n" for line in lines).encode())
        if items:
            event = Event(kind="backfilled", reason=f"{len(lines)} records recovered", site=site)
            Ledger(project.state).add(*items, event)
    return [json.loads(line) for line in lines]


def _recoverable(family: Family) -> Iterator[Item]:
    ledger, store = Ledger(family.project.state), PageStore(family.project.state)
    extractor, version = Extractor.of(family), family.selectors.rollout().stable
    out: dict[str, list[Item]] = defaultdict(list)
    where = f"state != 'quarantined' AND attempt IN (SELECT attempt FROM visits WHERE {FAILED})"
    for item in ledger.rows(Item, where, family.site, family.name):
        out[item.attempt].append(item)

    for visit in ledger.rows(Visit, FAILED, family.site, family.name):
        page = store.page_of(visit)
        for position, record in enumerate(extractor(page).records if page else ()):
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
            # A value that was masked in the kept page is not the value: it waits for a crawl.
            is_sound = not record.problems and MASK not in str(item.record)
            if is_sound and not any(_same(item, o, key) for o in out[visit.attempt]):
                yield item


def _same(a: Item, b: Item, key: list[str]) -> bool:
    """Whether two readings of one page are the same record."""
    if key:
        return all(a.record.get(name) == b.record.get(name) for name in key)
    return a.position == b.position


def _as_output(item: Item) -> dict[str, Any]:
    meta = {"url": item.url, "family": item.family, "version": item.version}
    return {**item.record, "_meta": meta}
