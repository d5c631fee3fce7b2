"""This module writes the `follow` selectors that lead from a family's pages to further ones."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice

from webmend.learn.links import ANCHORS, Link
from webmend.learn.xpaths import StepNamer, XPathWriter
from webmend.page.elements import HEADINGS, lineage
from webmend.page.outline import outline_of
from webmend.project.selectors import Layout, Selector
from webmend.scout.paths.data_links import links_by, with_link
from webmend.scout.paths.series import Series
from webmend.scout.paths.survey import VisitedPage

PAGES, DRAFTS = 6, 40  # These are cost limits, for the selector of one group of links.

Found = list[tuple[VisitedPage, Link]]


def with_links(
    layout: Layout,
    visits: Sequence[VisitedPage],
    wanted: Mapping[str, Set[str]],
    records: Set[str],
    listings: Set[str],
) -> Layout:
    """Add the fewest selectors that find each page's wanted links, and little else."""
    groups: dict[object, Found] = defaultdict(list)
    for visit in visits:
        for link in (link for link in visit.links if link.url in wanted.get(visit.url, ())):
            groups[link.place, link.selector, link.url in records].append((visit, link))
    covered: set[str] = set()
    while groups:
        best = max(groups, key=lambda group: _worth(groups[group], covered))
        found = groups.pop(best)
        if not _worth(found, covered)[0]:
            break
        first = found[0][1]
        selector = _selector(found, records if first.url in records else listings)
        covered |= {k.url for v in visits for k in links_by((selector, first.template), v.page)}
        covered |= {link.url for _, link in found}
        name = "records" if first.url in records else "listings"
        earlier = sum(other.startswith(name) for other in layout.follow)
        name += f"_{earlier + 1}" if earlier else ""
        layout = with_link(layout, name, selector, first.template)
    return layout


def with_paging(layout: Layout, series: Sequence[Series]) -> Layout:
    """Add the pager of the family's longest list, joined with any other list's link."""
    paged = sorted((one for one in series if one.pager), key=lambda one: -len(one.items))
    if not paged or not (pager := paged[0].pager):
        return layout
    if pager.paging and pager.paging.offset and not layout.rows:
        pager = replace(pager, paging=pager.paging.model_copy(update={"step": paged[0].size}))
    layout = pager.added_to(layout)
    plain = [p.follow for one in paged if (p := one.pager) and not (p.paging or p.request)]
    if pager.follow not in plain or not (pager.follow and pager.follow.xpath):
        return layout
    xpath = " | ".join(islice(dict.fromkeys(one.xpath for one in plain if one and one.xpath), 3))
    proof = layout.rows or layout.follow.get("records")
    if proof and proof.xpath and any(one.runs_on for one in paged):
        xpath = f"({xpath})[{proof.xpath}]"  # The site's paging goes on past its last record.
    return with_link(layout, "next", Selector(xpath=xpath))


def _worth(found: Found, covered: set[str]) -> tuple[int, bool, int]:
    """Of several links to each record take the title, since not all have a picture or "more"."""
    first = found[0][1].element
    is_a_heading = first is not None and any(one.tag in HEADINGS for one in lineage(first))
    return (
        len({link.url for _, link in found} - covered),
        is_a_heading,
        sum(len(link.text) for _, link in found),
    )


def _selector(found: Found, harmless: Set[str]) -> Selector:
    """Return the cheapest selector that finds these links, and the fewest unwanted ones."""
    first = found[0][1]
    if first.selector.xpath != ANCHORS:
        return first.selector
    by_page: dict[str, Found] = defaultdict(list)
    for visit, link in found:
        by_page[visit.url].append((visit, link))
    pages = sorted(by_page.values(), key=len, reverse=True)
    elements = [link.element for _, link in pages[0] if link.element is not None]
    namer = StepNamer(frozenset(), ())
    drafts = XPathWriter(elements, outline_of(pages[0][0][0].page), namer, None, "href").drafts()
    best, fewest = first.selector, None
    for xpath in islice((one for one in drafts if not re.search(r"\[\d+\]$", one)), DRAFTS):
        selector = first.selector.model_copy(update={"xpath": f"{xpath}/@href"})
        strays = 0
        for some in pages[:: 1 + len(pages) // PAGES]:
            urls = {link.url for link in links_by((selector, ""), some[0][0].page)}
            if not urls >= {link.url for _, link in some}:
                break
            strays += len(urls - harmless)
        else:
            if fewest is None or strays < fewest:
                best, fewest = selector, strays
            if not strays:
                break
    return best
