"""A small shop before and after a redesign, as the evidence of a selector repair."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import yaml

from webmend.extract import Extractor
from webmend.learn.tasks import Example, Proposal
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selector, Selectors
from webmend.repair.results import RepairEvidence

THEN, NOW = datetime(2030, 1, 1, tzinfo=UTC), datetime(2030, 2, 1, tzinfo=UTC)
WOODS = ["Oak", "Ash", "Elm", "Birch", "Maple", "Cherry", "Walnut", "Larch", "Beech"]
SOLD_OUT = 2
SCHEMA = """
key: [sku]
fields:
  sku: {type: text, description: The shop's article number}
  name: {type: text, description: The product's name}
  price:
    type: price
    description: What a buyer pays now for one unit
    required: {unless: {availability: out_of_stock}}
  availability: {type: availability, description: Whether it can be ordered}
"""
FIELDS = {
    "sku": "//span[@class='sku']",
    "name": "//h1",
    "price": "//p[@class='price']",
    "availability": "//p[@class='stock']",
}
AMOUNT = "//*[@class='amount']"
CAROUSEL = """<section class="carousel"><h2>You may also like</h2><ul>
<li><a href="/p/20"><img src="/20.jpg">Pine bench</a><p class="price">£71.00</p></li>
<li><a href="/p/21"><img src="/21.jpg">Pine table</a><p class="price">£93.00</p></li>
</ul></section>"""


def truth(number):
    return {
        "sku": f"ST-{410 + number}",
        "name": f"{WOODS[number]} stool",
        "price": None if number == SOLD_OUT else f"{20 + 3 * number}.50",
        "availability": "out_of_stock" if number == SOLD_OUT else "in_stock",
    }


def markup(number, offer='<p class="price">£{price}</p>', block="product", sku="sku", after=""):
    """`offer` is left out of a sold-out page."""
    facts = truth(number)
    price = facts["price"]
    was, cents = f"{float(price or 0) + 15:.2f}", str(price).replace(".", "")
    offered = offer.format(price=price, was=was, cents=cents) if price else ""
    return f"""<html><head><title>Oak and Ash</title></head><body>
<header><a href="/">Oak and Ash</a><span class="basket">£0.00</span></header>
<main><div class="{block}"><h1>{facts["name"]}</h1>
<p>Article <span class="{sku}">{facts["sku"]}</span></p>{offered}
<p class="stock">{"In stock" if price else "Sold out"}</p>
<p>Made by hand, oiled twice, and sent within three working days.</p></div>{after}</main>
<footer><p class="motto">Gift cards from <b class="gift">£{10 + number}.00</b></p></footer>
</body></html>"""


REDESIGN = {
    "block": "buy-box",
    "offer": """<div class="offer"><s class="before">£{was}</s> <b class="amount">£{price}</b></div>
<p>Delivery: <span class="extra">£4.95</span></p>""",
    "after": CAROUSEL,
}


def page(number, fetched_at=THEN, **design):
    url = f"http://shop.test/p/{number}"
    return Page(url, markup(number, **design).encode(), "text/html; charset=utf-8", fetched_at)


def redesigned(numbers=range(6), **changes):
    """The old price selector now finds the carousel."""
    return [page(number, NOW, **REDESIGN | changes) for number in numbers]


def known_good(numbers=range(4), **design):
    return [Example(page(n, **design), [truth(n)], name=f"fixture-{n}") for n in numbers]


def extractor(*layouts, schema=SCHEMA, **settings):
    selectors = Selectors(layouts=list(layouts) or [layout()])
    return Extractor(Schema(**yaml.safe_load(schema)), selectors, "en-GB", **settings)


def layout(when=None, scope=None, since=None, **fields):
    return {"when": when, "scope": scope, "since": since, "fields": FIELDS | fields}


def evidence(changed=None, targets=("price",), current=None, examples=None, **facts):
    examples = known_good() if examples is None else examples
    changed = redesigned() if changed is None else changed
    return RepairEvidence(current or extractor(), list(targets), examples, changed, **facts)


def records(selectors, pages):
    read = extractor(*selectors.layouts)
    return [record.plain() for page in pages for record in read(page).records]


@dataclass
class Scripted:
    """A proposer that gives these answers in turn, each a selector for some targets."""

    answers: list
    name: str = "scripted"
    second_opinion: bool = False
    tasks: list = field(default_factory=list)

    def propose(self, task):
        self.tasks.append(task)
        return proposal(self.answers.pop(0) if self.answers else {})


def proposal(selectors):
    return Proposal({target: Selector.model_validate(s) for target, s in selectors.items()})
