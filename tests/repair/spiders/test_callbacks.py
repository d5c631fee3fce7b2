"""Callbacks of many shapes are replayed on two designs of a site, and mended or handed over."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from textwrap import dedent, indent

import pytest

from tests.support.web import LoopbackSite
from webmend.demo.designs import catalogue
from webmend.history.calls import saved
from webmend.page import Page
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.spiders.evidence import CallbackEvidence
from webmend.repair.spiders.mend import mend_callback
from webmend.repair.spiders.running import KeptCall, run_calls
from webmend.repair.spiders.suggestions import suggestion

PRODUCTS = catalogue()[:5]
HEAD = """import json, re, socket, subprocess
import scrapy
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader

SELECTORS = {"price": ".price::text", "unused": ".price::text"}

class Entry(scrapy.Item):
    day = scrapy.Field()

class Shop(scrapy.Spider):
    name = "shop"
    links = LinkExtractor(restrict_css="ul.tiles")

    def parse(self, response, **given):
"""
SPIDER = {"module": "shop", "class": "Shop", "file": "shop.py", "attributes": {}}
CALL = {"callback": "parse", "meta": {}, "cb_kwargs": {}, "status": 200, "method": "GET"}
FRAME = """<html lang="en-GB"><head><title>Shop</title></head><body><nav><a href="/">Home</a>
<a href="/help">Help</a></nav><main>{}</main><footer>Free returns.</footer></body></html>"""
PRICE = '<div class="buy"><p class="price">£{0.price}</p></div>'
AMOUNT = '<div class="buy"><b class="amount">£{0.price}</b></div>'
TILES = '<ul class="tiles">{}</ul>', '<li><a href="{0.path}">{0.name}</a><i>£{0.price}</i></li>'
CARDS = (
    '<div class="grid">{}</div>',
    '<div class="card"><b class="cost">£{0.price}</b>'
    '<h3><a href="{0.path}">{0.name}</a></h3></div>',
)


def products(markup):
    return [(p.path, FRAME.format(f"<h1>{p.name}</h1>{markup.format(p)}")) for p in PRODUCTS]


def listings(design):
    whole, row = design
    lists = (catalogue()[start : start + 6] for start in (0, 6, 12))
    bodies = (whole.format("".join(map(row.format, some))) for some in lists)
    return [(f"/list/{n}", FRAME.format(f"<h1>All</h1>{body}")) for n, body in enumerate(bodies)]


def answers(rows, price):
    lists = (catalogue()[start : start + 6] for start in (0, 6, 12))
    data = ({rows: [{"name": p.name, price: str(p.price)} for p in some]} for some in lists)
    return [(f"/api/{n}", json.dumps(one)) for n, one in enumerate(data)]


def calls_of(pages, month=1, **inputs):
    def call(path, text):
        kind = "application/json" if text[0] == "{" else "text/html; charset=utf-8"
        url, fetched = f"http://shop.invalid{path}", datetime(2030, month, 1, tzinfo=UTC)
        given = CALL | {"url": url, "spider": SPIDER} | inputs
        return KeptCall(Page(url, text.encode(), kind, fetched), given)

    return [call(*page) for page in pages]


def write(folder, body):
    (folder / "shop.py").write_text(HEAD + indent(dedent(body).strip(), " " * 8) + "\n")


def mended(folder, body, old, new):
    write(folder, body)
    known = calls_of(old)
    known = [
        replace(c, records=o.records) for c, o in zip(known, run_calls(folder, known), strict=True)
    ]
    evidence = CallbackEvidence(folder, known, calls_of(new, month=2))
    return mend_callback(evidence, partial(mend, proposers=[BuiltinProposer()], one_layout=True))


def outputs(outcomes, calls):
    return [(outcomes[call].records, outcomes[call].links) for call in calls]


NAME = '"name": response.css("h1::text").get()'
MENDED = {
    "a constant": (
        f'yield {{{NAME}, "price": response.css(SELECTORS["price"]).get().strip()}}',
        *(products(PRICE), products(AMOUNT), ["b.amount::text"]),
    ),
    "xpath": (
        """yield {"price": response.xpath("normalize-space(//p[@class='price'])").get()}""",
        *(products(PRICE), products(AMOUNT), ["normalize-space(//b[@class='amount'])"]),
    ),
    "a container": (
        """
        box = response.css("div.buy")
        yield {"price": float(box.css("p.price::text").re_first(r"[\\d.]+"))}
        """,
        *(products(PRICE), products(PRICE.replace("buy", "offer")), ["div.offer"]),
    ),
    "text one level down": (
        f'yield {{{NAME}, "price": response.css("p.price::text").get()}}',
        *(products(PRICE), products('<p class="price"><b>£{0.price}</b></p>'), ["p.price ::text"]),
    ),
    "both designs at once": (
        f'yield {{{NAME}, "price": response.css("p.price::text").get()}}',
        products(PRICE),
        products(AMOUNT)[:3] + products(PRICE)[3:],
        ["p.price::text, b.amount::text"],
    ),
    "rows": (
        """
        for row in response.css("ul.tiles li"):
            link = row.css("a")
            yield {"name": link.css("::text").get(), "url": response.urljoin(link.attrib["href"]),
                   "price": row.css("i::text").get()}
        """,
        *(listings(TILES), listings(CARDS), ["div.card", "b.cost::text"]),
    ),
    "a link extractor": (
        "yield from (scrapy.Request(one.url) for one in self.links.extract_links(response))",
        *(listings(TILES), listings(CARDS), ["a[href*='/p/']"]),
    ),
    "keys": (
        """
        for row in response.json()["products"]:
            yield {"name": row["name"], "price": row.get("price")}
        """,
        *(answers("products", "price"), answers("results", "cost"), ["results", "cost"]),
    ),
    "jmespath": (
        """
        for row in response.jmespath("products"):
            yield {"name": row.jmespath("name").get(), "price": row.jmespath("price").get()}
        """,
        *(answers("products", "price"), answers("products", "cost"), ["cost"]),
    ),
}
FIT_BOTH_DESIGNS = ("both designs at once", "text one level down", "a link extractor")
QUICK = ("a constant", "rows")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in MENDED]
)
def test_the_patched_callback_yields_on_new_pages_what_it_did_on_old(tmp_path, name):
    body, old, new, literals = MENDED[name]
    repair = mended(tmp_path, body, old, new)
    evidence = repair.evidence
    assert repair.complete, ([part.unrepaired for part in repair.parts], repair.findings)
    assert list(repair.edits.values()) == literals
    assert outputs(repair.patched.outcomes, evidence.changed) == outputs(
        evidence.outcomes, evidence.known_good
    )
    assert bool(repair.patched.differing()) == (name not in FIT_BOTH_DESIGNS)
    assert b'"unused": ".price::text"' in repair.files["shop.py"]


@pytest.mark.slow
def test_a_selector_that_is_built_gets_its_line_and_a_suggestion_that_runs(tmp_path):
    body = """
        kind = "photo"
        yield {"name": response.css("h1::text").get(),
               "image": response.urljoin(response.css(f"img.{kind}::attr(src)").get())}
    """
    old, new = (products(f'<img class="{c}" src="/i{{0.path}}.jpg">') for c in ("photo", "hero"))
    repair = mended(tmp_path, body, old, new)
    [part] = repair.parts
    assert not repair.edits and "built at run time" in part.unrepaired["image"]
    assert part.part.uses["image"].place == "shop.py:18"

    line = suggestion(part, "image")
    write(tmp_path, f'yield {{"image": {line.python}}}')
    given = [one.records[0]["image"] for one in run_calls(tmp_path, calls_of(new))]
    assert given == [value for _, value in line.gives]
    assert given[0] == f"http://shop.invalid/i{PRODUCTS[0].path}.jpg"


@pytest.mark.slow
def test_a_right_selector_is_refused_if_the_python_after_it_spoils_the_value(tmp_path):
    body = f'yield {{{NAME}, "price": float(response.css("p.price::text").get()[1:].strip("£"))}}'
    new = products('<div class="buy"><b class="amount">{0.price} £</b></div>')
    repair = mended(tmp_path, body, products(PRICE), new)
    assert not repair.complete
    assert [f.target for f in repair.findings[:1]] == ["price"], repair.parts[0].unrepaired


@pytest.mark.slow
def test_a_replay_restores_its_inputs_and_is_kept_offline_and_in_time(tmp_path):
    write(
        tmp_path,
        """
        print("noise")
        if response.url.endswith("loop"):
            while True:
                pass
        if response.url.endswith("online"):
            socket.create_connection(("127.0.0.1", given["port"]))
        entry = response.meta["entry"]
        yield {"kind": type(entry).__name__, "year": entry["day"].year, "region": self.region,
               "pair": given["pair"] == (1, "a"), "password": given["password"]}
        """,
    )
    entry = {"$type": "item", "class": "shop:Entry", "value": saved({"day": date(2030, 1, 2)})}
    site = LoopbackSite({})
    keywords = saved(
        {"pair": (1, "a"), "password": "open sesame", "port": int(site.url.split(":")[2])}
    )
    spider = SPIDER | {"kwargs": {"region": "north"}}
    pages = [(f"/{name}", "<p>") for name in ("loop", "online", "plain")]
    calls = calls_of(pages, meta={"entry": entry}, cb_kwargs=keywords, spider=spider)
    loop, online, plain = run_calls(tmp_path, calls, seconds=2)
    site.close()
    assert loop.error == "takes more than 2 s"
    assert "PermissionError at shop.py:21: a replay has no network" in online.error
    assert plain.records == [
        {"kind": "Entry", "year": 2030, "region": "north", "pair": True, "password": "REDACTED"}
    ]


@pytest.mark.slow
def test_a_next_link_from_one_page_is_not_taken_for_the_previous_one_later(tmp_path):
    def page(number, link):
        pager = link.format(number - 1, "previous") * (number > 1) + link.format(number + 1, "next")
        return f"/list?page={number}", FRAME.format(f"<h1>All</h1><ul>{pager}</ul>")

    old = '<li class="{1}"><a href="/list?page={0}">{1}</a></li>'
    new = '<li><a class="page-link" href="/list?page={0}">{1}</a></li>'
    body = 'yield from response.follow_all(response.css("li.next a::attr(href)").getall()[:1])'
    repair = mended(tmp_path, body, [page(1, old), page(2, old)], [page(1, new)])
    [outcome] = run_calls(tmp_path, calls_of([page(2, new)]), repair.files)
    assert repair.complete
    assert list(outcome.links.values()) == [["http://shop.invalid/list?page=3"]]


@pytest.mark.parametrize(("declared", "name"), [("cp1252", "Чайник"), ("utf-8", None)])
def test_a_callback_may_put_the_encoding_right_unless_the_bytes_are_lost(tmp_path, declared, name):
    write(tmp_path, 'yield {"name": response.replace(encoding="cp1251").css("h1::text").get()}')
    kept = "<h1>Чайник</h1>".encode("cp1251").decode(declared, "replace")
    [outcome] = run_calls(tmp_path, calls_of([("/", kept)], encoding=declared))
    assert outcome.records == ([{"name": name}] if name else [])
    assert bool(name) != ("lost the bytes" in outcome.error)
