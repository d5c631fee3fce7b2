"""These checks find values that have lost their meaning, by what the same records held before."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from webmend.extract import Extractor, Record
from webmend.extract.fingerprints import Fingerprint
from webmend.extract.values import read
from webmend.fieldtypes.checks import doubts
from webmend.history.cases import Alarm
from webmend.history.spool import Selection, distinct, spooled, where
from webmend.page import Node, Page
from webmend.page.embedded import documents_of, leaves
from webmend.page.text import lines_of, text_of
from webmend.page.words import phrase
from webmend.project.policy import Thresholds
from webmend.project.schema import Field, Schema
from webmend.repair.health.comparison import Comparison, RecordPair
from webmend.repair.run_data import FamilyRunData, parse_fingerprints

VALUES_SHIFTED, ONE_VALUE = "values_shifted", "one_value"
DISTINCT = 0.9  # A field with so many values for each record tells records apart.
INSPECTED = 8  # This many changed records are looked up on their pages.


@dataclass(frozen=True)
class FieldChanges:
    """These are the known records that had a value in one field, and have no excuse to lack it."""

    filled: Sequence[RecordPair]
    poorer: Sequence[RecordPair]  # those that have lost it, or half of its items
    changed: Sequence[RecordPair]  # those that have another


def value_shifts(
    now: FamilyRunData,
    before: FamilyRunData,
    pairs: Sequence[RecordPair],
    limits: Thresholds,
    *,
    is_other_window: bool = False,
) -> Iterator[Alarm]:
    # A reviewed selector may read other values on purpose.
    unchanged = [name for name in now.schema.fields if now.reads_like(before, name)]
    yield from _traded(now, unchanged, pairs, limits)
    for name, changes in _by_field(now.schema, pairs).items():
        field, filled, changed = now.schema.fields[name], changes.filled, changes.changed
        if len(filled) >= limits.min_records:
            yield from _lost(now, name, changes, limits)
        yield from _one_value(now, before, name, filled, limits, is_other_window=is_other_window)
        if name in unchanged and not field.many and _is_widespread(changed, filled, limits):
            urls, share = (p.url for p in changed), f"{len(changed)} of {len(filled)} records"
            if how := field.kind.shift(spooled((p.before[name], p.after[name]) for p in changed)):
                yield now.alarm(name, VALUES_SHIFTED, f"{share} changed {how}", urls)
            elif field.kind.is_text and _former_text_still_shows(now, name, changed):
                detail = f"{share} changed, though their former values are still on their pages"
                yield now.alarm(name, VALUES_SHIFTED, detail, urls)


def _by_field(schema: Schema, pairs: Sequence[RecordPair]) -> dict[str, FieldChanges]:
    """Sort the pairs out for all fields at once, since each pass may read them from disk."""
    found = {name: (array("q"), array("q"), array("q")) for name in schema.fields}
    for at, pair in enumerate(pairs):
        for name, (filled, poorer, changed) in found.items():
            if pair.before.get(name) is None or _excused(schema, schema.fields[name], pair):
                continue
            filled.append(at)
            if _is_poorer(schema, name, pair):
                poorer.append(at)
            if _has_changed(pair, name):
                changed.append(at)
    return {
        name: FieldChanges(*(Selection(pairs, positions) for positions in lists))
        for name, lists in found.items()
    }


def displaced_values(comparison: Comparison) -> Iterator[Alarm]:
    """Find fields that changed while their former values moved to a new key or another column."""
    now, limits = comparison.now, comparison.limits
    differing = where(comparison.pairs, lambda pair: pair.before != pair.after)
    for name, field in now.schema.fields.items():
        if not now.reads_like(comparison.before, name):
            continue
        changed = spooled(p for p in _changed(name, differing) if not _is_labelled(p, name))
        moved = spooled(p for p in changed if "place" in comparison.novelties(p.item, name))
        if field.many or not (
            comparison.is_many(p.url for p in moved)
            or _is_widespread(changed, comparison.pairs, limits)
        ):
            continue
        sample = where(moved or changed, lambda p: p.item["version"] == now.version)[:INSPECTED]
        visits = (
            now.visits[url] for url in dict.fromkeys(p.url for p in sample) if url in now.visits
        )
        pages = {page.url: (page, read.records) for page, read in comparison.read(visits)}
        places = [
            _new_place(comparison, page, records[pair.item["position"]], name, pair.before[name])
            for pair in sample
            for page, records in [pages.get(pair.url, (None, []))]
            if page and pair.item["position"] < len(records)
        ]
        # One value may stand there by chance, as a small number does. Most, in one place, do not.
        place = max(filter(None, places), key=places.count, default="")
        if place and places.count(place) > max(len(places) / 2, len(now.items) > 1):
            detail = f"{len(changed)} records changed, and their former values now stand {place}"
            yield now.alarm(name, VALUES_SHIFTED, detail, (pair.url for pair in moved or changed))


def _new_place(comparison: Comparison, page: Page, record: Record, name: str, former: Any) -> str:
    """Say where a record now shows a field's former value, unless it shows it as a former one."""
    field, locale = comparison.now.schema.fields[name], comparison.extractor.locale
    row, own = record.row, record.values[name].nodes[:1]

    def holds(node: Node) -> bool:
        return field.kind.same(read([node], field, page, locale).value, former)

    if own and own[0].data is not None:
        known = {
            _keys(path)[-2:]
            for p, _ in comparison.former_pages
            for d in documents_of(p)
            for path, _ in leaves(d.data)
        }
        known |= {keys[-1:] for keys in known}
        documents = [row.data] if row else [document.data for document in documents_of(page)]
        for keys, value in ((_keys(path), v) for data in documents for path, v in leaves(data)):
            is_new = (
                keys
                and keys[-2:] not in known
                and field.kind.currentness(phrase(" ".join(keys))) >= 0
            )
            if is_new and holds(Node(None, str(value), data=value)):
                return f"under the new key {'.'.join(keys)}"
    elif row and row.element is not None and row.element.tag == "tr":
        others = [node.element for n, v in record.values.items() if n != name for node in v.nodes]
        for column, cell in enumerate(row.element.iterchildren("td"), 1):
            is_unread = not any(element in others for element in cell.iter())
            if (
                is_unread
                and holds(Node(cell))
                and not doubts(read([Node(cell)], field, page, locale), field, page, row=row)
            ):
                return f"in column {column}"
    return ""


def _fingerprints(pair: RecordPair, name: str) -> list[Fingerprint]:
    items = (pair.item, pair.former)
    return [
        Fingerprint(*parse_fingerprints(item.get("fingerprints")).get(name, ())) for item in items
    ]


def _is_labelled(pair: RecordPair, name: str) -> bool:
    """A value that keeps its label keeps its meaning, though a history shows its former one too."""
    now, before = _fingerprints(pair, name)
    return now.label == before.label != ""


def _stands_still(pair: RecordPair, name: str) -> bool:
    now, before = _fingerprints(pair, name)
    return now.place == before.place != "" and now.label == before.label


def _keys(path: Sequence[str | int]) -> tuple[str, ...]:
    return tuple(step for step in path if isinstance(step, str))


def _has_changed(pair: RecordPair, name: str) -> bool:
    old, new = pair.before.get(name), pair.after.get(name)
    return None not in (old, new) and old != new


def _changed(name: str, pairs: Sequence[RecordPair]) -> Sequence[RecordPair]:
    return where(pairs, lambda pair: _has_changed(pair, name))


def _is_widespread(
    changed: Sequence[RecordPair], pairs: Sequence[RecordPair], limits: Thresholds
) -> bool:
    return len(pairs) >= limits.min_records and len(changed) > limits.changed_share * len(pairs)


def _traded(
    now: FamilyRunData, names: list[str], pairs: Sequence[RecordPair], limits: Thresholds
) -> Iterator[Alarm]:
    """Find two fields that each hold what the other held, such as latitude and longitude."""
    differing = where(pairs, lambda pair: pair.before != pair.after)
    for a, b, either, traded in _trades(names, differing):
        # Two small counts trade by chance, as those of open and closed issues do.
        is_rich = not now.schema.fields[a].kind.has_few_values
        is_rich = is_rich and all(len(str(pair.after[a])) > 3 for pair in traded)
        least = max(2, min(limits.failing_share * len(pairs), limits.failing_count))
        if len(traded) >= min(least, len(pairs) or 1) and (
            is_rich or 2 * len(traded) > len(either)
        ):
            for name, other in ((a, b), (b, a)):
                detail = (
                    f"{len(traded)} of {len(pairs)} records have traded this value with {other}"
                )
                yield now.alarm(name, VALUES_SHIFTED, detail, (pair.url for pair in traded))


def _trades(
    names: list[str], pairs: Sequence[RecordPair]
) -> Iterator[tuple[str, str, Sequence[RecordPair], Sequence[RecordPair]]]:
    """Yield each two fields, the pairs where the first changed, and those where they traded."""
    for number, a in enumerate(names[:-1], 1):
        changed, traded = _changed(a, pairs), {b: array("q") for b in names[number:]}
        for at, p in enumerate(changed):
            new, old = str(p.after[a]), str(p.before[a])
            for b, positions in traded.items():
                if new == str(p.before.get(b)) and old == str(p.after.get(b)):
                    positions.append(at)
        yield from ((a, b, changed, Selection(changed, found)) for b, found in traded.items())


def _excused(schema: Schema, field: Field, pair: RecordPair) -> bool:
    """A product that has sold out may lose its price, and whatever else the schema allows."""
    if not isinstance(field.required, bool):
        return not field.required_in(pair.after)
    return schema.is_excused(pair.after) and not schema.is_excused(pair.before)


def _is_poorer(schema: Schema, name: str, pair: RecordPair) -> bool:
    def size(value: Any) -> int:
        return len(value) if isinstance(value, list) else int(value is not None)

    is_halved = size(pair.after.get(name)) * 2 <= size(pair.before.get(name))
    return is_halved and not schema.has_moved(name, pair.before, pair.after)


def _lost(
    now: FamilyRunData, name: str, changes: FieldChanges, limits: Thresholds
) -> Iterator[Alarm]:
    poorer, pairs = changes.poorer, changes.filled
    if len(poorer) > limits.lost_share * len(pairs) and not _is_explained(now, name, poorer):
        detail = f"{len(poorer)} of {len(pairs)} records have lost what they had in the baseline"
        yield now.alarm(name, "fill_dropped", detail, (pair.url for pair in poorer))


def _is_explained(now: FamilyRunData, name: str, pairs: Sequence[RecordPair]) -> bool:
    """Tell whether the records say why they lack a value, as one that has sold out does."""
    kind = now.schema.fields[name].kind
    if not kind.is_excusable or now.family.is_watched:
        return False
    extractor = Extractor.of(now.family, now.version)

    def says_why(pair: RecordPair) -> bool:
        page = now.page(now.visits[pair.url]) if pair.url in now.visits else None
        records = extractor(page).records[pair.item["position"] :] if page else []
        if not (page and records) or page.json is not None:
            return False
        lines = lines_of(records[0].row or Node(page.root)).splitlines()
        return kind.is_excused_by(lines, pair.before[name])

    return all(map(says_why, pairs[:INSPECTED]))


def _former_text_still_shows(now: FamilyRunData, name: str, pairs: Sequence[RecordPair]) -> bool:
    """If it does, the site has not changed the value: the selector has moved to another node."""
    alone = (
        p
        for p in pairs
        if now.has_page(p.url)
        if not (now.has_rows(p.url) or _is_labelled(p, name))
    )
    shown = [
        str(pair.before[name]) not in str(pair.after[name])
        and str(pair.before[name]) in text_of(Node(page.root))
        for pair in islice(alone, INSPECTED)
        if (page := now.page(now.visits[pair.url])) and page.json is None
    ]
    return sum(shown) * 2 > len(shown)


def _one_value(
    now: FamilyRunData,
    before: FamilyRunData,
    name: str,
    pairs: Sequence[RecordPair],
    limits: Thresholds,
    *,
    is_other_window: bool,
) -> Iterator[Alarm]:
    """New records may share any value but their name, and known ones a date, a count or a state."""
    kind, fields = now.schema.fields[name].kind, now.schema.fields
    values = (str(value) for item in now.items if (value := item["record"].get(name)) is not None)
    first = next(values, None)
    if first is None or kind.has_few_values or any(value != first for value in values):
        return
    filled = where(now.items, lambda item: item["record"].get(name) is not None)
    if len(filled) < limits.min_records:
        return
    former = distinct(str(item["record"].get(name)) for item in before.items)
    told_apart = kind.is_text and len(former) >= DISTINCT * len(before.items)
    names = now.schema.key or [n for n in fields if fields[n].kind.is_text][:1]
    if is_other_window:
        # Its searches may all find one record, and its records may share a part of their key.
        rows = {item["position"] if now.has_rows(item["url"]) else item["url"] for item in filled}
        names = names if len(names) == 1 and len(rows) >= limits.min_records else []
    if not (told_apart and name in names):
        is_odd = told_apart or kind.has_lookalikes or kind.is_address
        former = distinct(
            str(p.before[name]) for p in pairs if is_odd or not _stands_still(p, name)
        )
    if len(former) >= max(2, limits.min_records):
        detail = f"all {len(filled)} records give {first:.60}; there were {len(former)} values"
        yield now.alarm(name, ONE_VALUE, detail, (item["url"] for item in filled))
