"""This module finds rows that stand on a page, but that its layout does not read."""

from lxml.html import HtmlElement

from webmend.extract.extractor import Extractor
from webmend.extract.results import Extraction
from webmend.page import Node, Page
from webmend.page.elements import lineage
from webmend.page.listings import is_advert
from webmend.page.regions import landmark_of
from webmend.page.visibility import is_hidden

SIBLINGS = 200  # No more elements beside the rows are tried as rows.


def unread_rows(extractor: Extractor, page: Page, read: Extraction) -> list[tuple[str, str]]:
    """Return the tag and class of each unread sibling or twin of a row that reads as well."""
    rows = {r.row.element: r for r in read.records if r.row and r.row.data is None}
    elements = [element for element in rows if element is not None]
    parents = dict.fromkeys(element.getparent() for element in elements)
    tags = {element.tag for element in elements}
    siblings = [c for p in parents if p is not None for c in p if c.tag in tags and c not in rows]
    kinds = {(element.tag, element.get("class")) for element in elements if element.get("class")}
    alike = (e for e in page.root.iter("*") if (e.tag, e.get("class")) in kinds) if kinds else ()
    siblings += [e for e in alike if e not in rows and e.getparent() not in parents and _is_main(e)]
    layout = extractor.selectors.layouts[read.layout or 0]
    least = min((_filled(record.plain()) for record in rows.values()), default=1)
    known = [record.plain() for record in rows.values()]

    def is_a_row(element: HtmlElement) -> bool:
        record = extractor.record(layout, page, Node(element))
        is_whole = not record.problems and _filled(record.plain()) >= max(least, 1)
        return is_whole and record.plain() not in known and not is_advert(Node(element))

    return [(str(e.tag), e.get("class", "")) for e in siblings[:SIBLINGS] if is_a_row(e)]


def _is_main(element: HtmlElement) -> bool:
    return not any(landmark_of(one) or is_hidden(one) for one in lineage(element))


def _filled(record: dict[str, object]) -> int:
    return sum(value is not None for value in record.values())
