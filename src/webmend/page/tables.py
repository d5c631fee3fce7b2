"""This module finds the head of a cell's column, in a table or a grid."""

from functools import lru_cache
from itertools import islice

from lxml.html import HtmlElement

from webmend.page.words import LABEL_LENGTH

WIDEST = 100  # No cell is believed to span more columns.


def column_head(cell: HtmlElement) -> HtmlElement | None:
    """Return the head above a cell, if its table has a row of heads that is as wide as its row."""
    row, table = cell.getparent(), next(cell.iterancestors("table"), None)
    heads = () if row is None or table is None else _heads(table)
    if row is None or len(heads) < 2:
        return None
    cells = _columns(row)
    return heads[cells.index(cell)] if len(cells) == len(heads) else None


@lru_cache(maxsize=2)  # An entry keeps its whole page alive.
def _heads(table: HtmlElement) -> tuple[HtmlElement, ...]:
    """Return the last row of heads at the top. Those before it are titles, or heads of groups."""
    top = [row for row in islice(table.iter("tr"), 3) if _is_of_heads(row)]
    worded = [row for row in top if not row.xpath(".//input | .//select")] or top
    return _columns(worded[-1]) if worded else ()


def grid_head(cell: HtmlElement) -> HtmlElement | None:
    """Return the head above a cell in a grid of other elements, if its first row is of heads."""
    row = cell.getparent()
    body = None if row is None or len(row) < 3 else row.getparent()
    if row is None or body is None or not isinstance(row.tag, str):
        return None
    for head in (body[0], body.getprevious()):
        is_like_a_row = head is not None and head.tag == row.tag and len(head) == len(row)
        if is_like_a_row and head is not None and _is_a_grid_head(head, row.get("class", "")):
            return head[row.index(cell)]
    return None


def _is_a_grid_head(head: HtmlElement, row_class: str) -> bool:
    if head.get("class", "") == row_class or not all(isinstance(c.tag, str) for c in head):
        return False
    texts = (cell.text_content().strip() for cell in head)
    return all(len(text) <= LABEL_LENGTH and not any(map(str.isdigit, text)) for text in texts)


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
