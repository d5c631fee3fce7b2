"""A click anywhere in a row chooses among the sets of blocks that stand around it."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.learn.columns import row_sets, without_headings
from webmend.learn.json_shapes import row_paths
from webmend.learn.pointing.clicks import OFFERED, Click, PointingTask
from webmend.learn.row_selectors import row_xpaths
from webmend.learn.similarity import row_text
from webmend.learn.targets import row_scopes
from webmend.page.elements import lineage
from webmend.project.selectors import Selector

SETS, XPATHS, PAGES = 12, 6, 4  # These are cost limits.


def row_selectors(task: PointingTask, clicks: Sequence[Click]) -> list[Selector]:
    click = clicks[-1]
    usual = median([len(e.records) for e in task.examples if e.records] or [1])
    drafts = _in_json(click) if click.is_data else _in_markup(task, click, usual)

    def merit(selector: Selector) -> tuple[float, ...]:
        """Prefer rows that hold the known records, then the usual number, then the widest."""
        scopes = row_scopes(click.page, selector, task.examples)
        known = {id(scope.recorded) for scope in scopes if scope.recorded}
        rows = select(selector, click.page)
        share = len(known) / len(scopes)
        return round(share, 1), len(known), -_gap(len(rows), usual), len(row_text(rows[0]))

    fitting = [one for one in dict.fromkeys(drafts) if _has_a_row_for_each(one, clicks)]
    by_count: dict[int, Selector] = {}
    for selector in sorted(fitting, key=merit, reverse=True):
        by_count.setdefault(len(select(selector, click.page)), selector)
    return list(by_count.values())[:OFFERED]


def _gap(count: int, usual: float) -> float:
    return round(abs(math.log(count / usual)), 1)


def _has_a_row_for_each(selector: Selector, clicks: Sequence[Click]) -> bool:
    rows = [
        next(((c.page, n) for n, row in enumerate(select(selector, c.page)) if c.is_in(row)), None)
        for c in clicks
    ]
    return None not in rows and len(set(rows)) == len(rows)


def _in_json(click: Click) -> Iterator[Selector]:
    return (Selector.model_validate({"json": path}) for path in row_paths(click.page.json))


def _in_markup(task: PointingTask, click: Click, usual: float) -> Iterator[Selector]:
    around: set[HtmlElement] = set(lineage(click.element))
    sets = [(rows, without_headings(rows)) for rows in row_sets(click.page)]
    sets = [(rows, good) for rows, good in sets if not around.isdisjoint(good)]
    for rows, good in sorted(sets, key=lambda one: _gap(len(one[1]), usual))[:SETS]:
        drafts = [Selector(xpath=one) for one in islice(row_xpaths(click.page, rows, good), XPATHS)]
        exact = [one for one in drafts if len(select(one, click.page)) == len(good)] or drafts
        # A name that only this page has would leave the others without rows.
        exact.sort(key=lambda one: sum(not select(one, page) for page in task.pages[:PAGES]))
        yield from exact[:1]
