import pytest

from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.checks import doubts
from webmend.page import Page
from webmend.project.schema import Field
from webmend.project.selectors import Selector

PRICE = {"price": {"type": "price", "at": "//*[@id='it']"}}
IT = "<b id='it'>£55.00</b>"
OWN = "<p class='price'>£42.50</p>"


def shop(buy="", after="", before="", head=""):
    product = f"<section id='buy'><h1>Kettle</h1>{buy}</section>"
    return f"<html><head>{head}</head><body>{before}<main>{product}{after}</main></body></html>"


def cards(price, card="<li><a href='/p/{0}'>{0}</a> {1}</li>"):
    return f"<ul>{card.format('Mug', price)}{card.format('Pot', '<b>£9.00</b>')}</ul>"


def doubts_about(html):
    page, field = Page("https://shop.example/p/kettle", html.encode()), Field(type="price")
    value = read(select(Selector(xpath="//*[@id='it']"), page), field, page)
    assert value.value
    return "; ".join(reason for _, reason in doubts(value, field, page))


@pytest.mark.parametrize(
    ("html", "check", "reason"),
    [
        (shop(f"<del><i>{IT}</i></del>"), "semantics", "struck"),
        (shop(f"<p>Was: {IT}</p>{OWN}"), "semantics", "former price"),
        (shop(f"{OWN}<p>{IT} / kg</p>"), "semantics", "unit price"),
        (shop(f"<div>{OWN}<p>or 3 x {IT}</p></div>"), "semantics", "instalment"),
        (shop(f"<div hidden>{IT}</div>"), "provenance", "hidden"),
        (shop(before=f"<header>{IT}</header>"), "provenance", "header"),
        (shop(before=f"<footer>{IT}</footer>"), "provenance", "footer"),
        (shop(after=cards(IT)), "provenance", "card"),
        (shop(cards(IT)), "provenance", "card"),
        (shop(after=cards(IT, "<a href='/p/{0}'><img>{0}{1}</a>")), "provenance", "card"),
        (
            shop(after=cards(IT, "<div>{1}<h3><a href='/p/{0}'>{0}</a></h3></div>")),
            "provenance",
            "card",
        ),
        (
            shop(after=cards(IT, "<div class=c>{1}<a href='/p/{0}'>{0}</a></div>")),
            "provenance",
            "card",
        ),
        (shop(after=f"<div><h2>You may also like</h2><p>{IT}</p></div>"), "provenance", "card"),
        (
            shop(after=f"<aside><div><a href='/p/mug'><img>Mug</a>{IT}</div></aside>"),
            "provenance",
            "card",
        ),
        (
            shop(after=f"<div class='carousel'><div><a href='/p/mug'>Mug</a>{IT}</div></div>"),
            "provenance",
            "card",
        ),
    ],
)
def test_a_fault_refuses_the_value_and_keeps_its_node(extract, html, check, reason):
    record = extract(html, PRICE).records[0]
    [problem] = record.problems
    assert problem.check == check
    assert reason in problem.reason
    assert record.values["price"].value is None
    assert record.values["price"].nodes[0].element.get("id") == "it"


@pytest.mark.parametrize(
    "html",
    [
        shop(IT, after=cards("<b>£7.00</b>")),
        shop(after=f"<aside>{IT}<button>Buy</button></aside>"),
        shop(f"<footer>{IT}</footer>"),
        shop(f"<div><del>£70.00</del>{IT}<a href='/help'>Delivery</a></div>"),
        shop(f"<p>Free delivery</p>{IT}"),
        shop(f"<div>{IT}<p>£3.99 delivery</p></div>"),
        shop(f"<div>{IT}<p>£45.83 ex. VAT</p></div>"),
        shop(f"<a href='/p/kettle?size=2'>{IT}</a>"),
        f"<html><body><div style='display:none'><h1>Kettle</h1>{IT}</div>",
        f"<html><body><header><h1>Kettle</h1>{IT}</header>",
    ],
)
def test_the_products_own_price_passes(extract, html):
    assert extract(html, PRICE).records[0].plain() == {"price": "55.00"}
    assert not doubts_about(html)


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        (shop(f"<dl><dt>Shipping</dt><dd>{IT}</dd></dl>"), "fee"),
        (shop(f"<div class='deliveryCost'>{IT}</div>"), "fee"),
        (shop(f"<div class='Buy_was__k29'>{IT}</div>"), "former"),
        (shop(f"<div>{IT}<b>£42.50</b></div>"), "lower price"),
        (shop(OWN, after=f"<div><p>Gift card</p>{IT}</div>" + "<br>" * 30), "further"),
    ],
)
def test_a_doubt_counts_against_a_proposal_but_not_in_a_crawl(extract, html, reason):
    assert reason in doubts_about(html)
    assert not extract(html, PRICE).problems


def test_matches_in_other_cards_are_passed_over(extract):
    html = shop("<b>£42.50</b>", after=cards("<b>£7.00</b>"))
    assert extract(html, {"p": {"type": "price", "at": "//b"}}).records[0].plain() == {"p": "42.50"}


def test_a_field_may_be_meant_to_be_struck(extract):
    record = extract(shop(f"<del>{IT}</del>"), {"was_price": PRICE["price"]}).records[0]
    assert record.plain() == {"was_price": "55.00"}


def test_a_rate_is_the_price_if_the_page_states_it(extract):
    head = """<script type="application/ld+json">{"offers": {"price": 12.5}}</script>"""
    assert not extract(shop("<b id='it'>£12.50 per metre</b>", head=head), PRICE).problems


@pytest.mark.parametrize(
    ("scope", "outside"), [("//p", []), ("//i", ["price"]), ("//q", ["price"])]
)
def test_scope_holds_all_but_the_title(extract, scope, outside):
    fields = PRICE | {"name": {"type": "text", "at": "//h1"}}
    problems = extract(shop(f"<p>{IT}</p><i></i>"), fields, scope=scope).problems
    assert [problem.field for problem in problems if "scope" in problem.reason] == outside


@pytest.mark.parametrize(("stock", "failed"), [("Sold out", []), ("In stock", ["price"])])
def test_required_unless(extract, stock, failed):
    fields = {
        "price": PRICE["price"] | {"required": {"unless": {"stock": "out_of_stock"}}},
        "stock": {"type": "availability", "at": "//p"},
    }
    assert [
        problem.field for problem in extract(shop(f"<p>{stock}</p>"), fields).problems
    ] == failed


def test_an_unclear_optional_value_is_a_warning(extract):
    fields = {"reviews": {"type": "integer", "at": "//p", "required": False}}
    record = extract(shop("<p>3k+</p>"), fields).records[0]
    assert (record.problems, [w.field for w in record.warnings]) == ([], ["reviews"])


def test_the_projects_own_check_sees_typed_values(extract):
    def check(record):
        if record["price"] > 50:
            yield "price", "too dear"

    record = extract(shop(IT), PRICE, check=check).records[0]
    assert [problem.reason for problem in record.problems] == ["too dear"]
    assert record.plain() == {"price": None}


def test_a_row_is_its_own_card_and_may_not_borrow_from_another(extract):
    html = shop(cards("<b>£7.00</b>"))
    own = extract(html, {"price": {"type": "price", "at": ".//b"}}, rows="//li")
    assert [record.plain()["price"] for record in own.records] == ["7.00", "9.00"]
    borrowed = extract(html, {"name": {"type": "text", "at": "(//li/a)[1]"}}, rows="//li")
    assert [record.plain()["name"] for record in borrowed.records] == ["Mug", None]
