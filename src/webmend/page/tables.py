"""This module lays a table out as a grid, to find a cell's column head and a head's cell."""

from functools import lru_cache
from itertools import dropwhile, islice, takewhile

from lxml.html import HtmlElement

from webmend.page.text import tidy
from webmend.page.words import LABEL_LENGTH

WIDEST = 100  # No cell is believed to span more columns.
HEAD_ROWS = 3  # The heads stand in one of a table's first rows.
Row = tuple[HtmlElement | None, ...]


def column_head(cell: HtmlElement) -> HtmlElement | None:
    """Return the head above a cell, if its table has a row of heads as wide as the cell's row."""
    heads, cells = _beside_heads(cell.getparent())
    return heads[cells.index(cell)] if cell in cells else None


def cell_under(row: HtmlElement, head: str) -> HtmlElement | None:
    """Return a row's cell in the one column with this head. The cell may span several rows."""
    heads, cells = _beside_heads(row)
    name = tidy(head).casefold()
    wanted = [one for one in dict.fromkeys(heads) if head_text(one).casefold() == name]
    return cells[heads.index(wanted[0])] if len(wanted) == 1 and cells != heads else None


def columns_of(cell: HtmlElement) -> list[int]:
    """Return the numbers of the columns that a cell covers."""
    row = cell.getparent()
    table = None if row is None else next(row.iterancestors("table"), None)
    cells = () if row is None or table is None else _laid_out(table)[1].get(row, ())
    return [number for number, one in enumerate(cells) if one is cell]


@lru_cache(maxsize=32)
def head_text(head: HtmlElement | None) -> str:
    return "" if head is None else tidy(" ".join(head.itertext()))


def _beside_heads(row: HtmlElement | None) -> tuple[Row, Row]:
    table = None if row is None else next(row.iterancestors("table"), None)
    heads, grid = ((), {}) if table is None else _laid_out(table)
    cells = () if row is None else grid.get(row, ())
    return (heads, cells) if len(cells) == len(heads) > 1 else ((), ())


@lru_cache(maxsize=4)  # An entry keeps its whole page alive.
def _laid_out(table: HtmlElement) -> tuple[Row, dict[HtmlElement, Row]]:
    """Return the last row of heads, and each row's cells, with one entry for each column."""
    grid: dict[HtmlElement, Row] = {}
    spanning: dict[int, tuple[HtmlElement, int]] = {}  # by column: the cell, and its last row
    for number, row in enumerate(table.xpath("tr | */tr")):
        cells = {column: cell for column, (cell, last) in spanning.items() if last >= number}
        column = 0
        for cell in row.iterchildren("td", "th"):
            for _ in range(min(_span(cell, "colspan"), WIDEST)):
                while column in cells:
                    column += 1
                cells[column], spanning[column] = cell, (cell, number + _span(cell, "rowspan") - 1)
        grid[row] = tuple(map(cells.get, range(max(cells, default=-1) + 1)))
    # Rows of heads before the last one are titles, or the heads of groups of columns.
    top = list(takewhile(_is_of_heads, dropwhile(_is_a_title, islice(grid, HEAD_ROWS))))
    top = [row for row in top if not row.xpath(".//input | .//select")] or top
    return grid[top[-1]] if top else (), grid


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


def _span(cell: HtmlElement, name: str) -> int:
    span = cell.get(name, "").strip()[:6]
    return max(int(span), 1) if span.isdecimal() else 1


def _is_a_title(row: HtmlElement) -> bool:
    return len(row) < 2


def _is_of_heads(row: HtmlElement) -> bool:
    """Old sites set their heads as bold cells."""
    cells, parent = row.findall("td"), row.getparent()
    if not cells or (parent is not None and parent.tag == "thead"):
        return len(row) > 1
    bold = "".join(row.xpath("td//b//text() | td//strong//text()"))
    return len(cells) > 1 and "".join(bold.split()) == "".join(row.text_content().split()) != ""
