"""A backfill recovers quarantined and suspect records from their kept pages, offline and once."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from webmend.crawl.output import STDOUT, require_json_lines
from webmend.crawl.reader import as_record, digest_of
from webmend.extract import Extraction, Extractor
from webmend.extract.fingerprints import (
    ADVERT,
    UsualFingerprints,
    fingerprints,
    layout_key,
    reading_of,
)
from webmend.history.baselines import baseline_of, usual_fingerprints
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.pages import PageStore
from webmend.history.retention import HOLDS_RECORDS
from webmend.history.spool import distinct, spooled
from webmend.history.suspects import CARRIED
from webmend.history.tables import Event, Health, Item, Run, Visit, now
from webmend.operate.recovered import pages_reread, recovered_item, with_crawled_rows
from webmend.operate.spider_backfill import CallbackRecovery
from webmend.page import Page
from webmend.project import Family, Project
from webmend.project.files import replacing
from webmend.project.schema import Carry
from webmend.project.selectors import Layout
from webmend.repair.health import alarms_of
from webmend.repair.health.shifts import ONE_VALUE, VALUES_SHIFTED
from webmend.repair.watched.output import callbacks_of, families_of
from webmend.secrets import MASK

# The same selectors would make the same of a page again, so each reads it only once.
UNTRIED = f"""site = $1 AND family = $2 AND {HOLDS_RECORDS} AND cached IS NOT true AND run NOT IN (
    SELECT run FROM events JOIN runs USING (run)
    WHERE kind = 'pages_reread' AND family = $2 AND detail ->> 'reader' = $3
        AND runs.state != 'running' AND events.time > runs.time
)"""

Values = dict[str, Any]


def backfill(project: Project, site: str, output: Path | None = None) -> Sequence[Values]:
    """Read kept pages again with today's selectors. Return the records, as a crawl writes them."""
    if output:
        require_json_lines(output)
    families = [family for family in families_of(project, site) if family.selectors.versions()]
    callbacks = callbacks_of(project, site)
    with lock(project.state, f"backfill-{site}"):
        recoveries: list[Recovery | CallbackRecovery] = list(map(Recovery, families))
        recoveries += map(CallbackRecovery, callbacks)
        items = spooled(item for recovery in recoveries for item in recovery.items())
        # A page that failed in several crawls is one record, unless its values changed between.
        wanted = {family.name for family in (*families, *callbacks) if family.schema().deliver}
        records = (as_record(item) for item in items if item.family in wanted)
        lines = distinct(json.dumps(record, ensure_ascii=False) for record in records)
        recovered = spooled(map(json.loads, lines))
        if output:  # This comes first, so that a crash between the two writes loses nothing.
            _add_to(output, lines)
        ledger = Ledger(project.state)
        ledger.add_many(items)
        if items:
            ledger.add(
                Event(kind="backfilled", reason=f"{len(lines)} records recovered", site=site)
            )
        if events := [event for recovery in recoveries for event in recovery.events()]:
            ledger.add(*events)
    return recovered


def _add_to(output: Path, lines: Iterable[str]) -> None:
    """What an earlier backfill wrote is not recovered again, so it stays in the file."""
    encoded = (line.encode(errors="replace") for line in lines)
    if output == STDOUT:
        sys.stdout.buffer.writelines(line + b"\n" for line in encoded)
        sys.stdout.buffer.flush()
        return
    there: Sequence[bytes] = []
    if output.is_file():
        with output.open("rb") as file:
            there = spooled(line.rstrip(b"\r\n") for line in file)
    new = distinct(encoded, beyond=there)
    with replacing(output) as scratch, scratch.open("wb") as file:
        file.writelines(line + b"\n" for line in chain(there, new))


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
    def visits(self) -> Sequence[Visit]:
        facts = (self.family.site, self.family.name, self._digest)
        return Ledger(self.family.project.state).visits(UNTRIED, *facts)

    def items(self) -> Iterator[Item]:
        schema = self.family.schema()
        for visit, rows in self._crawled(self.visits):
            version, records = self._joined(visit, rows)
            # Without a key, a record is known by its place if the rows are as many as they were.
            names = schema.key or (None if len(records) == visit.rows else schema.fields)
            delivered = (row for row in rows if row["state"] in ("delivered", "recovered"))
            seen = {_identity(row["record"], row["position"], names) for row in delivered}
            for position, values in enumerate(records):
                if values and _identity(values, position, names) not in seen:
                    yield recovered_item(visit, version, position, values)

    def events(self) -> Iterator[Event]:
        for run in dict.fromkeys(visit.run for visit in self.visits):
            reason = f"a backfill read its kept pages with v{self.versions[0]}"
            yield pages_reread(self.family, run, reason, self._digest)

    def _crawled(self, visits: Iterable[Visit]) -> Iterator[tuple[Visit, list[dict[str, Any]]]]:
        return ((visit, _judged(rows)) for visit, rows in with_crawled_rows(self.family, visits))

    def _joined(self, visit: Visit, rows: list[dict[str, Any]]) -> tuple[int, list[Values | None]]:
        """Read a page, and add the values that its records carry. Without those there is none."""
        version, records = self._read(visit, rows)
        if not (self._carry and any(records)):
            return version, records
        origin = visit.carried or {"link": visit.url}
        found = self._source._rows(visit.run)
        row = found.get((origin.get("attempt"), origin.get("position"))) or found.get(
            origin["link"]
        )
        carried = {name: row.get(name) for name in self._carry.fields} if row else None
        return version, [own | carried if own and carried else None for own in records]

    @cached_property
    def _rows(self) -> Callable[[str], dict[object, Values]]:
        """Give a run's sound rows: by their place if it delivered them, and else by their links.

        New selectors may find more rows, so a place of theirs says nothing of the crawl's.
        """

        def of(run: str) -> dict[object, Values]:
            ledger, facts = Ledger(self.family.project.state), (run, self.family.name)
            found: dict[object, Values] = {
                (row["attempt"], row["position"]): row["record"]
                for _, rows in self._crawled(ledger.visits("run = ? AND family = ?", *facts))
                for row in rows
                if row["state"] == "delivered"
            }
            holding = f"run = ? AND family = ? AND {HOLDS_RECORDS}"
            for visit, rows in self._crawled(ledger.visits(holding, *facts)):
                version, records = self._joined(visit, rows)
                if any(records) and (page := self._store.page_of(visit)):
                    extractor = self._extractors[version]
                    for link, position in extractor.positions(page, extractor(page)).items():
                        if row := records[position]:
                            found.setdefault(link, row)
            return found

        return cache(of)

    @cached_property
    def _carry(self) -> Carry | None:
        self.family.record_fields()
        return self.family.schema().carry

    @cached_property
    def _source(self) -> "Recovery":
        assert self._carry
        return Recovery(replace(self.family, name=self._carry.source))

    def _read(self, visit: Visit, rows: list[dict[str, Any]]) -> tuple[int, list[Values | None]]:
        """Return the first version that reads the whole page, or else the one that reads most."""
        is_silent = any(row["state"] == "suspect" for row in rows)
        # A silent break's selectors would pass their checks again. Only a new locale mends them.
        oldest = visit.version + (not self._dates) if is_silent else 0
        versions = [version for version in self.versions if version >= oldest]
        readings: list[tuple[int, list[Values | None]]] = []
        if not (versions and (page := self._store.page_of(visit))):
            return 0, []
        for version in versions:
            extraction = self._extractors[version](page)
            layout = self._extractors[version].selectors.layouts[extraction.layout or 0]
            is_new = not _agrees(extraction, rows, self._dates) and version == visit.version
            if is_silent and not (is_new or self._is_repaired(visit, layout)):
                continue
            # An old version that contradicts the crawl was made for another design.
            if version < visit.version and not _agrees(extraction, rows, layout.fields):
                continue
            readings.append((version, self._sound(visit, version, page, extraction)))
            if extraction.records and not any(one.problems for one in extraction.records):
                break
        return max(readings, key=lambda one: sum(map(bool, one[1])), default=(0, []))

    def _sound(
        self, visit: Visit, version: int, page: Page, extraction: Extraction
    ) -> list[Values | None]:
        """Return each record's values, or None where a crawl would not have delivered them."""
        extractor = self._extractors[version]
        if not extraction.records:
            return []
        key = layout_key(extractor.selectors.layouts[extraction.layout or 0])
        usual, found = self._usual(visit.run)[key], fingerprints(extractor, page, extraction)
        return [
            # A value that was masked in the kept page is not the value: it waits for a crawl.
            record.plain()
            if record.passes
            and MASK not in str(record.plain())
            and not any(usual.doubts(extractor, page, record, prints))
            else None
            for record, prints in zip(extraction.records, found, strict=True)
        ]

    def _is_repaired(self, visit: Visit, layout: Layout) -> bool:
        """Tell whether a layout reads anew the fields that only a whole run showed to be wrong."""
        former = self._layouts(visit.version)[visit.layout or 0 :]
        kept = {
            name
            for name in layout.fields
            if former and reading_of(layout, name) == reading_of(former[0], name)
        }
        return kept != set(layout.fields) and kept.isdisjoint(self._shifted.get(visit.run, ()))

    @cached_property
    def _dates(self) -> list[str]:
        return [n for n, field in self.family.schema().fields.items() if field.kind.needs_country]

    @cached_property
    def _shifted(self) -> dict[str, set[str]]:
        verdicts = Ledger(self.family.project.state).rows(Health, "site = ?", self.family.site)
        return {
            health.run: {
                alarm.target
                for alarm in alarms_of(health)
                if alarm.family == self.family.name and alarm.rule in (VALUES_SHIFTED, ONE_VALUE)
            }
            for health in verdicts
        }

    @cached_property
    def _layouts(self) -> Callable[[int], list[Layout]]:
        track = self.family.selectors
        return cache(lambda v: track.load(v).layouts if v in track.versions() else [])

    @cached_property
    def _usual(self) -> Callable[[str], dict[str, UsualFingerprints]]:
        """A run's pages are compared with what was usual when it started."""
        runs = Ledger(self.family.project.state).rows(Run, "site = ?", self.family.site)
        started, extractors = {r.run: r.started for r in runs}, list(self._extractors.values())

        def of(run: str) -> dict[str, UsualFingerprints]:
            baseline = baseline_of(self.family, started.get(run) or now())
            return usual_fingerprints(self.family, baseline, extractors)

        return cache(of)

    @cached_property
    def _store(self) -> PageStore:
        return PageStore(self.family.project.state)

    @cached_property
    def _extractors(self) -> dict[int, Extractor]:
        """An earlier version may name a field that the schema has since lost."""
        stable, track = Extractor.of(self.family), self.family.selectors
        return {v: replace(stable, selectors=track.load(v)) for v in self.versions}

    @cached_property
    def _digest(self) -> str:
        return digest_of(self.family, self.versions) + (self._source._digest if self._carry else "")


def _judged(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give a page's records the states that they have after the verdict."""

    def state(row: dict[str, Any]) -> str:
        if row["state"] != "delivered" or not row["rule"]:
            return str(row["state"])
        return str(row["rule"]) if row["rule"] in (ADVERT, CARRIED) else "suspect"

    return [row | {"state": state(row)} for row in rows]


def _agrees(extraction: Extraction, rows: list[dict[str, Any]], names: Iterable[str]) -> bool:
    """Tell whether a reading has every value that the crawl read for these fields."""
    read = {repr(pair) for record in extraction.records for pair in record.plain().items()}
    crawled = (row["record"] for row in rows if row["state"] != "recovered")
    values = ((name, one.get(name)) for one in crawled for name in names)
    return all(repr(pair) in read for pair in values if pair[1] is not None)


def _identity(record: dict[str, Any], position: int, names: Iterable[str] | None) -> object:
    return position if names is None else repr([record.get(name) for name in names])
