"""Records that are not one to a page: carried, nested, in feeds and payloads, and of two kinds."""

import json

import pytest
import yaml

from tests.support import shops
from tests.support.projects import read_jsonl, webmend
from tests.support.scouting import comparable, crawled, example, scouted
from tests.support.web import Reply

WHOLE = comparable(shops.PRODUCTS)
MAKERS = {f"/makers/{n}": name for n, name in enumerate(["Cobb", "Acme", "Borealis", "Dunn"], 1)}


def town(product):
    return ("Leeds", "York", "Hull")[product["id"] % 3]


@pytest.mark.slow
@pytest.mark.parametrize("at", ["page", pytest.param("listing", marks=pytest.mark.slow)])
def test_a_value_that_only_the_listing_shows_is_carried(project, serve, at):
    def card(product, address):
        return shops.card(product, address).replace("</li>", f"<i>{town(product)}</i></li>")

    known = example("/c/chairs" if at == "listing" else None)
    known["values"]["town"] = town(shops.PRODUCTS[0])
    schema = f"{shops.SCHEMA}  town: {{type: text, description: Where it is kept}}\n"
    case = scouted(project, serve(shops.plain_shop() | shops.listings(card)), [known], schema)
    records = crawled(project, case)
    assert comparable(records) == WHOLE
    assert {r["sku"]: r["town"] for r in records} == {p["sku"]: town(p) for p in shops.PRODUCTS}


@pytest.mark.slow
def test_nested_records(project, serve):
    def sizes(product):
        return [{"size": f"W{n}0", "left": product["id"] + n} for n in range(2 + product["id"] % 3)]

    def page(product):
        rows = "".join(f"<li><b>{s['size']}</b> <i>{s['left']}</i></li>" for s in sizes(product))
        return shops.page(shops.detail(product).replace("</article>", f"<ol>{rows}</ol></article>"))

    known = example()
    known["values"]["sizes"] = sizes(shops.PRODUCTS[0])
    inner = "{size: {type: text}, left: {type: integer}}"
    schema = f"{shops.SCHEMA}  sizes: {{type: record, many: true, fields: {inner}}}\n"
    site = serve(shops.listings() | {shops.address(p): page(p) for p in shops.PRODUCTS})
    records = crawled(project, scouted(project, site, [known], schema))
    assert {r["sku"]: r["sizes"] for r in records} == {p["sku"]: sizes(p) for p in shops.PRODUCTS}


def rss():
    entries = "".join(
        f"<item><title>{p['name']}</title><guid>{p['sku']}</guid><g:price>£{p['price']}</g:price>"
        f"<g:availability>{shops.stock(p)}</g:availability></item>"
        for p in shops.PRODUCTS
    )
    xml = f'<rss xmlns:g="urn:shop"><channel><title>Woodwork</title>{entries}</channel></rss>'
    return Reply(xml, headers={"Content-Type": "application/rss+xml"})


def next_js():
    props = json.dumps(["$", "$L1", None, {"products": list(map(shops.values, shops.PRODUCTS))}])
    chunk = json.dumps(f"5:{props}\n")
    return shops.shell(f"self.__next_f.push([1, {chunk}])")


@pytest.mark.slow
@pytest.mark.parametrize("source", [rss, next_js])
def test_a_feed_or_a_frameworks_payload(project, serve, source):
    case = scouted(project, serve({"/all": source()}), [example("/all")], start="/all")
    assert comparable(crawled(project, case)) == WHOLE


def test_pages_of_one_shape_without_the_fields_are_another_kind(project, serve):
    def page(title, facts):
        return shops.page(f"<h1>{title}</h1>{shops.PROSE * 2}<dl>{facts}</dl>", menu=[])

    pages, rows = {}, ""
    for n in range(1, 9):
        rows += (
            f'<tr><td><a href="issue{n}">Bug {n}</a></td><td><a href="msg{n}">Last</a></td></tr>'
        )
        pages[f"/t/issue{n}"] = page(f"Bug {n}", f"<dt>Status</dt><dd>S{n % 3}</dd>")
        pages[f"/t/msg{n}"] = page(f"Message {n}", "<dt>Author</dt><dd>Ada</dd>")
    site = serve(pages | {"/t/": shops.page(f"{shops.PROSE * 2}<table>{rows}</table>", menu=[])})
    known = {"url": "/t/issue1", "values": {"title": "Bug 1", "status": "S1"}}
    schema = "fields: {title: {type: text}, status: {type: text}}"
    case = scouted(project, site, [known], schema, start="/t/")
    site.requests.clear()
    assert sorted(r["title"] for r in crawled(project, case)) == [f"Bug {n}" for n in range(1, 9)]
    assert not [path for path in site.paths if "msg" in path]


@pytest.mark.slow
def test_two_kinds_of_record_in_one_site(project, serve, tmp_path):
    links = "".join(f'<li><a href="{path}">{name}</a></li>' for path, name in MAKERS.items())
    pages = shops.plain_shop() | {"/makers": shops.page(f"{shops.PROSE * 2}<ol>{links}</ol>")}
    for path, name in MAKERS.items():
        pages[path] = shops.page(f"<h1>{name}</h1><p id='since'>19{path[-1]}0</p>{shops.PROSE * 2}")
    pages["/"] = pages["/"].replace("</main>", '<a href="/makers">Makers</a></main>')
    files = {
        "product.yaml": shops.SCHEMA,
        "products.yaml": yaml.safe_dump([example()]),
        "maker.yaml": "fields: {name: {type: text}, since: {type: integer}}",
        "makers.yaml": "- {url: /makers/1, values: {name: Cobb, since: 1910}}",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    pairs = zip(["--schema", "--examples"] * 2, (tmp_path / name for name in files), strict=True)
    webmend(project, "scout", "shop", serve(pages).url, *(one for pair in pairs for one in pair))
    webmend(project, "review", "approve", "shop-product-1")
    webmend(project, "crawl", "shop", "-o", tmp_path / "all.jsonl")

    records = read_jsonl(tmp_path / "all.jsonl")
    assert comparable(r for r in records if r["_meta"]["family"] == "product") == WHOLE
    assert {r["name"] for r in records if r["_meta"]["family"] == "maker"} == {*MAKERS.values()}
