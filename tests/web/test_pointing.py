"""Point to fix, and a new site, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.fleet import NEW, WARES, shop_pages
from tests.support.projects import read_jsonl, write
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.history.cases import Cases
from webmend.operate.decisions import decide
from webmend.operate.loop import detect_breaks
from webmend.operate.scaffold import commit_files
from webmend.repair.health import judge

pytestmark = pytest.mark.slow

CASE = "shop-product-1"
PRICES = {name: f"{11 + 7 * n}.50" for n, name in enumerate(WARES)}
SCHEMA = """
    key: [name]
    fields:
      name: {type: text, description: The product's name}
      price: {type: price, description: What a buyer pays now}
"""


def selector(tab, name):
    return tab.get_by_label(f"Selector for {name}", exact=True)


def point(tab, name, node):
    tab.get_by_role("radio", name=name, exact=True).check()
    with tab.expect_response(lambda r: r.request.post_data and '"number"' in r.request.post_data):
        node.click()


def open_the_change(tab):
    expect(tab.locator("#gate")).to_have_text("The gate passes it")
    tab.get_by_role("button", name="Open the change").click()
    expect(tab.get_by_role("status")).to_contain_text("waits for review")


def prices_after(project, case, tmp_path, site="shop"):
    decide(project, case, "approve", by="reviewer")
    if Cases(project.state).get(case).state == "approved":
        decide(project, case, "promote", by="reviewer")
    assert judge(project, crawl(project, site, output=tmp_path / "out.jsonl")).healthy
    return {record["name"]: record["price"] for record in read_jsonl(tmp_path / "out.jsonl")}


@pytest.fixture
def listing(project, serve):
    """Breaks a site whose records are rows, and opens its case with no proposer's help."""

    def make(old, new, layout):
        site = serve(old)
        files = {
            "selectors/shop/row/schema.yaml": SCHEMA,
            "selectors/shop/row/v1.yaml": json.dumps({"layouts": [layout]}),
            "spiders/shop.yaml": f"""
                start_urls: [{site.url}/]
                locale: en-GB
                politeness: {{delay: 0}}
                engines: [http]
                families: {{row: {{match: ^/}}}}
            """,
        }
        commit_files(write(project.root, files), "Add the shop", *files)
        assert judge(project, crawl(project, "shop")).healthy
        site.pages |= new
        crawl(project, "shop")
        [case] = detect_breaks(project).cases
        return case.id

    return make


def test_a_wrong_click_is_refused_and_the_right_one_opens_a_change(staged, pages, tab, tmp_path):
    shop = staged("in_review")
    tab.goto(f"{pages(shop.project)}/cases/{CASE}")
    tab.keyboard.press("f")
    frame = tab.frame_locator("#new-frame")
    point(tab, "price", frame.locator(".fee"))
    expect(tab.locator("#values .after").first).to_contain_text("3.95")
    expect(tab.locator("#verdict")).to_contain_text("fee")
    expect(tab.get_by_role("button", name="Open the change")).to_be_disabled()

    selector(tab, "price").fill("//strong[")
    expect(tab.get_by_role("alert")).to_contain_text("invalid XPath")
    selector(tab, "price").fill(".buy-box > strong")
    expect(tab.locator("#values")).to_contain_text("none doubtful")
    open_the_change(tab)
    expect(tab.locator(".selectors .added")).to_have_text("{css: .buy-box > strong}")


def test_a_second_click_refines_the_first(project, pages, broken, tab, tmp_path):
    # The first page has one amount with both classes, and so cannot tell which is the price's.
    new = shop_pages(
        '<div><b class="amount">£99.00</b> for ten, or <b class="big">£{price}</b></div>'
    )
    new["/p/0"] = shop_pages('<div><b class="amount big">£{price}</b></div>')["/p/0"]
    broken(new=new)
    tab.goto(f"{pages(project)}/cases/{CASE}/fix")
    frame = tab.frame_locator("#new-frame")
    tab.get_by_label("New page: which one").select_option(label="/p/0")
    point(tab, "price", frame.get_by_text("£11.50"))
    expect(tab.locator("#values")).to_contain_text("99.00")
    tab.locator("#values").get_by_role("button", name="/p/1").click()
    point(tab, "price", frame.get_by_text("£18.50"))
    expect(tab.locator("#values")).to_contain_text("none doubtful")
    open_the_change(tab)
    assert prices_after(project, CASE, tmp_path) == PRICES


def test_a_check_that_is_wrong_is_waived_with_a_reason(project, pages, broken, tab, tmp_path):
    broken(new=shop_pages('</main><footer><b class="amount">£{price}</b></footer><main>'))
    tab.goto(f"{pages(project)}/cases/{CASE}/fix")
    point(tab, "price", tab.frame_locator("#new-frame").locator(".amount"))
    tab.get_by_label("Why the provenance check").fill("the shop's price is in its footer")
    tab.get_by_role("button", name="Waive").click()
    open_the_change(tab)
    expect(tab.locator("#checks")).to_contain_text("Provenance is waived: the shop's price")
    assert prices_after(project, CASE, tmp_path) == PRICES


def test_a_value_in_a_closed_tab_can_be_pointed_at(project, pages, broken, tab):
    broken(new=shop_pages(f"<style>.tab {{{{ display: none }}}}</style><div class=tab>{NEW}</div>"))
    tab.goto(f"{pages(project)}/cases/{CASE}/fix")
    amount = tab.frame_locator("#new-frame").locator(".amount")
    expect(amount).to_be_attached()
    expect(amount).to_be_hidden()
    tab.get_by_label("plain").check()
    point(tab, "price", amount)
    expect(selector(tab, "price")).to_have_value(re.compile("amount"))


def test_rows_columns_and_links_are_pointed_at(project, pages, listing, tab, tmp_path):
    halves = {"/": list(PRICES.items())[:3], "/?page=2": list(PRICES.items())[3:]}
    about = "<h1>Wares</h1><p>All that we make for the kitchen, with today's prices.</p>"

    def site(frame, row, onward):
        return {
            path: about + frame % "".join(row % one for one in own) + onward * (path == "/")
            for path, own in halves.items()
        }

    old = site(
        "<ul>%s</ul>", "<li><b>%s</b> <i>£%s</i></li>", '<a id="on" href="/?page=2">More</a>'
    )
    new = site(
        "<table><tr><th>Ware<th>Price</tr>%s</table>",
        "<tr><td>%s</td><td>£%s</td></tr>",
        '<p><a href="/">1</a> <a href="/?page=2">Onward</a></p>',
    )
    layout = {"rows": "//li", "fields": {"name": "b", "price": "i"}}
    case = listing(old, new, layout | {"follow": {"next": "//a[@id='on']/@href"}})
    tab.goto(f"{pages(project)}/cases/{case}/fix")
    frame = tab.frame_locator("#new-frame")
    point(tab, "price", frame.get_by_text("£18.50"))
    expect(tab.get_by_role("alert")).to_contain_text("Point at a row first")
    for name, text in (("rows", "Teapot"), ("name", "Teapot"), ("price", "£18.50")):
        point(tab, name, frame.get_by_text(text))
    expect(selector(tab, "price")).to_have_value('{"column": "Price"}')
    point(tab, "next links", frame.get_by_text("Onward"))
    open_the_change(tab)
    assert prices_after(project, case, tmp_path) == PRICES


def test_json_is_pointed_at_in_its_tree(project, pages, listing, tab, tmp_path):
    def answer(data):
        return {"/": Reply(json.dumps(data), headers={"Content-Type": "application/json"})}

    old = answer([{"name": name, "price": price} for name, price in PRICES.items()])
    items = [{"label": n, "cost": {"cents": int(p.replace(".", ""))}} for n, p in PRICES.items()]
    fields = {name: {"json": name} for name in ("name", "price")}
    case = listing(old, answer({"hits": items}), {"rows": {"json": "[*]"}, "fields": fields})
    tab.goto(f"{pages(project)}/cases/{case}/fix")
    frame = tab.frame_locator("#new-frame")
    for name, text in (("rows", "Whisk"), ("name", "Whisk"), ("price", "2550")):
        point(tab, name, frame.get_by_text(text))
    expect(selector(tab, "price")).to_have_value(re.compile(r"cost\.cents.*0\.01"))
    open_the_change(tab)
    assert prices_after(project, case, tmp_path) == PRICES


def test_a_new_site_is_scouted_from_named_values(project, pages, serve, tab, tmp_path):
    # A table repeats the amount under a better name, but it was not what the person clicked.
    site = serve(shop_pages(NEW + "<table><tr><th>Price</th><td>£{price}</td></tr></table>"))
    tab.goto(f"{pages(project)}/new")
    tab.get_by_label("Where the crawl starts").fill(f"{site.url}/gone")
    tab.get_by_label("A name for the site").fill("wares")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("not_found")
    tab.get_by_label("Where the crawl starts").fill(f"{site.url}/")
    tab.keyboard.press("Enter")
    frame = tab.frame_locator("#new-frame")
    tab.wait_for_load_state("networkidle")
    frame.get_by_text("Teapot").click()
    tab.get_by_role("button", name="Open this link").click()
    expect(frame.locator(".amount")).to_be_visible()
    for count, (node, name) in enumerate((("h1", "name"), (".amount", "price")), 1):
        frame.locator(node).click()
        expect(tab.locator(".named")).to_have_count(count)
        tab.keyboard.type(name)
    tab.get_by_label("key").first.check()
    tab.get_by_label("Type").last.select_option("price")
    tab.get_by_role("button", name="Scout the site").click()
    expect(tab.locator("h1")).to_have_text("wares-product-1")
    expect(tab.locator("[data-target=price] .added")).to_contain_text("amount")
    assert prices_after(project, "wares-product-1", tmp_path, "wares") == PRICES
