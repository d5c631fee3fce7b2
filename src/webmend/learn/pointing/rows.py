"""A click anywhere in a row chooses among the sets of blocks that stand around it."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from statistics import median

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.learn.columns import row_sets, without_headings
from webmend.learn.json_shapes import row_paths
from webmend.learn.pointing.clicks import OFFERED, Click, PointingTask
from webmend.learn.row_selectors import row_xpaths
from webmend.learn.targets import row_scopes
from webmend.learn.xpaths import tag_of
from webmend.page.elements import lineage
from webmend.page.outline import outline_of
from webmend.project.selectors import Selector

SETS, XPATHS, PAGES, ROWS = 8, 6, 4, 40  # These are cost limits.


def row_selectors(task: PointingTask, clicks: Sequence[Click]) -> list[Selector]:
    click = clicks[-1]

    def holds_known_records(selector: Selector) -> bool:
        scopes = row_scopes(click.page, selector, task.examples)
        return 2 * len({id(one.recorded) for one in scopes if one.recorded}) > len(scopes) > 2

    drafts = _in_json(click) if click.is_data else _in_markup(task, clicks)
    fitting = [one for one in dict.fromkeys(drafts) if _has_a_row_for_each(one, clicks)]
    by_count: dict[int, Selector] = {}
    for selector in sorted(fitting, key=holds_known_records, reverse=True):
        by_count.setdefault(len(select(selector, click.page)), selector)
    return list(by_count.values())[:OFFERED]


def _has_a_row_for_each(selector: Selector, clicks: Sequence[Click]) -> bool:
    rows = [
        next(((c.page, n) for n, row in enumerate(select(selector, c.page)) if c.is_in(row)), None)
        for c in clicks
    ]
    return None not in rows and len(set(rows)) == len(rows)


def _in_json(click: Click) -> Iterator[Selector]:
    return (Selector.model_validate({"json": path}) for path in row_paths(click.page.json))


def _in_markup(task: PointingTask, clicks: Sequence[Click]) -> Iterator[Selector]:
    click, least = clicks[-1], _record_length(task)
    blocks = [set(lineage(one.element)) for one in clicks if one.page is click.page]
    sets = [(rows, without_headings(rows)) for rows in row_sets(click.page)]
    sets = [(rows, good) for rows, good in sets if not any(b.isdisjoint(good) for b in blocks)]
    # A first row that lacks what was clicked is a head, though its cells may be ordinary ones.
    sets = [(r, g[g[0].tag == "tr" and not g[0].xpath(_way_to(click, g)) :]) for r, g in sets]
    sets.sort(key=lambda one: -_merit(task, click, one[1], least))
    for rows, good in sets[:SETS]:
        drafts = [Selector(xpath=one) for one in islice(row_xpaths(click.page, rows, good), XPATHS)]
        exact = [one for one in drafts if len(select(one, click.page)) == len(good)] or drafts
        # A name that only this page has would leave the others without rows.
        exact.sort(key=lambda one: sum(not select(one, page) for page in task.pages[:PAGES]))
        yield from exact[:1]


def _merit(task: PointingTask, click: Click, rows: Sequence[HtmlElement], least: float) -> float:
    """Records are many and wide, and each has something where the click was in its own."""
    outline, some = outline_of(click.page), rows[:: 1 + len(rows) // ROWS]
    alike = sum(bool(row.xpath(_way_to(click, rows))) for row in some) / len(some)
    width = median(map(outline.length, some)) + 1
    own = next(block for block in lineage(click.element) if block in rows)
    needed = [one.kind for one in task.schema.fields.values() if one.required is True]
    texts = [*outline.runs_in(own), *own.xpath(".//@href | .//@src | .//@datetime")]
    lacking = sum(not (kind.is_text or any(map(kind.could_be, texts))) for kind in needed)
    return float(len(rows) * alike**3 * width**0.7 * min(1, width / least) ** 2 / 3**lacking)


def _way_to(click: Click, rows: Sequence[HtmlElement]) -> str:
    """Return the XPath from a row to what was clicked in it, by tags alone."""
    below = [*takewhile(lambda one: one not in rows, lineage(click.element))]
    return "/".join([".", *map(tag_of, reversed(below))])


def _record_length(task: PointingTask) -> float:
    """Return how much text a known record has. A block with less cannot hold one."""
    shown = [name for name, field in task.schema.fields.items() if not field.kind.is_address]
    records = [record for example in task.examples for record in example.records[:ROWS]]
    return median([sum(len(str(one.get(n) or "")) for n in shown) for one in records] or [0]) + 1
