"""This module narrows a set of rows to the records, leaving out heads, pagers and the like."""

import re
from collections.abc import Mapping
from itertools import islice

from lxml.html import HtmlElement

from webmend.extract import Record
from webmend.extract.select import select
from webmend.learn.row_selectors import row_xpaths
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector

TRIED = 60  # This is a cost limit.

ReadRows = Mapping[HtmlElement, tuple[Page, Record, bool]]  # with whether each record is whole


def without_strays(
    layout: Layout, schema: Schema, rows: ReadRows
) -> tuple[Selector | None, dict[str, str]]:
    """Return the selector for the rows that are records, and any note for the reviewer."""
    builds = {_build(row) for row, (_, _, is_whole) in rows.items() if is_whole}
    key = [name for name in schema.key if name in layout.fields]
    wanted, notes = set(), {}
    for row, (page, record, is_whole) in rows.items():
        # To leave out a record that merely fails would hide its loss. A first row may be the head.
        is_alike = _build(row) in builds and row.getprevious() is not None
        is_faulty = record.problems and share_filled(record) > (0 if is_alike else 2 / 3)
        if is_faulty and not is_alike and key and not any(record.values[n].nodes for n in key):
            notes[key[0]] = f"rows without it are left out, as on {page.url}"
        elif is_whole or is_faulty:
            wanted.add(row)
    pages = list(dict.fromkeys(page for page, _, _ in rows.values()))
    for page in islice((page for row, (page, _, _) in rows.items() if row not in wanted), 1):
        own = [row for row in rows if rows[row][0] is page]
        good = [row for row in own if row in wanted]
        plainer = islice(row_xpaths(page, own, good), TRIED) if good else ()
        tests = (f"{layout.rows}[{test}]" for test in _required(schema, layout))
        for selector in (Selector(xpath=xpath) for xpath in (*plainer, *tests)):
            if {node.element for one in pages for node in select(selector, one)} == wanted:
                return selector, notes
    return layout.rows, {}


def share_filled(record: Record) -> float:
    return sum(value.value is not None for value in record.values.values()) / len(record.values)


def _build(row: HtmlElement) -> tuple[str, ...]:
    parts = (f"{e.tag!s}.{''.join(e.get('class', '').split()[:1])}" for e in row.iterchildren("*"))
    return tuple(re.sub(r"\d+", "", part) for part in parts)


def _required(schema: Schema, layout: Layout) -> list[str]:
    """List the XPaths of the required fields, as tests of a row."""
    required = (one for name, one in layout.fields.items() if schema.fields[name].required is True)
    return [one.xpath for one in required if one.xpath and not one.column]
