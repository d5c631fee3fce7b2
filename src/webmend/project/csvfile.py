"""Read some columns of a CSV file as text. Errors name the file, line and fix."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from webmend.errors import UsageError
from webmend.page.csv import DELIMITERS
from webmend.project.base import suggest

HEADER_WITHIN = 20  # rows; a title may stand above it

Line = tuple[int, list[str]]  # a line's number, and its cells


def read_columns(path: Path, columns: Sequence[str]) -> Iterator[Line]:
    """Yield these columns' cells for each row that has any. Raise KeyError for a missing column."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("not UTF-8 text", "save the file as CSV in UTF-8", path) from None
    header, lines = _find_header(path, text, columns)
    places = [header.index(_folded(column)) for column in columns]
    for number, row in lines:
        if row == ["```"]:
            raise UsageError("has a Markdown fence", "delete the lines of ```", path, number)
        if any(row[len(header) :]):
            problem = f"has {len(row)} cells, and the header has {len(header)}"
            raise UsageError(problem, "put quotes around a cell with a separator", path, number)
        cells = [row[place] if place < len(row) else "" for place in places]
        if not any(cells) or list(map(_folded, row)) == header:
            continue
        if "" in cells:
            problem = f"has no {columns[cells.index('')]}"
            raise UsageError(problem, "fill it in, or delete the row", path, number)
        yield number, cells


def _find_header(path: Path, text: str, columns: Sequence[str]) -> tuple[list[str], Iterator[Line]]:
    """Return the first row that names the columns under some delimiter, and the rows after it."""
    wanted, seen = set(map(_folded, columns)), list[list[str]]()
    for delimiter in sorted(DELIMITERS, key=text[:2000].count, reverse=True):
        for number, row in islice(_lines(path, text, delimiter, strict=False), HEADER_WITHIN):
            seen.append(row)
            if wanted <= set(header := list(map(_folded, row))):
                if twice := [name for name in wanted if header.count(name) > 1]:
                    raise UsageError(f"has two columns '{twice[0]}'", "rename one", path, number)
                lines = _lines(path, text, delimiter, strict=True)
                return header, (line for line in lines if line[0] > number)
    names = [name for name in max([[], *seen], key=len) if name]
    missing = next(column for column in columns if _folded(column) not in map(_folded, names))
    fix = f"name the columns in its first line; or {suggest(missing, names)}"
    raise KeyError(missing, fix if names else "it is empty, so fill it")


def _lines(path: Path, text: str, delimiter: str, *, strict: bool) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = 1
    try:
        for row in reader:
            yield number, [cell.strip() for cell in row]
            number = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"invalid CSV: {error}", "check its quotes", path, number) from None


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.strip().casefold())
