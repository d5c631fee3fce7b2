"""Structure tells the price from other amounts, in a language that no word list knows."""

import pytest

from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.checks import doubts
from webmend.page import Page
from webmend.project.schema import Field
from webmend.project.selectors import Selector

PRICE = "<p class='price'><b id='true'>£42.50</b></p>"
PLAIN = "<p><b id='true'>£42.50</b></p>"
OTHER = "<b id='other'>£7.95</b>"
STATED = '<script type="application/ld+json">{"offers": {"price": "42.50"}}</script>'
MARKED = "<p><b id='true' itemprop='price'>£42.50</b></p>"
BRAND = "<a href='/brands/tegell'><img src='/tegell.png'></a>"


def shop(*blocks, after="", head=""):
    """The blocks are too far apart for their amounts to be each other's neighbours."""
    product = "".join(f"<div>{block}</div>{'<br>' * 30}" for block in blocks)
    main = f"<main><section><h1>Tegell</h1>{product}</section>{after}</main>"
    return f"<html><head>{head}</head><body>{main}</body></html>"


def wrapped(markup, levels=5):
    return f"{'<div>' * levels}{markup}{'</div>' * levels}"


def doubts_about(html, at, meaning=""):
    page = Page("https://shop.example/p/tegell", html.encode())
    field = Field(type="price", description=meaning)
    value = read(select(Selector(xpath=f"//*[@id='{at}']"), page), field, page)
    assert value.value is not None
    return "; ".join(reason for _, reason in doubts(value, field, page))


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        (shop(f"<p class='price'>{OTHER}</p>", PLAIN, head=STATED), "structured data"),
        (shop(f"Cludo {OTHER}", "<b id='true'>42.50</b>", head=STATED), "structured data"),
        (shop(f"<p class='price'>{OTHER}</p>", MARKED), "structured data"),
        (shop("<p class='price' id='other'>£0.00</p>", PRICE), "is zero"),
        (shop(OTHER, PRICE), "not marked up as a price"),
        (shop(PLAIN, after=f"<p>{OTHER}</p>"), "further from the title"),
        (shop(f"Rydym yn cludo i bob man am {OTHER}", PLAIN), "part of a sentence"),
        (shop(PRICE, "<p class='price'>Tua <b id='other'>€49.10</b></p>"), "comes after"),
        (shop(PLAIN, f"Cludo {OTHER}"), "comes after"),
        (shop(wrapped("<b id='other'>£55.00</b>") + wrapped(PLAIN)), "beside a lower price"),
    ],
)
def test_the_price_passes_and_its_rival_does_not(html, reason):
    assert not doubts_about(html, "true")
    assert reason in doubts_about(html, "other")


@pytest.mark.parametrize(
    "html",
    [
        shop(f"<p class='price'>£55.00</p>{PRICE}"),
        shop(wrapped("<p class='price'>£55.00</p>") + wrapped(PRICE)),
        shop(f"<p class='price'>£55.00</p>{PRICE}{'<br>' * 30}"),
        shop(f"<p itemprop='price'>£55.00</p>{PLAIN}"),
    ],
)
def test_a_former_price_that_only_a_stylesheet_strikes_out_is_no_rival(html):
    assert not doubts_about(html, "true")


def test_a_price_with_tax_may_follow_the_one_without():
    html = shop("<p class='price'>£35.42</p>", PRICE)
    assert not doubts_about(html, "true", "The price including VAT")


def test_a_cost_is_a_fee_if_a_block_further_out_says_so():
    html = shop(f"<div id='shipping'>{wrapped(f'<p class=cost>{OTHER}</p>', 3)}</div>")
    assert "fee" in doubts_about(html, "other")


def test_a_brands_logo_beside_the_gallery_makes_no_card():
    assert not doubts_about(shop(f"<a href='/big.jpg'><img></a>{BRAND}{PLAIN}"), "true")


@pytest.mark.parametrize(
    "card", ["<a href='/p/mwg'><img></a>", f"<img><h3><a href='/p/mwg'>Mwg</a></h3>{BRAND}"]
)
def test_a_lone_card_beside_the_title_is_still_a_card(card):
    assert "card" in doubts_about(shop(card + OTHER), "other")
