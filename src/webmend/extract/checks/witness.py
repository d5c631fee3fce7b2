"""A visible value beside the page's own JSON-LD. That is often stale, so the visible one stands."""

from contextlib import suppress

from webmend.extract.page import Page
from webmend.extract.results import Node, Typed, Value, plain
from webmend.extract.structured import Property, stated
from webmend.extract.values import READERS
from webmend.extract.values.context import Context, NoValue
from webmend.extract.values.roles import roles_named
from webmend.project.schema import Field

PROPERTIES: dict[str, Property] = {
    "price": "price",
    "currency": "priceCurrency",
    "availability": "availability",
}


def disagreement(value: Value, field: Field, page: Page) -> str | None:
    told = testimony(field, page) if value.value is not None and not field.many else []
    if not told or value.value in told:
        return None
    return f"the page shows {plain(value.value)}, but its structured data says {plain(told[0])}"


def testimony(field: Field, page: Page) -> list[Typed]:
    """What the page's structured data gives for such a field."""
    if field.type not in PROPERTIES or (field.type == "price" and roles_named(field.meaning)):
        return []
    values = []
    for text in dict.fromkeys(stated(page, PROPERTIES[field.type])):
        with suppress(NoValue):
            values.append(READERS[field.type](Node(None, text, data=text), Context(page)))
    return values
