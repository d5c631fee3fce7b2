"""This module finds breaks from pages alone, including those that fail no check."""

import re
from collections.abc import Callable, Sequence

from webmend.extract import Extraction, Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.audit import audit
from webmend.learn.nesting import nested_examples
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Unless
from webmend.repair.flat import flat, flat_examples
from webmend.repair.gate.reading import selectors_of

# One or two pages may rightly lack a link or rows: a last page, an empty search.
LACKING_PAGES = 3
# Links that are selected by their address can be lost, but cannot have moved.
BY_ADDRESS = re.compile(r"//a(\[(not\()?contains\(@href, '[^']*'\)\)?\])?/@href")


def broken_targets(
    current: Extractor,
    known_good: list[Example],
    pages: list[Page],
    is_wanted: Callable[[str], bool] = bool,
) -> dict[str, str]:
    """Return each field, link or `:rows` that seems broken, with the reason."""
    read = {page: current(page) for page in pages}
    broken: dict[str, str] = {}
    for page, extraction in read.items():
        for problem in extraction.problems:
            broken.setdefault(problem.field, f"{page.url}: {problem.reason}")
    view = flat(current)
    examples = flat_examples(known_good, current, view)
    left_out = current.schema.fields.keys() - view.schema.fields.keys()
    for index, layout in enumerate(current.selectors.layouts):
        using = {page: found for page, found in read.items() if found.layout == index}
        for target, selector in selectors_of(layout).items():
            expected = [
                page for page, found in using.items() if _should_have(current, target, found)
            ]
            if target in broken or not (expected and is_wanted(target)):
                continue
            reason = _lost(target, known_good, {page: using[page] for page in expected})
            if not reason and selector.rows:
                inner = broken_inside(target, current, known_good, expected)
                reason = "; ".join(f"{name.lstrip(':')}: {why}" for name, why in inner.items())
            elif not (reason or target in left_out or BY_ADDRESS.fullmatch(str(selector))):
                reason = audit(target, selector.bare, view, examples, expected)
            if reason:
                broken[target] = reason
    return broken


def broken_inside(
    name: str, current: Extractor, known_good: list[Example], pages: list[Page]
) -> dict[str, str]:
    """Return what seems broken in a nested field: its rows, or fields of its own."""
    return broken_targets(current.nested(name), nested_examples(known_good, name), pages)


def _should_have(current: Extractor, target: str, extraction: Extraction) -> bool:
    """Tell whether a page should have the target. A sold-out one may be excused from a field."""
    field = current.schema.fields.get(target)
    if field is None:
        return True
    return any(
        record.values[target].value is not None
        or not isinstance(field.required, Unless)
        or field.required_in(record.typed())
        for record in extraction.records
    )


def _lost(target: str, known_good: Sequence[Example], read: dict[Page, Extraction]) -> str:
    if any(_has(target, [r.plain() for r in e.records], e.links) for e in read.values()):
        return ""
    having = [e for e in known_good if _has(target, e.records, e.links)]
    again = {page.url for page in read} & {example.page.url for example in having}
    always = known_good and len(having) == len(known_good)
    if len(again) > 1 or (always and (len(again) == len(read) or len(read) >= LACKING_PAGES)):
        return f"{len(having)} known-good pages had it, and none of these {len(read)} does"
    return ""


def _has(target: str, records: list[dict[str, object]], links: dict[str, list[str]]) -> bool:
    if target.startswith(FOLLOW):
        return bool(links.get(target.removeprefix(FOLLOW)))
    return any(target == ROWS or record.get(target) is not None for record in records)
