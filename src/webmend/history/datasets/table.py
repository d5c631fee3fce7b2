"""A table is what can be exported: a dataset, a site or a family."""

import operator
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any, Self

from webmend.errors import UsageError
from webmend.history.datasets.entries import Entries, Entry, RecordKey
from webmend.history.datasets.runs import Runs, current, last_sightings
from webmend.history.ledger import Ledger
from webmend.history.spool import Spool, grouped, spooled
from webmend.history.tables import Event, now
from webmend.project import Family, Project
from webmend.project.base import suggest
from webmend.project.datasets import Dataset, dataset_paths, load_dataset
from webmend.project.schema import Field


@dataclass(frozen=True)
class Table:
    """A table merges its families' records only if a dataset states their priority."""

    project: Project
    families: list[Family]
    dataset: Dataset | None = None

    @classmethod
    def named(cls, project: Project, name: str | None) -> Self:
        """Return the table of this name, or of every family of every site if there is no name."""
        families, datasets = _families(project), dataset_paths(project)
        sites = {*project.site_names(), *(family.site for family in families)}
        if name in datasets:
            if name in sites:
                raise UsageError(f"a site is also named '{name}'", "rename one", datasets[name])
            dataset = load_dataset(project, name)
            return cls(project, list(map(project.family, dataset.sources)), dataset)
        if name and name not in (known := {*datasets, *sites, *map(str, families)}):
            problem = f"there is no dataset, site or family with records called '{name}'"
            raise UsageError(problem, suggest(name, known))
        whole = [f for f in families if name in (None, f.site) and f.schema().deliver]
        return cls(project, whole + [f for f in families if name == str(f)])

    @cached_property
    def sites(self) -> list[str]:
        return list(dict.fromkeys(family.site for family in self.families))

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Return all families' fields. A field whose type differs between them becomes text."""
        fields: dict[str, Field] = {}
        for own in self._schemas.values():
            for name, field in own.items():
                first = fields.setdefault(name, field)
                if (first.type, first.many) != (field.type, field.many):
                    fields[name] = Field(type="text")
        return fields

    def fields_of(self, entry: Entry) -> dict[str, Field]:
        return (
            self.fields if self.dataset else self._schemas[entry.origin.site, entry.origin.family]
        )

    def record(self, entry: Entry, **meta: Any) -> dict[str, Any]:
        """Format a record as a crawl does, with the current fields and more in `_meta`."""
        values = {name: entry.values.get(name) for name in self.fields_of(entry)} or entry.values
        return values | {"_meta": entry.provenance() | meta}

    def entries(self, moment: datetime | None = None) -> Entries:
        """Return the entries, suspect ones included, as they are now or were known at `moment`."""
        ledger = Ledger(self.project.state)
        runs = {site: Runs(ledger, site, moment or now()) for site in self.sites}
        found = _suspects_last(
            (identity if self.dataset else (str(family), identity), entry)
            for family in self.families
            for identity, entry in current(
                runs[family.site], family.name, self.key_of(family), _withdrawn(family, moment)
            )
        )
        return self._merged(found) if self.dataset else found

    def _merged(self, entries: Entries) -> Entries:
        for (identity, winner), *others in grouped(spooled(entries), operator.itemgetter(0)):
            for _, other in others:
                winner = winner.filled_from(other, self.fields)
            yield identity, winner

    @cached_property
    def _schemas(self) -> dict[tuple[str, str], dict[str, Field]]:
        return {(family.site, family.name): family.record_fields() for family in self.families}

    def key_of(self, family: Family) -> RecordKey:
        if not self.dataset:
            return RecordKey(family.schema().key, family.schema().fields)
        names = self.dataset.key or self.project.family(self.dataset.sources[0]).schema().key
        return RecordKey(names, self.fields, self.dataset.match_case)


def needed_by_datasets(project: Project) -> tuple[list[str], list[str]]:
    """Return the runs that show which records are gone, and the attempts behind current ones."""
    ledger, everything = Ledger(project.state), Table.named(project, None)
    runs = {site: Runs(ledger, site, now()) for site in everything.sites}
    # A window's only crawl has missed nothing, or else a daily window would never expire.
    windows = ((one, window) for one in runs.values() for window in one.windows.values())
    full_crawls = (w.last_full_crawl for one, w in windows if w.crawls[1:] or not one.has_windows)
    # Each family is read alone, as a record that another source overrides may be needed later.
    tables = [Table(project, [family]) for family in everything.families]
    for name in dataset_paths(project):
        joined = Table.named(project, name)
        tables += [Table(project, [family], joined.dataset) for family in joined.families]
    attempts = {entry.origin.attempt for table in tables for _, entry in table.entries()}
    for table in tables:
        [family] = table.families
        attempts |= last_sightings(runs[family.site], family.name, table.key_of(family))
    return [run.run for run in full_crawls if run], list(attempts)


def _suspects_last(entries: Entries) -> Entries:
    suspects: Spool[tuple[Hashable, Entry]] = Spool()
    for identity, entry in entries:
        if entry.origin.suspect:
            suspects.append((identity, entry))
        else:
            yield identity, entry
    yield from suspects


def _families(project: Project) -> list[Family]:
    """Return the families that have a schema or records, as a Python spider needs no schema."""
    stored = Ledger(project.state).query("SELECT DISTINCT site, family FROM items")
    names = {(row["site"], row["family"]) for row in stored}
    names |= {(f.site, f.name) for f in project.families() if f.schema_path.exists()}
    return [Family(project, *name) for name in sorted(names)]


def _withdrawn(family: Family, moment: datetime | None) -> set[int]:
    """Return the selector versions that have been rolled back."""
    if not moment:
        return set(family.selectors.rollout().rolled_back)
    where = "kind = 'rolled_back' AND site = ? AND family = ? AND time <= ?"
    events = Ledger(family.project.state).rows(Event, where, family.site, family.name, moment)
    return {v for e in events for v in (e.detail or {}).get("selectors", {}).get("rolled_back", ())}


def changes(
    table: Table, before: Entries, after: Entries, *, suspect: bool = False
) -> Iterator[dict[str, Any]]:
    """Yield each new, changed or gone record, marked in `_meta`. Turning stale is no change.

    A suspect record is left out unless it is asked for. One that has become suspect is not gone.
    """
    known = ((key, "old", entry) for key, entry in before if suspect or not entry.origin.suspect)
    both = spooled(chain(((key, "new", entry) for key, entry in after), known))
    for group in grouped(both, operator.itemgetter(0)):
        sides = {side: entry for _, side, entry in group}
        if not (new := sides.get("new")):
            yield table.record(sides["old"], change="gone")
        elif new.origin.suspect and not suspect:
            continue
        elif not (old := sides.get("old")):
            yield table.record(new, change="new")
        elif differences := _differences(table, old, new):
            yield table.record(new, change="changed", changes=differences)


def _differences(table: Table, old: Entry, new: Entry) -> dict[str, dict[str, Any]]:
    fields = table.fields_of(new)
    return {
        name: {"old": old.values.get(name), "new": new.values.get(name)}
        for name in fields or old.values | new.values
        for same in [fields[name].kind.same if name in fields else operator.eq]
        if not same(old.values.get(name), new.values.get(name))
    }
