"""Selectors from pages and their values alone."""

from dataclasses import replace

import pytest

from tests.support.outfitter import (
    FIELDS,
    LISTING_LAYOUT,
    OLD_LISTINGS,
    OLD_PRODUCTS,
    PRODUCT_LAYOUT,
    Site,
    reader_of,
)
from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.examples import learn
from webmend.learn.tasks import Example

SCHEMA = reader_of(PRODUCT_LAYOUT).schema


def learnt(examples):
    found = learn(SCHEMA, examples, "en-GB").selectors
    follow = {t.removeprefix(FOLLOW): s for t, s in found.items() if t.startswith(FOLLOW)}
    fields = {name: found[name] for name in FIELDS}
    return reader_of({"rows": found.get(ROWS), "fields": fields, "follow": follow})


def first(site, layout=PRODUCT_LAYOUT):
    return site.known_good(reader_of(layout), 1)[0]


def test_one_page_teaches_the_selectors_that_a_person_would_write():
    [layout] = learnt([first(OLD_PRODUCTS)]).selectors.layouts
    written = {name: str(selector) for name, selector in layout.fields.items()}
    assert written == PRODUCT_LAYOUT["fields"] | {"name": "//h1"}


def test_values_may_be_given_as_the_page_shows_them():
    example = first(OLD_PRODUCTS)
    shown = example.records[0] | {"price": "£12.95", "availability": "In stock"}
    assert OLD_PRODUCTS.misread_by(learnt([replace(example, records=[shown])])) == []


def test_one_listing_teaches_rows_fields_and_links():
    assert OLD_LISTINGS.misread_by(learnt([first(OLD_LISTINGS, LISTING_LAYOUT)])) == []


def test_values_are_found_in_embedded_data():
    site = Site.of_products("""<h1>{name}</h1><script id="state" type="application/json">{{
        "amount": {cents},
        "code": "{sku}", "buyable": {orderable}}}</script>""")
    assert site.misread_by(learnt([first(site)])) == []


@pytest.mark.parametrize("wrong", [{"price": "999.00"}, {"sku": "ZZ-1"}])
def test_a_value_that_the_page_lacks_gets_no_selector(wrong):
    example = first(OLD_PRODUCTS)
    proposal = learn(SCHEMA, [Example(example.page, [example.records[0] | wrong])])
    assert FIELDS.keys() - proposal.selectors.keys() == wrong.keys()
    assert "no stable selector" in proposal.notes[next(iter(wrong))]
