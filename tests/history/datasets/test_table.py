import pytest

from tests.support.projects import write
from webmend.errors import UsageError


def dataset(past, text="sources: [shop/product, mirror/product]"):
    write(past.project.root, {"datasets/all.yaml": text})


@pytest.mark.slow
def test_the_first_source_wins_and_later_ones_fill_its_blanks(past):
    dataset(past)
    first = past.crawl({"/a": {"sku": "a", "price": "0"}})
    pages = {"/x": {"sku": "A", "price": "2", "name": "Kettle"}, "/y": {"sku": "b", "price": "3"}}
    past.crawl(pages, of="mirror/product")
    a, b = past.records("all")
    assert (a["sku"], a["price"], a["name"], a["_meta"]["site"]) == ("a", "0", "Kettle", "shop")
    assert {name: origin["url"] for name, origin in a["_meta"]["filled"].items()} == {"name": "/x"}
    assert (b["sku"], b["_meta"]["site"]) == ("b", "mirror")
    assert past.changes(first, "all") == {"a": "changed", "b": "new"}

    past.crawl({"/c": {"sku": "c", "price": "4"}})
    assert past.prices("all") == {"c": "4", "A": "2", "b": "3"}


@pytest.mark.parametrize(
    ("own", "merged"),
    [
        ({}, ("9", "USD")),
        ({"currency": "USD"}, ("9", "USD")),
        ({"currency": "EUR"}, (None, "EUR")),
        ({"price": "5"}, ("5", None)),
    ],
)
def test_an_amount_is_never_put_beside_another_sources_currency(past, own, merged):
    dataset(past)
    past.crawl({"/a": {"sku": "a"} | own})
    past.crawl({"/a": {"sku": "a", "price": "9", "currency": "USD"}}, of="mirror/product")
    [record] = past.records("all")
    assert (record["price"], record["currency"]) == merged


def test_a_suspect_record_neither_wins_nor_fills(past):
    dataset(past)
    past.crawl({"/a": {"sku": "a", "price": "1", "name": "Basket"}}, alarm="name")
    past.crawl({"/a": {"sku": "a", "price": "2"}}, of="mirror/product")
    [record] = past.records("all")
    assert (record["price"], record["name"]) == ("2", None)


def test_a_dataset_may_have_a_key_of_its_own_and_mind_its_case(past):
    dataset(past, "{sources: [shop/product], key: [name], match_case: true}")
    past.crawl({f"/{n}": {"sku": str(n), "name": name} for n, name in enumerate("xXx")})
    assert [record["name"] for record in past.records("all")] == ["x", "X"]


def test_without_a_stated_priority_sources_stay_apart(past):
    past.crawl({"/a": {"sku": "a"}})
    past.crawl({"/a": {"sku": "a"}}, of="mirror/product")
    assert [len(past.records(name)) for name in (None, "shop", "shop/listing")] == [2, 1, 0]


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        (None, "there is no family 'other/item'"),
        ("fields: {name: {type: text}}", "has no field 'sku'"),
        ("fields: {sku: {type: integer}}", "'sku' has another type"),
    ],
)
def test_a_source_that_does_not_fit_is_refused_at_its_line(past, schema, problem):
    dataset(past, "sources:\n- shop/product\n- other/item\n")
    write(past.project.root, {"selectors/other/item/schema.yaml": schema} if schema else {})
    with pytest.raises(UsageError, match=problem) as caught:
        past.records("all")
    assert (caught.value.file.name, caught.value.line) == ("all.yaml", 3)
