"""This module sees a page as tables: its sets of rows, and the columns that each set has."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.learn.features import FILE_ENDING
from webmend.learn.xpaths import tag_of
from webmend.page import Node, Page
from webmend.page.elements import has_at_most, lineage, names_of
from webmend.page.labels import INLINE_LABEL, stated_label
from webmend.page.outline import Outline, outline_of
from webmend.page.regions import landmark_of
from webmend.page.tables import column_head, head_text
from webmend.page.text import text_of, tidy
from webmend.page.words import LABEL_LENGTH, is_generated, literal
from webmend.page.xml import XML_NAME, is_in_xml
from webmend.project.selectors import Selector

# These limit the cost of a search.
LOOKED_AT = 12  # rows of a set
ROW_SIZE = 120  # elements in a row
LEVELS_ABOVE, GROUP_SIZE, HEADING_SIZE = 6, 40, 5  # for the heading above a group of rows
SIBLINGS = 3  # elements after a row that may belong to its record
# A way to a column costs more the likelier a small change of the page is to break it.
BY_HEAD, BY_LABEL, BY_CLASS, BY_TAG, BY_POSITION, OUTSIDE = 0.0, 0.5, 1.0, 1.5, 2.0, 3.0
ATTRIBUTES = ("href", "src", "title", "datetime")
XML_KINDS = ("rel", "type", "name", "key", "role")
NO_ROWS = frozenset(["td", "th", "br", "option", "img", "b", "i", "em", "strong", "font", "input"])

Way = tuple[float, Selector]


@dataclass(frozen=True)
class PageColumn:
    selector: Selector
    cost: float
    cells: list[list[Node]]  # its matches in each row that is looked at
    label: str  # its head, or the label that its cells have
    names: str  # what the markup calls its cells

    @property
    def is_outside(self) -> bool:
        return self.cost >= OUTSIDE


def row_sets(page: Page) -> Iterator[list[HtmlElement]]:
    """Yield the elements that are reached by the same tags, whole and split by their classes.

    Classes do not part the whole set, so stripes are joined, and so are a page's several tables.
    Elements of one class are also a set at whatever depth they stand, as replies in a thread do.
    """
    outline = outline_of(page)
    paths: dict[HtmlElement | None, Hashable] = {}
    groups: dict[Hashable, list[HtmlElement]] = defaultdict(list)
    for element in outline.spans:
        parent = element.getparent()
        is_own = outline.headline is not None and element in outline.headline.iterancestors()
        if (parent is not None and parent not in paths) or (landmark_of(element) and not is_own):
            continue
        path = paths[element] = hash((paths.get(parent), element.tag))
        # Where only line breaks part the records, a bold text may begin each.
        is_a_start = element.tag in ("b", "strong") and parent is not None and len(parent) > 8
        if (is_a_start or element.tag not in NO_ROWS) and _has_values(element, outline):
            holder = next((names for one in element.iterancestors() if (names := _named(one))), "")
            if element.tag == "tr":  # A record may take two rows, each with its own cells.
                groups[path, len(element)].append(element)
            for mark in ("", *_classes(element)):
                groups[path, mark].append(element)
                groups[path, mark, holder].append(element)
                groups[str(element.tag) if mark else path, mark, None].append(element)
    distinct = {tuple(group): None for group in groups.values() if len(group) > 1}
    yield from map(list, distinct)


def _has_values(element: HtmlElement, outline: Outline) -> bool:
    """A record in XML may be all attributes."""
    return bool(outline.length(element)) or (len(element.attrib) > 1 and is_in_xml(element))


def without_headings(rows: Sequence[HtmlElement]) -> list[HtmlElement]:
    """Rows with one cell where others have many are headings."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    usual = max([1, *widths], key=lambda width: width * widths[width])
    return [row for row in rows if row.tag != "tr" or (len(row) * 2 > usual and row.findall("td"))]


def looked_at(rows: Sequence[HtmlElement]) -> list[HtmlElement]:
    """Take rows from all over a set."""
    rows = without_headings(rows)
    return rows[:: max(1, -(-len(rows) // LOOKED_AT))]


def columns_of(page: Page, rows: Sequence[Node], members: set[HtmlElement]) -> list[PageColumn]:
    """List each column that these rows have, by the cheapest way to it."""
    some = (row.element for row in rows[:: 1 + len(rows) // 5] if row.element is not None)
    ways = {way for row in some for way in _ways(row, members)}
    found: dict[Hashable, PageColumn] = {}
    text = cache(text_of)
    for cost, selector in sorted(ways, key=lambda way: (way[0], len(str(way[1])), str(way[1]))):
        cells = [select(selector, page, row) for row in rows]
        # An element and what wraps it tightly are one column.
        texts = tuple(tuple((node.attribute, text(node)) for node in cell) for cell in cells)
        if filled := [cell[0] for cell in cells if cell and text(cell[0])]:
            label = Counter(stated_label(node, inline=True) for node in filled).most_common(1)[0][0]
            around = () if filled[0].element is None else islice(lineage(filled[0].element), 3)
            names = " ".join(names_of(one) for one in around if one not in members)
            if (known := found.get(texts)) is not None:
                selector, cost, cells = known.selector, known.cost, known.cells
                label, names = known.label or label, f"{known.names} {names}"
            found[texts] = PageColumn(selector, cost, cells, label, names)
    return list(found.values())


def _ways(row: HtmlElement, members: set[HtmlElement]) -> Iterator[Way]:
    """Yield selectors for all that stands in a row, in the siblings after it, or above it."""
    yield from _ways_inside(row, ".")
    yield from ways_around(row, members)


def ways_around(row: HtmlElement, members: set[HtmlElement]) -> Iterator[Way]:
    counts: Counter[str] = Counter()
    for sibling in islice(row.itersiblings("*"), SIBLINGS):
        if sibling in members or not has_at_most(sibling, ROW_SIZE):
            break
        counts[tag := tag_of(sibling)] += 1
        start = f"following-sibling::*[{counts.total()}][self::{tag}]"
        yield from (
            (cost + 0.5, one) for cost, one in _ways_inside(sibling, start) if not one.column
        )
    for level, block in enumerate(islice((row, *row.iterancestors()), LEVELS_ABOVE)):
        for step in _headings_before(block):
            yield OUTSIDE, Selector(xpath=f"./{'../' * level}preceding-sibling::{step}[1]")
    yield OUTSIDE + 1, Selector(xpath="//h1")


def _headings_before(block: HtmlElement) -> set[str]:
    """Return steps to what may head a group: a short sibling that is unlike the block."""
    steps = set()
    for one in islice(block.itersiblings("*", preceding=True), GROUP_SIZE):
        if not has_at_most(one, HEADING_SIZE):
            continue
        if one.tag != block.tag:
            steps.add(tag_of(one))
        elif one.tag == "tr" and len(one) == 1 < len(block):
            steps.add("tr[not(*[2])]")
        else:
            own = (name for name in _classes(one) if name not in _classes(block))
            steps |= {f"{tag_of(one)}[has-class('{name}')]" for name in own}
    return steps


def _ways_inside(block: HtmlElement, start: str) -> Iterator[Way]:
    for element in islice(block.iter("*"), ROW_SIZE):
        for cost, column, path in paths_to(element, block, start):
            yield from (
                (cost + more, _selector(column, path + end, regex))
                for more, end, regex in _parts(element)
            )
    links = block.findall(".//a[@href]")
    for test in {test for link in links for test in _link_tests(link)} if links[1:] else ():
        yield BY_CLASS, _selector(None, f"{start}//a[{test}]/@href", None)


def _selector(column: str | None, path: str, regex: str | None) -> Selector:
    return Selector.model_construct(
        column=column, xpath=None if column and path == "." else path, regex=regex
    )


def paths_to(
    element: HtmlElement, block: HtmlElement, start: str
) -> Iterator[tuple[float, str | None, str]]:
    """Yield the ways to an element: each with its cost, its column's head if any, and an XPath."""
    chain = [*reversed([*_below(element, block)])]
    steps = list(map(_step, chain))
    tag = tag_of(element)
    yield BY_POSITION + 0.1 * len(steps) if steps else 0, None, start + "".join(steps)
    if not chain:
        return
    if is_in_xml(element):
        yield from _named_paths(chain, start)
    yield BY_TAG, None, f"{start}//{tag}"
    yield from (
        (BY_CLASS, None, f"{start}//{tag}[has-class('{name}')]") for name in _classes(element)
    )
    if ending := FILE_ENDING.search(element.get("href", "")):
        yield BY_CLASS, None, f"{start}//{tag}[contains(@href, '{ending[0]}')]"
    for depth, holder in enumerate(chain[:-1]):
        for name in _classes(holder)[-2:]:
            yield BY_CLASS + 0.2, None, f"{start}//{tag_of(holder)}[has-class('{name}')]//{tag}"
        if depth < 2:
            yield BY_POSITION, None, f"{start}{''.join(steps[: depth + 1])}//{tag}"
    if block.tag == "tr" and 0 < len(head := head_text(column_head(chain[0]))) <= LABEL_LENGTH:
        yield BY_HEAD + 0.1 * len(steps), head, "." + "".join(steps[1:])
        yield from ([(BY_HEAD + 0.15, head, f".//{tag}")] if steps[1:] else [])
    before = element.getprevious()
    if before is not None and not (before.tail or "").strip() and (label := label_step(before)):
        yield BY_LABEL, None, f"{start}//{label}/following-sibling::*[1]"


def _named_paths(chain: list[HtmlElement], start: str) -> Iterator[tuple[float, None, str]]:
    """In XML an element's name is its head, and an attribute may tell it from its namesakes."""
    path = start + "".join(f"/{tag_of(element)}" for element in chain)
    yield BY_HEAD, None, path
    for name, value in chain[-1].items():
        if name in XML_KINDS and re.fullmatch(r"[^\W\d][\w /-]{0,30}", value):
            yield BY_LABEL, None, f"{path}[@{name}={literal(value)}]"


def _link_tests(link: HtmlElement) -> Iterator[str]:
    """Yield what may tell a link from the row's others: its caption, and its first folder."""
    if re.fullmatch(r"[^\W\d]{2,15}(?: [^\W\d]{2,15})?", caption := tidy(link.text_content())):
        yield f"normalize-space()={literal(caption)}"
    if folder := re.search(r"(?<![:/])/[A-Za-z_-]{2,20}/", link.get("href", "")):
        yield f"contains(@href, '{folder[0]}')"


def _step(element: HtmlElement) -> str:
    before = element.itersiblings(str(element.tag), preceding=True)
    return f"/{tag_of(element)}[{1 + len(list(before))}]"


def _parts(element: HtmlElement) -> Iterator[tuple[float, str, str | None]]:
    """Yield an element's text, its address, each of its bare texts, and what follows a label."""
    yield 0, "", None
    names = filter(XML_NAME.fullmatch, element.keys()) if is_in_xml(element) else ATTRIBUTES
    yield from ((0, f"/@{name}", None) for name in names if element.get(name))
    if found := INLINE_LABEL.match(text_of(Node(element)) if len(element) < 3 else ""):
        yield 0.4, "", rf"^{re.escape(found[1])}\s*(.+)".replace("\\ ", " ")
    texts = [(None, element.text), *((child, child.tail) for child in element)]
    own = [before for before, text in texts if text and text.strip()]
    for number, before in enumerate(own[:6] if len(element) else (), 1):
        yield 0.9, f"/text()[normalize-space()][{number}]", None
        if label := label_step(before):
            yield 0.3, f"/{label}/following-sibling::text()[1]", None


def label_step(label: HtmlElement | None) -> str:
    if label is None or not isinstance(label.tag, str) or len(label):
        return ""
    text = tidy(label.text or "")
    is_a_label = text.endswith(":") or label.tag in ("dt", "th", "label")
    fits = is_a_label and 1 < len(text) <= LABEL_LENGTH and not re.search(r"\d", text)
    return f"{tag_of(label)}[normalize-space()={literal(text)}]" if fits else ""


def _below(element: HtmlElement, top: HtmlElement) -> Iterator[HtmlElement]:
    for one in (element, *element.iterancestors()):
        if one is top:
            return
        yield one


def _classes(element: HtmlElement) -> list[str]:
    names = [n for n in element.get("class", "").split() if re.fullmatch(r"[A-Za-z][A-Za-z_-]+", n)]
    return [name for name in names if not is_generated(name)][-4:]


def _named(element: HtmlElement) -> str:
    return " ".join(_classes(element)) or re.sub(r"\d+", "", element.get("id", ""))
