"""Sites on which the obvious answer gives a wrong price, a record twice, or no end."""

import json

import pytest

from tests.support import shops
from tests.support.scouting import comparable, crawled, example, report_of, scouted
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.project import Family
from webmend.repair.health import alarms_of, judge
from webmend.review.changes import approve

WHOLE = comparable(shops.PRODUCTS)


def cents(price):
    return int(price.replace(".", ""))


@pytest.mark.slow
@pytest.mark.parametrize(
    "prices",
    [
        pytest.param(lambda now, was: {"price": was or now, "salePrice": was and now}, id="null"),
        pytest.param(
            lambda now, was: {"price": was or now, "salePrice": now if was else 0},
            id="nought",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            lambda now, was: {"price": {"list": was or now, "final": now}},
            id="tie",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_sale_in_json_is_read_though_the_example_is_on_none(project, serve, prices):
    def page(product):
        own = prices(cents(product["price"]), product["was"] and cents(product["was"]))
        state = json.dumps({"product": shops.values(product) | own})
        return shops.shell(f"window.__STATE__ = {state};")

    site = serve(shops.listings() | {shops.address(p): page(p) for p in shops.PRODUCTS})
    assert comparable(crawled(project, scouted(project, site, [example()]))) == WHOLE


@pytest.mark.slow
def test_listings_that_overlap_give_a_schema_its_key(project, serve):
    pages, guest = shops.rows_shop(), shops.row(shops.PRODUCTS[0])
    pages["/c/lamps?page=2"] = pages["/c/lamps?page=2"].replace("</ul>", f"{guest}</ul>")
    schema = shops.SCHEMA.removeprefix("key: [sku]\n")
    case = scouted(project, serve(pages), [example("/c/chairs")], schema)
    assert "sku is made the key" in report_of(project, case)
    assert comparable(crawled(project, case)) == WHOLE


def test_one_wrong_example_among_right_ones_is_named_and_nothing_is_offered(project, serve):
    wrong = example(product=shops.PRODUCTS[1] | {"price": "1.23"})
    case = scouted(project, serve(shops.plain_shop()), [example(), wrong])
    assert case.state == "needs_person"
    assert "1.23" in case.reason
    assert shops.PRODUCTS[0]["price"] not in case.reason


SHOPS = [(shops.plain_shop, example()), (shops.rows_shop, example("/c/chairs"))]


def without_end(prefix, content):
    def answer(request):
        if not request.path.startswith(prefix):
            return Reply("Not found", 404)
        number = int(request.path.removeprefix(prefix))
        onward = f'<p class="pager"><a href="{prefix}{number + 1}">Next</a></p>'
        # It ends far out, so that a crawl which falls in fails the test rather than hangs it.
        return shops.page(shops.PROSE * 3 + content(number) + (onward if number < 200 else ""))

    return {"*": answer}


@pytest.mark.slow
@pytest.mark.parametrize(("shop", "known"), SHOPS, ids=["pages", "rows"])
def test_a_calendar_that_shows_products_is_left_alone(project, serve, shop, known):
    def teaser(month):
        product = shops.PRODUCTS[month % len(shops.PRODUCTS)]
        return f'<a href="{shops.address(product)}">{product["name"]}</a>'

    pages = shop() | without_end("/diary?month=", teaser)
    pages["/"] = pages["/"].replace("</main>", '<a href="/diary?month=1">Diary</a></main>')
    case = scouted(project, site := serve(pages), [known])
    site.requests.clear()
    assert comparable(crawled(project, case)) == WHOLE
    assert not [path for path in site.paths if "diary" in path]


@pytest.mark.slow
@pytest.mark.parametrize(("shop", "known"), SHOPS, ids=["pages", "rows"])
def test_paging_ends_at_the_first_empty_page(project, serve, shop, known):
    pages, last = shop() | without_end("/c/lamps?page=", lambda _: ""), "/c/lamps?page=2"
    pages[last] = pages[last].replace("Sort</a>", 'Sort</a><a href="?page=3">Next</a>')
    case = scouted(project, site := serve(pages), [known])
    site.requests.clear()
    assert comparable(crawled(project, case)) == WHOLE
    assert "/c/lamps?page=4" not in site.paths


@pytest.mark.slow
def test_paging_that_repeats_its_last_page_comes_to_an_end(project, serve):
    rows = f'<ul class="grid">{"".join(map(shops.card, shops.PRODUCTS[-3:]))}</ul>'
    pages = shops.plain_shop() | without_end("/c/lamps?page=", lambda _: rows)
    del pages["/c/lamps?page=2"]
    case = scouted(project, serve(pages), [example()])
    assert comparable(crawled(project, case)) == WHOLE


@pytest.mark.slow
@pytest.mark.parametrize("day", [4, pytest.param(11, marks=pytest.mark.slow)])
def test_a_templates_en_us_does_not_put_the_month_first(project, serve, day):
    days = {p["sku"]: day if p is shops.PRODUCTS[0] else 2 + p["id"] % 9 for p in shops.PRODUCTS}
    pages = shops.plain_shop()
    for product in shops.PRODUCTS:
        dated = f'</h1><p class="added">{days[product["sku"]]:02}/11/2025</p>'
        pages[shops.address(product)] = pages[shops.address(product)].replace("</h1>", dated)
    site = serve({path: page.replace("en-GB", "en-US") for path, page in pages.items()})
    known = example()
    known["values"]["added"] = f"2025-11-{day:02}"
    schema = f"{shops.SCHEMA}  added: {{type: datetime, description: When it was added}}\n"
    case = scouted(project, site, [known], schema)
    if day == 11:  # Such an example does not show which figure is the day.
        assert (case.state, "--locale" in case.reason) == ("needs_person", True)
        case = scouted(project, site, [known], schema, locale="en-GB")

    assert {r["sku"]: r["added"] for r in crawled(project, case)} == {
        sku: f"2025-11-{own:02}" for sku, own in days.items()
    }


@pytest.mark.slow
def test_a_link_back_to_page_one_makes_no_family_of_listings(project, serve):
    chunks = list(enumerate(shops.chunks(shops.PRODUCTS), 1))
    pager = "".join(f'<a href="/?page={number}">{number}</a>' for number, _ in chunks)
    pages = {
        f"/?page={number}": shops.page(f"<ul>{''.join(map(shops.row, rows))}</ul>{pager}", menu=[])
        for number, rows in chunks
    }
    case = scouted(project, serve(pages | {"/": pages["/?page=1"]}), [example("/")])
    assert comparable(crawled(project, case)) == WHOLE
    assert list(project.site("shop").families) == ["product"]


@pytest.mark.slow
def test_a_recurring_value_is_not_taken_for_the_label_of_an_optional_column(project, serve):
    """Rows by one maker make its name look like the label of the cell before it."""
    makers = ("Cobb and Sons", "Cobb and Sons", "Acme Ltd", "Borealis")
    rows = [
        f"<tr><td>{p['sku']}</td><td>{p['name']}</td><td>{makers[n % 4]}</td>"
        f"<td>£{p['price']}</td><td>{shops.stock(p)}</td></tr>"
        for n, p in enumerate(shops.PRODUCTS)
    ]
    pages = {
        f"/?page={n + 1}" if n else "/": shops.page(
            f"<table>{''.join(rows[7 * n : 7 * n + 7])}</table>"
            + (f'<a href="/?page={n + 2}">Next</a>' if rows[7 * n + 7 :] else ""),
            menu=[],
        )
        for n in range(len(rows) // 7)
    }
    schema = shops.SCHEMA.replace("name: {type: text,", "name: {type: text, required: false,")
    case = scouted(project, serve(pages), [example("/")], schema)
    assert comparable(crawled(project, case)) == WHOLE


@pytest.mark.slow
def test_pages_without_an_optional_field_raise_no_alarm_on_the_first_crawl(project, serve):
    pages = shops.plain_shop()
    for product in shops.PRODUCTS:
        wood = f'<p class="wood">{product["name"][:3]}</p></article>'
        pages[shops.address(product)] = pages[shops.address(product)].replace("</article>", wood)
    known = example()
    known["values"]["wood"] = "Oak"
    site, schema = serve(pages), f"{shops.SCHEMA}  wood: {{type: text, required: false}}\n"
    case = scouted(project, site, [known], schema)
    approve(project, case.id)
    fixtures = {one.recorded.url for one in Family(project, "shop", "product").fixtures()}
    for product in [p for p in shops.PRODUCTS if site.url + shops.address(p) not in fixtures][:5]:
        site.pages[shops.address(product)] = shops.page(shops.detail(product))

    run = crawl(project, "shop")
    assert (run.records, alarms_of(judge(project, run))) == (len(shops.PRODUCTS), [])
