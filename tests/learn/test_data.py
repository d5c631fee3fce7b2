"""Repairs in JSON: an API that renames its keys, and a listing that moves into a script."""

import json

from tests.support.outfitter import (
    HOST,
    LISTING_LAYOUT,
    NOW,
    OLD_LISTINGS,
    STOCK,
    THEN,
    Site,
    reader_of,
    repair,
    repriced,
)
from webmend.learn.tasks import Example, RepairTask
from webmend.page import Page
from webmend.repair.proposers.registry import BuiltinProposer

FIELDS = {name: {"json": name} for name in ("sku", "name", "price", "availability")}
NEW_ITEM = """{{"ref": "{sku}", "title": "{name}", "supply": {{"status": "{availability}"}},
"pricing": {{
"current": "{price}",
"previous": "{was}",
"delivery": "{extra}"}}, "id": {number}}}"""


def api(document, products, time):
    site = Site()
    for start in range(0, len(products), 6):
        chunk = products[start : start + 6]
        body = json.dumps(document(chunk)).encode()
        page = Page(f"{HOST}/api?from={start}", body, "application/json", time)
        site.truths[page] = Example(page, [product.record for product in chunk])
    return site


def test_an_api_that_renames_and_nests_its_keys_is_repaired():
    old = api(lambda chunk: {"items": [p.record for p in chunk]}, STOCK, THEN)
    new = api(
        lambda chunk: {
            "facets": [{"name": "Tents"}, {"name": "Boots"}],
            "data": {"results": [json.loads(p.fill(NEW_ITEM)) for p in chunk]},
        },
        repriced(STOCK),
        NOW,
    )
    reader = reader_of({"rows": {"json": "items"}, "fields": FIELDS})
    repair_result, mended = repair(reader, old, new, slice(2))
    assert repair_result.unrepaired == {}
    assert (old | new).misread_by(mended) == []


def test_rows_that_move_into_a_script_are_followed_there():
    page = '<h1>All gear</h1><script id="state" type="application/json">{{"hits": [{rows}null]}}'
    new = Site.of_listings(page + "</script>", NEW_ITEM + ",", "", repriced(STOCK))
    reader = reader_of(LISTING_LAYOUT | {"follow": {}})
    repair_result, mended = repair(reader, OLD_LISTINGS, new, slice(3))
    assert repair_result.unrepaired == {}
    assert new.misread_by(mended) == []


def test_an_api_that_moves_its_rows_and_rewrites_every_value_is_repaired():
    def item(product):
        sku, cents = product.record["sku"], product.price and int(product.price * 100)
        return {"ref": sku, "title": product.name, "cents": cents, "inStock": bool(cents)}

    old = api(lambda chunk: {"items": [p.record for p in chunk]}, STOCK, THEN)
    new = api(lambda chunk: {"data": {"results": [item(p) for p in chunk]}}, STOCK, NOW)
    reader = reader_of({"rows": {"json": "items"}, "fields": FIELDS})
    repair_result, mended = repair(reader, old, new, slice(2))
    assert repair_result.unrepaired == {}
    assert (old | new).misread_by(mended) == []


def test_a_pattern_over_the_text_is_not_said_to_have_read_data():
    old = Site.of_products("<h1>{name}</h1><p>Article {sku}</p>")
    new = Site.of_products("<h1>{name}</h1><p class='ref'>{sku}</p>")
    fields = {"name": "//h1", "sku": {"regex": r"^Article (\S+)"}}
    reader = reader_of({"fields": fields}, {name: {"type": "text"} for name in fields})
    task = RepairTask(reader, ["sku"], old.known_good(reader), list(new.truths)[:4])
    assert BuiltinProposer().propose(task).notes["sku"].startswith("moved from the page's text")
