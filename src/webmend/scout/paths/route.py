"""This module finds the cheapest route through a site that still reaches every record."""

from webmend.learn.links import links_of
from webmend.learn.rows import repeated
from webmend.project.strategy import Strategy
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.addresses import PAGE_KEY, keys_of, unpaged
from webmend.scout.paths.explorer import Explorer, has_active_scripts
from webmend.scout.paths.plan import CrawlPlan, plan_crawl
from webmend.scout.paths.sorting import distinctive_shapes
from webmend.scout.paths.survey import Survey, VisitedPage
from webmend.scout.source import Source

COMPARED = 4  # pages that are compared with and without their scripts


def find_route(investigation: Investigation, explorer: Explorer, source: Source) -> CrawlPlan:
    if source.layout.rows and source.probe == "api":
        return _feeds_alone(investigation, explorer, source)
    skipped = distinctive_shapes(source)
    needs_browser = bool(source.layout.rows and source.strategy.engines)
    best = plan_crawl(explorer.in_browser() if needs_browser else explorer.plain, source)
    cheapest = best
    if not needs_browser and _scripts_add_links(investigation, best, source):
        best = _better(best, plan_crawl(explorer.in_browser(skipped=skipped), source))
    records = () if source.layout.rows else best.records.urls
    if scrolling := _scrolling(investigation, best.survey, set(records)):
        best = _better(best, plan_crawl(explorer.in_browser(scrolling, skipped), source))
    if best is cheapest or source.layout.rows:
        return best
    fed = plan_crawl(explorer.by_feeds(best.survey, best.records.urls), source)
    has_all = best.found <= fed.found or (
        fed.survey.cut_short and len(fed.found) > len(cheapest.found)
    )
    return fed if has_all and _feeds_go_on(fed, best.survey) else best


def _better(cheaper: CrawlPlan, dearer: CrawlPlan) -> CrawlPlan:
    return dearer if dearer.found - cheaper.found else cheaper


def _feeds_alone(investigation: Investigation, explorer: Explorer, source: Source) -> CrawlPlan:
    browsed = explorer.in_browser()
    plan = plan_crawl(explorer.by_feeds(browsed), source)
    is_paged = any(unpaged(url) != url for url in plan.records.urls)
    if not _feeds_go_on(plan, browsed) or (
        not is_paged and _scrolling(investigation, browsed, set())
    ):
        raise DeadEndError("its feed does not say where its next page is")
    return plan


def _feeds_go_on(plan: CrawlPlan, browsed: Survey) -> bool:
    """Tell whether all listings were seen, as start URLs are fixed, and paged feeds link on."""
    pages = [*plan.records.pages, *(plan.listings.pages if plan.listings else ())]
    feeds = [page.url for page in pages if page.json is not None]
    is_paged = any(PAGE_KEY.fullmatch(key) for url in feeds for key in keys_of(url))
    links_on = any(
        plan.survey.urls[url].parent in feeds for url in feeds if url in plan.survey.urls
    )
    is_whole = (
        not any(_is_paged(visit) for visit in browsed.visited.values())
        and not browsed.strategy.scroll
    )
    return not browsed.cut_short and (links_on or (is_whole and not is_paged))


def _scripts_add_links(investigation: Investigation, plan: CrawlPlan, source: Source) -> bool:
    survey, visitor = plan.survey, investigation.visitor
    listings = (
        url for url in survey.varied() if source.layout.rows or url not in plan.records.urls
    )
    scripted = [
        url
        for url in listings
        if has_active_scripts(survey.visited[url].page)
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


def _scrolling(investigation: Investigation, survey: Survey, records: set[str]) -> Strategy | None:
    """Try scrolling on the fullest listing, unless the listings have links to further pages."""
    visits = {
        url: s for url, s in survey.visited.items() if url not in records and s.page.json is None
    }

    def size(url: str) -> int:
        if records:
            return len(records & {link.url for link in visits[url].links})
        return max((len(rows.nodes) for rows in repeated(visits[url].page)), default=0)

    fullest = max(visits, key=size, default=None)
    is_paged = any(map(_is_paged, visits.values()))
    if not fullest or is_paged or not has_active_scripts(visits[fullest].page):
        return None
    result = investigation.probe("scroll", fullest)
    return result.strategy if result.found else None


def _is_paged(visit: VisitedPage) -> bool:
    return any(unpaged(link.url) != link.url and not link.selector.json_ for link in visit.links)
