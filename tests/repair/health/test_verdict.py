"""Silent breaks, and the changes that must raise no alarm, each through two real crawls."""

from dataclasses import dataclass, field

import pytest

from tests.support.projects import write
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.operate.loop import find_cases
from webmend.repair.health import alarms_of, judge

COUNT, PAGE_SIZE = 18, 6
ABOUT = "<p>Turned from one piece of ash, oiled twice, and sent within three working days.</p>"
FILES = {
    "selectors/shop/product/schema.yaml": """
        fields:
          name: {type: text}
          price: {type: price, required: {unless: {stock: out_of_stock}}}
          stock: {type: availability}
          maker: {type: text, required: false}
    """,
    "selectors/shop/product/v1.yaml": """
        layouts:
          - fields:
              name: //h1
              price: //*[@class='price']
              stock: //*[@class='stock']
              maker: //*[@class='maker']
    """,
    "selectors/shop/listing/schema.yaml": "fields: {title: {type: text}}",
    "selectors/shop/listing/v1.yaml": """
        layouts:
          - rows: //li[@class='item']
            fields: {title: .//a}
            follow: {products: //li/a/@href, next: "//a[@rel='next']/@href"}
    """,
}


def product(number, **parts):
    parts = {
        "name": f"<h1>Bowl {number}</h1>",
        "price": f"<p class='price'>£{20 + number}.50</p>",
        "stock": "<p class='stock'>In stock</p>",
        "maker": f"<p>Made by <b class='maker'>Workshop {number}</b></p>",
    } | parts
    content = "".join(parts.values()) + ABOUT * 3
    return f"<title>Bowls</title><main><article>{content}</article></main>"


def listing(page, row=lambda number: "item", link="rel='next'", count=COUNT):
    numbers = range(count)[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    rows = "".join(f"<li class='{row(n)}'><a href='/p/{n}'>Bowl {n}</a></li>" for n in numbers)
    more = f"<a {link} href='/?page={page + 1}'>Next</a>" if page * PAGE_SIZE < count else ""
    return f"<title>Bowls</title><main><h1>Bowls</h1>{ABOUT * 3}<ul>{rows}</ul>{more}</main>"


def products(parts):
    return {f"/p/{n}": product(n, **parts(n)) for n in range(COUNT)}


def listings(**options):
    return {"/" if n == 1 else f"/?page={n}": listing(n, **options) for n in (1, 2, 3)}


@dataclass
class Watched:
    project: object
    site: object
    health: object = field(init=False)

    def alarms(self, pages=None, **options):
        self.site.pages.update(pages or {})
        self.health = judge(self.project, crawl(self.project, "shop", **options))
        return {(alarm.family, alarm.target) for alarm in alarms_of(self.health)}


@pytest.fixture
def watched(serve, tmp_path):
    site = serve(products(lambda n: {}) | listings())
    spider = f"""
        start_urls: [{site.url}/]
        politeness: {{delay: 0, concurrency: 8, backoff: 0}}
        engines: [http]
        families: {{product: {{match: ^/p/}}, listing: {{match: ^/}}}}
    """
    shop = Watched(write(tmp_path, FILES | {"spiders/shop.yaml": spider}), site)
    assert shop.alarms() == set() and shop.health.baseline
    return shop


BREAKS = {
    "a former price": (
        "price",
        lambda n: {"price": f"<p>RRP <i class='price'>£{40 + n}.00</i></p><p>£{20 + n}.50</p>"},
    ),
    "an unmarked list price on a few pages": (
        "price",
        lambda n: {} if n % 3 else {"price": f"<i class='price'>£{40 + n}</i> <b>£{20 + n}.50</b>"},
    ),
    "a fee on every page": (
        "price",
        lambda n: {"price": f"<p class='amount'>£{20 + n}.50</p><p class='price'>£3.95</p>"},
    ),
    "pence for pounds": ("price", lambda n: {"price": f"<p class='price'>£{20 + n}50</p>"}),
    "half of an A/B test": ("price", lambda n: {"price": f"<p>£{20 + n}.50</p>"} if n % 2 else {}),
    "an optional field lost": ("maker", lambda n: {"maker": f"<p>Made by Workshop {n}</p>"}),
    "another node's text": ("name", lambda n: {"name": f"<h1>Range {n % 5}</h1><h2>Bowl {n}</h2>"}),
}


@pytest.mark.slow
@pytest.mark.parametrize(("target", "parts"), BREAKS.values(), ids=BREAKS)
def test_a_broken_field_raises_its_alarm_and_no_other(watched, target, parts):
    assert watched.alarms(products(parts)) == {("product", target)}
    assert not watched.health.baseline


@pytest.mark.slow
def test_broken_paging_is_noticed(watched):
    assert watched.alarms(listings(link="class='more'")) == {("listing", "follow:next")}


@pytest.mark.slow
def test_missing_rows_are_noticed(watched):
    pages = listings(row=lambda number: "item" if number % 2 else "item promoted")
    assert watched.alarms(pages) == {("listing", ":rows")}


@pytest.mark.slow
def test_a_blocked_family_is_a_strategy_case_and_no_selector_case(watched):
    watched.alarms({f"/p/{n}": Reply("Access denied", 403) for n in range(COUNT)})
    assert [case.kind for case in find_cases(watched.project, "shop")] == ["strategy"]


def test_a_field_that_is_new_in_the_schema_opens_a_case(watched):
    schema = FILES["selectors/shop/listing/schema.yaml"]
    more = schema.replace("}}", "}, link: {type: url, required: false}}")
    write(watched.project.root, {"selectors/shop/listing/schema.yaml": more})
    assert [case.targets for case in find_cases(watched.project, "shop")] == [["link"]]


DAILY_LIFE = {
    "a sale": products(
        lambda n: {"price": f"<del>£{20 + n}.50</del><p class='price'>£{10 + n // 2}.25</p>"}
    ),
    "most sell out": products(
        lambda n: {"price": "", "stock": "<p class='stock'>Sold out</p>"} if n % 6 else {}
    ),
    "all sell out": products(lambda n: {"price": "", "stock": "<p class='stock'>Sold out</p>"}),
    "a smaller range": listings(count=13),
    "a few are gone": {f"/p/{n}": Reply("Not found", 404) for n in range(5)},
    "an empty page of results": {"/?page=3": listing(3, count=0) + "<p>No results found.</p>"},
}


@pytest.mark.slow
@pytest.mark.parametrize("pages", DAILY_LIFE.values(), ids=DAILY_LIFE)
def test_a_shops_daily_life_raises_no_alarm(watched, pages):
    assert watched.alarms(pages) == set()


@pytest.mark.slow
def test_a_crawl_that_is_cut_short_is_healthy_but_no_baseline(watched):
    assert watched.alarms(max_pages=5) == set()
    assert (watched.health.healthy, watched.health.baseline) == (True, False)
