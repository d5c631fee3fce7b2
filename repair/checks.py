"""This project's own checks. They run on every record of a crawl, and in every replay."""

from collections.abc import Iterator
from typing import Any


def check(site: str, family: str, record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield a field's name and what is wrong with it. A missing value is None."""
    if record.get("price") == 0:
        yield "price", "nothing is sold for free"
