"""Spiders of many kinds crawl a site before and after it changes. Only a break is an alarm."""

import re
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.support.web import LoopbackSite, Reply
from webmend.adopt.adoption import adopt
from webmend.demo.designs import catalogue
from webmend.history.cases import Cases
from webmend.operate.loop import repair
from webmend.project import Project
from webmend.repair.health import alarms_of, judge, latest_run
from webmend.review.changes import dismiss
from webmend.review.summary import summarize_case

pytestmark = pytest.mark.slow

PRODUCTS = catalogue()[:12]
MAKERS = ("Oakhurst", "Millbrook", "Stonegate", "Ferndale", "Ashby")
FRAME = """<html lang="en-GB"><head><title>{0}</title></head><body>
<header><a href="/">Home</a> Free delivery over £60.00</header><main>{1}</main>
<footer>Returns within 30 days.</footer></body></html>"""

LOGIN = """<h1>Sign in</h1><form method="post" action="/session"><input name="user">
<input type="password" name="password"><button>Sign in</button></form>"""
WELCOME = (
    '<h1>Welcome back</h1><p>Your trade prices now apply.</p><a class="next" href="/">Shop</a>'
)


@dataclass(frozen=True)
class Design:
    offer: str = '<p class="price">£{price}</p>'
    maker: str = '<span class="maker">{maker}</span>'
    stock: str = '<p class="stock">{stock}</p>'
    card: str = "card"
    tile: str = "tile"
    next: str = "next"
    label: str = "{p.name}"  # what a tile's link says
    cost: str = "£{p.price}"
    sold_out: int = 0
    first: int = 0  # other products, at other addresses

    def pages(self):
        products = catalogue()[self.first :][:12]
        pages = {p.path: self.product(number, p) for number, p in enumerate(products)}
        pages |= {"/login": FRAME.format("Sign in", LOGIN), "/session": FRAME.format("Hi", WELCOME)}
        paths = ["/", "/2", "/3"]
        return pages | {
            path: self.listing(products[i * 4 :][:4], i) for i, path in enumerate(paths)
        }

    def listing(self, products, index):
        tiles = "".join(
            f'<li class="{self.tile}"><a class="{self.card}" href="{p.path}">'
            f"{self.label.format(p=p)}</a>"
            f'<span class="cost">{self.cost.format(p=p)}</span></li>'
            for p in products
        )
        more = f'<a class="{self.next}" href="/{index + 2}">Next</a>' if index < 2 else ""
        return FRAME.format("All", f"<h1>Everything</h1><ul>{tiles}</ul>{more}")

    def product(self, number, product):
        in_stock = number >= self.sold_out
        parts = f"{self.offer if in_stock else ''}{self.stock}<p>Made by {self.maker}</p>".format(
            price=product.price,
            less=product.price - 3,
            maker=MAKERS[number % 5],
            stock="In stock" if in_stock else "Sold out",
        )
        text = "<p>Made by hand in small runs, and every part can be replaced.</p>"
        return FRAME.format(
            product.name, f"<article><h1>{product.name}</h1>{parts}{text}</article>"
        )


USUAL = Design()
RENAMED = Design(offer='<div class="buy"><b class="amount">£{price}</b></div>')
SALE = Design(offer='<del class="was">£{price}</del><p class="price">£{less}</p>')
STRUCK = Design(offer='<del class="price">£{price}</del><b class="now">£{less}</b>')
SOLD_OUT = Design(sold_out=9)
# The spider, the site before and after, and what must be named.
STORIES = {
    "same": ("Plain", USUAL, USUAL, []),
    "same-rows": ("Rows", USUAL, USUAL, []),
    "same-lists": ("Lists", USUAL, USUAL, []),
    "logs-in": ("LoggingIn", USUAL, USUAL, []),
    "other-products": ("Plain", USUAL, Design(first=12), []),
    "sale": ("Typed", USUAL, SALE, []),
    "sale-ends": ("Typed", SALE, USUAL, []),
    "sold-out": ("Typed", USUAL, SOLD_OUT, []),
    "sold-out-unread": ("Plain", USUAL, SOLD_OUT, []),
    "sold-out-skipped": ("Choosy", USUAL, SOLD_OUT, []),
    "always-raised": ("Raising", Design(sold_out=3), Design(sold_out=3), []),
    "renamed": ("Plain", USUAL, RENAMED, ["price"]),
    "renamed-and-other-products": ("Plain", USUAL, replace(RENAMED, first=12), ["price"]),
    "lists": ("Lists", USUAL, RENAMED, ["price"]),
    "nested": ("Plain", USUAL, Design(maker='<i class="brand">{maker}</i>'), ["maker.name"]),
    "label": ("Plain", USUAL, Design(offer='<p class="price">Price<b>£{price}</b></p>'), ["price"]),
    "struck": ("Plain", USUAL, STRUCK, ["price"]),
    "flag": ("Typed", USUAL, Design(stock='<p class="supply">{stock}</p>'), ["in_stock"]),
    "raises": ("Raising", USUAL, RENAMED, ["price", ":callback"]),
    "yields-nothing": ("Choosy", USUAL, RENAMED, ["price", ":rows"]),
    "links": ("Plain", USUAL, Design(card="item"), ["follow:parse_product"]),
    "pagination": ("Plain", USUAL, Design(next="onward"), ["follow:parse"]),
    "rows": ("Rows", USUAL, Design(tile="entry"), [":rows"]),
    "codes-for-names": ("Rows", USUAL, Design(label="{p.sku}"), ["name"]),
    "next-column": (
        "Rows",
        Design(cost="Oak {p.name}"),
        Design(label="Oak {p.name}", cost="Oak {p.name}"),
        ["name"],
    ),
    "blocked": ("Plain", USUAL, None, [":retrieval"]),
}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    sites = {name: LoopbackSite(story[1].pages()) for name, story in STORIES.items()}
    script = Path(__file__).with_name("watched_spiders.py")
    spiders = [f"{name}={STORIES[name][0]}={site.url}/" for name, site in sites.items()]
    for _ in range(2):
        crawl = subprocess.run([sys.executable, script, *spiders], cwd=folder, capture_output=True)
        assert crawl.returncode == 0 and b"[webmend]" not in crawl.stderr, crawl.stderr.decode()
        for name, site in sites.items():
            after = STORIES[name][2]
            walls = {product.path: Reply("Access denied", 403) for product in PRODUCTS}
            site.pages = after.pages() if after else site.pages | walls
    yield Project(folder)
    for site in sites.values():
        site.close()


def report_of(project, name):
    """The spiders' file is not in the project, so a change can only be suggested."""
    [case] = repair(project, name).cases
    assert case.state == "needs_person"
    return summarize_case(project, case.id).markdown()


@pytest.mark.parametrize("name", STORIES)
def test_names_what_broke_and_nothing_else(watched, name):
    alarms = alarms_of(judge(watched, latest_run(watched, name)))
    assert [alarm.target for alarm in alarms] == STORIES[name][3], list(map(str, alarms))
    assert all(alarm.urls for alarm in alarms)


def test_the_case_shows_a_line_that_suits_all_the_spiders_that_share_it(watched):
    report = report_of(watched, "flag")
    [line] = re.findall(r"^\+ +(.*)", report, re.M)
    assert line == 'in_stock=response.css(".stock::text, p.supply::text").get() == "In stock",'
    assert "git init" in report and "`sale/parse_product` yields what it did" in report


def test_a_blocked_spider_is_told_of_routing_and_can_be_dismissed_without_git(watched):
    assert "WEBMEND_ROUTING" in report_of(watched, "blocked")
    [case] = [case for case in Cases(watched.state).live() if case.site == "blocked"]
    assert dismiss(watched, case.id).state == "resolved"


@pytest.mark.parametrize(
    ("name", "managed", "unexplained"),
    [
        ("same", ["name", "price", "maker.name"], {"url", "maker.country"}),
        ("same-rows", ["name", "price"], set()),
        ("same-lists", ["price", "maker"], set()),
        ("sold-out", ["name", "price", "in_stock"], {"was"}),
    ],
)
def test_adopts_items_of_any_kind(watched, name, managed, unexplained):
    [callback] = adopt(watched, name).callbacks
    assert (callback.managed, set(callback.unexplained)) == (managed, unexplained)
    assert callback.case.state == "in_review", callback.case.reason
