"""Shops of different kinds: each is scouted with no model, and then crawled whole and right."""

import pytest

from tests.support import shops
from tests.support.scouting import comparable, crawled, example, needs_browser, scouted
from webmend.history.ledger import Ledger
from webmend.operate.scaffold import init

WHOLE = comparable(shops.PRODUCTS)


@pytest.fixture
def project(tmp_path):
    return init(tmp_path / "project")


def engines_used(project):
    sql = "SELECT DISTINCT engine FROM attempts WHERE run IN (SELECT run FROM runs)"
    return {row["engine"] for row in Ledger(project.state).query(sql)}


@pytest.mark.parametrize(
    ("shop", "examples"),
    [
        (shops.plain_shop, [example()]),
        (shops.flat_shop, [example("/oak-chair")]),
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


@pytest.mark.parametrize(
    ("shop", "examples"),
    [(shops.api_shop, [example()]), (shops.api_rows_shop, [example("/")])],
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
