"""Selectors into markup, from the built-in proposer. The scout decides whether there are rows."""

from collections.abc import Iterator, Sequence

from webmend.extract import Extractor, Node
from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.repair.proposers.builtin import learn
from webmend.repair.proposers.interface import Example
from webmend.skills.features.rows import repeated
from webmend.skills.features.values import missing

ROW_SETS = 3


def learn_layout(schema: Schema, examples: Sequence[Example], locale: str | None) -> Layout:
    """A set of rows is believed if the selectors for the known ones read others too."""

    def records_read(layout: Layout) -> int:
        extractor = Extractor(schema, Selectors(layouts=[layout]), locale)
        records = (record for example in examples for record in extractor(example.page).records)
        return len({str(record.plain()) for record in records if not record.problems})

    in_rows = [_layout(schema, examples, locale, rows) for rows in _row_sets(examples)]
    best = max(in_rows, key=records_read, default=None)
    if best and records_read(best) > 1:
        return best
    whole = _layout(schema, examples, locale, None)
    # Counting down to the example's row would give one record of each listing, and look right.
    counts = any((selector.xpath or "").startswith("(") for selector in whole.fields.values())
    return best if best and counts else whole


def _layout(
    schema: Schema, examples: Sequence[Example], locale: str | None, rows: Selector | None
) -> Layout:
    found = learn(schema, list(examples), locale, rows).selectors
    fields = {name: found[name] for name in schema.fields if name in found}
    return Layout(rows=rows or found.get(ROWS), fields=fields)


def _row_sets(examples: Sequence[Example]) -> Iterator[Selector]:
    """Those in which each known record has a row of its own, the smallest rows first."""
    if all(map(_is_about_its_record, examples)):
        return
    sets = {rows.selector: rows for e in examples[:3] for rows in repeated(e.page)}
    fitting = (rows for rows in sets.values() if all(_holds(rows.selector, e) for e in examples))
    by_size = sorted(fitting, key=lambda rows: (-len(rows.nodes), len(_text(rows.nodes[0]))))
    yield from (rows.selector for rows in by_size[:ROW_SETS])


def _is_about_its_record(example: Example) -> bool:
    headlines = [" ".join(h1.text_content().split()) for h1 in example.page.root.iter("h1")]
    values = example.records[0].values()
    return len(example.records) == 1 and len(headlines) == 1 and headlines[0] in values


def _holds(rows: Selector, example: Example) -> bool:
    texts = [_text(node) for node in select(rows, example.page)[:500]]
    return all(any(not missing(r.values(), text) for text in texts) for r in example.records)


def _text(node: Node) -> str:
    if node.data is not None or node.element is None:
        return str(node.data)
    return " ".join(node.element.xpath(".//text() | .//@*"))
