"""Absolute web addresses, from links, lazy images and source sets."""

import re
from urllib.parse import urljoin, urlsplit

from lxml.html import HtmlElement

from webmend.extract.results import Node
from webmend.extract.values.context import Context, NoValue, quoted
from webmend.extract.values.text import text_of

LAZY = (
    "data-src",
    "data-lazy-src",
    "data-original",
    "data-lazy",
    "data-srcset",
    "data-lazy-srcset",
)
SOURCES = ("href", *LAZY, "src", "srcset", "content", "poster", "data-href", "data-url")
PLACEHOLDER = re.compile(
    r"^\s*(?:data:|about:|$)|(?:^|/)(?:placeholder|blank|spacer|pixel|loading|1x1)\.(?:gif|png|svg|jpg)$"
)
STAND_IN = re.compile(r"placeholder|blank|lazy|load|blur|\.(?:gif|svg)$", re.I)
LONGEST_SET = 5_000
# An address may hold commas, so only a comma at its end or after its descriptor ends a candidate.
CANDIDATE = re.compile(
    r"(?<![^\s,])([^\s,]\S*?)(?<!,)(?:,+(?:\s|$)|\s+([\d.]+)[wx]\s*(?:,|$)|\s*$)"
)
STYLE_URL = re.compile(r"url\(\s*['\"]?([^'\")]+)")


def read_url(node: Node, context: Context) -> str:
    address = _address(node).strip()
    if not address or address.startswith("#"):
        raise NoValue(f"{quoted(address)} leads nowhere" if address else "the match has no address")
    try:
        url = urljoin(context.page.base_url, address)
        parts = urlsplit(url)
    except ValueError:
        raise NoValue(f"{quoted(address)} is not a well-formed address") from None
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise NoValue(f"{quoted(address)} is not a web address")
    return url.replace(" ", "%20")


def _address(node: Node) -> str:
    element = node.element
    if element is not None and node.text is None:
        return _held_by(element) or _written(text_of(node))
    text = node.text or ""
    if element is not None and node.attribute == "src" and _is_a_stand_in(text, element):
        return _held_by(element)
    if node.attribute:
        return _in_attribute(node.attribute, text)
    return _written(text)


def _is_a_stand_in(source: str, image: HtmlElement) -> bool:
    """What an image shows until a script loads the real one."""
    is_lazy = any(image.get(name) for name in LAZY)
    return bool(PLACEHOLDER.search(source) or (is_lazy and STAND_IN.search(source)))


def _held_by(element: HtmlElement) -> str:
    """An element's own address, or that of the one link or image that it wraps."""
    for name in (*SOURCES, "style"):
        address = _in_attribute(name, element.get(name, ""))
        if address and not PLACEHOLDER.search(address):
            return address
    for tag in ("a", "img"):
        if len(inner := element.findall(f".//{tag}")) == 1:
            return _held_by(inner[0])
    return ""


def _in_attribute(name: str, value: str) -> str:
    if name == "style":
        return match[1] if (match := STYLE_URL.search(value)) else ""
    if not name.endswith("srcset"):
        return value
    candidates = [c for c in CANDIDATE.findall(value[:LONGEST_SET]) if not c[0].startswith("data:")]
    return str(max(candidates, key=_size)[0]) if candidates else ""


def _size(candidate: tuple[str, str]) -> float:
    return float(candidate[1]) if re.fullmatch(r"\d*\.?\d+", candidate[1]) else 1


def _written(text: str) -> str:
    """Any word would pass for a relative address, so text must look like one."""
    return text if len(text.split()) == 1 and re.search(r"[/?]|\.\w", text) else ""
