"""This module writes the `follow` selectors that lead from a family's pages to further ones."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from webmend.learn.links import ANCHORS
from webmend.project.selectors import Selector
from webmend.project.site import target_of
from webmend.scout.paths.addresses import PAGING, shape_of, unpaged
from webmend.scout.paths.survey import BARE, PATIENCE, Survey, VisitedPage


def selectors_for(
    visits: Iterable[VisitedPage], wanted: Collection[str], records: Collection[str], *, bare: bool
) -> dict[str, Selector]:
    """Return named selectors that together find the wanted links.

    Anchors are taken wherever they stand, since the families' patterns do the choosing. With
    `bare`, a link to a record loses its query.
    """
    finds: dict[Selector, set[str]] = defaultdict(set)
    for link in (link for visit in visits for link in visit.links if link.url in wanted):
        finds[link.selector].add(link.url)
        if bare and link.url not in records and link.url.partition("?")[0] in records:
            finds[link.selector.model_copy(update={"regex": BARE})].add(link.url.partition("?")[0])
    follow: dict[str, Selector] = {}
    covered: set[str] = set()
    for selector in sorted(
        finds, key=lambda s: (s.xpath != ANCHORS, s.regex or "", -len(finds[s]))
    ):
        if finds[selector] - covered:
            covered |= finds[selector]
            for name, named in _named(selector, finds[selector], records):
                follow[f"{name}_{len(follow) + 1}" if name in follow else name] = named
    return follow


def _named(
    selector: Selector, urls: set[str], records: Collection[str]
) -> Iterator[tuple[str, Selector]]:
    """Name a selector. Links to records get their own name if possible, so a loss is noticed."""
    sections = {target_of(url).split("/")[1] for url in records if target_of(url).count("/") > 1}
    section = sections.pop() if len(sections) == 1 else ""
    to_records = [url in records for url in urls]
    if selector != Selector(xpath=ANCHORS):
        is_onward = all(unpaged(url) != url for url in urls)
        yield "records" if all(to_records) else "next" if is_onward else "links", selector
    elif any(to_records) and section.replace("-", "").isalnum():
        test = f"contains(@href, '/{section}/')"
        yield "records", Selector(xpath=f"//a[{test}]/@href")
        yield "listings", Selector(xpath=f"//a[not({test})]/@href")
    else:
        yield "links", selector


def series_of(url: str) -> object:
    """Return a key shared by a section's pages that differ only by a number, date or name."""
    shape = shape_of(address := re.sub(r"-?\d+", "0", unpaged(url)))
    return address if shape[1:] == (1, ()) else shape


def endless_series(survey: Survey, leading: Mapping[str, set[str]]) -> set[object]:
    """Return the series that had not ended when the survey left, and add no record of their own."""
    visited: dict[object, list[set[str]]] = defaultdict(list)
    for url, records in leading.items():
        visited[series_of(url)].append(records)
    reach = {series: set().union(*pages) for series, pages in visited.items()}
    unfinished = {
        series
        for entry in survey.urls.values()
        if not survey.was_followed(entry.url) and entry.url not in survey.unretrieved
        for series in [series_of(entry.url)]
        if entry.parent and series_of(entry.parent) == series and len(visited[series]) > PATIENCE
    }
    endless: set[object] = set()
    for series in sorted(unfinished, key=lambda one: max(map(len, visited[one]))):
        others = (reach[other] for other in reach.keys() - endless - {series})
        if reach[series] <= set().union(*others):
            endless.add(series)
    return endless


def paging_past_the_end(survey: Survey, empty: set[str]) -> str | None:
    """Return the text that marks a paging link, if one empty page leads to another."""
    for url in sorted(empty):
        parent, paging = survey.urls[url].parent or "", PAGING.search(url)
        if paging and parent in empty and unpaged(parent) == unpaged(url) != parent:
            return re.split(r"(?<==)|\d", paging[0].lstrip("?&"))[0]
    return None


def only_beside(proof: str, paging: str, selector: Selector) -> Selector:
    """Restrict the selector so that it follows paging links only where `proof` matches."""
    if not selector.xpath or not selector.xpath.endswith("/@href"):
        return selector
    xpath = f"{selector.xpath}[not(contains(., '{paging}')) or {proof}]"
    return selector.model_copy(update={"xpath": xpath})
