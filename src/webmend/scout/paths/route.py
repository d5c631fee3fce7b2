"""The cheapest way round a site that misses none of the records that a dearer way finds."""

from webmend.project.strategy import Strategy
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.addresses import PAGE_KEY, keys_of, unpaged
from webmend.scout.paths.chart import Chart, draw
from webmend.scout.paths.explorer import Explorer, has_active_scripts
from webmend.scout.paths.sorting import distinctive_shapes
from webmend.scout.paths.survey import Stop, Survey
from webmend.scout.source import Source
from webmend.skills.features.links import links_of
from webmend.skills.features.rows import repeated

COMPARED = 4  # pages, with and without their scripts


def find_route(inquiry: Investigation, explorer: Explorer, source: Source) -> Chart:
    if source.layout.rows and source.probe == "api":
        return _feeds_alone(inquiry, explorer, source)
    skipped = distinctive_shapes(source)
    needs_browser = bool(source.layout.rows and source.strategy.engines)
    best = draw(explorer.in_browser() if needs_browser else explorer.plain, source)
    cheapest = best
    if not needs_browser and _scripts_add_links(inquiry, best, source):
        best = _better(best, draw(explorer.in_browser(skipped=skipped), source))
    records = () if source.layout.rows else best.records.urls
    if scrolling := _scrolling(inquiry, best.survey, set(records)):
        best = _better(best, draw(explorer.in_browser(scrolling, skipped), source))
    if best is cheapest or source.layout.rows:
        return best
    fed = draw(explorer.by_feeds(best.survey, best.records.urls), source)
    has_all = best.found <= fed.found or (
        fed.survey.cut_short and len(fed.found) > len(cheapest.found)
    )
    return fed if has_all and _feeds_go_on(fed, best.survey) else best


def _better(cheaper: Chart, dearer: Chart) -> Chart:
    return dearer if dearer.found - cheaper.found else cheaper


def _feeds_alone(inquiry: Investigation, explorer: Explorer, source: Source) -> Chart:
    browsed = explorer.in_browser()
    chart = draw(explorer.by_feeds(browsed), source)
    is_paged = any(unpaged(url) != url for url in chart.records.urls)
    if not _feeds_go_on(chart, browsed) or (not is_paged and _scrolling(inquiry, browsed, set())):
        raise DeadEndError("its feed does not say where its next page is")
    return chart


def _feeds_go_on(chart: Chart, browsed: Survey) -> bool:
    """Start URLs are fixed, so all listings must have been seen, and a paged feed must lead on."""
    pages = [*chart.records.pages, *(chart.listings.pages if chart.listings else ())]
    feeds = [page.url for page in pages if page.json is not None]
    is_paged = any(PAGE_KEY.fullmatch(key) for url in feeds for key in keys_of(url))
    leads_on = any(
        chart.survey.leads[url].parent in feeds for url in feeds if url in chart.survey.leads
    )
    is_whole = (
        not any(_is_paged(stop) for stop in browsed.stops.values()) and not browsed.strategy.scroll
    )
    return not browsed.cut_short and (leads_on or (is_whole and not is_paged))


def _scripts_add_links(inquiry: Investigation, chart: Chart, source: Source) -> bool:
    survey, visitor = chart.survey, inquiry.visitor
    listings = (
        url for url in survey.varied() if source.layout.rows or url not in chart.records.urls
    )
    scripted = [
        url
        for url in listings
        if has_active_scripts(survey.stops[url].page)
        and survey.leads[url].hops < survey.hops
        and survey.leads[url].promise >= 0
    ]
    for url in scripted[:COMPARED]:
        page = visitor.get(url, visitor.in_browser()).page
        before = {link.url for link in links_of(survey.stops[url].page)} | survey.leads.keys()
        if page and any(
            survey.site.covers(link.url) and link.url not in before for link in links_of(page)
        ):
            inquiry.notebook.note("links", f"scripts add links to {url}")
            return True
    return False


def _scrolling(inquiry: Investigation, survey: Survey, records: set[str]) -> Strategy | None:
    """Tried on the fullest listing, unless the site's listings have links to further pages."""
    stops = {
        url: s for url, s in survey.stops.items() if url not in records and s.page.json is None
    }

    def size(url: str) -> int:
        if records:
            return len(records & {link.url for link in stops[url].links})
        return max((len(rows.nodes) for rows in repeated(stops[url].page)), default=0)

    fullest = max(stops, key=size, default=None)
    if (
        not fullest
        or any(map(_is_paged, stops.values()))
        or not has_active_scripts(stops[fullest].page)
    ):
        return None
    finding = inquiry.probe("scroll", fullest)
    return finding.strategy if finding.found else None


def _is_paged(stop: Stop) -> bool:
    return any(unpaged(link.url) != link.url and not link.selector.json_ for link in stop.links)
