"""Breaks that pass every check are noticed, and a shop's ordinary life is not taken for one."""

from dataclasses import replace

import pytest

from tests.support.outfitter import (
    FIELDS,
    LISTING_LAYOUT,
    LISTING_PAGE,
    OLD_LISTINGS,
    OLD_PRODUCTS,
    PAGER,
    PRODUCT_LAYOUT,
    PRODUCT_PAGE,
    ROW,
    STOCK,
    THEN,
    Site,
    reader_of,
    repriced,
)
from webmend.repair.drift import broken_targets

PRODUCTS, LISTINGS = reader_of(PRODUCT_LAYOUT), reader_of(LISTING_LAYOUT)
PRICE = '<p class="price">£{price}</p>'
SOLD_OUT = [replace(product, price=None) for product in STOCK]
SEEN = pytest.mark.parametrize("seen", [slice(6), slice(8, 14)], ids=["known URLs", "other URLs"])


def broken(reader, old, new, seen=slice(None)):
    return set(broken_targets(reader, old.known_good(reader), list(new.truths)[seen]))


def page_with(old, new):
    assert old in PRODUCT_PAGE
    return PRODUCT_PAGE.replace(old, new)


QUIET = {
    "nothing changed": (PRODUCT_PAGE, STOCK),
    "every price changed": (PRODUCT_PAGE, repriced(STOCK, 1)),
    "a sale with struck prices": (
        page_with(PRICE, "<del>£{was}</del>\n" + PRICE),
        repriced(STOCK, 1),
    ),
    "a sale whose old prices are not marked": (
        page_with(PRICE, '<p class="regular">£{was}</p>\n' + PRICE),
        repriced(STOCK, 1),
    ),
    "a sale inside the price's element": (
        page_with("£{price}</p>", "\n<s>£{was}</s>\n£{price}</p>"),
        repriced([product for product in STOCK if product.price], 2),
    ),
    "everything sold out": (PRODUCT_PAGE, SOLD_OUT),
    "products were renamed": (PRODUCT_PAGE, [replace(p, name=f"{p.name} Mk II") for p in STOCK]),
    "a banner and a wrapper were added": (
        f'<p class="banner">Spend £40.00 and save</p><section class="w">{PRODUCT_PAGE}</section>',
        STOCK,
    ),
    "a fee was added": (page_with(PRICE, PRICE + "<p>Delivery <b>£{extra}</b></p>"), STOCK),
}


@SEEN
@pytest.mark.parametrize("change", QUIET)
def test_an_ordinary_change_is_no_break(change, seen):
    assert broken(PRODUCTS, OLD_PRODUCTS, Site.of_products(*QUIET[change]), seen) == set()


SILENT = {
    "the class went to a fee": (
        page_with(PRICE, '<p class="price">£{extra}</p>\n<b class="product-price">£{price}</b>'),
        {"price"},
    ),
    "the class went to the former price": (
        page_with(
            PRICE,
            '<div class="old"><p class="price">£{stale}</p></div>\n<b class="now">£{price}</b>',
        ),
        {"price"},
    ),
    "the class went to a slogan": (
        page_with('<h1 class="title">{name}', '<h1 class="title">Made for the hill</h1><h1>{name}'),
        {"name"},
    ),
    "the class went to another code": (
        page_with(
            '"sku">{sku}</span>', '"ref">{sku}</span> EAN <span class="sku">50{weight}9</span>'
        ),
        {"sku"},
    ),
    "a label moved into the element": (
        page_with('Item no. <span class="sku">', '<span class="sku">Item no. '),
        {"sku"},
    ),
    "every page gives one price": (page_with("£{price}", "£9.99"), {"price"}),
}


@SEEN
@pytest.mark.parametrize("change", SILENT)
def test_a_break_that_passes_the_schema_is_noticed(change, seen):
    markup, targets = SILENT[change]
    new = Site.of_products(markup, repriced(STOCK, 2))
    assert broken(PRODUCTS, OLD_PRODUCTS, new, seen) == targets


def test_an_optional_field_that_empties_is_a_break_only_if_it_was_always_there():
    fields = FIELDS | {"brand": {"type": "text", "required": False}}
    reader = reader_of({"fields": PRODUCT_LAYOUT["fields"] | {"brand": "//cite"}}, fields)
    always = Site.of_products(PRODUCT_PAGE + "<cite>{brand}</cite>", time=THEN)
    assert broken(reader, always, Site.of_products(PRODUCT_PAGE), slice(8, 14)) == {"brand"}
    assert broken(reader, always, Site.of_products(PRODUCT_PAGE), slice(8, 9)) == set()


@pytest.mark.parametrize(
    "products",
    [STOCK, repriced(STOCK, 1), SOLD_OUT, STOCK[::-1], STOCK[:3], STOCK[7:]],
    ids=["unchanged", "sale", "sold out", "reordered", "one page left", "fewer products"],
)
def test_a_listing_may_change_its_contents(products):
    new = Site.of_listings(LISTING_PAGE, ROW, PAGER, products)
    assert broken(LISTINGS, OLD_LISTINGS, new) == set()


def test_rows_that_gain_a_class_in_a_sale_are_no_break():
    reader = reader_of(LISTING_LAYOUT | {"rows": "//li[contains(@class, 'item')]"})
    rows = [ROW, ROW.replace('"item"', '"sale item"')]
    new = Site.of_listings(LISTING_PAGE, lambda p: rows[p.number % 3 == 0], PAGER, STOCK[::-1])
    assert broken(reader, OLD_LISTINGS, new) == set()


def test_a_list_that_the_page_now_shows_twice_is_noticed():
    fields = {"images": {"type": "url", "many": True}}
    reader = reader_of({"fields": {"images": "//div[@class='gallery']/img/@src"}}, fields)
    new = Site.of_products(PRODUCT_PAGE + '<dialog><div class="gallery">{photos}</div></dialog>')
    assert broken(reader, OLD_PRODUCTS, new, slice(4)) == {"images"}


def test_rows_that_go_missing_are_noticed():
    row = ROW.replace('<li class="item">', '<li class="item{sale}">')
    sale = [row.replace("{sale}", " on-sale"), row.replace("{sale}", "")]
    new = Site.of_listings(LISTING_PAGE, lambda product: sale[product.number % 2], PAGER)
    assert broken(LISTINGS, OLD_LISTINGS, new) == {":rows"}


def test_paging_that_breaks_is_noticed_on_the_one_page_that_is_still_reached():
    new = Site.of_listings(LISTING_PAGE, ROW, PAGER.replace('"next"', '"forward"'))
    assert broken(LISTINGS, OLD_LISTINGS, new, slice(1)) == {"follow:next"}
