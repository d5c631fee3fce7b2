"""`adopt` starts from a callback's own selectors, and gives its items back in their shape."""

import pytest
from scrapy.http import HtmlResponse

import webmend
from tests.support.projects import read_jsonl, write
from tests.support.spiders import scrapy
from webmend.adopt.adoption import adopt
from webmend.demo.designs import catalogue
from webmend.review.changes import approve

pytestmark = pytest.mark.slow

SPIDER = """
    import scrapy

    class Shop(scrapy.Spider):
        name = "shop"
        custom_settings = {
            "ADDONS": {"webmend.Addon": 500},
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
        }

        async def start(self):
            for n in range(6):
                yield scrapy.Request(f"{self.base}/{n}", self.parse_product)
            yield scrapy.Request(f"{self.base}/list", self.parse_rows)

        def parse_product(self, response):
            yield {
                "name": response.css("h1::text").get().removeprefix("Acme "),
                "in_stock": response.css(".stock::text").get() == "In stock",
                "is_new": bool(response.css(".new")),
                "maker": {"code": response.css(".code::text").re_first(r"FW-\\d+")},
                "sizes": [
                    {"label": row.css("b::text").get(), "colour": row.css("i::text").get()}
                    for row in response.css("li")
                ],
            }

        def parse_rows(self, response):
            for row in response.css("li"):
                name = row.css("b::text").get()
                yield {"name": name, "id": str(sum(name.encode()))}
"""
PRODUCTS = catalogue()[:6]


def product(n):
    one, colours = PRODUCTS[n], ("red", "teal", "grey", "plum")
    sizes = "".join(
        f"<li><b>Size {s}{n}</b><i>{colours[(n + i) % 4]}</i></li>" for i, s in enumerate("SM")
    )
    return f"""<h1>Acme {one.name}</h1>{"<em class=new>New</em>" * (n % 2)}<ul>{sizes}</ul>
        <p class=code>Code {one.sku}</p><p class=stock>{"In stock" if n % 3 else "Sold out"}</p>
        <p>Made by hand in small runs, and every part can be replaced.</p>"""


def test_managed_records_equal_the_items(serve, tmp_path, monkeypatch):
    rows = "".join(f"<li><b>{one.name}</b> is made by hand.</li>" for one in PRODUCTS)
    site = serve(
        {f"/{n}": product(n) for n in range(6)} | {"/list": f"<h1>All</h1><ul>{rows}</ul>"}
    )
    project = write(tmp_path, {"shop.py": SPIDER})
    scrapy(tmp_path, "runspider", "shop.py", "-a", f"base={site.url}", "-O", "items.jsonl")

    assert not any(one.managed for one in adopt(project, "shop", ["id"]).callbacks)
    assert not (tmp_path / ".git").exists()

    products, listing = adopt(project, "shop").callbacks
    assert (listing.managed, list(listing.unexplained)) == (["name"], ["id"])
    assert products.unexplained == {} and products.case.state == "in_review", products.case.reason
    approve(project, products.case.id)
    monkeypatch.chdir(tmp_path)
    items = read_jsonl(tmp_path / "items.jsonl")
    for n in range(6):
        response = HtmlResponse(f"{site.url}/{n}", body=product(n), encoding="utf-8")
        [record] = webmend.managed(response, "shop/product")
        assert record in items
