"""A page's parts are numbered in document order, so that a browser can name one to the server."""

from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.page.document import Node, Page, once_per_page
from webmend.page.embedded import Path, walk

MAX_VALUES = 30_000  # No more of a JSON response is shown.


@once_per_page
def elements_of(page: Page) -> list[HtmlElement]:
    return list(page.root.iter("*"))


@once_per_page
def values_of(page: Page) -> list[tuple[Path, Any]]:
    return list(islice(walk(page.json), MAX_VALUES))


@once_per_page
def _element_numbers(page: Page) -> dict[HtmlElement, int]:
    return {element: number for number, element in enumerate(elements_of(page))}


@once_per_page
def _value_numbers(page: Page) -> dict[int, list[int]]:
    numbers: dict[int, list[int]] = {}
    for number, (_, value) in enumerate(values_of(page)):
        numbers.setdefault(id(value), []).append(number)
    return numbers


def number_of(page: Page, node: Node, row: Node | None = None, path: str = "") -> int | None:
    """Return the number of a match, which the JMESPath `path` may have found within a row."""
    if page.json is None:
        return None if node.element is None else _element_numbers(page).get(node.element)
    values, by_identity = values_of(page), _value_numbers(page)
    # Python shares its small numbers, so the row and the key tell them apart.
    holder = values[by_identity.get(id(row.data), [0])[0]][0] if row else ()
    inside = (n for n in by_identity.get(id(node.data), ()) if is_within(values[n][0], holder))
    return min(inside, key=lambda n: last_key(values[n][0]) not in path, default=None)


def is_within(path: Path, holder: Path) -> bool:
    return path[: len(holder)] == holder


def last_key(path: Path) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")
