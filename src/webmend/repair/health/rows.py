"""A shorter list is normal. Rows are lost only if the page shows that the selector missed some."""

from collections.abc import Iterator
from typing import Any

from webmend.extract import Extraction
from webmend.extract.results import ROWS
from webmend.extract.unread import unread_rows
from webmend.history.cases import Alarm
from webmend.history.spool import distinct, ordered
from webmend.history.tables import Visit
from webmend.page import Page
from webmend.page.embedded import documents_of, leaves
from webmend.page.listings import says_it_is_empty, stated_totals
from webmend.page.outline import outline_of
from webmend.page.regions import landmark_of
from webmend.repair.health.comparison import Comparison
from webmend.repair.run_data import records_as_text

ROWS_LOST, NO_RECORDS = "rows_lost", "no_records"
NEW_TEXTS = 4  # A page with this many pieces of new text has something to list.
NOTICE_TEXTS = 20  # One with this many does, even if some widget of it says "no results".
SHORTEST_KEY = 4  # A shorter key stands on a page by chance.


def lost_rows(comparison: Comparison) -> Iterator[Alarm]:
    now, before = comparison.now, comparison.before
    if not now.schema.fields or not any(
        layout.rows for layout in comparison.extractor.selectors.layouts
    ):
        return
    if not now.items:
        yield from _no_rows_at_all(comparison)
        return

    def rank(visit: Visit) -> tuple[bool, int]:
        """Put the largest drop first, and last the new pages that have no row to compare with."""
        former = before.visits.get(visit.url)
        had = former.rows if former else 0
        return not (had or visit.rows), visit.rows - had

    if before.items:
        pages = comparison.read(ordered(comparison.changed_visits, rank))
        gone = _gone_keys(comparison, [page.url for page, _ in pages])
        found = {
            page.url: reason
            for page, read in pages
            if (
                reason := _unread_siblings(comparison, page, read)
                or _unread_keys(comparison, page, read, gone[page.url])
            )
        }
        if found:
            yield now.alarm(ROWS, ROWS_LOST, next(iter(found.values())), found)
        else:
            yield from _short_of_the_total(comparison, [page for page, _ in pages])


def _no_rows_at_all(comparison: Comparison) -> Iterator[Alarm]:
    now, former = comparison.now, comparison.former_pages
    in_scripts = any(one.rows and one.rows.in_ for one in comparison.extractor.selectors.layouts)

    def texts(page: Page, read: Extraction) -> list[str]:
        return _texts_beside(page, read) + (_listed_beside(page, read) if in_scripts else [])

    known = {text for page, read in former for text in texts(page, read)}

    def has_content(page: Page, read: Extraction) -> bool:
        new = len(comparison.new_texts(texts(page, read), known))
        if says_it_is_empty(page):
            return bool(former) and page.json is None and new >= NOTICE_TEXTS
        return not former or new >= NEW_TEXTS or comparison.has_new_parts(page)

    pages = comparison.read(visit for visit in now.largest_first() if not visit.problems)
    if urls := [page.url for page, read in pages if has_content(page, read)]:
        detail = (
            f"no row was found on {len(now.visits)} pages, which do not say that they are empty"
        )
        yield now.alarm(ROWS, ROWS_LOST if comparison.before.items else NO_RECORDS, detail, urls)


def _texts_beside(page: Page, read: Extraction) -> list[str]:
    """List the pieces of a page's own text that stand in none of its rows."""
    rows = [record.row for record in read.records if record.row]
    if page.json is not None:
        inside = {str(value) for row in rows for _, value in leaves(row.data)}
        return [str(value) for _, value in leaves(page.json) if str(value) not in inside]
    outline = outline_of(page)
    skipped = [row.element for row in rows if row.element is not None]
    skipped += filter(landmark_of, page.root.iter("header", "footer", "nav"))
    taken = {index for element in skipped for index in range(*outline.span(element))}
    return [text for index, text in enumerate(outline.runs) if index not in taken]


def _listed_beside(page: Page, read: Extraction) -> list[str]:
    """List the values in embedded lists that are in no row. Tokens and build ids are in none."""
    inside = {
        value for record in read.records if record.row for _, value in leaves(record.row.data)
    }
    return [
        str(value)
        for document in documents_of(page)
        for path, value in leaves(document.data)
        if value not in inside and any(isinstance(step, int) for step in path[1:])
    ]


def _unread_siblings(comparison: Comparison, page: Page, read: Extraction) -> str:
    """Look beside the rows for elements that give a whole record, of a kind not left out before."""
    missed = unread_rows(comparison.extractor, page, read)
    if missed:
        usual = {
            kind
            for one in comparison.former_pages
            for kind in unread_rows(comparison.extractor, *one)
        }
        missed = [kind for kind in missed if kind not in usual]
    rows = len(read.records)
    return f"{len(missed)} more rows stand beside the {rows} that were read" if missed else ""


def _gone_keys(comparison: Comparison, urls: list[str]) -> dict[str, set[Any]]:
    """Give for each page the names of the records that it had, and that no page has now."""
    schema = comparison.now.schema
    names = [n for n in schema.key or schema.fields if schema.fields[n].kind.is_text][:1]
    had: dict[str, set[Any]] = {url: set() for url in urls}
    if not (names and urls):
        return had
    for item in (item for item in comparison.before.items if item["url"] in had):
        had[item["url"]].add(item["record"].get(names[0]))
    gone = set().union(*had.values())
    gone.difference_update(item["record"].get(names[0]) for item in comparison.now.items)
    return {url: keys & gone for url, keys in had.items()}


def _unread_keys(comparison: Comparison, page: Page, read: Extraction, gone: set[Any]) -> str:
    """Look for the records that this page had, which were not read but still stand on it."""
    beside = set(_texts_beside(page, read)) if gone else set()
    for one in comparison.former_pages if gone & beside else ():
        beside -= set(_texts_beside(*one))
    shown = sorted(key for key in gone & beside if len(key) >= SHORTEST_KEY)
    if len(shown) >= max(2, len(gone) / 2):
        return f"{len(shown)} records are on the page but not read, such as {shown[0]!r:.60}"
    return ""


def _short_of_the_total(comparison: Comparison, pages: list[Page]) -> Iterator[Alarm]:
    """A number is believed to be the total only if it was the total in the baseline."""
    run = comparison.run
    if not run.is_whole or run.mode != "crawl" or comparison.is_other_window:
        return
    now = comparison.now
    if not (stating := [(page, totals) for page in pages if (totals := stated_totals(page))]):
        return
    had, has = (len(distinct(records_as_text(data.items))) for data in (comparison.before, now))
    former = (stated_totals(page) for page, _ in comparison.former_pages)
    wordings = {wording for found in former for wording, number in found.items() if number == had}
    for page, found in stating:
        total = max((found[wording] for wording in wordings & found.keys()), default=0)
        # A list may gain a few rows while it is being crawled.
        if total - has > comparison.limits.failing_share * total:
            detail = f"the site states a total of {total} records, and {has} were read"
            yield now.alarm(ROWS, ROWS_LOST, detail, [page.url])
            return
