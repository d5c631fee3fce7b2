"""This module finds the head of a table cell's column."""

from functools import lru_cache
from itertools import islice

from lxml.html import HtmlElement

WIDEST = 100  # No cell is believed to span more columns.


def column_head(cell: HtmlElement) -> HtmlElement | None:
    """Return the head above a cell, if its table has a row of heads that is as wide as its row."""
    row, table = cell.getparent(), next(cell.iterancestors("table"), None)
    heads = () if row is None or table is None else _heads(table)
    if row is None or len(heads) < 2:
        return None
    cells = _columns(row)
    return heads[cells.index(cell)] if len(cells) == len(heads) else None


@lru_cache(maxsize=8)
def _heads(table: HtmlElement) -> tuple[HtmlElement, ...]:
    """Return the last row of heads at the top. Those before it are titles, or heads of groups."""
    top = [row for row in islice(table.iter("tr"), 3) if _is_of_heads(row)]
    return _columns(top[-1]) if top else ()


def _is_of_heads(row: HtmlElement) -> bool:
    """Old sites set their heads as bold cells."""
    cells, parent = row.findall("td"), row.getparent()
    if not cells or (parent is not None and parent.tag == "thead"):
        return len(row) > 1
    bold = "".join(row.xpath("td//b//text() | td//strong//text()"))
    return len(cells) > 1 and "".join(bold.split()) == "".join(row.text_content().split()) != ""


def _columns(row: HtmlElement) -> tuple[HtmlElement, ...]:
    spans = ((cell, cell.get("colspan", "1")) for cell in row.iterchildren("td", "th"))
    return tuple(
        c for c, n in spans for _ in range(min(max(int(n), 1), WIDEST) if n.isdecimal() else 1)
    )
