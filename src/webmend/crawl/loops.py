"""Some sites make up links without end. These detectors tell which ones need not be followed."""

import re
from collections import defaultdict
from dataclasses import dataclass

from webmend.crawl.reader import PageResult
from webmend.page import Page
from webmend.page.outline import outline_of

EMPTY_PAGES = 20  # in a row; a calendar may have a few empty months
OTHER_PAGES = 400  # in a row that fail, or that list other known records, as a second listing does
NEW_VALUES = 20  # of a parameter, each of which gave a known page again
NEW_VALUES_ON_ONE_PAGE = 200
PARAMETER = re.compile(r"[?&;]([^?&;=#]*)=?([^&;?#]*)")

Parameters = frozenset[str]


@dataclass(slots=True)
class Step:
    """A step is a page on a chain of links. One that has led to a new record ends the count."""

    url: str
    parent: "Step | None"
    listed: int
    weight: int

    def has_led_to_a_record(self) -> None:
        step: Step | None = self
        while step and step.weight:
            step.weight, step.parent, step = 0, None, step.parent

    def is_a_dead_end(self) -> bool:
        total, step = 0, self
        while step.parent and total < OTHER_PAGES:
            total, step = total + step.weight, step.parent
        return total + step.weight >= OTHER_PAGES


class PaginationLoopDetector:
    """This counts the pages in a row that led to no new record, themselves or by any link."""

    def __init__(self, *, expects_records: bool) -> None:
        self._expects_records = expects_records
        self._records: set[int] = set()
        self._counted: dict[str, tuple[int, ...]] = {}
        self._pages_with_records: set[int] = set()

    def is_past_the_end(self, asked: str, page: Page, reading: PageResult) -> bool:
        """Tell whether a page whose number was counted up shows the one before it, or the first."""
        visit = reading.visit  # Pages that fail as a whole may look alike and yet differ.
        shown = hash(page.body if visit.problems and not visit.records else visit.listed)
        before = self._counted.pop(asked, ())
        self._counted |= dict.fromkeys(
            reading.next_pages if reading.counts_pages else (), (*before[:1], shown)
        )
        return shown in before

    def step(self, parent: Step | None, asked: str, reading: PageResult) -> Step:
        records = [hash(repr(item.record)) for item in reading.items]
        if records:
            self._pages_with_records.add(hash(asked))
        known = [key for link in reading.links if (key := hash(link)) in self._pages_with_records]
        listed = hash((*records, *known))
        is_other = bool(records or known) and not (parent and parent.listed == listed)
        is_empty = self._expects_records and not (is_other or reading.visit.problems)
        step = Step(
            reading.visit.url, parent, listed, OTHER_PAGES // EMPTY_PAGES if is_empty else 1
        )
        if not self._records.issuperset(records):
            self._records.update(records)
            step.has_led_to_a_record()
        return step


class SessionIdDetector:
    """This learns the parameters whose value is ever new and changes nothing on the page.

    A session id is one, and so is a parameter that every link repeats once more.
    """

    def __init__(self) -> None:
        self.ignored: Parameters = frozenset()
        self._contents: dict[str, int] = {}  # by URL
        self._first: dict[int, str] = {}  # the URL that first showed some content
        self._values: dict[Parameters, set[int]] = defaultdict(set)
        self._asked: set[object] = set()

    def observe(self, url: str, page: Page, reading: PageResult) -> None:
        if reading.visit.problems or not PARAMETER.search(url):  # Pages that fail all look alike.
            return
        shown = [item.record for item in reading.items] or outline_of(page).runs
        content = self._contents[url] = hash((_path(url), repr(shown)))
        ours, theirs = _parameters(url), _parameters(self._first.setdefault(content, url))
        if names := frozenset(n for n in ours | theirs if ours.get(n) != theirs.get(n)):
            values = self._values[names]
            before = len(values)
            values.add(hash(repr([ours.get(name) for name in sorted(names)])))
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
