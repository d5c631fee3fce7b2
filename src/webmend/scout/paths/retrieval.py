"""This module finds the cheapest way of retrieving pages whose route reaches every record."""

from webmend.learn.links import links_of, more_button, next_selector
from webmend.learn.rows import repeated
from webmend.project.strategy import Strategy
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.addresses import is_distinctive, shape_of
from webmend.scout.paths.explorer import Explorer, has_active_scripts
from webmend.scout.paths.route import RouteFinder, SiteRoute
from webmend.scout.paths.survey import Survey
from webmend.scout.source import Source

COMPARED = 4  # pages that are compared with and without their scripts


def find_route(explorer: Explorer, source: Source, *, is_lenient: bool = False) -> SiteRoute:
    def by(survey: Survey) -> SiteRoute:
        survey.is_brief = survey.is_slow or bool(source.precedent)
        return RouteFinder(survey, source, is_lenient=is_lenient).find()

    investigation, has_rows = explorer.investigation, source.layout.rows is not None
    if has_rows and source.probe == "api":
        return _whole_feed(investigation, by(explorer.by_feeds(explorer.in_browser().walk())))
    shapes = {shape_of(example.page.url) for example in source.examples if not has_rows}
    skipped = frozenset(filter(is_distinctive, shapes))
    needs_browser = bool(has_rows and source.strategy.engines)
    best = cheapest = by(explorer.in_browser() if needs_browser else explorer.plain)
    if best.is_one_list:
        return best
    if not needs_browser and _scripts_add_links(investigation, best):
        best = _better(best, by(explorer.in_browser(skipped=skipped)))
    if scrolling := _scrolling(investigation, best):
        best = _better(best, by(explorer.in_browser(scrolling, skipped)))
    if best is cheapest or has_rows:
        return best
    # The browser may only be fetching a feed, which plain HTTP can do too.
    fed = by(explorer.by_feeds(best.survey, best.records))
    is_partial = fed.survey.cut_short or not all(series.has_ended for series in fed.series)
    has_all = best.found <= fed.found or (is_partial and len(fed.found) > len(cheapest.found))
    goes_on = fed.is_paged or not best.is_paged
    return fed if has_all and goes_on and not best.survey.cut_short else best


def _better(cheaper: SiteRoute, dearer: SiteRoute) -> SiteRoute:
    return dearer if dearer.found - cheaper.found else cheaper


def _whole_feed(investigation: Investigation, route: SiteRoute) -> SiteRoute:
    """Refuse a feed with no next page, if the page that shows it has more to show."""
    visitor, url = investigation.visitor, investigation.assignment.url
    page = visitor.get(url, visitor.in_browser()).page
    if page and not route.is_paged:
        has_more = next_selector(page) or more_button(page)
        if has_more or investigation.probe("scroll", url).found:
            raise DeadEndError("its feed does not say where its next page is")
    return route


def _scripts_add_links(investigation: Investigation, route: SiteRoute) -> bool:
    survey, visitor = route.survey, investigation.visitor
    listings = (
        url for url in survey.varied() if route.source.layout.rows or url not in route.records
    )
    scripted = [
        url
        for url in listings
        if (visitor.inside.get("frames") or has_active_scripts(survey.visited[url].page))
        and survey.urls[url].hops < survey.hops
        and survey.urls[url].priority >= 0
    ]
    for url in scripted[:COMPARED]:
        page = visitor.get(url, visitor.in_browser()).page
        before = {link.url for link in links_of(survey.visited[url].page)} | survey.urls.keys()
        if page and any(
            survey.site.covers(link.url) and link.url not in before for link in links_of(page)
        ):
            investigation.log.note("links", f"scripts add links to {url}")
            return True
    return False


def _scrolling(investigation: Investigation, route: SiteRoute) -> Strategy | None:
    """Try scrolling on the fullest listing, unless the listings have further pages."""
    lists = [route.survey.visited[series.urls[0]].page for series in route.series]
    pages = [page for page in lists if page.json is None and has_active_scripts(page)]
    if not pages or route.is_paged:
        return None
    fullest = max(pages, key=lambda page: max((len(r.nodes) for r in repeated(page)), default=0))
    result = investigation.probe("scroll", fullest.url)
    return result.strategy if result.found else None
