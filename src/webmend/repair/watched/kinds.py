"""What type a callback's values are of, and those values as managed selectors would give them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from babel.numbers import list_currencies

from webmend.extract import Node, Page
from webmend.extract.results import plain
from webmend.extract.values import read
from webmend.project.schema import Field, FieldType

SAMPLE, MOSTLY = 100, 0.9
PRICE_NAME = re.compile(r"price|prix|preis|precio|prezzo|cost|msrp|rrp|(^|_)fee", re.I)
CODE_NAME = re.compile(r"sku|ean|upc|gtin|isbn|mpn|code|zip|phone|ref|number$|(^|_)id$", re.I)
STOCK_NAME = re.compile(r"stock|availab|sold|status", re.I)
LACK_NAME = re.compile(r"sold|out|unavail", re.I)
SIGN = rf"(?:[A-Z]{{0,3}}[$£€¥₹]|kr\.?|zł|{'|'.join(sorted(list_currencies()))})"
MONEY = re.compile(rf"{SIGN} ?\d[\d.,' ’]*|\d[\d.,' ’]* ?{SIGN}")
FORMS: dict[FieldType, re.Pattern[str]] = {
    "url": re.compile(r"(?:https?://|\.{0,2}/)\S+|\S+/\S+\.(?:jpe?g|png|webp|gif|svg|html?|pdf)"),
    "datetime": re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d\S*)?"),
    "price": MONEY,
}
NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")


def flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each field's values without the blank ones, and nested fields under dotted names."""
    for name, value in record.items():
        values = value if isinstance(value, list) else [value]
        if values and all(isinstance(one, dict) for one in values):
            names = dict.fromkeys(key for one in values for key in one)
            merged = {key: [v for one in values for v in _listed(one.get(key))] for key in names}
            yield from flattened(merged, f"{prefix}{name}.")
        else:
            tidied = (" ".join(v.split()) if isinstance(v, str) else v for v in values)
            yield prefix + name, [one for one in tidied if one not in (None, "", [], {})]


def type_of(name: str, values: Sequence[Any]) -> FieldType:
    values = values[:SAMPLE]

    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(str(v))) for v in values) >= MOSTLY * len(values)

    if STOCK_NAME.search(name) and all(typed(name, v, "availability") for v in values):
        return "availability"
    if "currency" in name.lower() and all(typed(name, v, "currency") for v in values):
        return "currency"
    if PRICE_NAME.search(name) and mostly(re.compile(r"\D{0,12}\d[\d.,' ’]*\D{0,12}")):
        return "price"
    if mostly(NUMBER) and not (CODE_NAME.search(name) and isinstance(values[0], str)):
        return "decimal" if any("." in str(value) for value in values) else "integer"
    return next((kind for kind, form in FORMS.items() if mostly(form)), "text")


def typed(name: str, value: Any, kind: FieldType, page: Page | None = None) -> Any:
    """None if the value is not of that type. Its page settles addresses and number formats."""
    if kind == "text":
        return str(value)
    if kind == "availability" and not isinstance(value, str):
        in_stock = value != bool(LACK_NAME.search(name))
        return ("in_stock" if in_stock else "out_of_stock") if isinstance(value, bool) else None
    if kind in ("price", "decimal", "integer") and NUMBER.fullmatch(str(value)):
        number = Decimal(str(value))
        return int(number) if kind == "integer" and number % 1 == 0 else plain(number)
    if kind == "url" and " " in str(value):
        return None
    page = page or Page("http://localhost/", b"<p>")
    return plain(read([Node(None, str(value))], Field(type=kind), page).value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
