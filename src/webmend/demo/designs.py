"""Render the demo shop's pages, before and after its redesign."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

WOODS = ("Alder", "Birch", "Cedar", "Hazel", "Larch", "Rowan")
WARES = {"kitchen": ("Kettle", "Teapot", "Ladle"), "garden": ("Trowel", "Planter", "Rake")}
PAGE_SIZE = 8
STYLE = """body{font:16px/1.5 system-ui;margin:auto;max-width:52em;padding:1em}
header,footer,aside{background:#f3f1ec;padding:.6em 1em;margin:1em 0}a{margin-right:1em}
img{height:110px;width:110px}ul{display:flex;flex-wrap:wrap;gap:1.5em;list-style:none;padding:0}"""
PHOTO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><path d="M0 0h8v8H0z"
fill="#dde5dc"/><circle cx="4" cy="4" r="2" fill="#7a9478"/></svg>"""


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    category: str
    price: Decimal
    was: Decimal | None  # set while it is on sale
    in_stock: bool

    @property
    def path(self) -> str:
        return f"/p/{self.name.lower().replace(' ', '-')}"


def catalogue(*, later: bool = False) -> list[Product]:
    """Return the products. With `later`, a few prices have really changed some weeks on."""
    wares = [(category, ware) for category, names in WARES.items() for ware in names]
    products = []
    for number, ((category, ware), wood) in enumerate(product(wares, WOODS)):
        price = Decimal(800 + number * 1370 % 5150 + (150 if later and number % 5 == 0 else 0))
        was = (price + 1200).scaleb(-2) if number % 4 == 1 else None
        sku, name = f"FW-{4100 + number * 7}", f"{wood} {ware}"
        products.append(Product(sku, name, category, price.scaleb(-2), was, number % 7 != 3))
    return products


def frame(title: str, content: str) -> str:
    menu = "".join(f'<a href="/c/{name}">{name.title()}</a>' for name in WARES)
    return f"""<!doctype html>
<html lang="en-GB"><head><meta charset="utf-8"><title>{title} | Fernwick</title>
<style>{STYLE}</style></head><body>
<header><a href="/">Fernwick</a><nav>{menu}</nav>Free delivery on orders over £60.00</header>
<main>{content}</main>
<footer>Returns within 30 days.</footer></body></html>"""


def home() -> str:
    cards = "".join(f'<li><a class="card" href="/c/{n}">{n.title()}</a></li>' for n in WARES)
    return frame("Home", f"<h1>Things that last</h1><p>Made in small runs.</p><ul>{cards}</ul>")


def listing(category: str, products: Sequence[Product], next_page: int | None) -> str:
    cards = "".join(
        f'<li><a class="card" href="{p.path}">{p.name}</a><br>£{p.price}</li>' for p in products
    )
    more = f'<a class="next" href="/c/{category}?page={next_page}">Next</a>' if next_page else ""
    return frame(category.title(), f"<h1>{category.title()}</h1><ul>{cards}</ul>{more}")


def classic_product(product: Product, related: Sequence[Product]) -> str:
    was = f'<p class="was">Was <del>£{product.was}</del></p>' if product.was else ""
    offer = f'{was}<p class="price">£{product.price}</p>' if product.in_stock else ""
    cards = "".join(
        f'<li><a href="{p.path}">{p.name}</a><span class="from">£{p.price}</span></li>'
        for p in related
    )
    return frame(product.name, _article(product, offer) + _carousel(cards))


def new_product(product: Product, related: Sequence[Product]) -> str:
    """Render the redesign, where class `price` marks old and carousel prices, not the real one."""
    was = f'<del><p class="price">£{product.was}</p></del>' if product.was else ""
    offer = f"""{was}<strong data-role="amount">£{product.price}</strong>
<small>Delivery <span class="fee">£3.95</span></small>"""
    box = f'<div class="buy-box">{offer if product.in_stock else "Ask us when it is back."}</div>'
    cards = "".join(
        f'<li><a href="{p.path}">{p.name}</a><p class="price">£{p.price}</p></li>' for p in related
    )
    return frame(product.name, _article(product, box) + _carousel(cards))


def shell(page: str) -> str:
    """Render an empty shell, which holds only a mount point until its script draws the page."""
    return f"""<!doctype html>
<html lang="en-GB"><head><meta charset="utf-8"><title>Fernwick</title></head>
<body><div id="root"></div><script src="/app.js?page={page}"></script></body></html>"""


def drawing_script(page: str) -> str:
    return f"document.documentElement.innerHTML = {json.dumps(page)};"


def _article(product: Product, offer: str) -> str:
    photos = "".join(f'<img src="/img/{product.sku}-{n}.svg" alt=""> ' for n in (1, 2))
    stock = "In stock" if product.in_stock else "Sold out"
    return f"""<article><h1>{product.name}</h1><div class="gallery">{photos}</div>
<p>Article <span class="sku">{product.sku}</span></p>{offer}<p class="stock">{stock}</p>
<p>Made by hand for the {product.category}, and every part can be replaced.</p></article>"""


def _carousel(cards: str) -> str:
    return f"<aside><h2>You may also like</h2><ul>{cards}</ul></aside>"
