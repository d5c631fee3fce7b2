"""A callback's run beside its baseline, page by page."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from webmend.extract.results import ROWS
from webmend.fieldtypes.availability import says_sold_out
from webmend.history.cases import Alarm
from webmend.history.tables import Visit
from webmend.page import Node, Page
from webmend.page.money import is_money
from webmend.page.text import lines_of
from webmend.project.policy import Thresholds
from webmend.repair.watched.output import CallbackOutput

NOTICE = 60  # a line of this length may say that a thing is sold out


@dataclass(frozen=True)
class Changes:
    now: CallbackOutput
    before: CallbackOutput

    @cached_property
    def fields(self) -> list[str]:
        """Those that the callback still reads itself."""
        own = (name for name in self.before.schema.fields if name not in self.now.managed)
        return [name for name in own if not self._is_retired(name)]

    def _is_retired(self, name: str) -> bool:
        """No item has it, and it has been edited out of the spider."""
        if any(name in item for item in self.now.all_yielded):
            return False
        outer = name.partition(".")[0]
        now, before = (run.facts.mentions or {} for run in (self.now, self.before))
        return bool(outer in now and now[outer] < before.get(outer, 0))

    @cached_property
    def visits(self) -> dict[str, Visit]:
        """Without the pages whose managed records failed, since those have a case of their own."""
        return {url: v for url, v in self.now.visits.items() if ROWS not in (v.managed or ())}

    def former(self, url: str) -> dict[str, Any] | None:
        """The record that a page had, if it had just one."""
        records = self.before.records.get(url, [])
        return records[0] if len(records) == 1 else None

    def have_sold_out(self, urls: list[str]) -> bool:
        """Whether the kept ones among these pages say so. A spider need not have read that."""
        kept = [visit for url in dict.fromkeys(urls) if (visit := self.visits[url]).page]
        pages = self.now.pages(kept)
        return bool(pages) and all(_notices(page) - self._usual_notices for page in pages)

    def has_new_markup(self, page: Page) -> bool:
        return not _markup(page) <= self._usual_markup

    @cached_property
    def _known_pages(self) -> list[Page]:
        return self.before.pages(self.before.kept)

    @cached_property
    def _usual_markup(self) -> set[tuple[object, str]]:
        return set().union(*map(_markup, self._known_pages))

    @cached_property
    def _usual_notices(self) -> set[str]:
        """Such as a filter's label, which every page shows."""
        notices = [_notices(page) for page in self._known_pages]
        return set.intersection(*notices) if notices else set()


def _markup(page: Page) -> set[tuple[object, str]]:
    return {(element.tag, element.get("class") or "") for element in page.root.iter("*")}


def _notices(page: Page) -> set[str]:
    lines = lines_of(Node(page.root)).splitlines()
    return {line for line in lines if len(line) <= NOTICE and says_sold_out(line)}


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
