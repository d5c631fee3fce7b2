"""Fields that have lost their usual fill or shape."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from webmend.history.cases import Alarm
from webmend.page.money import is_money
from webmend.project.policy import Thresholds
from webmend.repair.watched.changes import Changes

ALWAYS = 0.9  # a field that is rarer, such as a former price, comes and goes by right
MARKUP = re.compile(r"</?[a-z][^<>]*>")
LONGER = 5


def is_many(faults: int, among: int, limits: Thresholds) -> bool:
    """One odd page is no break, unless it is the only page."""
    if faults >= limits.min_records and faults > limits.failing_share * among:
        return True
    return faults > limits.lost_share * among and faults >= min(2, among)


def lost_fields(changes: Changes, limits: Thresholds) -> Iterator[Alarm]:
    for name in changes.fields:
        shapes = _Shapes(changes, name)
        owing = list(_owing(changes, name))
        faults = [
            (url, fault) for url, given, value in owing if (fault := shapes.fault(given, value))
        ]
        urls = [url for url, _ in faults]
        if faults and is_many(len(faults), len(owing), limits) and not changes.have_sold_out(urls):
            [(usual, _)] = Counter(fault for _, fault in faults).most_common(1)
            rule = "fill_dropped" if usual == "is missing" else "shape_changed"
            detail = f"{usual} in {len(faults)} of the {len(owing)} items that should have it"
            yield changes.now.alarm(name, rule, detail, urls)


def _owing(changes: Changes, name: str) -> Iterator[tuple[str, list[Any], Any]]:
    """The items that should have the field: each one's URL, what it gives, and what that means."""
    now, field = changes.now, changes.before.schema.fields[name]
    filled = [item["record"][name] is not None for item in changes.before.items]
    is_usual = bool(field.required) or sum(filled) >= ALWAYS * len(filled)
    for url in changes.visits.keys() & now.yielded.keys():
        former = changes.former(url)
        for values, record in zip(now.yielded[url], now.records[url], strict=True):
            is_expected = former[name] is not None if former else bool(field.required)
            is_excused = not is_usual or _is_excused(changes, name, former or {}, record)
            if values.get(name) or (is_expected and not is_excused):
                yield url, values.get(name, []), record[name]


def _is_excused(changes: Changes, name: str, former: dict[str, Any], now: dict[str, Any]) -> bool:
    """It has sold out, or a sale has ended and the former price is the price again."""
    fields = changes.before.schema.fields
    if changes.before.schema.is_excused(now):
        return fields[name].required is not True
    return has_moved_to_its_twin(changes, name, former, now)


def has_moved_to_its_twin(
    changes: Changes, name: str, former: dict[str, Any], now: dict[str, Any]
) -> bool:
    """Tell whether another field now has this one's value, as the price does after a sale."""
    fields = changes.before.schema.fields
    kind = fields[name].kind
    twins = [n for n in fields if n != name and fields[n].kind is kind and kind.has_lookalikes]
    return any(
        now[n] not in (None, former.get(n)) and kind.same(now[n], former.get(name)) for n in twins
    )


class _Shapes:
    """What a field's values looked like in the baseline."""

    def __init__(self, changes: Changes, name: str) -> None:
        self.kind = changes.before.schema.fields[name].kind
        items = changes.before.all_yielded
        texts = [str(value) for item in items for value in item.get(name, [])]
        self.longest = max(map(len, texts))
        self.forms = set(map(_form, texts))
        self.usual = [item["record"][name] for item in changes.before.items]

    def fault(self, given: list[Any], value: Any) -> str | None:
        if not given:
            return "is missing"
        text = str(given[0])
        if not (self.kind.is_text or self.kind.choices):
            return self.kind.item_fault(given[0], value, self.usual)
        if _form(text) not in self.forms:
            return f"has become {_form(text)}"
        return "is far longer than before" if len(text) > LONGER * self.longest + 50 else None


def _form(text: str) -> str:
    if MARKUP.search(text):
        return "markup"
    return "an amount of money" if is_money(text) and not text.isalnum() else "plain text"
