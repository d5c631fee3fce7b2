"""A merged cell moves its neighbours, so a selector that counts cells reads the wrong column."""

import re
from collections.abc import Mapping, Sequence

from lxml.html import HtmlElement

from webmend.extract.results import Problem, Record
from webmend.fieldtypes.values import Value
from webmend.page.elements import lineage
from webmend.page.tables import columns_of
from webmend.project.selectors import Selector

COUNTS_CELLS = re.compile(
    r"(?<!sibling::)(?:t[dh]|\*)\)?\[ ?(?:position\(\) ?= ?)?\d+ ?\]|:(?:nth|first)-"
)
SHIFTED = "a merged cell has moved this row's cells: select the column by its head, with column:"


def refuse_shifted(records: Sequence[Record], selectors: Mapping[str, Selector]) -> None:
    """Take away each value that stands in another column than it does in the fullest rows."""
    rows = [(r, r.row.element) for r in records if r.row and r.row.element is not None]
    rows = [(record, row) for record, row in rows if row.tag == "tr"]
    if not any(cell.get("rowspan") or cell.get("colspan") for _, row in rows for cell in row):
        return
    for name, selector in selectors.items():
        if selector.column or not COUNTS_CELLS.search(selector.xpath or selector.css or ""):
            continue
        usual: dict[HtmlElement | None, int] = {}  # by table
        for record, row in sorted(rows, key=lambda pair: -len(pair[1])):
            value = record.values.get(name)
            if value is None or value.value is None or not (columns := _columns(value, row)):
                continue
            if usual.setdefault(next(row.iterancestors("table")), columns[0]) not in columns:
                record.values[name] = Value(None, value.nodes, SHIFTED)
                record.problems.append(Problem(name, "provenance", SHIFTED))


def _columns(value: Value, row: HtmlElement) -> list[int]:
    element = value.nodes[0].element
    around = () if element is None else lineage(element)
    cell = next((one for one in around if one.getparent() is row), None)
    return [] if cell is None else columns_of(cell)
