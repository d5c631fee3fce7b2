"""Links that never end: a calendar, and paging that goes on past the last record."""

import re
from collections import defaultdict
from collections.abc import Mapping

from webmend.project.selectors import Selector
from webmend.scout.paths.addresses import PAGING, shape_of, unpaged
from webmend.scout.paths.survey import PATIENCE, Survey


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
