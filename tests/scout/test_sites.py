"""Shops of different kinds: each is scouted with no model, and then crawled whole and right."""

import re

import pytest

from tests.support import shops
from tests.support.scouting import comparable, crawled, example, needs_browser, scouted
from tests.support.web import Reply
from webmend.history.ledger import Ledger

WHOLE = comparable(shops.PRODUCTS)


def engines_used(project):
    sql = "SELECT DISTINCT engine FROM attempts WHERE run IN (SELECT run FROM runs)"
    return {row["engine"] for row in Ledger(project.state).query(sql)}


@pytest.mark.parametrize(
    ("shop", "examples"),
    [
        (shops.plain_shop, [example()]),
        pytest.param(shops.flat_shop, [example("/oak-chair")], marks=pytest.mark.slow),
        (shops.json_ld_shop, []),
        (shops.rows_shop, [example("/c/chairs")]),
        (shops.app_state_shop, [example()]),
        (shops.sitemap_shop, [example()]),
    ],
    ids=lambda one: getattr(one, "__name__", ""),
)
def test_a_shop_that_needs_no_browser(project, serve, shop, examples):
    case = scouted(project, serve(shop()), examples)
    assert comparable(crawled(project, case)) == WHOLE
    assert engines_used(project) == {"http"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shop", "examples"),
    [
        (shops.api_shop, [example()]),
        (shops.api_rows_shop, [example("/")]),
    ],
    ids=["pages", "rows"],
)
def test_a_browser_finds_the_api_and_the_crawl_does_without(project, serve, shop, examples):
    needs_browser()
    case = scouted(project, serve(shop()), examples)
    assert comparable(crawled(project, case)) == WHOLE
    assert engines_used(project) == {"http"}


@pytest.mark.slow
def test_a_shop_that_only_a_browser_can_read(project, serve):
    needs_browser()
    case = scouted(project, serve(shops.rendered_shop()), [example()])
    assert comparable(crawled(project, case)) == comparable(shops.PRODUCTS[:6])


@pytest.mark.slow
@pytest.mark.parametrize("button", [False, True], ids=["scroll", "button"])
def test_a_listing_that_grows_in_the_browser(project, serve, button):
    needs_browser()
    case = scouted(project, serve(shops.scrolling_shop(button)), [example()])
    assert comparable(crawled(project, case)) == WHOLE


@pytest.mark.slow
def test_a_start_at_a_product_that_is_unlike_the_example(project, serve):
    on_sale = next(product for product in shops.PRODUCTS if product["was"])
    case = scouted(project, serve(shops.plain_shop()), [example()], start=shops.address(on_sale))
    assert comparable(crawled(project, case)) == WHOLE


@pytest.mark.slow
def test_tracking_filters_and_an_endless_calendar_bring_nothing_twice(project, serve):
    traps = '<a href="?colour=red">Red</a> <a href="/events/1">Events</a></main>'
    listings = shops.listings(address=lambda product: f"{shops.address(product)}?from=list")
    pages = shops.plain_shop() | {p: html.replace("</main>", traps) for p, html in listings.items()}

    def anything(request):
        path = request.path.partition("?")[0]
        if path.startswith("/events/"):
            return shops.page(f"{shops.PROSE * 3}<a href='{int(path[8:]) + 1}'>Later</a>")
        return pages.get(path, Reply("Not found", 404))

    site = serve(pages | {"*": anything})
    case = scouted(project, site, [example()])
    site.requests.clear()
    assert comparable(crawled(project, case)) == WHOLE
    assert not [path for path in site.paths if re.search("colour|sort|events|from=|cart", path)]


@pytest.mark.slow
def test_a_consent_wall_is_passed_with_its_cookie(project, serve):
    case = scouted(project, serve(shops.behind_consent(shops.rows_shop())), [example("/c/chairs")])
    assert comparable(crawled(project, case)) == WHOLE
    assert engines_used(project) == {"http"}
