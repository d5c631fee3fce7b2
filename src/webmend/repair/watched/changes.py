"""This module compares a callback's run with its baseline, and finds the fields that it lost."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import mode
from typing import Any

from webmend.extract.results import ROWS
from webmend.fieldtypes.availability import says_sold_out
from webmend.history.cases import Alarm
from webmend.history.tables import Visit
from webmend.page import Node, Page
from webmend.page.dates import without_dates
from webmend.page.money import is_money
from webmend.page.text import lines_of
from webmend.project.fixtures import Recorded
from webmend.project.policy import Thresholds
from webmend.repair.watched.output import CallbackOutput

NOTICE = 60  # A line of at most this length may say that a product is sold out.
ALWAYS = 0.9  # A field in a smaller share of items, such as a former price, may come and go.
MARKUP = re.compile(r"</?[a-z][^<>]*>")
LONGER = 5
SORTED = 500  # This many items show what sorts of text a field has.
DAY = re.compile(r"0(?:[-/., ]+0){2,3}")
WORD = re.compile(r"[^\W\d]{3,}")


@dataclass(frozen=True)
class Changes:
    now: CallbackOutput
    before: CallbackOutput

    @cached_property
    def fields(self) -> list[str]:
        """Return the fields that the callback still reads itself."""
        own = (name for name in self.before.schema.fields if name not in self.now.managed)
        return [name for name in own if not self._is_retired(name)]

    def _is_retired(self, name: str) -> bool:
        """Tell whether no item has the field and it has been edited out of the spider."""
        if any(name in item for item in self.now.all_yielded):
            return False
        outer = name.partition(".")[0]
        now, before = (run.facts.mentions or {} for run in (self.now, self.before))
        return bool(outer in now and now[outer] < before.get(outer, 0))

    @cached_property
    def visits(self) -> dict[str, Visit]:
        """Return the visits, except those whose managed records failed and have their own case."""
        return {url: v for url, v in self.now.visits.items() if ROWS not in (v.managed or ())}

    def former(self, url: str) -> dict[str, Any] | None:
        """Return the page's record in the baseline, if it had exactly one."""
        records = self.before.records.get(url, [])
        return records[0] if len(records) == 1 else None

    def have_sold_out(self, urls: list[str]) -> bool:
        """Tell whether the kept pages among these say "sold out", even if the spider ignores it."""
        kept = [visit for url in dict.fromkeys(urls) if (visit := self.visits[url]).page]
        pages = self.now.pages(kept)
        return bool(pages) and all(_notices(page) - self._usual_notices for page in pages)

    def was_approved(self, url: str, callback: str = "") -> bool:
        """Tell whether a page gives as many items, or requests, as a reviewer has since accepted.

        A new design may list fewer, and the crawl that proves its repair has the old baseline.
        """
        if not (recorded := self._approved.get(url)):
            return False
        if callback:
            return (
                0 < len(recorded.links.get(callback, [])) <= self.visits[url].links.get(callback, 0)
            )
        return 0 < len(recorded.records) <= 2 * self.visits[url].records

    @cached_property
    def _approved(self) -> dict[str, Recorded]:
        found = (fixture.recorded for fixture in self.now.family.fixtures())
        since = self.before.facts.started
        return {
            one.url: one for one in found if one.origin == "proposed" and one.fetched_at > since
        }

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
        """Return the sold-out texts that every known page shows, such as a filter's label."""
        notices = [_notices(page) for page in self._known_pages]
        return set.intersection(*notices) if notices else set()


def _markup(page: Page) -> set[tuple[object, str]]:
    return {(element.tag, element.get("class") or "") for element in page.root.iter("*")}


def _notices(page: Page) -> set[str]:
    lines = lines_of(Node(page.root)).splitlines()
    return {line for line in lines if len(line) <= NOTICE and says_sold_out(line)}


def is_many(faults: int, among: int, limits: Thresholds) -> bool:
    """Tell whether enough pages fail. One odd page is no break, unless it is the only page."""
    if faults >= limits.min_records and faults > limits.failing_share * among:
        return True
    return faults > limits.lost_share * among and faults >= min(2, among)


def lost_fields(changes: Changes, limits: Thresholds) -> Iterator[Alarm]:
    for name in changes.fields:
        shapes = _Shapes(changes, name)
        expected = list(_expected_items(changes, name))
        faults = [
            (url, fault) for url, given, value in expected if (fault := shapes.fault(given, value))
        ]
        urls = [url for url, _ in faults]
        if (
            faults
            and is_many(len(faults), len(expected), limits)
            and not changes.have_sold_out(urls)
        ):
            [(usual, _)] = Counter(fault for _, fault in faults).most_common(1)
            rule = "fill_dropped" if usual == "is missing" else "shape_changed"
            detail = f"{usual} in {len(faults)} of the {len(expected)} items that should have it"
            yield changes.now.alarm(name, rule, detail, urls)


def other_texts(changes: Changes, limits: Thresholds) -> Iterator[Alarm]:
    """Find a field whose texts have nearly all become another sort, as when a column has moved."""
    for name in changes.fields:
        then, now = (
            [
                _sort(str(value))
                for item in run.all_yielded[:SORTED]
                for value in item.get(name, [])[:1]
            ]
            for run in (changes.before, changes.now)
        )
        odd = [sort for sort in now if sort not in then]
        is_text = changes.before.schema.fields[name].kind.is_text
        if (
            is_text
            and min(len(then), len(odd)) >= limits.min_records
            and len(odd) >= ALWAYS * len(now)
        ):
            detail = (
                f"has become {mode(odd)} in {len(odd)} of {len(now)} items, and was {mode(then)}"
            )
            yield changes.now.alarm(name, "shape_changed", detail, changes.now.yielded)


def displaced_fields(changes: Changes, limits: Thresholds) -> Iterator[Alarm]:
    """Find a field that now has another's former values, as when a column has been put in."""
    then, now = (
        {n: [str(v) for item in run.all_yielded for v in item.get(n, [])] for n in changes.fields}
        for run in (changes.before, changes.now)
    )
    known = {name: set(values) for name, values in then.items()}
    for name, values in now.items():
        strange = [value for value in values if value not in known[name]]
        # A sale makes the price a former price, and one value alone may be a chance.
        is_text = changes.before.schema.fields[name].kind.is_text
        if not is_text or len(strange) < limits.min_records or len(set(strange)) < 2:
            continue
        for other in known:
            if sum(value in known[other] for value in strange) > len(values) / 2:
                detail = f"now has values that {other} had, such as {strange[0]:.60}"
                yield changes.now.alarm(name, "values_shifted", detail, changes.now.yielded)
                break


def _sort(text: str) -> str:
    if DAY.fullmatch(without_dates(text[:NOTICE], None)):
        return "a date"
    return "words" if len(WORD.findall(text)) > 1 or not re.search(r"\d", text) else "a code"


def _expected_items(changes: Changes, name: str) -> Iterator[tuple[str, list[Any], Any]]:
    """Yield the URL, raw values and typed value of each item that should have the field."""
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
    """Tell whether the field may be missing because the product sold out or a sale ended."""
    fields = changes.before.schema.fields
    if changes.before.schema.is_excused(now):
        return fields[name].required is not True
    return changes.before.schema.has_moved(name, former, now)


class _Shapes:
    """This class compares a field's values with the forms that they had in the baseline."""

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
