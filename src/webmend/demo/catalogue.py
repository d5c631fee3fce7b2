"""What the demo shop sells."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import product

WOODS = ("Alder", "Birch", "Cedar", "Hazel", "Larch", "Rowan")
WARES = {"kitchen": ("Kettle", "Teapot", "Ladle"), "garden": ("Trowel", "Planter", "Rake")}
PAGE_SIZE = 8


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
    """`later` is the same shop some weeks on, when a few prices have really changed."""
    wares = [(category, ware) for category, names in WARES.items() for ware in names]
    products = []
    for number, ((category, ware), wood) in enumerate(product(wares, WOODS)):
        price = Decimal(800 + number * 1370 % 5150 + (150 if later and number % 5 == 0 else 0))
        was = (price + 1200).scaleb(-2) if number % 4 == 1 else None
        sku, name = f"FW-{4100 + number * 7}", f"{wood} {ware}"
        products.append(Product(sku, name, category, price.scaleb(-2), was, number % 7 != 3))
    return products
