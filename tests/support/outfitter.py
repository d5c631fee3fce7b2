"""A shop whose pages are format strings, so that a test can state a redesign in a few lines."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal

from webmend.extract import Extractor
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors
from webmend.repair.drift import broken_targets
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.results import RepairEvidence

HOST = "http://outfitter.test"
THEN, NOW = datetime(2030, 1, 1, tzinfo=UTC), datetime(2030, 2, 1, tzinfo=UTC)
NAMES = """Ridge Tent,Summit Down Jacket,Trail Stove,Canyon Boots,Pine Hammock,River Dry Bag
Dune Sun Hat,Glacier Ice Axe,Fell Running Vest,Moss Sleeping Mat,Cairn Compass,Tarn Water Filter
Birch Folding Saw,Heath Gaiters,Crag Chalk Bag,Vale Head Torch,Firth Paddle,Moor Wool Socks"""
BRANDS = ["Norrland", "Kestrel", "Ben Alder", "Otterburn"]
FIELDS = {
    "sku": {"type": "text", "description": "The shop's article number"},
    "name": {"type": "text", "description": "The product's name"},
    "price": {
        "type": "price",
        "description": "What a buyer pays now for one unit",
        "required": {"unless": {"availability": "out_of_stock"}},
    },
    "availability": {"type": "availability", "description": "Whether it can be ordered"},
}


@dataclass(frozen=True)
class Product:
    number: int
    name: str
    price: Decimal | None
    was: Decimal | None = None

    @property
    def record(self):
        return {
            "sku": f"OF-{4100 + 37 * self.number}",
            "name": self.name,
            "price": self.price and str(self.price),
            "availability": "in_stock" if self.price else "out_of_stock",
            "brand": BRANDS[self.number % len(BRANDS)],
            "weight": 120 + 85 * self.number,
            "images": [f"{HOST}/img/{self.number}-{n}.jpg" for n in range(2 + self.number % 2)],
            "url": f"{HOST}/p/{self.name.lower().replace(' ', '-')}",
        }

    def fill(self, template, **more):
        """A line that needs what this product lacks, such as a was-price, is left out."""
        price = self.price or Decimal(0)
        words = self.record | {
            "number": self.number,
            "path": self.record["url"].removeprefix(HOST),
            "stock": "In stock" if self.price else "Sold out",
            "orderable": "true" if self.price else "false",
            "was": self.was,
            "full": None if self.was else self.price,
            "gone": None if self.price else "Sold out",
            "stale": self.was or self.price,
            "cents": self.price and int(price * 100),
            "pounds": self.price and int(price),
            "pence": self.price and f"{int(price * 100) % 100:02}",
            "third": self.price and round(price / 3, 2),
            "extra": Decimal("2.50") + self.number % 5,
            "photos": "".join(f'<img src="{url}" alt="">' for url in self.record["images"]),
        }
        lacking = [f"{{{word}}}" for word, value in words.items() if value is None]
        lines = (line for line in template.splitlines() if not any(w in line for w in lacking))
        return "\n".join(lines).format(**words, **more)


STOCK = [
    Product(n, name, None if n % 6 == 4 else Decimal(1295 + n * 7919 % 23000).scaleb(-2))
    for n, name in enumerate(NAMES.replace("\n", ",").split(","))
]


def repriced(products, every=3):
    """Some prices really fall, and the recorded one becomes the was-price."""
    return [
        replace(p, price=round(p.price * Decimal("0.8"), 2), was=p.price)
        if p.price and p.number % every == 0
        else p
        for p in products
    ]


def framed(path, title, content, time):
    body = f"""<!doctype html><html lang="en-GB"><head><title>{title} | Outfitter</title></head>
    <body><header><a href="/">Outfitter</a> <a href="/basket">Basket £0.00</a>
    <nav><a href="/c/camping">Camping</a> <a href="/c/climbing">Climbing</a></nav></header>
    <main>{content}</main><footer>Free delivery over £75.00 <a href="/about">About</a></footer>"""
    return Page(HOST + path, body.encode(), "text/html; charset=utf-8", time)


@dataclass(frozen=True)
class Site:
    """The pages of one design, each with its true records and links."""

    truths: dict[Page, Example] = field(default_factory=dict)

    @classmethod
    def of_products(cls, template, products=STOCK, card="", time=NOW):
        site = cls()
        for index, product in enumerate(products):
            others = [p for p in [*products[index + 1 :], *products[:index]] if p.price][:3]
            content = product.fill(template, cards="".join(p.fill(card) for p in others))
            page = framed(product.fill("{path}"), product.name, content, time)
            site.truths[page] = Example(page, [product.record])
        return site

    @classmethod
    def of_listings(cls, template, row, pager, products=STOCK, time=NOW):
        site, chunks = cls(), [products[start : start + 4] for start in range(0, len(products), 4)]
        for number, chunk in enumerate(chunks, 1):
            paths = {
                name: f"/c/all?page={to}" if 1 <= to <= len(chunks) else None
                for name, to in (("previous", number - 1), ("this", number), ("next", number + 1))
            }
            lacking = [f"{{{name}}}" for name, path in paths.items() if not path]
            lines = (line for line in pager.splitlines() if not any(n in line for n in lacking))
            every = (f'<a href="/c/all?page={n + 1}">{n + 1}</a>' for n in range(len(chunks)))
            content = template.format(
                rows="".join(p.fill(row(p) if callable(row) else row) for p in chunk),
                pager="".join(lines).format(**paths, numbers="".join(every)),
            )
            page = framed(paths["this"], "All gear", content, time)
            links = {
                "products": [product.record["url"] for product in chunk],
                "next": [HOST + paths["next"]] if paths["next"] else [],
            }
            site.truths[page] = Example(page, [product.record for product in chunk], links)
        return site

    def __or__(self, other):
        return Site(self.truths | other.truths)

    def known_good(self, reader, count=5):
        layout = reader.selectors.layouts[0]
        return [
            Example(
                truth.page,
                [{n: r[n] for n in layout.fields} for r in truth.records if layout.fields],
                {name: truth.links[name] for name in layout.follow},
            )
            for truth in list(self.truths.values())[:count]
        ]

    def misread_by(self, reader, fields=None):
        wrong = []
        for page, truth in self.truths.items():
            found = reader(page)
            for name in reader.schema.fields if fields is None else fields:
                values = [record.plain()[name] for record in found.records]
                if values != [record[name] for record in truth.records]:
                    wrong.append((page.url, name, values))
            for name, links in found.links.items():
                if list(dict.fromkeys(links)) != truth.links[name]:
                    wrong.append((page.url, name, links))
        return wrong


def reader_of(layout, fields=FIELDS):
    schema = Schema.model_validate({"key": ["sku"] if "sku" in fields else [], "fields": fields})
    return Extractor(schema, Selectors.model_validate({"layouts": [layout]}), "en-GB")


def repair(reader, old, new, seen=slice(1, 9)):
    """The repair, and the reader that it gives. Most of the new pages are never shown to it."""
    known_good, changed = old.known_good(reader), list(new.truths)[seen]
    targets = list(broken_targets(reader, known_good, changed))
    repair_result = mend(RepairEvidence(reader, targets, known_good, changed), [BuiltinProposer()])
    return repair_result, replace(reader, selectors=repair_result.candidate or reader.selectors)


PRODUCT_PAGE = """<div class="product"><h1 class="title">{name}</h1>
<div class="gallery">{photos}</div>
<p>Item no. <span class="sku">{sku}</span></p>
<p class="price">£{price}</p>
<p class="stock">{stock}</p>
<p>The {name} is tested on the hill, and guaranteed for two years.</p></div>"""
PRODUCT_LAYOUT = {
    "fields": {
        "sku": "//span[@class='sku']",
        "name": "//h1[@class='title']",
        "price": "//p[@class='price']",
        "availability": "//p[@class='stock']",
    }
}
OLD_PRODUCTS = Site.of_products(PRODUCT_PAGE, time=THEN)

LISTING_PAGE = '<h1>All gear</h1><ul class="items">{rows}</ul><div class="pager">{pager}</div>'
ROW = """<li class="item"><a class="card" href="{path}">{name}</a> <span class="sku">{sku}</span>
<span class="price">£{price}</span>
<span class="stock">{stock}</span></li>"""
PAGER = '<a class="prev" href="{previous}">Previous</a>\n<a class="next" href="{next}">Next</a>'
LINKS = {"products": "//a[@class='card']/@href", "next": "//a[@class='next']/@href"}
LISTING_LAYOUT = {
    "rows": "//li[@class='item']",
    "fields": {
        "sku": ".//span[@class='sku']",
        "name": ".//a[@class='card']",
        "price": ".//span[@class='price']",
        "availability": ".//span[@class='stock']",
    },
    "follow": LINKS,
}
OLD_LISTINGS = Site.of_listings(LISTING_PAGE, ROW, PAGER, time=THEN)
