"""This module cross-checks a callback's fields with selectors inferred from its baseline."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from webmend.extract import Extraction
from webmend.history.cases import Alarm
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.elements import lineage
from webmend.project.schema import Schema
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.results import RepairEvidence
from webmend.repair.watched.changes import Changes
from webmend.repair.watched.inferred import (
    PAGES,
    InferredSelectors,
    agrees,
    infer_selectors,
    varied,
)

MIN_PAGES = 2  # One page alone may be an oddity.


def misread_fields(changes: Changes, settled: Collection[str]) -> Iterator[Alarm]:
    """Raise an alarm for changed values, unless they are where the old ones were, as in a sale."""
    schema, known = changes.before.schema, changes.before.examples()
    seen = [e for e in changes.now.examples() if e.records and e.page.url in changes.visits]
    changed = {
        name: varied(schema, [e for e in seen if _has_changed(changes, e, name)])[:PAGES]
        for name in changes.fields
        if name not in settled
    }
    changed = {name: found for name, found in changed.items() if len(found) >= MIN_PAGES}
    if not (changed and known):
        return
    before = infer_selectors(schema, known, changes.fields)
    for name in changed.keys() & before.extractor.schema.fields.keys():
        odd = [e for e in changed[name] if not agrees(before.extractor, e, name)]
        if len(odd) < MIN_PAGES or _has_selector(schema, [*known[:4], *odd[:4]], name):
            continue
        if detail := _objection(before, name, odd):
            yield changes.now.alarm(name, "values_shifted", detail, (e.page.url for e in odd))


def moved_fields(changes: Changes, pages: list[Page]) -> Iterator[Alarm]:
    """Find the fields that moved, since a callback that raises or yields nothing names none."""
    if not (pages and (known := changes.before.examples())):
        return
    before = infer_selectors(changes.before.schema, known, changes.fields)
    then = [before.extractor(example.page) for example in before.examples]
    # Where the rows themselves are lost, nothing can be said of their fields.
    now = {page.url: read for page in pages[:PAGES] if (read := before.extractor(page)).records}
    for name in before.extractor.schema.fields:
        usual = set().union(*(_places(extraction, name) for extraction in then))
        urls = [url for url, extraction in now.items() if not _places(extraction, name) & usual]
        was_common = sum(bool(_places(extraction, name)) for extraction in then) * 2 >= len(then)
        if was_common and len(urls) * 2 > len(now):
            detail = "has moved on the pages that give no item"
            yield changes.now.alarm(name, "drift", detail, urls)


def _has_changed(changes: Changes, example: Example, name: str) -> bool:
    """Tell whether a page's value differs from the baseline. A new page counts as changed."""
    url, kind = example.page.url, changes.before.schema.fields[name].kind
    old, new = changes.before.records.get(url, []), changes.now.records[url]
    if len(old) == len(new) == 1 and new[0][name] is None:
        return old[0][name] is not None and not changes.before.schema.has_moved(
            name, old[0], new[0]
        )
    if kind.has_lookalikes and changes.has_new_markup(example.page):
        return True  # The same amount may now be the former price.
    return not kind.same([record[name] for record in old], [record[name] for record in new])


def _objection(before: InferredSelectors, name: str, odd: list[Example]) -> str | None:
    evidence = RepairEvidence(before.extractor, [name], before.examples, [e.page for e in odd])
    candidate = mend(evidence, [BuiltinProposer()], one_layout=True).candidate
    extractor = replace(before.extractor, selectors=candidate or before.extractor.selectors)
    disputes = [
        f"gives {example.records[0][name]!s:.60} where the page shows {shown!s:.60}"
        for example in odd
        for record in extractor(example.page).records[:1]
        if (shown := record.plain()[name]) is not None and not agrees(extractor, example, name)
    ]
    if len(disputes) >= MIN_PAGES:
        return f"{disputes[0]}, and the like on {len(disputes) - 1} more of the kept pages"
    given = [e for e in odd if e.records[0][name] is not None and not agrees(extractor, e, name)]
    if len(given) >= MIN_PAGES and not _has_selector(extractor.schema, given, name):
        return f"gives {given[0].records[0][name]!s:.60}, from another place on the page"
    return None


def _has_selector(schema: Schema, examples: list[Example], name: str) -> bool:
    return name in infer_selectors(schema, examples, [name]).targets


def _places(extraction: Extraction, name: str) -> set[object]:
    """Return the tags and classes around a value, which a hand-written selector likely uses."""
    values = (record.values[name] for record in extraction.records)
    return {
        tuple((one.tag, *one.get("class", "").split()[:1]) for one in islice(lineage(element), 2))
        for value in values
        if value.value is not None
        for node in value.nodes
        if (element := node.element) is not None
    }
