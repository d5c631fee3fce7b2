"""This module reads a CSV response as a table, which selectors then treat like any other."""

import csv
import html
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from webmend.page.limits import MAX_CELLS, Unreadable
from webmend.secrets import scrub_named, scrub_text

DELIMITERS = "\t;,|"  # The first wins a tie, as in `A;1,50;2,50`.
SAMPLE_ROWS, SAMPLE_LENGTH = 30, 2**16
CSV_TYPE = re.compile(r"csv|(?:comma|tab)-separated")
CSV_ADDRESS = re.compile(r"[./=][ct]sv(?:$|[?&#])", re.I)
VAGUE_TYPE = re.compile(r"text/plain|octet-stream|ms-excel|download|^$")
OTHER_FORMAT = re.compile(r"\s*(?:[<{]|\[(?![^\W\d][\w ]*\][,;\t|])|\Z)|PK\x03\x04|%PDF-")
AS_TEXT = re.compile(r'="([^"]*)"')  # This keeps a spreadsheet from dropping leading zeros.
# Unless a text is called CSV, it takes this much evenness to tell it from prose with commas.
LEAST_ROWS, EVEN_SHARE = 3, 0.8


def delimiter_of(text: str, media_type: str, url: str) -> str | None:
    """Return a CSV's delimiter, or None if the text is no CSV."""
    is_declared = bool(CSV_TYPE.search(media_type) or CSV_ADDRESS.search(url))
    may_be = is_declared or (VAGUE_TYPE.search(media_type) and "\0" not in text[:500])
    if not may_be or OTHER_FORMAT.match(text):
        return None
    samples = {delimiter: _sample(text, delimiter) for delimiter in DELIMITERS}
    best = max(samples, key=lambda delimiter: _evenness(samples[delimiter]))
    even, rows = _evenness(samples[best])[0], len(samples[best])
    if not is_declared:
        return best if even >= max(LEAST_ROWS, EVEN_SHARE * rows) else None
    if 2 * even > rows:
        return best
    if rows < 2:
        return None
    # Either the rows are ragged, or there is one column and the commas are part of its values.
    return best if len(samples[best][0]) > 1 else "\t"


def csv_as_html(text: str, delimiter: str) -> str:
    """Convert CSV to a <table>, with a <p> before it for each line above the heads."""
    written = [row for row in _rows(text, delimiter) if any(map(str.strip, row))]
    rows, start = list(map(_trimmed, written)), _heads_at(written)
    titles, heads = rows[:start], rows[start] if rows else []
    # The last columns may have no heads. A row with a single head would be taken for a title.
    columns = min(len(written[start]), _evenness(rows[start:][:SAMPLE_ROWS])[1]) if rows else 0
    width = max(len(heads), columns, 2)
    if width * len(rows) > MAX_CELLS:
        raise _too_large()

    def line(tag: str, row: list[str]) -> str:
        cells = [*row, *[""] * (width - len(row))]
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>\n"

    above = "".join(f"<p>{html.escape(' '.join(row))}</p>" for row in titles)
    body = "".join(line("td", row) for row in rows[start:] if row != heads)
    table = f"<table><thead>{line('th', heads)}</thead><tbody>{body}</tbody></table>"
    return f"<html><body>{above}{table}</body></html>"


def is_cut(text: str, delimiter: str) -> bool:
    """Tell whether the text stops inside quotes, or in a last row that alone is short."""
    try:
        widths = [len(row) for row in _rows(text, delimiter) if len(row) > 1]
    except Unreadable as error:
        return "unexpected end of data" in str(error)
    is_short = len(widths) > 2 and widths[-1] < min(widths[:-1])
    return is_short and not text.endswith(("\n", "\r"))


def scrub_csv(text: str, delimiter: str) -> str:
    """Mask secrets cell by cell, since one at the end of an address would take the next cells."""
    try:
        rows = list(_rows(text, delimiter))
    except Unreadable:
        return scrub_text(text)
    start = _heads_at(rows)
    heads = dict(enumerate(rows[start] if rows else ()))
    masked = rows[: start + 1] + [
        [scrub_named(heads.get(column, ""), cell) for column, cell in enumerate(row)]
        for row in rows[start + 1 :]
    ]
    if masked == rows and scrub_text(text) == text:
        return text
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows(map(scrub_text, row) for row in masked)
    return written.getvalue()


def _reader(text: str, delimiter: str, *, strict: bool) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """Read strictly, since a stray quote would otherwise join the rows after it into one cell."""
    reader, cells, line = _reader(text, delimiter, strict=True), 0, 1
    try:
        for row in reader:
            if (cells := cells + max(len(row), 1)) > MAX_CELLS:
                raise _too_large()
            line = reader.line_num + 1
            yield row
    except csv.Error as error:
        raise Unreadable(f"line {line} of the CSV cannot be read: {error}") from None


def _too_large() -> Unreadable:
    return Unreadable(f"the CSV has more than {MAX_CELLS:,} cells")


def _sample(text: str, delimiter: str) -> list[list[str]]:
    with suppress(csv.Error):
        rows = _reader(text[:SAMPLE_LENGTH], delimiter, strict=False)
        return list(islice(filter(any, rows), SAMPLE_ROWS))
    return []


def _evenness(rows: Iterable[list[str]]) -> tuple[int, int]:
    """Return how many rows have the commonest number of columns above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _heads_at(rows: list[list[str]]) -> int:
    """Find the first row that is as wide as most, and nearly full. A title is narrower."""
    sample = list(map(_trimmed, rows[:SAMPLE_ROWS]))
    count, width = _evenness(sample)
    if 2 * count < sum(len(row) == 1 for row in sample):
        width = 1
    wide = (index for index, row in enumerate(sample) if len(rows[index]) >= width)
    return next((index for index in wide if 3 * len(sample[index]) > 2 * width), 0)


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    cells = [found[1] if (found := AS_TEXT.fullmatch(cell)) else cell for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
