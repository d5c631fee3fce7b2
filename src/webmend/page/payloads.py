"""This module decodes the data in scripts that is not plain JSON: payloads and literals."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from lxml.html import HtmlElement

from webmend.page.document import Node, Page, once_per_page
from webmend.page.javascript import literal_at, longest_literal
from webmend.page.limits import Unreadable
from webmend.page.nextjs import props_in
from webmend.page.nuxt import unflattened

SVELTEKIT_DATA = re.compile(r"(?:\bconst data\s*=|\bnode_ids:[^\]]*\],\s*data:)\s*(?=\[)")
BARE = re.compile(r"""\s*(?:\[|\{\s*["']?[\w$-]+["']?\s*:)""")


class Framework(NamedTuple):
    holder: str  # the XPath of its scripts
    decode: Callable[[str, Page], Any]


def _nuxt(text: str, _: Page) -> Any:
    return unflattened(table) if isinstance(table := json.loads(text), list) else None


def _sveltekit(text: str, _: Page) -> Any:
    """Give the same shape whether the data is a constant or an option, as the versions differ."""
    found = SVELTEKIT_DATA.search(text)
    return {"data": literal_at(text, found.end())[0]} if found else None


def _fetched(text: str, _: Page) -> Any:
    """Read a response that SvelteKit has put in the page, whose body is JSON in a string."""
    match json.loads(text):
        case {"body": str(body)} as response:
            return {**response, "body": json.loads(body)}
    return None


def _next(_: str, page: Page) -> Any:
    """Read all the page's scripts, since the payload is cut into them at any place."""
    return props_in(script.text or "" for script in page.root.iter("script"))


NEXT = Framework("//script[contains(., '__next_f')]", _next)
NUXT = Framework("//script[@id='__NUXT_DATA__' or @data-nuxt-data]", _nuxt)
SVELTEKIT = Framework("//script[contains(., 'node_ids')]", _sveltekit)
SVELTEKIT_FETCHED = Framework("//script[@data-sveltekit-fetched]", _fetched)


def framework_of(element: HtmlElement | None) -> Framework | None:
    if element is None or element.tag != "script":
        return None
    if element.get("id") == "__NUXT_DATA__" or "data-nuxt-data" in element.attrib:
        return NUXT
    if "data-sveltekit-fetched" in element.attrib:
        return SVELTEKIT_FETCHED
    if "__next_f.push(" in (text := element.text or ""):
        return NEXT
    return SVELTEKIT if "node_ids:" in text and ".start(" in text else None


def decoded_in(
    holders: Iterable[Node], page: Page, *, refuse: bool = True
) -> list[tuple[HtmlElement | None, Any]]:
    """Return the holders' data, each once. Unless `refuse`, data past a limit is left out."""
    found: dict[int, tuple[HtmlElement | None, Any]] = {}
    for node in holders:
        data = _decoded(node, page)
        if isinstance(data, Unreadable):
            if refuse:
                raise Unreadable(str(data))
        elif data:
            found.setdefault(id(data), (node.element, data))
    return list(found.values())


@once_per_page
def _known(_: Page) -> dict[object, Any]:
    return {}


def _decoded(node: Node, page: Page) -> Any:
    """Return the node's data, None, or the error for a limit. Each is worked out only once."""
    text = (node.text if node.text is not None or node.element is None else node.element.text) or ""
    framework = None if node.attribute else framework_of(node.element)
    known, key = _known(page), NEXT if framework is NEXT else text
    if key not in known:
        try:
            known[key] = framework.decode(text, page) if framework else _literal(text)
        except (ValueError, RecursionError):
            known[key] = None
        except Unreadable as error:
            known[key] = Unreadable(str(error))  # This has no traceback to keep the page alive.
    return known[key]


def _literal(text: str) -> Any:
    with suppress(ValueError):
        json.loads(text, strict=False)
        return None  # It has been read as JSON already.
    # An attribute may hold a bare literal, but a script's first brace may open a block.
    return longest_literal(f"={text}" if BARE.match(text) else text)
