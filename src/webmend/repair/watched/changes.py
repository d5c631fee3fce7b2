"""A callback's run beside its baseline, page by page."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from webmend.extract.results import ROWS
from webmend.fieldtypes.availability import says_sold_out
from webmend.history.tables import Visit
from webmend.page import Node, Page
from webmend.page.text import lines_of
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
