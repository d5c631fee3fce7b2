"""Some sites make up links without end. These detectors tell which ones need not be followed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any
from zlib import crc32

from webmend.crawl.reader import PageResult
from webmend.page import Page
from webmend.page.outline import outline_of
from webmend.page.request import digest

EMPTY_PAGES = 20  # in a row; a calendar may have a few empty months
OTHER_PAGES = 400  # in a row that fail, or that list other known records, as a second listing does
NEW_VALUES = 20  # of a parameter, each of which gave a known page again
NEW_VALUES_ON_ONE_PAGE = 200
PARAMETER = re.compile(r"[?&;]([^?&;=#]*)=?([^&;?#]*)")
OPAQUE = re.compile(r"(?=[0-9]*[a-z])[0-9a-z]{16}", re.I)

Parameters = frozenset[str]


@dataclass(slots=True)
class Step:
    """A step is a page on a chain of links. One that has led to a new record ends the chain."""

    url: str
    parent: "Step | None"
    records: tuple[int, ...]
    links: tuple[str, ...]  # their digests
    has_failed: bool
    is_fruitful: bool = False

    def without_new_records(self) -> Iterator["Step"]:
        step: Step | None = self
        while step and not step.is_fruitful:
            yield step
            step = step.parent


class PaginationLoopDetector:
    """This counts the pages in a row that led to no new record, themselves or by any link."""

    def __init__(self, *, expects_records: bool) -> None:
        self._expects_records = expects_records
        self._records: set[int] = set()
        self._pages_with_records: set[str] = set()

    def step(self, parent: Step | None, asked: str, reading: PageResult) -> Step:
        records = tuple(hash(repr(item.record)) for item in reading.items)
        if records:
            self.note_records(asked)
        if self._records.issuperset(records):
            links, has_failed = tuple(map(digest, reading.links)), bool(reading.visit.problems)
            return Step(reading.visit.url, parent, records, links, has_failed)
        self._records.update(records)
        for step in list(parent.without_new_records()) if parent else ():
            step.is_fruitful, step.parent, step.links = True, None, ()
        return Step(reading.visit.url, None, (), (), has_failed=False, is_fruitful=True)

    def note_records(self, key: str) -> None:
        """Note a page that has records or, as it could not be retrieved, may have."""
        self._pages_with_records.add(digest(key))

    def is_a_dead_end(self, last: Step) -> bool:
        """Judge a chain by what is known now, since a page's links may have been read since."""
        chain = list(islice(last.without_new_records(), OTHER_PAGES))
        if not (EMPTY_PAGES <= len(chain) < OTHER_PAGES and self._expects_records):
            return len(chain) == OTHER_PAGES
        listed = [(*s.records, *self._pages_with_records.intersection(s.links)) for s in chain]
        pairs = zip(chain, pairwise([*map(set, listed), set()]), strict=True)
        empty = (not step.has_failed and own in (set(), before) for step, (own, before) in pairs)
        return sum(empty) >= EMPTY_PAGES


class ListEnds:
    """Asked for a page past its last, a site may show that one again, or its first."""

    def __init__(self) -> None:
        self._before: dict[str, list[int]] = {}  # what the first page and the last showed

    def is_past_the_end(self, asked: str, page: Page, reading: PageResult) -> bool:
        before = self._before.get(digest(asked))
        return bool(before and _shown(page, reading) in before)

    def note(self, asked: str, page: Page, reading: PageResult) -> dict[str, Any]:
        """Note what a page shows, for the ones that are guessed to follow it and for a resume."""
        first = self._before.pop(digest(asked), [])[:1]
        new = {digest(link): [*first, _shown(page, reading)] for link in reading.guessed}
        self._before |= new
        return {"shown": new} if new else {}

    def restore(self, steps: list[dict[str, Any]]) -> None:
        for step in steps:
            self._before |= step.get("shown", {})


def _shown(page: Page, reading: PageResult) -> int:
    if reading.visit.problems and not reading.visit.records:  # Such pages all look alike.
        return crc32(page.body)
    links = [link for link in reading.links if link not in reading.guessed]
    return crc32(ascii([item.record for item in reading.items] or links).encode())


class SessionIdDetector:
    """This learns the parameters whose value is ever new and changes nothing on the page."""

    def __init__(self) -> None:
        self.ignored: Parameters = frozenset()
        self._contents: dict[str, int] = {}  # by URL
        self._first: dict[int, str] = {}  # the URL that first showed some content
        self._values: dict[Parameters, set[int]] = defaultdict(set)
        self._asked: set[object] = set()

    def observe(self, url: str, page: Page, reading: PageResult) -> None:
        """Many days may have nothing to show, so without records only an opaque value counts."""
        parameters = _parameters(url)
        records = [] if reading.visit.problems else [item.record for item in reading.items]
        if not (parameters and (records or OPAQUE.search(repr(parameters.values())))):
            return
        content = self._contents[url] = hash((_path(url), repr(records or outline_of(page).runs)))
        theirs = _parameters(self._first.setdefault(content, url))
        differ = {n: parameters.get(n) for n in parameters | theirs}
        differ = {name: values for name, values in differ.items() if values != theirs.get(name)}
        if differ and (records or OPAQUE.search(repr(differ.values()))):
            values = self._values[names := frozenset(differ)]
            before = len(values)
            values.add(hash(repr(sorted(differ.items()))))
            is_due = len(values) > before and len(values) % NEW_VALUES == 0
            if is_due and not names <= self.ignored and self._change_nothing(names):
                self.ignored |= names
                self._asked = {_without(known, self.ignored) for known in self._contents}

    def is_known(self, url: str) -> bool:
        """Tell whether the page was asked for under another id, and note that it now is."""
        if not self.ignored:
            return False
        before = len(self._asked)
        self._asked.add(_without(url, self.ignored))
        return len(self._asked) == before

    def _change_nothing(self, names: Parameters) -> bool:
        """Many searches may find nothing, so the pages that the values tell apart count too."""
        groups: dict[object, list[int]] = defaultdict(list)
        for url, content in self._contents.items():
            groups[_without(url, names)].append(content)
        same = [len(set(contents)) == 1 for contents in groups.values() if len(contents) > 1]
        is_enough = sum(same) > 1 or len(self._values[names]) >= NEW_VALUES_ON_ONE_PAGE
        return is_enough and sum(same) > 2 * same.count(False)


def _path(url: str) -> str:
    return re.split("[?;]", url, maxsplit=1)[0]


def _parameters(url: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, value in PARAMETER.findall(url):
        if name:
            found[name].append(value)
    return dict(found)


def _without(url: str, names: Parameters) -> object:
    kept = {name: values for name, values in _parameters(url).items() if name not in names}
    return _path(url), repr(sorted(kept.items()))
