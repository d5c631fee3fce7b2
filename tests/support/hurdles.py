"""A small shop that can put a hurdle before its products, and a project that has crawled it."""

import json
import shutil
from dataclasses import dataclass

import pytest

from tests.support.projects import require, write
from tests.support.web import LoopbackSite, Reply
from webmend.crawl.fetcher import find_browser
from webmend.crawl.run import crawl
from webmend.history.ledger import Ledger
from webmend.operate.fixtures import add_fixtures
from webmend.operate.loop import repair
from webmend.operate.scaffold import commit_files, init
from webmend.project import Project, yamlfile
from webmend.project.strategy import Strategy
from webmend.repair.health import judge
from webmend.review.drafts import CaseFiles

NAMES = ["Brass lamp", "Oak stool", "Linen throw", "Tin jug", "Cork mat", "Slate tray"]
PRODUCTS = [
    {
        "sku": f"K-{100 + n}",
        "name": name,
        "price": None if n == 3 else f"{12 + 7 * n}.50",
        "availability": "out_of_stock" if n == 3 else "in_stock",
    }
    for n, name in enumerate(NAMES)
]
SITE = """
    start_urls: [{url}/]
    politeness: {{delay: 0, concurrency: 3, backoff: 0.01}}
    engines: {engines}
    families:
      product: {{match: ^/p/}}
      listing: {{match: ^/}}
"""
SELECTORS = {
    "selectors/shop/product/schema.yaml": """
        key: [sku]
        fields:
          sku: {type: text, description: The article number}
          name: {type: text, description: The product's name}
          price:
            type: price
            description: What a buyer pays now
            required: {unless: {availability: out_of_stock}}
          availability: {type: availability, description: Whether it can be ordered}
    """,
    "selectors/shop/product/v1.yaml": """
        layouts:
          - fields:
              sku: //span[@class='sku']
              name: //h1
              price: {css: p.price}
              availability: //p[@class='stock']
    """,
    "selectors/shop/listing/v1.yaml": """
        layouts:
          - follow: {products: "//a[@class='card']/@href"}
    """,
}
LOADING = "<div id='app'>Loading…</div>"
BLOCK = Reply("<title>Access denied</title><h1>Verify you are human</h1><button>OK</button>", 403)


def page(body, script=""):
    script = script and f"<script>{script}</script>"
    return (
        f"<!doctype html><html><head><title>Shop</title></head><body>{body}{script}</body></html>"
    )


def markup(item):
    price = f"<p class='price'>£{item['price']}</p>" if item["price"] else ""
    stock = "In stock" if item["price"] else "Sold out"
    sku = f"<p>Article <span class='sku'>{item['sku']}</span></p>"
    return f"<main><h1>{item['name']}</h1>{sku}{price}<p class='stock'>{stock}</p></main>"


def shows(item):
    """A script that puts a product on the page, and from which no value can be read."""
    codes = [ord(character) for character in markup(item)]
    return f"document.body.innerHTML = String.fromCharCode(...{codes})"


def plain(item, _):
    return page(markup(item))


def late(milliseconds):
    return lambda item, _: page(LOADING, f"setTimeout(() => {{{shows(item)}}}, {milliseconds})")


def behind(wall):
    """The wall's controls call `go()`."""
    return lambda item, _: page(wall, f"function go() {{{shows(item)}}}")


def from_api(item, _):
    """Its script draws what it gets, so that not even a browser has markup to read."""
    call = "fetch('/api/v2/items/' + location.pathname.split('/').pop() + '?lang=en')"
    return page(LOADING, f"fetch('/api/menu'); {call}.then(r => r.json()).then(d => window.d = d)")


def as_json(data):
    return Reply(json.dumps(data), headers={"Content-Type": "application/json"})


def api_answer(item):
    offer = {"amount": item["price"], "rrp": "99.00", "inStock": bool(item["price"])}
    return as_json({"item": {"code": item["sku"], "title": item["name"], "offer": offer}})


def listing(_):
    cards = (f"<li><a class='card' href='/p/{n}'>{name}</a></li>" for n, name in enumerate(NAMES))
    return page(f"<main><h1>All products</h1><ul>{''.join(cards)}</ul></main>")


@dataclass
class Course:
    project: Project
    site: LoopbackSite

    def put_up(self, hurdle):
        """`hurdle` answers for a product and a request."""
        self.site.pages = {"/": listing, "/api/menu": as_json({"menu": ["Home", "Sale"]})}
        for n, item in enumerate(PRODUCTS):
            self.site.pages[f"/p/{n}"] = lambda request, item=item: hurdle(item, request)
            self.site.pages[f"/api/v2/items/{n}?lang=en"] = api_answer(item)

    def commit(self, files):
        write(self.project.root, files)
        commit_files(self.project, "Edit the project", *files)

    def use_engines(self, engines):
        self.commit({"spiders/shop.yaml": SITE.format(url=self.site.url, engines=engines)})

    def use_browser(self):
        require(find_browser(), "install Chromium")
        self.use_engines("[http, browser]")

    def crawl(self):
        """Whether it was healthy. Its records are kept in `records`."""
        run = crawl(self.project, "shop")
        sql = "SELECT record FROM items WHERE run = ? AND state = 'delivered' ORDER BY url"
        self.records = [row["record"] for row in Ledger(self.project.state).query(sql, run.run)]
        return judge(self.project, run).healthy

    def break_with(self, hurdle):
        self.put_up(hurdle)
        assert not self.crawl()
        self.site.requests.clear()

    def repair(self):
        [case] = repair(self.project).cases
        assert case.kind == "strategy"
        return case

    def report(self, case):
        return CaseFiles(self.project, case.id).report()

    def offered(self, case):
        assert case.state == "in_review", self.report(case)
        path = self.project.family(f"shop/{case.family}").strategies.path(case.versions["strategy"])
        files = CaseFiles(self.project, case.id).draft().files
        return yamlfile.parse(files[self.project.relative(path)], Strategy, path)


@pytest.fixture(scope="session")
def healthy_course(tmp_path_factory):
    root, site = tmp_path_factory.mktemp("course") / "project", LoopbackSite()
    init(root)
    course = Course(Project(root), site)
    course.commit(SELECTORS)
    course.use_engines("[http]")
    course.put_up(plain)
    assert course.crawl()
    add_fixtures(course.project, "shop", 4)
    commit_files(course.project, "Add fixtures", "fixtures")
    yield course
    site.close()


@pytest.fixture
def course(healthy_course, tmp_path):
    """A project of the test's own, with a healthy crawl and fixtures, over plain HTTP."""
    root = shutil.copytree(healthy_course.project.root, tmp_path / "project")
    course = Course(Project(root), healthy_course.site)
    course.put_up(plain)
    return course
