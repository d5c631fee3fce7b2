"""What a page's JSON-LD and meta tags state about the offer that it shows."""

from collections.abc import Iterator
from typing import Any, Literal
from weakref import WeakKeyDictionary

from webmend.extract.embedded import data_in
from webmend.extract.page import Page
from webmend.extract.results import Node

Property = Literal["price", "priceCurrency", "availability"]
META = {
    "product:price:amount": "price",
    "og:price:amount": "price",
    "product:price:currency": "priceCurrency",
    "og:price:currency": "priceCurrency",
}
LEADS_TO_OFFERS = ("@graph", "mainEntity", "hasVariant", "offers", "priceSpecification")
MAX_DEPTH = 10

_offers: WeakKeyDictionary[Page, list[dict[str, Any]]] = WeakKeyDictionary()


def stated(page: Page, name: Property) -> list[str]:
    """One for each offer or variant."""
    if page not in _offers:
        _offers[page] = [*_linked(page), *_tagged(page)]
    values = (offer.get(name) for offer in _offers[page])
    return [str(value) for value in values if isinstance(value, str | int | float)]


def _linked(page: Page) -> Iterator[dict[str, Any]]:
    for script in page.root.iter("script"):
        if script.get("type") == "application/ld+json" and '"offers"' in (script.text or ""):
            yield from _things(data_in(Node(script)), MAX_DEPTH)


def _tagged(page: Page) -> Iterator[dict[str, Any]]:
    for tag in page.root.iterfind("head/meta[@property]"):
        if name := META.get(tag.get("property", "")):
            yield {name: tag.get("content")}


def _things(data: Any, depth: int) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict):
        yield data
        data = [data[key] for key in LEADS_TO_OFFERS if key in data]
    for inner in data if depth and isinstance(data, list) else ():
        yield from _things(inner, depth - 1)
