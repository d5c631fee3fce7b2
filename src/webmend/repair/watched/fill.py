"""Fields that have lost their usual fill or shape."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from webmend.extract.values import same
from webmend.history.cases import Alarm
from webmend.project.policy import Thresholds
from webmend.repair.watched.changes import Changes
from webmend.repair.watched.kinds import MONEY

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
    if "out_of_stock" in now.values():
        return fields[name].required is not True
    return is_price_again(changes, name, former, now)


def is_price_again(
    changes: Changes, name: str, former: dict[str, Any], now: dict[str, Any]
) -> bool:
    prices = [n for n, field in changes.before.schema.fields.items() if field.type == "price"]
    others = [n for n in prices if n != name and now[n] is not None and now[n] != former.get(n)]
    return name in prices and any(same(now[n], former.get(name), "price") for n in others)


class _Shapes:
    """What a field's values looked like in the baseline."""

    def __init__(self, changes: Changes, name: str) -> None:
        self.type = changes.before.schema.fields[name].type
        items = changes.before.all_yielded
        texts = [str(value) for item in items for value in item.get(name, [])]
        self.longest = max(map(len, texts))
        self.forms = set(map(_form, texts))
        self.had_zero = any(item["record"][name] in ("0", "0.0") for item in changes.before.items)

    def fault(self, given: list[Any], value: Any) -> str | None:
        if not given:
            return "is missing"
        text = str(given[0])
        if self.type == "price" and value in ("0", "0.0") and not self.had_zero:
            return "is zero"
        if self.type in ("text", "availability"):
            if _form(text) not in self.forms:
                return f"has become {_form(text)}"
            return "is far longer than before" if len(text) > LONGER * self.longest + 50 else None
        # An amount that only its page's language could settle is still an amount.
        is_readable = value is not None or (self.type == "price" and MONEY.fullmatch(text))
        return None if is_readable else f"is no {self.type} any more"


def _form(text: str) -> str:
    if MARKUP.search(text):
        return "markup"
    return "an amount of money" if MONEY.fullmatch(text) and not text.isalnum() else "plain text"
