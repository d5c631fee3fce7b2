"""This module writes the selector for a set of rows, which leaves out heads and stray rows."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from lxml.html import HtmlElement

from webmend.learn.xpaths import StepNamer, XPathWriter, tag_of
from webmend.page import Page
from webmend.page.outline import outline_of
from webmend.page.xml_names import without_namespaces

# These limit the cost of a search.
PATHS, PATHS_WITH_TESTS, CELLS = 40, 8, 12


def row_xpaths(
    page: Page, rows: Sequence[HtmlElement], good: Sequence[HtmlElement]
) -> Iterator[str]:
    """Yield XPaths that reach the good rows of a set, and then the same with a test or two."""
    outline, wanted = outline_of(page), set(good)
    drafts = XPathWriter(good, outline, StepNamer(frozenset(), ())).drafts()[:PATHS]
    drafts.append("".join(f"/{tag_of(one)}" for one in [good[0], *good[0].iterancestors()][::-1]))
    found: dict[str, set[HtmlElement]] = {}
    for path in drafts:
        if wanted <= (matched := set(outline.matches(outline.root, path))):
            found[path] = matched
            if len(matched) <= len(rows):
                yield path
    paths = list(found)[:PATHS_WITH_TESTS]
    others = set().union(*(found[path] for path in paths)) - wanted
    tests = (test for test in _tests(good[0]) if all(_passes(row, test) for row in good))
    passing = {test: {row for row in others if _passes(row, test)} for test in tests}
    for chosen in (*combinations(passing, 1), *combinations(passing, 2)):
        for path in paths:
            if not found[path].intersection(*(passing[test] for test in chosen)):
                yield path + "".join(f"[{test}]" for test in chosen)


def _passes(row: HtmlElement, test: str) -> bool:
    return bool(row.xpath(f"boolean({without_namespaces(test)})"))


def _tests(row: HtmlElement) -> Iterator[str]:
    """Yield tests of what a row has, the plainest first."""
    children = [tag_of(child) for child in islice(row.iterchildren("*"), CELLS)]
    places = [f"{tag}[{children[: n + 1].count(tag)}]" for n, tag in enumerate(children)]
    yield from dict.fromkeys(children)
    yield from (*places[1:], ".//a/@href", "not(th)", "not(.//table)")
    yield from (f"not({tag}[{children.count(tag) + 1}])" for tag in dict.fromkeys(children))
    yield from (f"{place}//a/@href" for place in places)
    yield from (f"normalize-space({place})" for place in places)
    yield from (f"translate({place}, '0123456789', '') != {place}" for place in (".", *places))
    for sibling in islice(row.itersiblings("*"), 1):
        yield f"following-sibling::*[1][self::{tag_of(sibling)}]"
