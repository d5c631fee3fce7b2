"""The selectors by which a family's pages lead on."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from webmend.learn.links import ANCHORS
from webmend.project.selectors import Selector
from webmend.project.site import target_of
from webmend.scout.paths.addresses import PAGING, shape_of, unpaged
from webmend.scout.paths.survey import BARE, PATIENCE, Survey, VisitedPage


def selectors_for(
    stops: Iterable[VisitedPage], wanted: Collection[str], records: Collection[str], *, bare: bool
) -> dict[str, Selector]:
    """Anchors are taken wherever they stand, since the families' patterns do the choosing.

    With `bare`, a link to a record loses its query.
    """
    finds: dict[Selector, set[str]] = defaultdict(set)
    for link in (link for stop in stops for link in stop.links if link.url in wanted):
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
    """Links to records get a name of their own where they can, so that their loss is noticed."""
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
    """The same for pages that differ by a number, a date or a name within one section."""
    shape = shape_of(address := re.sub(r"-?\d+", "0", unpaged(url)))
    return address if shape[1:] == (1, ()) else shape


def endless_series(survey: Survey, leading: Mapping[str, set[str]]) -> set[object]:
    """Those that still led on when the survey left them, and to no record that others do not."""
    visited: dict[object, list[set[str]]] = defaultdict(list)
    for url, records in leading.items():
        visited[series_of(url)].append(records)
    reach = {series: set().union(*pages) for series, pages in visited.items()}
    unfinished = {
        series
        for lead in survey.leads.values()
        if not survey.was_followed(lead.url) and lead.url not in survey.barred
        for series in [series_of(lead.url)]
        if lead.parent and series_of(lead.parent) == series and len(visited[series]) > PATIENCE
    }
    endless: set[object] = set()
    for series in sorted(unfinished, key=lambda one: max(map(len, visited[one]))):
        others = (reach[other] for other in reach.keys() - endless - {series})
        if reach[series] <= set().union(*others):
            endless.add(series)
    return endless


def paging_past_the_end(survey: Survey, empty: set[str]) -> str | None:
    """What marks a link to a further page, if one empty page leads to another."""
    for url in sorted(empty):
        parent, paging = survey.leads[url].parent or "", PAGING.search(url)
        if paging and parent in empty and unpaged(parent) == unpaged(url) != parent:
            return re.split(r"(?<==)|\d", paging[0].lstrip("?&"))[0]
    return None


def only_beside(proof: str, paging: str, selector: Selector) -> Selector:
    """The selector, without the links to further pages where the XPath finds nothing."""
    if not selector.xpath or not selector.xpath.endswith("/@href"):
        return selector
    xpath = f"{selector.xpath}[not(contains(., '{paging}')) or {proof}]"
    return selector.model_copy(update={"xpath": xpath})
