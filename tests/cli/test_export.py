import csv
import json

import duckdb
import pytest

from tests.support.projects import read_jsonl, webmend, write
from webmend.errors import UsageError
from webmend.operate.export import export, format_for

PROSE = "<p>" + "A sturdy thing for every kitchen, made to last for years. " * 8 + "</p>"


def page(main):
    return f"<html><head><title>Shop</title></head><body><main>{main}{PROSE}</main></body></html>"


def stock(site, prices, price_class="price"):
    links = "".join(f'<a class="card" href="/p/{n}">Kettle {n}</a>' for n in prices)
    site.pages = {"/": page(f"<h1>Kettles</h1>{links}")} | {
        f"/p/{n}": page(f'<h1>=Kettle {n}</h1><p class="{price_class}">£{price}</p>')
        for n, price in prices.items()
    }


@pytest.mark.slow
def test_crawls_are_exported_with_no_configuration(serve, tmp_path):
    site, prices = serve(), {n: f"{20 + n}.50" for n in range(8)}
    files = {
        "spiders/shop.yaml": f"""
            start_urls: [{site.url}/]
            politeness: {{delay: 0}}
            families: {{product: {{match: ^/p/}}, listing: {{match: ^/}}}}""",
        "selectors/shop/listing/v1.yaml": "layouts: [{follow: {products: //a/@href}}]",
        "selectors/shop/product/schema.yaml": """
            key: [name]
            fields: {name: {type: text}, price: {type: price}}""",
        "selectors/shop/product/v1.yaml": """
            layouts: [{fields: {name: //h1, price: "//p[@class='price']"}}]""",
    }
    project = write(tmp_path, files)
    stock(site, prices)
    webmend(project, "crawl", "shop", "-o", "crawl.jsonl")
    result = webmend(project, "export", "shop")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert {r["name"]: r["price"] for r in records} == {
        r["name"]: r["price"] for r in read_jsonl(tmp_path / "crawl.jsonl")
    }
    first = result.stderr.split()[-1]

    del prices[0]
    stock(site, prices | {1: "19.00", 8: "28.50"})
    webmend(project, "crawl", "shop", "-o", "crawl.jsonl")
    stock(site, prices, price_class="amount")
    webmend(project, "crawl", "shop", "-o", "crawl.jsonl", expect=1)

    webmend(project, "export", "shop/product", "--since", first, "-o", "out/changes.csv")
    with (tmp_path / "out/changes.csv").open() as file:
        changes = {row["name"]: row["_change"] for row in csv.DictReader(file)}
    assert changes == {"'=Kettle 0": "gone", "'=Kettle 1": "changed", "'=Kettle 8": "new"}
    webmend(project, "export", "-o", "all.parquet")
    sql = "SELECT count(*), bool_and(_stale), min(price) FROM read_parquet(?)"
    assert duckdb.connect().execute(sql, [f"{tmp_path}/all.parquet"]).fetchall() == [(8, True, 19)]


def test_wrong_usage_comes_with_its_fix(tmp_path):
    project = write(tmp_path, {"selectors/shop/product/schema.yaml": "fields: {a: {type: text}}"})
    with pytest.raises(UsageError, match="did you mean 'shop'"):
        export(project, "shpo")
    with pytest.raises(UsageError, match="no run 'yesterday'"):
        export(project, "shop", since="yesterday")
    with pytest.raises(UsageError, match="jsonl, csv, parquet"):
        format_for(tmp_path / "out.xlsx", None)
