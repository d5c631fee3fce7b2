"""The JSON in a page: linked data, an application's state, or the whole response."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.extract import Page
from webmend.extract.select import select
from webmend.project.selectors import Selector

LINKED_DATA = "//script[@type='application/ld+json']"
ASSIGNED = re.compile(r"([A-Za-z_$][\w$]{2,})[\"']?\]?\s*=\s*(?:[{\[]|JSON\.parse\()")
PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]*", re.A)
STATE_ATTRIBUTES = "//@*[starts-with(name(), 'data-')][starts-with(., '{\"')]"
MAX_LEAVES, MAX_DEPTH = 20_000, 12

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Document:
    holder: str | None  # the XPath of what holds it; None for a whole response
    data: Any

    def selector(self, path: str) -> Selector:
        return Selector.model_validate({"in": self.holder, "json": path})

    @property
    def text(self) -> str:
        return " ".join(str(value) for _, value in leaves(self.data))


def linked_data(page: Page) -> list[Document]:
    return _held_by(page, LINKED_DATA)


def app_state(page: Page) -> list[Document]:
    holders = [_holder(script) for script in page.root.xpath("//script[not(@src)]")]
    holders += [f"//@{value.attrname}" for value in page.root.xpath(STATE_ATTRIBUTES)]
    return [one for holder in dict.fromkeys(holders) if holder for one in _held_by(page, holder)]


def documents_of(page: Page) -> list[Document]:
    if page.json is not None:
        return [Document(None, page.json)]
    return [*linked_data(page), *app_state(page)]


def leaves(data: Any) -> Iterator[tuple[Path, Any]]:
    """Every string, number and truth value, with its path."""
    found = (pair for pair in walk(data) if not isinstance(pair[1], dict | list | None))
    return islice(found, MAX_LEAVES)


def walk(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    yield path, data
    if isinstance(data, dict | list) and len(path) < MAX_DEPTH:
        for key, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from walk(inner, (*path, key))


def jmespath_of(path: Path, *, every: bool = False) -> str:
    """With `every`, all of a list's items and not just the one on the path."""
    steps = (
        f"[{'' if every else step}]"
        if isinstance(step, int)
        else "." + (step if re.fullmatch(r"[A-Za-z_]\w*", step, re.A) else json.dumps(step))
        for step in path
    )
    return "".join(steps).removeprefix(".") or "@"


def _holder(script: HtmlElement) -> str | None:
    kind, name = script.get("type", ""), script.get("id", "")
    if "ld+json" in kind:
        return None
    if PLAIN_NAME.fullmatch(name):
        return f"//script[@id='{name}']"
    if kind == "application/json":
        return "//script[@type='application/json']"
    assigned = ASSIGNED.search(script.text or "")
    return f"//script[contains(., '{assigned[1]}')]" if assigned else None


def _held_by(page: Page, holder: str) -> list[Document]:
    nodes = select(Document(holder, None).selector("{whole: @}"), page)
    return [Document(holder, node.data["whole"]) for node in nodes if node.data["whole"]]
