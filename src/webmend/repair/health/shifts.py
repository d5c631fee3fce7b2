"""These checks find values that pass on their own page, but differ oddly from the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from webmend.history.cases import Alarm
from webmend.page import Node
from webmend.page.text import text_of
from webmend.project.policy import Thresholds
from webmend.project.schema import Field, Schema
from webmend.repair.run_data import FamilyRunData

SAMPLED_PAGES = 5


@dataclass(frozen=True)
class RecordPair:
    url: str
    before: dict[str, Any]
    after: dict[str, Any]


def value_shifts(
    now: FamilyRunData, baseline: FamilyRunData, limits: Thresholds
) -> Iterator[Alarm]:
    pairs = _pairs(baseline, now)
    for name, field in now.schema.fields.items():
        filled = [
            p
            for p in pairs
            if p.before.get(name) is not None and not _excused(now.schema, field, p)
        ]
        if len(filled) >= limits.min_records:
            yield from _lost(now, name, filled, limits)
        # A reviewed version may read other values on purpose.
        if now.version == baseline.version:
            both = [pair for pair in filled if pair.after.get(name) is not None]
            if len(both) >= limits.min_records:
                yield from _moved(now, name, field, both, limits)
        yield from _one_value(now, baseline, name, field, limits)


def _pairs(baseline: FamilyRunData, now: FamilyRunData) -> list[RecordPair]:
    """Match a page's only record by its URL, and a row by its key or else by its position."""

    def identified(run_data: FamilyRunData) -> dict[object, dict[str, Any]]:
        found: dict[object, dict[str, Any]] = {}
        places: dict[str, int] = {}
        for item in run_data.items:
            url, key = item["url"], now.schema.key
            places[url] = places.get(url, -1) + 1
            is_row = url in run_data.visits and run_data.visits[url].records > 1
            by_key = tuple(str(item["record"].get(name)) for name in key)
            found[by_key if is_row and key else (url, places[url])] = item
        return found

    before = identified(baseline)
    return [
        RecordPair(item["url"], before[identity]["record"], item["record"])
        for identity, item in identified(now).items()
        if identity in before
    ]


def _excused(schema: Schema, field: Field, pair: RecordPair) -> bool:
    """Tell whether the schema lets the record lose this field, as a sold-out one its price."""
    if not isinstance(field.required, bool):
        return not field.required_in(pair.after)
    return schema.is_excused(pair.after) and not schema.is_excused(pair.before)


def _lost(
    now: FamilyRunData, name: str, pairs: list[RecordPair], limits: Thresholds
) -> Iterator[Alarm]:
    def size(record: dict[str, Any]) -> int:
        value = record.get(name)
        return len(value) if isinstance(value, list) else int(value is not None)

    reduced = [pair for pair in pairs if size(pair.after) * 2 <= size(pair.before)]
    if len(reduced) > limits.lost_share * len(pairs):
        detail = f"{len(reduced)} of {len(pairs)} records have lost what they had in the baseline"
        yield now.alarm(name, "fill_dropped", detail, (pair.url for pair in reduced))


def _moved(
    now: FamilyRunData, name: str, field: Field, pairs: list[RecordPair], limits: Thresholds
) -> Iterator[Alarm]:
    changed = [pair for pair in pairs if pair.before[name] != pair.after[name]]
    if field.many or len(changed) <= limits.changed_share * len(pairs):
        return
    urls = [pair.url for pair in changed]
    share = f"{len(changed)} of {len(pairs)} records"
    if how := field.kind.shift([(pair.before[name], pair.after[name]) for pair in changed]):
        yield now.alarm(name, "values_shifted", f"{share} changed {how}", urls)
    elif field.kind.is_text and _former_text_still_shows(now, name, changed):
        detail = f"{share} changed, though their former values are still on their pages"
        yield now.alarm(name, "values_shifted", detail, urls)


def _former_text_still_shows(now: FamilyRunData, name: str, pairs: list[RecordPair]) -> bool:
    """Tell whether the old values are still on their pages, which means the selector moved."""
    alone = [
        p for p in pairs if (visit := now.visits.get(p.url)) and visit.records == 1 and visit.page
    ]
    shown = [
        str(pair.before[name]) not in str(pair.after[name])
        and str(pair.before[name]) in text_of(Node(page.root))
        for pair in alone[:SAMPLED_PAGES]
        if (page := now.page(now.visits[pair.url]))
    ]
    return sum(shown) * 2 > len(shown)


def _one_value(
    now: FamilyRunData, baseline: FamilyRunData, name: str, field: Field, limits: Thresholds
) -> Iterator[Alarm]:
    if field.kind.has_few_values:
        return
    filled = [item for item in now.items if item["record"].get(name) is not None]
    values = {str(item["record"][name]) for item in filled}
    if len(filled) < limits.min_records or len(values) > 1:
        return
    urls = {item["url"] for item in filled}
    known = [item for item in baseline.items if item["url"] in urls] or baseline.items
    former = {str(item["record"].get(name)) for item in known}
    if len(former) >= limits.min_records:
        [value] = values
        detail = f"all {len(filled)} records give {value:.60}; there were {len(former)} values"
        yield now.alarm(name, "one_value", detail, (item["url"] for item in filled))
