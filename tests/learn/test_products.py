"""Redesigns of a product page: repaired where the pages settle it, and left where they do not."""

import pytest

from tests.support.outfitter import (
    FIELDS,
    OLD_PRODUCTS,
    PRODUCT_LAYOUT,
    PRODUCT_PAGE,
    STOCK,
    THEN,
    Site,
    reader_of,
    repair,
    repriced,
)

READER = reader_of(PRODUCT_LAYOUT)
PRICE = '<p class="price">£{price}</p>'
CARD = """<li><a href="{path}"><img src="/t/{number}.jpg">{name}</a><p class="price">£{price}</p>
<span class="sku">{sku}</span><p class="stock">In stock</p></li>"""


def priced(markup):
    return PRODUCT_PAGE.replace(PRICE, markup)


REDESIGNS = {
    "renamed": """<section class="pdp"><h1 class="pdp__heading">{name}</h1>
        <div class="pdp__ref">Ref. <b>{sku}</b></div>
        <div class="pdp__amount">£{price}</div>
        <div class="pdp__supply">{stock}</div></section>""",
    "label in the same text": """<section id="buy"><h2>{name}</h2><p class="ref">Ref. {sku}</p>
        <strong data-role="amount">£{price}</strong>
        <em class="availability">{stock}</em></section>""",
    "the old class marks the was-price": priced("""<div class="offer">
        <p class="price">Was £{was}</p>
        <p class="now">£{price}</p>
        </div>"""),
    "struck by a stylesheet": priced("""<style>.x1{{text-decoration:line-through}}</style>
        <span class="x1">£{was}</span>
        <span class="x2">£{price}</span>"""),
    "both prices in one element": priced("""<div class="cost">
        <del>£{was}</del>
        <ins>£{price}</ins>
        </div>"""),
    "fees and instalments in the same class": priced("""<dl>
        <dt>Delivery</dt><dd class="money">£{extra}</dd>
        <dt>Price</dt><dd class="money">£{price}</dd>
        <dt>Per month</dt><dd class="money">£{third}</dd>
        </dl>"""),
    "a fee has the old class": priced("""<div class="postage"><p class="price">£4.95</p></div>
        <div class="total"><b>£{price}</b></div>"""),
    "sale pages are built otherwise": priced("""<style>.x1{{text-decoration:line-through}}</style>
        <span class="regular x1">£{was}</span><mark class="special">£{price}</mark>
        <span class="regular">£{full}</span>"""),
    "a block for each state": """<h1 class="title">{name}</h1><span class="sku">{sku}</span>
        <form id="buy"><b class="cost">£{price}</b><small>{stock}</small></form>
        <div class="sorry"><h3>{gone}</h3></div>""",
    "split pence": priced('<div class="tag">£<span>{pounds}</span><sup>{pence}</sup></div>'),
    "a carousel first, with the old classes": """<section><h2>Popular</h2><ul>{cards}</ul></section>
        <article><h1>{name}</h1><small class="code">{sku}</small>
        <div class="buy"><span class="figure">£{price}</span></div>
        <div class="notice">{stock}</div></article>""",
    "hashed classes": """<div class="css-1x8fk2"><h1 class="css-9dk3la">{name}</h1>
        <div class="css-77ab01"><span>Item no.</span><span class="css-k3j2h1">{sku}</span></div>
        <s class="css-0p9o8i">£{was}</s>
        <span class="css-a81bc3">£{price}</span>
        <p class="css-zz91k0">{stock}</p></div>""",
    "module classes": """<div class="Page_main__x7Yq2"><h1 class="Page_name__3kLp9">{name}</h1>
        <span class="Page_ref__9Qw1z">{sku}</span>
        <span class="Offer_former__Zk81a">£{was}</span>
        <span class="Offer_current__p0Lm4">£{price}</span>
        <span class="Offer_supply__1aB2c">{stock}</span></div>""",
    "a bare table": """<h1>{name}</h1><table><tr><th>Code</th><td>{sku}</td></tr>
        <tr><th>RRP</th><td>£{was}</td></tr>
        <tr><th>Our price</th><td>£{price}</td></tr>
        <tr><th>Postage</th><td>£{extra}</td></tr>
        <tr><th>Status</th><td>{stock}</td></tr></table>""",
    "a class for each state": """<h1 class="title">{name}</h1><span class="sku">{sku}</span>
        <span class="amount amount--sale" data-was="{was}"></span>
        <span class="amount">£{price}</span>
        <span class="badge badge--{orderable}">{stock}</span>""",
    "stale linked data": priced("""<b class="amount">£{price}</b>
        <script type="application/ld+json">{{"@type": "Product", "name": "{name}", "offers": {{
        "price": "{stale}",
        "@type": "Offer"}}}}</script>"""),
    "moved into app state": """<h1 class="title">{name}</h1><div id="buy"></div>
        <script id="state" type="application/json">{{"shipping": {{"price": 4.95}}, "product": {{
        "listPrice": "{was}",
        "price": "{price}",
        "code": "{sku}", "inStock": {orderable}}}}}</script><ul>{cards}</ul>""",
    "moved into a variable, in pence": """<h1 class="title">{name}</h1><div id="buy"></div>
        <script>window.__SHOP__ = {{"item": {{"id": {number}, "ref": "{sku}",
        "amount": {cents},
        "status": "{availability}"}}}};</script>""",
    "moved into attributes": """<h1 class="title">{name}</h1><p class="stock">{stock}</p>
        <div id="buy" data-sku="{sku}" data-delivery="3.50"
        data-price="{price}"
        ></div>""",
}


@pytest.mark.parametrize("design", REDESIGNS)
@pytest.mark.parametrize(
    "seen",
    [slice(1, 9), pytest.param(slice(8, 16), marks=pytest.mark.slow)],
    ids=["known URLs", "other URLs"],
)
def test_a_redesign_is_repaired(design, seen):
    new = Site.of_products(REDESIGNS[design], repriced(STOCK), CARD)
    repair_result, reader = repair(READER, OLD_PRODUCTS, new, seen)
    assert repair_result.unrepaired == {}
    assert (OLD_PRODUCTS | new).misread_by(reader) == []


def test_every_price_may_have_changed():
    new = Site.of_products(REDESIGNS["the old class marks the was-price"], repriced(STOCK, 1))
    _, reader = repair(READER, OLD_PRODUCTS, new)
    assert new.misread_by(reader) == []


def test_only_one_half_of_an_ab_test_breaks():
    halves = (
        Site.of_products(PRODUCT_PAGE, STOCK[::2]),
        Site.of_products(REDESIGNS["renamed"], STOCK[1::2]),
    )
    new = halves[0] | halves[1]
    repair_result, reader = repair(READER, OLD_PRODUCTS, new, slice(5, 14))
    assert repair_result.complete
    assert new.misread_by(reader) == []


def test_a_gallery_is_taken_whole_and_without_the_carousel():
    fields = FIELDS | {"images": {"type": "url", "many": True, "description": "Its photos"}}
    layout = {"fields": PRODUCT_LAYOUT["fields"] | {"images": "//div[@class='gallery']/img/@src"}}
    markup = PRODUCT_PAGE.replace('"gallery">', '"media"><figure>') + "<ul>{cards}</ul>"
    new = Site.of_products(markup, card='<li><a href="{path}"><img src="/img/{number}-0.jpg"></a>')
    _, reader = repair(reader_of(layout, fields), OLD_PRODUCTS, new)
    assert new.misread_by(reader) == []


@pytest.mark.parametrize(
    "markup",
    [
        "<div>" * 900 + '<b class="cost">£{price}</b>' + "</div>" * 900,
        '<x:y><b class="it\'s \x01 &quot;" :src="a/b" data-é:x="1">£{price}</b></x:y>',
        '<b>£{price}</b><script type="application/json">{{"": 1, "\\u0001": "{price}"}}</script>',
    ],
    ids=["deep", "odd names", "odd keys"],
)
@pytest.mark.slow
def test_strange_markup_gives_a_right_repair_or_none(markup):
    new = Site.of_products(priced(markup), STOCK[:3])
    repair_result, reader = repair(READER, OLD_PRODUCTS, new)
    assert repair_result.unrepaired or new.misread_by(reader) == []


UNSETTLED = {
    "gone": priced("<p>Sign in to see our prices</p>"),
    "only other products have one": priced("") + "<ul>{cards}</ul>",
    "only fees are left": priced('<p>Delivery <span class="price">£{extra}</span></p>'),
    "only an unexplained amount is left": priced('<p class="wrap">Gift wrap <b>£{extra}</b></p>'),
    "only the was-price is left": priced("<del>£{stale}</del>"),
}


@pytest.mark.parametrize("design", UNSETTLED)
def test_a_price_that_is_gone_is_not_invented(design):
    repair_result, _ = repair(READER, OLD_PRODUCTS, Site.of_products(UNSETTLED[design], card=CARD))
    assert list(repair_result.unrepaired) == ["price"]


def test_two_codes_with_nothing_to_tell_them_apart_are_ambiguous():
    codes = "<b>OF-{weight}7</b> <b>{sku}</b>"
    markup = PRODUCT_PAGE.replace('Item no. <span class="sku">{sku}</span>', codes)
    repair_result, _ = repair(READER, OLD_PRODUCTS, Site.of_products(markup), slice(8, 16))
    assert "ambiguous" in repair_result.unrepaired["sku"]


BRAND = {"type": "text", "description": "The maker of the product"}
WEIGHT = {"type": "integer", "description": "Its weight in grams"}
ADDED = {
    "by its class": ("brand", BRAND, '<a class="brand" href="/b">{brand}</a>'),
    "by its label": ("brand", BRAND, "<dl><dt>Brand</dt><dd>{brand}</dd><dt>Fit</dt><dd>Wide</dl>"),
    "by a label in its text": ("brand", BRAND, "<ul><li>Fit: Wide<li>Brand: {brand}</ul>"),
    "by its description": ("brand", BRAND, '<p>Made by <span class="maker">{brand}</span></p>'),
    "in linked data": (
        "brand",
        BRAND,
        """<script type="application/ld+json">
        {{"@type": "Product", "brand": {{"@type": "Brand", "name": "{brand}"}}}}</script>""",
    ),
    "a number in a table": (
        "weight",
        WEIGHT,
        "<table><tr><th>Pockets<td>{number}<tr><th>Weight<td>{weight} g</table>",
    ),
}


@pytest.mark.parametrize("way", ADDED)
def test_a_field_new_in_the_schema_is_found(way):
    name, field, markup = ADDED[way]
    old, new = (Site.of_products(PRODUCT_PAGE + markup, **at) for at in ({"time": THEN}, {}))
    _, reader = repair(reader_of(PRODUCT_LAYOUT, FIELDS | {name: field}), old, new)
    assert new.misread_by(reader) == []


@pytest.mark.parametrize(("name", "field"), [("brand", BRAND), ("weight", WEIGHT)])
def test_a_new_field_that_no_page_shows_is_left(name, field):
    reader = reader_of(PRODUCT_LAYOUT, FIELDS | {name: field})
    repair_result, _ = repair(reader, OLD_PRODUCTS, Site.of_products(PRODUCT_PAGE))
    assert list(repair_result.unrepaired) == [name]
