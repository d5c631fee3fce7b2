"""Seeded shops, and redesigns of them that rename, wrap and move nodes and plant other amounts."""

import json
from dataclasses import dataclass, replace
from decimal import Decimal
from random import Random

from webmend.page import Page

THINGS = ["kettle", "lamp", "blanket", "teapot", "basket", "mirror", "clock", "vase", "skillet"]
KINDS = ["Copper", "Linen", "Harbour", "Alpine", "Meadow", "Granite", "Willow", "Nordic"]
CLASSES = {
    "block": ["product", "pdp", "item-detail", "buy-box", "summary"],
    "name": ["title", "heading", "product-name", "headline"],
    "sku": ["sku", "ref", "code", "article-no"],
    "price": ["price", "amount", "cost", "money", "figure"],
    "stock": ["stock", "status", "supply", "notice"],
    "others": ["related", "carousel", "upsell", "more", "strip"],
}
WAS = ["<del>{}</del>", "<s>{}</s>", "<div>Was {}</div>", "<div>RRP: {}</div>"]
FEES = ["Delivery: {}", "Shipping {}", "Gift wrapping for {}", "or 3 instalments of {}"]
OTHERS = ["You may also like", "Customers also bought", "Related products"]


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    price: Decimal | None
    was: Decimal | None = None

    @property
    def record(self):
        stock = "in_stock" if self.price else "out_of_stock"
        price = self.price and str(self.price)
        return {"sku": self.sku, "name": self.name, "price": price, "availability": stock}


def catalogue(random: Random, size=12):
    names = random.sample([f"{kind} {thing}" for kind in KINDS for thing in THINGS], size)
    amounts = [Decimal(cents).scaleb(-2) for cents in random.sample(range(900, 20_000), size)]
    return [
        Product(f"K{random.randrange(10_000, 99_999)}", name, None if n % 6 == 2 else amount)
        for n, (name, amount) in enumerate(zip(names, amounts, strict=True))
    ]


def on_sale(random: Random, products):
    """Some prices really fall, and the recorded price stays on the page as the was-price."""
    return [
        replace(product, price=round(product.price * Decimal("0.8"), 2), was=product.price)
        if product.price and random.random() < 0.4
        else product
        for product in products
    ]


@dataclass(frozen=True)
class Design:
    classes: dict
    tag: str = "span"
    wrappers: int = 0
    order: tuple = ("name", "sku", "price", "stock", "fee")
    was: str = WAS[0]
    fee: str = ""
    others: str = ""  # the carousel's heading
    others_first: bool = False
    decoy_class: str = ""  # of every amount that is not the price
    stale_data: bool = False

    @classmethod
    def plain(cls, random: Random):
        return cls({part: random.choice(names) for part, names in CLASSES.items()})

    @property
    def selectors(self):
        parts = {"sku": "sku", "name": "name", "price": "price", "availability": "stock"}
        return {field: f"//*[@class='{self.classes[part]}']" for field, part in parts.items()}

    def redesigned(self, random: Random):
        hashed = random.random() < 0.2
        classes = {
            part: f"css-{random.getrandbits(24):06x}"
            if hashed
            else random.choice([name for name in CLASSES[part] if name != old])
            for part, old in self.classes.items()
            if part == "price" or random.random() < 0.6
        }
        classes = self.classes | classes
        return Design(
            classes,
            tag=random.choice(["span", "div", "strong", "b"]),
            wrappers=random.randrange(3),
            order=("name", *random.sample(self.order[1:], 4)),
            was=random.choice(WAS),
            fee=random.choice(["", *FEES]),
            others=random.choice(["", *OTHERS]),
            others_first=random.random() < 0.3,
            decoy_class=random.choice([self.classes["price"], classes["price"], "note"]),
            stale_data=random.random() < 0.3,
        )

    def page(self, product, products, fetched_at):
        parts = self._parts(product)
        block = "".join(self._wrapped(parts[part]) for part in self.order if parts[part])
        about = f"<p>The {product.name} is made to last, and comes with a guarantee.</p>"
        sections = [
            f'<div class="{self.classes["block"]}">{block}{about}</div>',
            self._carousel([other for other in products if other != product and other.price]),
        ]
        body = f"""<html><head><title>{product.name} | Hearth</title>{self._data(product)}</head>
        <body><header><a href="/">Hearth</a><a href="/basket">Basket £0.00</a></header>
        <main>{"".join(reversed(sections) if self.others_first else sections)}</main>
        <footer>Free returns on orders over £50.00</footer></body></html>"""
        url = f"http://shop.test/p/{product.name.lower().replace(' ', '-')}"
        return Page(url, body.encode(), "text/html; charset=utf-8", fetched_at)

    def _parts(self, product):
        was = self.was.format(self._decoy(product.was)) if product.was else ""
        fee = self.fee.format(self._decoy(3 + len(product.name) % 5))
        return {
            "name": f'<h1 class="{self.classes["name"]}">{product.name}</h1>',
            "sku": f"<div>Article {self._node('sku', product.sku)}</div>",
            "price": product.price
            and f"<div>{was}{self._node('price', f'£{product.price}')}</div>",
            "stock": self._node("stock", "In stock" if product.price else "Sold out"),
            "fee": fee and f"<div>{fee}</div>",
        }

    def _node(self, part, text):
        return f'<{self.tag} class="{self.classes[part]}">{text}</{self.tag}>'

    def _decoy(self, amount):
        return f'<{self.tag} class="{self.decoy_class}">£{amount:.2f}</{self.tag}>'

    def _wrapped(self, markup):
        return '<div class="cell">' * self.wrappers + markup + "</div>" * self.wrappers

    def _carousel(self, others):
        cards = "".join(
            f'<li><a href="/p/{other.sku}"><img src="/{other.sku}.jpg">{other.name}</a>'
            f"{self._decoy(other.price)}</li>"
            for other in others[:3]
        )
        heading = f'<section class="{self.classes["others"]}"><h2>{self.others}</h2>'
        return f"{heading}<ul>{cards}</ul></section>" if self.others else ""

    def _data(self, product):
        offer = {"@type": "Offer", "price": str(product.was or product.price or "9.99")}
        data = json.dumps({"@type": "Product", "name": product.name, "offers": offer})
        return f'<script type="application/ld+json">{data}</script>' if self.stale_data else ""
