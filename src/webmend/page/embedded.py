"""This module finds the data that a page carries for machines, in scripts and attributes."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from webmend.page.document import Node, Page, once_per_page
from webmend.page.payloads import decoded_in, framework_of
from webmend.page.words import is_generated, is_nameable, literal

OPENING = re.compile(r"""[=(:,]\s*(?=\{\s*"|\[\s*[{"\d])|JSON\.parse\(\s*(?=")""")
WRAPPING = re.compile(r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)?\s*")
ATTEMPTS = 50
_decode = json.JSONDecoder(strict=False).raw_decode
LINKED_DATA = "//script[@type='application/ld+json']"
ASSIGNED = re.compile(
    r"(?<![\w$])([A-Za-z_$][\w$]{2,})[\"']?\]?\s*=\s*(?:[{\[]|JSON\.parse\(|\(function\(\w)"
)
STATE_ATTRIBUTES = "//@*[starts-with(name(), 'data-')][starts-with(., '{\"')]"
MAX_LEAVES, MAX_DEPTH = 20_000, 12
Path = tuple[str | int, ...]
META = {
    "product:price:amount": "price",
    "og:price:amount": "price",
    "product:price:currency": "priceCurrency",
    "og:price:currency": "priceCurrency",
}
LEADS_TO_OFFERS = ("@graph", "mainEntity", "hasVariant", "offers", "priceSpecification")
OFFER_DEPTH = 10


def is_linked_data(element: HtmlElement) -> bool:
    return element.get("type") == "application/ld+json"


def data_in(node: Node) -> Any:
    """Return the node's JSON, or the longest literal in a script like `state = {...}`, or None."""
    text = node.text if node.text is not None or node.element is None else node.element.text
    text = WRAPPING.sub("", text or "", count=1)
    starts = [0] if text.startswith(("{", "[")) else []
    starts = starts or [match.end() for match in islice(OPENING.finditer(text), ATTEMPTS)]
    longest, length, reached = None, 0, 0
    for start in starts:
        if start < reached:
            continue
        try:
            data, end = _decode(text, start)
            data = _decode(data)[0] if isinstance(data, str) else data
        except (ValueError, RecursionError):
            continue
        reached = end
        if end - start > length:
            longest, length = data, end - start
    return longest


@dataclass(frozen=True)
class Document:
    holder: str | None  # the XPath of what holds it; None for a whole response
    data: Any
    element: HtmlElement | None = None

    @property
    def text(self) -> str:
        return " ".join(str(value) for _, value in leaves(self.data))


def linked_data(page: Page) -> list[Document]:
    """Return the page's JSON-LD scripts."""
    scripts = (s for s in page.root.iter("script") if is_linked_data(s))
    return [Document(LINKED_DATA, data, s) for s in scripts if (data := data_in(Node(s)))]


@once_per_page
def app_state(page: Page) -> list[Document]:
    """Return all the other data that stands in the page's scripts and data attributes."""
    held = [(_holder(script), Node(script)) for script in page.root.iter("script")]
    held += [
        (f"//@{value.attrname}", Node(value.getparent(), str(value), value.attrname))
        for value in page.root.xpath(STATE_ATTRIBUTES)
        if re.fullmatch(r"[a-z][a-z0-9-]*", value.attrname)
    ]
    held = [(at, node) for at, node in held if at]
    plain = [
        Document(at, data, node.element)
        for at, node in held
        if not framework_of(node.element) and (data := data_in(node))
    ]
    holders = {node.element: at for at, node in held if node.attribute is None}
    known = {document.element: document.data for document in plain}
    decoded = decoded_in(map(Node, holders), page, refuse=False)
    return plain + [
        Document(holders[script], data, script)
        for script, data in decoded
        if data != known.get(script) and any(leaves(data))
    ]


def _holder(script: HtmlElement) -> str | None:
    """Write an XPath for a script by its id, its type, or the variable that it sets."""
    kind, name = script.get("type", ""), script.get("id", "")
    if is_linked_data(script):
        return None
    if framework := framework_of(script):
        return framework.holder
    if is_nameable(name) and not is_generated(name):
        return f"//script[@id={literal(name)}]"
    if "json" in kind and is_nameable(kind):
        return f"//script[@type={literal(kind)}]"
    assigned = ASSIGNED.search(script.text or "")
    return f"//script[contains(., {literal(assigned[1])})]" if assigned else None


def documents_of(page: Page) -> list[Document]:
    if page.json is not None:
        return [Document(None, page.json)]
    return [*linked_data(page), *app_state(page)]


def leaves(data: Any) -> Iterator[tuple[Path, Any]]:
    """Yield every string, number and boolean, with its path."""
    found = (pair for pair in walk(data) if not isinstance(pair[1], dict | list | None))
    return islice(found, MAX_LEAVES)


def walk(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    yield path, data
    if isinstance(data, dict | list) and len(path) < MAX_DEPTH:
        for key, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from walk(inner, (*path, key))


def jmespath_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.A) else json.dumps(key)


def jmespath_of(path: Path, *, every: bool = False) -> str:
    """Write a path as JMESPath. With `every`, it selects all the items of each list on the way."""
    steps = (
        f"[{'' if every else step}]" if isinstance(step, int) else f".{jmespath_key(step)}"
        for step in path
    )
    return "".join(steps).removeprefix(".") or "@"


def stated(page: Page, name: str) -> list[str]:
    """Return a property's values in the page's structured data, one for each offer or variant."""
    values = (offer.get(name) for offer in _offers(page))
    return [str(value) for value in values if isinstance(value, str | int | float)]


@once_per_page
def _offers(page: Page) -> list[dict[str, Any]]:
    offers = [offer for one in linked_data(page) for offer in _offers_in(one.data, OFFER_DEPTH)]
    for tag in page.root.iterfind("head/meta[@property]"):
        if name := META.get(tag.get("property", "")):
            offers.append({name: tag.get("content")})
    return offers


def _offers_in(data: Any, depth: int) -> Iterator[dict[str, Any]]:
    if isinstance(data, dict):
        yield data
        data = [data[key] for key in LEADS_TO_OFFERS if key in data]
    for inner in data if depth and isinstance(data, list) else ():
        yield from _offers_in(inner, depth - 1)
