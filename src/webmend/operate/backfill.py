"""A backfill recovers quarantined and suspect records from their kept pages, offline and once."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from webmend.crawl.reader import as_record, digest_of
from webmend.extract import Extractor, Record
from webmend.extract.fingerprints import ADVERT
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.pages import PageStore
from webmend.history.retention import HOLDS_RECORDS
from webmend.history.suspects import held_back
from webmend.history.tables import Event, Item, Visit, now
from webmend.project import Family, Project
from webmend.project.files import write_atomically
from webmend.secrets import MASK

# The same selectors would make the same of a page again, so each reads it only once.
UNTRIED = f"""site = $1 AND family = $2 AND {HOLDS_RECORDS} AND run NOT IN (
    SELECT run FROM events JOIN runs USING (run)
    WHERE kind = 'pages_reread' AND family = $2 AND detail ->> 'reader' = $3
        AND runs.state != 'running' AND events.time > runs.time
)"""
KNOWN = """SELECT attempt, position, record, state FROM items
    WHERE state != 'quarantined' AND attempt IN (SELECT unnest(?::VARCHAR[]))"""


def backfill(project: Project, site: str, output: Path | None = None) -> list[dict[str, Any]]:
    """Read kept pages again with today's selectors. Return the records, as a crawl writes them."""
    families = [family for family in project.families(site) if family.selectors.versions()]
    with lock(project.state, f"backfill-{site}"):
        recoveries = list(map(Recovery, families))
        items = [item for recovery in recoveries for item in recovery.items()]
        # A page that failed in several crawls is one record, unless its values changed between.
        lines = {json.dumps(as_record(item), ensure_ascii=False): None for item in items}
        if output:  # This comes first, so that a crash between the two writes loses nothing.
            _add_to(output, lines)
        ledger = Ledger(project.state)
        if items:
            ledger.add(
                *items,
                Event(kind="backfilled", reason=f"{len(lines)} records recovered", site=site),
            )
        if events := [event for recovery in recoveries for event in recovery.events()]:
            ledger.add(*events)
    return [json.loads(line) for line in lines]


def _add_to(output: Path, lines: Iterable[str]) -> None:
    """What an earlier backfill wrote is not recovered again, so it stays in the file."""
    there = output.read_bytes().splitlines() if output.is_file() else []
    known = set(there)
    new = [line for line in map(str.encode, lines) if line not in known]
    write_atomically(output, b"".join(line + b"\n" for line in (*there, *new)))


@dataclass(frozen=True)
class Recovery:
    """This recovers one family's records."""

    family: Family

    @cached_property
    def versions(self) -> list[int]:
        """List the stable version, and then those before it, for a design that has since gone."""
        rollout, written = self.family.selectors.rollout(), self.family.selectors.versions()
        earlier = (v for v in reversed(rollout.previous) if v not in rollout.rolled_back)
        return [v for v in dict.fromkeys([rollout.stable, *earlier]) if v in written]

    @cached_property
    def visits(self) -> list[Visit]:
        facts = (self.family.site, self.family.name, self._digest)
        return Ledger(self.family.project.state).rows(Visit, UNTRIED, *facts, without=["frontier"])

    def items(self) -> Iterator[Item]:
        state, schema = self.family.project.state, self.family.schema()
        known: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in (
            Ledger(state).query(KNOWN, [v.attempt for v in self.visits]) if self.visits else ()
        ):
            known[row["attempt"]].append(row)
        store, held = PageStore(state), held_back(Ledger(state), list({v.run for v in self.visits}))
        for visit in self.visits:
            rules = [
                r["state"] == "delivered" and held.get((visit.attempt, r["position"]))
                for r in known[visit.attempt]
            ]
            delivered = [
                row for row, rule in zip(known[visit.attempt], rules, strict=True) if not rule
            ]
            is_silent = any(rule and rule != ADVERT for rule in rules)
            version, records = self._read(store, visit, is_silent=is_silent)
            # Without a key, a record is known by its place if the rows are as many as they were.
            names = schema.key or (None if len(records) == visit.rows else schema.fields)
            seen = {_identity(row["record"], row["position"], names) for row in delivered}
            for position, record in enumerate(records):
                values = record.plain()
                # A value that was masked in the kept page is not the value: it waits for a crawl.
                is_sound = record.passes and MASK not in str(values)
                if is_sound and _identity(values, position, names) not in seen:
                    yield _recovered(visit, version, position, values)

    def events(self) -> Iterator[Event]:
        for run in dict.fromkeys(visit.run for visit in self.visits):
            yield Event(
                kind="pages_reread",
                reason=f"a backfill read its kept pages with v{self.versions[0]}",
                site=self.family.site,
                family=self.family.name,
                run=run,
                detail={"reader": self._digest},
            )

    def _read(self, store: PageStore, visit: Visit, *, is_silent: bool) -> tuple[int, list[Record]]:
        """Return the first version that reads the whole page, or else the one that reads most.

        The selectors of a silent break would pass their checks again, so only later ones may try.
        """
        versions = [v for v in self.versions if v > visit.version or not is_silent]
        readings: list[tuple[int, list[Record]]] = []
        page = store.page_of(visit) if versions else None
        for version in versions:
            records = self._extractors[version](page).records if page else []
            readings.append((version, records))
            if records and not any(record.problems for record in records):
                break
        return max(readings, key=lambda one: sum(r.passes for r in one[1]), default=(0, []))

    @cached_property
    def _extractors(self) -> dict[int, Extractor]:
        """An earlier version may name a field that the schema has since lost."""
        stable, track = Extractor.of(self.family), self.family.selectors
        return {v: replace(stable, selectors=track.load(v)) for v in self.versions}

    @cached_property
    def _digest(self) -> str:
        return digest_of(self.family, self.versions)


def _identity(record: dict[str, Any], position: int, names: Iterable[str] | None) -> object:
    return position if names is None else repr([record.get(name) for name in names])


def _recovered(visit: Visit, version: int, position: int, record: dict[str, Any]) -> Item:
    origin = {
        name: getattr(visit, name) for name in ("time", "attempt", "run", "site", "family", "url")
    }
    return Item(
        **origin,
        version=version,
        position=position,
        state="recovered",
        recovered=now(),
        record=record,
    )
