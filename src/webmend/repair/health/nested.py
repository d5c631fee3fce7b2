"""The records of a nested field are compared with the baseline's, as a listing's rows are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from webmend.history.cases import Alarm
from webmend.history.spool import spooled
from webmend.learn.nesting import nested_records
from webmend.project.policy import Thresholds
from webmend.project.schema import Schema
from webmend.repair.health.comparison import RecordPair
from webmend.repair.health.shifts import value_shifts
from webmend.repair.run_data import FamilyRunData, ItemRow


@dataclass(frozen=True)
class NestedRunData(FamilyRunData):
    outer: FamilyRunData
    name: str

    @classmethod
    def of(cls, outer: FamilyRunData, name: str) -> "NestedRunData":
        return cls(outer.family, outer.run, outer, name, with_cached=outer.with_cached)

    @cached_property
    def schema(self) -> Schema:
        return Schema(fields=self.outer.schema.fields[self.name].fields or {})

    @cached_property
    def items(self) -> Sequence[ItemRow]:
        return spooled(one for item in self.outer.items for one in _inside(item, self.name))

    def has_rows(self, url: str) -> bool:
        return True

    def reads_like(self, other: FamilyRunData, name: str) -> bool:
        return self.outer.reads_like(other, self.name)

    def alarm(self, target: str, rule: str, detail: str, urls: Iterable[str] = ()) -> Alarm:
        return self.outer.alarm(self.name, rule, f"{target}: {detail}", urls)


def nested_shifts(
    now: FamilyRunData, before: FamilyRunData, pairs: Sequence[RecordPair], limits: Thresholds
) -> Iterator[Alarm]:
    for name in (name for name, field in now.schema.fields.items() if field.fields):
        inner, former = NestedRunData.of(now, name), NestedRunData.of(before, name)
        paired = spooled(one for pair in pairs for one in _paired(pair, name, inner.schema))
        yield from value_shifts(inner, former, paired, limits)
        yield from nested_shifts(inner, former, paired, limits)


def _inside(item: ItemRow, name: str) -> list[ItemRow]:
    records = nested_records([item["record"]], name)
    return [item | {"record": record, "fingerprints": None} for record in records]


def _paired(pair: RecordPair, name: str, schema: Schema) -> Iterator[RecordPair]:
    """Pair records by their texts or, in a list of the same length, by their places."""
    items, formers = _inside(pair.item, name), _inside(pair.former, name)

    def texts(item: ItemRow) -> frozenset[str]:
        values = (item["record"].get(n) for n, f in schema.fields.items() if f.kind.is_text)
        return frozenset(str(value) for value in values if value is not None)

    by_texts = {texts(former): former for former in formers}
    for place, item in enumerate(items):
        own = texts(item)
        if own and len(by_texts) == len(formers) and own in by_texts:
            yield RecordPair(item, by_texts[own])
        elif len(items) == len(formers) and own <= texts(formers[place]):
            yield RecordPair(item, formers[place])
