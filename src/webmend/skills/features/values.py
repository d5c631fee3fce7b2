"""Whether known values stand in a text, however either is spelt. Selectors are judged elsewhere."""

import re
from collections.abc import Iterable
from typing import get_args
from urllib.parse import urlsplit

from webmend.extract import Page
from webmend.project.schema import Availability

NUMBER = re.compile(r"\d+(?:[.,'’\u00a0\u202f]\d+)*")
AMOUNT = re.compile(r"\D{0,4}\d[\d.,'’\s]*\D{0,4}")
NO_LITERAL = re.compile(rf"{'|'.join(get_args(Availability))}|[A-Z]{{3}}|\d{{4}}-\d\d-\d\d.*")


def missing(values: Iterable[object], text: str) -> list[str]:
    """Codes and dates are passed over, since a page may have any words for them."""
    letters, amounts = _letters(text), set(map(_digits, NUMBER.findall(text)))
    flat = (
        str(one) for v in values for one in (v if isinstance(v, list) else [v]) if one is not None
    )
    return [
        value
        for value in flat
        if not NO_LITERAL.fullmatch(value)
        and _letters(urlsplit(value).path if value.startswith("http") else value) not in letters
        and not (AMOUNT.fullmatch(value) and _digits(value) in amounts)
    ]


def shown_text(page: Page) -> str:
    """What the markup of a page holds for a reader, addresses included."""
    xpath = (
        "//body//text()[not(ancestor::script or ancestor::style)] | //@href | //@src | //@content"
    )
    return " ".join(page.root.xpath(xpath))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _digits(amount: str) -> str:
    return re.sub(r"\D", "", amount).strip("0")
