"""A nested field is learnt as a listing of its own. This module goes there and back."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from webmend.extract.select import select
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selector


def nested_records(records: Iterable[Mapping[str, Any]], name: str) -> list[dict[str, Any]]:
    values = (record.get(name) or [] for record in records)
    listed = (value if isinstance(value, list) else [value] for value in values)
    return [one for value in listed for one in value if isinstance(one, dict)]


def nested_examples(examples: Iterable[Example], name: str) -> list[Example]:
    """Make the field's records the examples' own, on the pages where it is known."""
    return [
        Example(e.page, nested_records(e.records, name), name=e.name, is_own=e.is_own)
        for e in examples
        if e.records and all(name in record for record in e.records)
    ]


def relative(rows: Selector, outer: Selector | None, pages: Sequence[Page]) -> Selector | None:
    """Rewrite rows that start from the page, so that they start from each of the outer rows."""
    if outer is None:
        return rows
    wanted = [select(rows, page) for page in pages]
    for inner in _endings(rows):
        found = ([n for row in select(outer, p) for n in select(inner, p, row)] for p in pages)
        if list(found) == wanted:
            return inner
    return None


def _endings(rows: Selector) -> Iterator[Selector]:
    """Yield the selector without its first steps, and the longest such ending first."""
    if rows.css:
        yield rows
    for step in re.finditer(r"/+(?![^\[]*\])", rows.xpath or ""):
        ending = step.string[step.end() :]
        if not step.string.startswith("("):
            yield from (Selector(xpath=start + ending) for start in ("./", ".//"))
    for step in re.finditer(r"(?:\]|\*|\))\.(?=[\w\"])", rows.json_ or ""):
        ending = step.string[step.end() :]
        if all(ending.count(a) == ending.count(b) for a, b in ("[]", "()")):
            yield Selector.model_validate({"json": ending})
