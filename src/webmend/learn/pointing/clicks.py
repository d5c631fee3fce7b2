"""A click names one part of one page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from lxml.html import HtmlElement

from webmend.learn.targets import Target
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.page.elements import lineage
from webmend.page.embedded import Path
from webmend.page.numbering import elements_of, is_within, values_of
from webmend.page.outline import outline_of
from webmend.project.schema import Schema
from webmend.project.selectors import Selector

OFFERED = 3
LEVELS_ABOVE, INSIDE = 3, 200  # A click lands on the innermost element, or on a block's margin.
SIGNS = 8  # An element with so little more text may hold the rest of the value, as its cents.


@dataclass(frozen=True)
class Click:
    page: Page
    number: int
    text: str = ""  # what the person has selected there, if only a part of it is the value

    @property
    def is_data(self) -> bool:
        return self.page.json is not None

    @property
    def exists(self) -> bool:
        return 0 <= self.number < len((values_of if self.is_data else elements_of)(self.page))

    @property
    def element(self) -> HtmlElement:
        return elements_of(self.page)[self.number]

    @property
    def path(self) -> Path:
        return values_of(self.page)[self.number][0]

    @property
    def node(self) -> Node:
        if not self.is_data:
            return Node(self.element)
        value = values_of(self.page)[self.number][1]
        return Node(None, str(value).lower() if isinstance(value, bool) else str(value), data=value)

    @cached_property
    def near(self) -> list[HtmlElement]:
        """List the elements that the person may have meant, the likeliest first."""
        length = outline_of(self.page).length
        widest = 2 * length(self.element) + SIGNS
        above = islice(lineage(self.element), 1, LEVELS_ABOVE)
        around = (one for one in above if one.tag == "a" or length(one) <= widest)
        return [*islice(self.element.iter("*"), INSIDE), *around]

    def is_in(self, row: Node) -> bool:
        if not self.is_data:
            return row.element in [*lineage(self.element)]
        # A row of `items()` is a new pair of a key and its value.
        parts = [row.data, *row.data[1:]] if isinstance(row.data, list) else [row.data]
        return any(isinstance(part, dict | list) and id(part) in self._holders for part in parts)

    @cached_property
    def _holders(self) -> set[int]:
        return {id(value) for path, value in values_of(self.page) if is_within(self.path, path)}


@dataclass(frozen=True)
class PointingTask:
    target: Target
    schema: Schema
    rows: Selector | None  # those that the target stands in
    pages: Sequence[Page]  # of the design that was clicked on
    examples: Sequence[Example]  # what was recorded before, also at some of those pages' URLs
