"""A JSON response is repaired by finding the known records in it, whatever its shape now is.

A path holds a field when it gives each of those records its recorded value. That is stronger
evidence than a key's name, and it is the only evidence for a position such as in `[lon, lat]`.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple, TypeVar

from webmend.extract.results import ROWS
from webmend.extract.select import json_items, select
from webmend.extract.values import read
from webmend.fieldtypes.values import plain
from webmend.learn.data_paths import SHORT_VALUE
from webmend.learn.json_shapes import ValuePath, row_paths, value_paths
from webmend.learn.names import affinity, currentness
from webmend.learn.targets import SearchScope, layout_of
from webmend.learn.tasks import Proposal, RepairTask
from webmend.page import Node, Page
from webmend.page.words import stems
from webmend.project.selectors import Selector

AGREEMENT = 0.8  # A path must give this share of the records their values, since some change.
# Short values can agree by chance, unless this many differ or this many records have them.
LEAST_VALUES, LEAST_RECORDS = 3, 8
SAMPLE, COMPARED, ROW_SETS, PAIRINGS = 15, 200, 30, 3  # These are cost limits.

T = TypeVar("T")


class Match(NamedTuple):
    selector: Selector
    agreement: float
    name_fit: float
    values: list[Any]  # in each scope that is compared


def match_records(task: RepairTask) -> Proposal:
    """Propose what the known records prove. A target with only a note is ambiguous."""
    pages = [page for page in task.changed if page.json is not None]
    if not pages or len(pages) < len(task.changed):
        return Proposal()
    tables = [table for table in _tables(task, pages) if table.is_recognised]
    if not tables:
        return Proposal()
    # Of equal tables the first wins: the rows in use, and then rows without their keys.
    best = max(tables, key=lambda table: (len(table.matches), len(table.paired)))
    has_new_rows = best.rows is not None and best.rows != layout_of(task.current, pages[0]).rows
    proposal = Proposal()
    if best.rows and (has_new_rows or ROWS in task.targets):
        proposal.selectors[ROWS] = best.rows
        proposal.notes[ROWS] = f"{len(best.paired)} known records are among these rows"
    for name, matches in best.matches.items():
        if ROWS not in proposal.selectors and name not in task.targets:
            continue
        if rival := _rival(matches):
            both = f"{matches[0].selector} and {rival.selector}"
            proposal.notes[name] = f"ambiguous: {both} give the known values, but differ elsewhere"
        else:
            proposal.selectors[name] = matches[0].selector
            proposal.notes[name] = "this path gives the known records their recorded values"
    return proposal


def without_shared_paths(task: RepairTask, proposal: Proposal) -> Proposal:
    """Withdraw a path that another field reads, unless its keys name this field better."""
    fields = task.current.schema.fields
    in_use = layout_of(task.current, task.changed[0]).fields if task.changed else {}
    taken = {n: s for n, s in in_use.items() if n not in task.targets} | proposal.selectors
    records = [record for example in task.known_good for record in example.records]
    notes = {}
    for name, other in permutations(taken.keys() & fields.keys(), 2):
        path = taken[name].json_
        if name not in proposal.selectors or not path or taken[name] != taken[other]:
            continue
        own, theirs = (len(stems(one) & stems(path)) for one in (name, other))
        if own <= theirs and any(record.get(name) != record.get(other) for record in records):
            notes[name] = f"ambiguous: the best selector, {taken[name]}, fits {other} as well"
    kept = {target: s for target, s in proposal.selectors.items() if target not in notes}
    return Proposal(kept, proposal.notes | notes)


def _rival(matches: Sequence[Match]) -> Match | None:
    best = matches[0]
    for other in matches[1:]:
        pairs = zip(best.values, other.values, strict=True)
        differs = any(a is not None and b is not None and a != b for a, b in pairs)
        if differs and other.agreement >= best.agreement and other.name_fit >= best.name_fit:
            return other
    return None


@dataclass(frozen=True)
class JsonTable:
    """A table is one reading of the changed pages as records, some of which are known."""

    task: RepairTask
    rows: Selector | None
    scopes: list[SearchScope]
    paths: list[ValuePath]

    @cached_property
    def paired(self) -> list[SearchScope]:
        return [scope for scope in self.scopes if scope.recorded]

    @cached_property
    def matches(self) -> dict[str, list[Match]]:
        found = {name: self._matches(name) for name in self.task.current.schema.fields}
        return {name: matches for name, matches in found.items() if matches}

    @property
    def is_recognised(self) -> bool:
        """Rows are paired by one field's values, so a second field has to confirm the pairing."""
        least = min(2, len(self.task.current.schema.fields)) if self.rows else 1
        return len(self.matches) >= least

    def _matches(self, name: str) -> list[Match]:
        """Return the selectors that give a field's recorded values, the best first."""
        field = self.task.current.schema.fields[name]
        known = [scope for scope in self.paired if name in scope.recorded]
        filled = _spread([s for s in known if s.recorded[name] not in (None, [])], SAMPLE)
        empty = _spread([s for s in known if s.recorded[name] in (None, [])], SAMPLE)
        if not self._is_telling(name, filled, empty):
            return []
        refused = [refusal.selector for refusal in self.task.refusals if refusal.target == name]
        found = []
        for path, selector in self._selectors(name):
            is_former = currentness(field, path.keys) < 0 <= currentness(field, [name])
            if is_former or selector in refused:
                continue
            if agreement := self._agreement(name, selector, filled, empty):
                values = [self._read(name, selector, s) for s in _spread(self.scopes, COMPARED)]
                found.append(Match(selector, agreement, affinity(name, field, path.keys), values))
        found.sort(key=lambda m: (-m.agreement, -m.name_fit, m.values.count(None)))
        return [] if found and self._may_have_changed(name, found[0], filled) else found

    def _is_telling(self, name: str, filled: list[SearchScope], empty: list[SearchScope]) -> bool:
        values = {str(scope.recorded[name]) for scope in filled}
        is_varied = len(values) + bool(empty) > 1 and len(filled) + len(empty) >= LEAST_RECORDS
        is_long = any(len(value) >= SHORT_VALUE for value in values)
        has_few = self.task.current.schema.fields[name].kind.has_few_values
        return bool(values) and (
            is_varied or len(values) >= LEAST_VALUES or (is_long and not has_few)
        )

    def _may_have_changed(self, name: str, best: Match, filled: list[SearchScope]) -> bool:
        """Tell whether a better-named path has new values, while this one keeps the former ones."""
        field = self.task.current.schema.fields[name]
        return field.kind.stability < 1 and any(
            affinity(name, field, path.keys) > best.name_fit
            and self._read(name, selector, filled[0]) is not None
            for path, selector in self._selectors(name)
        )

    def _selectors(self, name: str) -> Iterator[tuple[ValuePath, Selector]]:
        current = self.task.current
        olds = filter(None, (layout.fields.get(name) for layout in current.selectors.layouts))
        unit = current.schema.fields[name].kind.minor_unit
        readings = [(None, None), *((old.regex, old.scale) for old in olds), (None, unit)]
        for regex, scale in dict.fromkeys(readings):
            for path in sorted(self.paths, key=lambda one: (len(one.places), len(one.path))):
                yield path, Selector.model_construct(json_=path.path, regex=regex, scale=scale)

    def _agreement(
        self, name: str, selector: Selector, filled: list[SearchScope], empty: list[SearchScope]
    ) -> float:
        """Return the share of records that get their recorded value, or 0 if it is too low."""
        kind, misses = self.task.current.schema.fields[name].kind, 0
        for scope in (*filled, *empty):
            value, recorded = self._read(name, selector, scope), scope.recorded[name]
            if value is None or recorded in (None, []):
                misses += value is not None or recorded not in (None, [])
            else:
                misses += not kind.same(value, recorded)
            if len(filled) - misses < AGREEMENT * len(filled):
                return 0
        return 1 - misses / len(filled)

    def _read(self, name: str, selector: Selector, scope: SearchScope) -> Any:
        field = self.task.current.schema.fields[name]
        nodes = select(selector, scope.page, scope.row)
        if not nodes or (len(nodes) > 1 and not field.many):  # The first may be so by luck.
            return None
        return plain(read(nodes, field, scope.page, self.task.current.locale, selector.scale).value)


def _tables(task: RepairTask, pages: list[Page]) -> Iterator[JsonTable]:
    in_use = layout_of(task.current, pages[0]).rows
    if in_use is None:
        by_url = {e.page.url: e.records[0] for e in task.examples if len(e.records) == 1}
        scopes = [SearchScope(page, None, by_url.get(page.url, {})) for page in pages]
        yield JsonTable(task, None, scopes, value_paths([page.json for page in pages]))
        return
    refused = [refusal.selector for refusal in task.refusals if refusal.target == ROWS]
    found = dict.fromkeys(path for page in pages for path in row_paths(page.json)[:ROW_SETS])
    identities = _identities(task)
    for rows in dict.fromkeys([in_use, *(Selector.model_validate({"json": p}) for p in found)]):
        if rows in refused:
            continue
        nodes = [(page, node) for page in pages for node in select(rows, page)]
        paths = value_paths([node.data for _, node in _spread(nodes, COMPARED)])
        for records in _pairings([node for _, node in nodes], paths, identities):
            scopes = [SearchScope(*at, record) for at, record in zip(nodes, records, strict=True)]
            yield JsonTable(task, rows, scopes, paths)


def _identities(task: RepairTask) -> list[dict[str, Mapping[str, Any]]]:
    """Index the known records by each field, using the values that only one record has."""
    schema = task.current.schema
    known = reversed(task.known_records)
    records = {str([r.get(name) for name in schema.key or schema.fields]): r for r in known}
    indexes: list[dict[str, Mapping[str, Any]]] = []
    for name in dict.fromkeys([*schema.key, *schema.fields]):
        valued = [(str(r[name]), r) for r in records.values() if r.get(name) is not None]
        counts = Counter(text for text, _ in valued)
        indexes.append({text: record for text, record in valued if counts[text] == 1})
    return indexes


def _pairings(
    rows: list[Node], paths: list[ValuePath], identities: list[dict[str, Mapping[str, Any]]]
) -> list[list[Mapping[str, Any]]]:
    """Return the likeliest ways to give each row its known record, by one value that it holds."""
    found: dict[tuple[int, ...], list[Mapping[str, Any]]] = {}
    unknown: Mapping[str, Any] = {}
    for path in paths:
        texts = [" ".join(map(str, json_items(path.path, row.data))) for row in rows]
        for index in identities:
            records = [index.get(text, unknown) for text in texts]
            if any(records):
                found.setdefault(tuple(map(id, records)), records)
    return [found[ids] for ids in sorted(found, key=lambda ids: -len(set(ids)))[:PAIRINGS]]


def _spread(items: list[T], limit: int) -> list[T]:
    return items[:: 1 + len(items) // limit]
