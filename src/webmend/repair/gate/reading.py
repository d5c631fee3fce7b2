"""This module defines a page as a candidate reads it, and the gate's findings about it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from webmend.extract import Extraction, Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.select import select
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.page.document import once_per_page
from webmend.page.limits import Unreadable
from webmend.project.selectors import Layout, Selector

WARNING = "warning"


class Finding(NamedTuple):
    target: str
    kind: str  # a check's name, or WARNING
    detail: str


@once_per_page
def _recent_extractions(page: Page) -> deque[tuple[Extractor, Extraction]]:
    """A repair reads a page with the same few versions again and again, and a long list is slow."""
    return deque(maxlen=6)


@dataclass(frozen=True)
class Reading:
    extractor: Extractor
    page: Page
    known: Example | None = None  # what was recorded for this page, or earlier for its URL

    @cached_property
    def extraction(self) -> Extraction:
        recent = _recent_extractions(self.page)
        found = next((result for used, result in recent if used == self.extractor), None)
        if found is None:
            recent.append((self.extractor, found := self.extractor(self.page)))
        return found

    @cached_property
    def layout(self) -> Layout:
        """Return the layout that fits the page, or an empty one if none does."""
        index = self.extraction.layout
        return Layout() if index is None else self.extractor.selectors.layouts[index]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        return [record.plain() for record in self.extraction.records]

    @property
    def pairs(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Pair each recorded record with the one that is read now for the same key."""
        recorded = self.known.records if self.known else []
        if not self.layout.rows:
            return list(zip(recorded, self.records, strict=False))
        key = self.extractor.schema.key
        by_key = {str([then.get(name) for name in key]): then for then in recorded if key}
        found = ((by_key.get(str([now[name] for name in key])), now) for now in self.records)
        return [(then, now) for then, now in found if then]

    def output(self, target: str) -> list[Any]:
        """Return everything that a target yields on this page."""
        if target.startswith(FOLLOW):
            return self.extraction.links.get(target.removeprefix(FOLLOW), [])
        if target == ROWS:
            return self.records
        return [record[target] for record in self.records if record.get(target) is not None]

    def finding(self, target: str, kind: str, detail: str) -> Finding:
        return Finding(target, kind, f"{self.page.url}: {detail}")


def read_changed(
    extractor: Extractor, pages: Sequence[Page], known_good: Sequence[Example]
) -> list[Reading]:
    by_url = {example.page.url: example for example in known_good}
    return [Reading(extractor, page, by_url.get(page.url)) for page in pages]


def matches(selector: Selector | None, page: Page, row: Node | None = None) -> list[Node]:
    """Return a selector's nodes, or none if it cannot run. The page's extraction says why."""
    try:
        return select(selector, page, row) if selector else []
    except Unreadable:
        return []


def selectors_of(layout: Layout) -> dict[str, Selector]:
    links = {FOLLOW + name: selector for name, selector in layout.follow.items()}
    return ({ROWS: layout.rows} if layout.rows else {}) | layout.fields | links


def shown(value: object) -> str:
    text = "nothing" if value is None or value == [] else repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
