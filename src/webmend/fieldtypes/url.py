"""A URL is an absolute web address, taken from a link, a lazy image or a source set."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from lxml.html import HtmlElement
from w3lib.url import canonicalize_url

from webmend.fieldtypes.base import FieldType, NormalizedValue, mostly
from webmend.fieldtypes.checks import Subject
from webmend.fieldtypes.values import Context, NoValue, Typed, quoted
from webmend.page import Node
from webmend.page.text import UNFILLED, text_of
from webmend.page.words import tokens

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
PREVIEW = re.compile(r"placeholder|blank|lazy|load|blur|\.(?:gif|svg)$", re.I)
LONGEST_SET = 5_000
# An address may hold commas, so only a comma at its end or after its descriptor ends a candidate.
CANDIDATE = re.compile(
    r"(?<![^\s,])([^\s,]\S*?)(?<!,)(?:,+(?:\s|$)|\s+([\d.]+)[wx]\s*(?:,|$)|\s*$)"
)
STYLE_URL = re.compile(r"url\(\s*['\"]?([^'\")]+)")


ADDRESS_ATTRIBUTE = re.compile(
    r"href|content|[a-z-]*src(?:set)?|data-(?:url|href|image|original|zoom[a-z-]*)"
)
PLAIN_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/)\S+|\S+/\S+\.(?:jpe?g|png|webp|gif|svg|html?|pdf)"
)
# This matches the scheme, and what an image server adds to ask for another size or format.
RENDITION = re.compile(r"^\w+://|(?:-\d+x\d+|-scaled)?\.(?:jpe?g|png|webp|gif|avif)(?:\?.*)?$")


class UrlType(FieldType):
    pattern = r"(?s)[a-z][a-z0-9+.-]*:.+"
    is_address = True
    hint = re.compile(
        r"^(?!#|javascript:|data:|mailto:)(?:\S*[/.?\\]\S*|\S*[/\\].*|.*\.\w{2,4}|.* \d+[wx])$"
    )
    field_names = r"(url|link|image|photo)s?$"
    json_schema = ("uri", "url", "iri", "uri-reference")

    def read(self, node: Node, context: Context) -> str:
        address = _address(node).strip()
        if not address or address.startswith("#"):
            raise NoValue(
                f"{quoted(address)} leads nowhere" if address else "the match has no address"
            )
        if UNFILLED.search(address[:LONGEST_SET]):
            raise NoValue(f"{quoted(address)} is a template that has not been filled in")
        try:
            # A browser takes a backslash before the query for a slash.
            path, query = re.split(r"(?=[?#])|$", address, maxsplit=1)
            url = urljoin(context.page.base_at(node.element), path.replace("\\", "/") + query)
            parts = urlsplit(url)
        except ValueError:
            raise NoValue(f"{quoted(address)} is not a well-formed address") from None
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise NoValue(f"{quoted(address)} is not a web address")
        return url.replace(" ", "%20")

    def read_item(self, value: Any, context: Context) -> str:
        """A spider yields one address, which may hold spaces, and never a set of them."""
        return self.read(Node(None, str(value), "href"), context)

    def source(self, node: Node) -> Node:
        return node

    def must_agree(self, nodes: Sequence[Node]) -> bool:
        return False

    def fit(self, name: str, values: Sequence[Any]) -> int:
        return 2 * mostly(values, PLAIN_ADDRESS.fullmatch)

    def key(self, stored: Any, *, match_case: bool) -> str:
        return canonicalize_url(str(stored), keep_fragments=True)

    def faults(self, subject: Subject) -> Iterator[str]:
        """A link that is struck out still leads to its page."""
        yield from ()

    def normalize(self, value: Typed) -> NormalizedValue:
        address = RENDITION.sub("", unquote(str(value)))
        return NormalizedValue(address, frozenset(tokens(address.partition("/")[2])))

    def could_be(self, text: str) -> bool:
        return bool(self.hint.search(text))

    def may_be_in(self, attribute: str) -> bool:
        return bool(ADDRESS_ATTRIBUTE.fullmatch(attribute))


def _address(node: Node) -> str:
    element = node.element
    if element is not None and node.text is None:
        return held_by(element) or _written(text_of(node))
    text = node.text or ""
    if element is not None and node.attribute == "src" and _is_a_placeholder(text, element):
        return held_by(element)
    if node.attribute:
        return _in_attribute(node.attribute, text)
    return _written(text)


def _is_a_placeholder(source: str, image: HtmlElement) -> bool:
    """Tell whether the source is only shown until a script loads the real image."""
    is_lazy = any(image.get(name) for name in LAZY)
    return bool(PLACEHOLDER.search(source) or (is_lazy and PREVIEW.search(source)))


def held_by(element: HtmlElement) -> str:
    """Return an element's own address, or that of the one link or image that it wraps."""
    for name in (*SOURCES, "style"):
        address = _in_attribute(name, element.get(name, ""))
        if address and not PLACEHOLDER.search(address):
            return address
    for tag in ("a", "img"):
        if len(inner := element.findall(f".//{tag}")) == 1:
            return held_by(inner[0])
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
    """Return the text only if it looks like an address, as any word is a valid relative one."""
    return text if len(text.split()) == 1 and re.search(r"[/?]|\.\w", text) else ""
