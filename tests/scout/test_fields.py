"""Structured data, read by its names alone."""

import json

import pytest

from webmend.extract import Extractor
from webmend.learn.structured import StructuredMatcher
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors
from webmend.scout.proving import ITEM_FINDERS

OFFER = {"@type": "Offer", "price": 12, "priceCurrency": "EUR", "seller": {"name": "Shop"}}
PRODUCT = {
    "@type": "Product",
    "brand": {"@type": "Brand", "name": "Acme"},
    "name": "Stool",
    "aggregateRating": {"ratingValue": "4.5", "reviewCount": 3},
    "offers": OFFER,
}


def linked(*pages):
    return "".join(f'<script type="application/ld+json">{json.dumps(t)}</script>' for t in pages)


def read(probe, html, types, other=None):
    schema = Schema(fields={name: {"type": kind} for name, kind in types.items()})
    page, other = (Page("http://127.0.0.1/", text.encode()) for text in (html, other or html))
    layout = StructuredMatcher(schema, None, [Example(page, [])]).layout(ITEM_FINDERS[probe])
    return [r.plain() for r in Extractor(schema, Selectors(layouts=[layout]))(other).records]


@pytest.mark.parametrize(
    ("name", "kind", "value"),
    [
        ("title", "text", "Stool"),
        ("product_name", "text", "Stool"),
        ("brand", "text", "Acme"),
        ("brand.name", "text", "Acme"),
        ("offers.price", "price", "12"),
        ("price.amount", "price", "12"),
        ("price.currency", "currency", "EUR"),
        ("rating", "decimal", "4.5"),
        ("rating.count", "integer", 3),
        ("review_count", "integer", 3),
        ("old_price", "price", None),
    ],
)
def test_a_field_meets_its_term(name, kind, value):
    html = linked({"@type": "Organization", "name": "Shop"}, PRODUCT)
    assert read("json_ld", html, {name: kind, "price": "price"})[0][name] == value


def test_the_next_page_may_have_a_graph_and_a_list_of_offers():
    other = linked({"@graph": [PRODUCT | {"offers": [OFFER]}]})
    assert read("json_ld", linked(PRODUCT), {"price": "price"}, other) == [{"price": "12"}]


def test_a_list_of_things_is_rows():
    items = [{"@type": "ListItem", "item": PRODUCT | {"name": name}} for name in "AB"]
    html = linked({"@type": "ItemList", "itemListElement": items})
    found = read("json_ld", html, {"name": "text", "price": "price"})
    assert found == [{"name": "A", "price": "12"}, {"name": "B", "price": "12"}]


def test_microdata_keeps_a_brand_apart_from_its_product():
    html = """<div itemscope itemtype="https://schema.org/Product">
    <p itemprop="brand" itemscope><b itemprop="name">Acme</b></p><h1 itemprop="name">Stool</h1>"""
    found = read("html", html, {"name": "text", "brand": "text"})
    assert found == [{"name": "Stool", "brand": "Acme"}]


@pytest.mark.parametrize(("key", "price"), [("price", None), ("priceCents", "12.99")])
def test_a_whole_number_in_an_apps_state_is_no_sure_price(key, price):
    html = f'<script>state = {{"name": "Stool", "{key}": 1299}}</script>'
    assert read("app_state", html, {"name": "text", "price": "price"})[0]["price"] == price
