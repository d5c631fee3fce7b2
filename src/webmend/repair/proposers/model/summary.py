"""This module says what an abridged page cannot show: what is left out, and its tables' columns."""

import json
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.extract.select import json_items
from webmend.learn.json_shapes import row_paths, value_paths
from webmend.page import Node, Page
from webmend.page.embedded import is_linked_data
from webmend.page.tables import cell_under, column_head, head_text
from webmend.page.text import text_of
from webmend.repair.proposers.model.view import ATTRIBUTE, cut

TABLES, COLUMNS, SAMPLES, NAMES = 3, 30, 3, 20


def summary(page: Page, shown: Collection[HtmlElement]) -> list[str]:
    """Return lines of plain text, given the elements that the page's view shows."""
    if page.json is not None:
        return list(_json_tables(page.json))
    tags = page.root.xpath("//meta[@content][@property or @name or @itemprop]")
    scripts = [script for script in page.root.iter("script") if is_linked_data(script)]
    names = (
        t.get("property") or t.get("name") or t.get("itemprop") for t in tags if t not in shown
    )
    left_out = ", ".join(cut(name, ATTRIBUTE) for name in islice(filter(None, names), NAMES))
    return [
        f"Meta tags: {_count(tags, shown)}" + (f" Left out: {left_out}" if left_out else ""),
        f"JSON-LD scripts: {_count(scripts, shown)}",
        *_tables(page),
    ]


def _count(elements: list[HtmlElement], shown: Collection[HtmlElement]) -> str:
    if not elements:
        return "the page has none."
    return f"the page has {len(elements)}, and the view shows {sum(e in shown for e in elements)}."


def _tables(page: Page) -> Iterator[str]:
    bodies = (table.xpath("(. | thead | tbody)/tr[td[2]]") for table in page.root.iter("table"))
    headed = ([row for row in rows if column_head(row.find("td")) is not None] for rows in bodies)
    for rows in filter(None, sorted(headed, key=len, reverse=True)[:TABLES]):
        yield f"A table at {page.root.getroottree().getpath(rows[0].getparent())}"
        yield f"   has {len(rows)} rows under its heads:"
        heads = dict.fromkeys(head_text(column_head(cell)) for cell in rows[0])
        for head in islice(filter(None, heads), COLUMNS):
            cells = (cell_under(row, head) for row in rows[:SAMPLES])
            texts = [text_of(Node(cell)) for cell in cells if cell is not None]
            yield f"   column {json.dumps(head[:200], ensure_ascii=False)}: {_samples(texts)}"


def _json_tables(data: Any) -> Iterator[str]:
    # The outermost sets come first, and `items` only repeats `values` with the keys.
    found = ((p, json_items(p, data)) for p in row_paths(data) if not p.startswith("items("))
    for path, rows in islice((pair for pair in found if len(pair[1]) > 1), TABLES):
        yield f"{path} has {len(rows)} items, with these paths:"
        for inner in value_paths(rows[:COLUMNS])[:COLUMNS]:
            values = [value for row in rows[:SAMPLES] for value in json_items(inner.path, row)]
            yield f"   {inner.path}: {_samples(values[:SAMPLES])}"


def _samples(values: list[Any]) -> str:
    short = [cut(v, ATTRIBUTE) if isinstance(v, str) else v for v in values]
    return cut(json.dumps(short, ensure_ascii=False), 2 * SAMPLES * ATTRIBUTE)
