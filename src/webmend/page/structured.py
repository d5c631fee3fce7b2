"""What a page's JSON-LD and meta tags state about the offer that it shows."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from webmend.page.document import Page
from webmend.page.embedded import linked_data

META = {
    "product:price:amount": "price",
    "og:price:amount": "price",
    "product:price:currency": "priceCurrency",
    "og:price:currency": "priceCurrency",
}
LEADS_TO_OFFERS = ("@graph", "mainEntity", "hasVariant", "offers", "priceSpecification")
OFFER_DEPTH = 10

_offers: WeakKeyDictionary[Page, list[dict[str, Any]]] = WeakKeyDictionary()


def stated(page: Page, name: str) -> list[str]:
    """One for each offer or variant."""
    if page not in _offers:
        linked = (offer for one in linked_data(page) for offer in _offers_in(one.data, OFFER_DEPTH))
        _offers[page] = [*linked, *_tagged(page)]
    values = (offer.get(name) for offer in _offers[page])
    return [str(value) for value in values if isinstance(value, str | int | float)]


def _tagged(page: Page) -> Iterator[dict[str, Any]]:
    for tag in page.root.iterfind("head/meta[@property]"):
        if name := META.get(tag.get("property", "")):
            yield {name: tag.get("content")}


def _offers_in(data: Any, depth: int) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict):
        yield data
        data = [data[key] for key in LEADS_TO_OFFERS if key in data]
    for inner in data if depth and isinstance(data, list) else ():
        yield from _offers_in(inner, depth - 1)
