"""These probes find where a page keeps its data."""

from collections.abc import Callable
from itertools import islice

from webmend.page import Page, embedded
from webmend.page.embedded import Document, jmespath_of, leaves, linked_data
from webmend.page.text import shown_text
from webmend.project.strategy import Strategy
from webmend.skills.probes.result import ProbeResult
from webmend.skills.visitor import OPEN, PLAIN, Visitor

SHOWN_VALUES, SHOWN_CHARACTERS = 60, 1500


def json_ld(visitor: Visitor, url: str) -> ProbeResult:
    """Read the JSON-LD in the server's HTML."""
    return _embedded(visitor, url, linked_data, "JSON-LD")


def app_state(visitor: Visitor, url: str) -> ProbeResult:
    """Read the JSON that the server's HTML carries for the page's scripts."""
    return _embedded(visitor, url, embedded.app_state, "embedded JSON")


def html(visitor: Visitor, url: str) -> ProbeResult:
    """Read the text of the server's HTML."""
    return _shown(visitor, url, PLAIN, "the server's HTML")


def render(visitor: Visitor, url: str) -> ProbeResult:
    """Read the text of the page once a browser has run its scripts."""
    return _shown(visitor, url, visitor.in_browser(), "the rendered page")


def outline(document: Document) -> dict[str, object]:
    values = islice(leaves(document.data), SHOWN_VALUES)
    return {"in": document.holder, "values": {jmespath_of(p): f"{v!s:.100}" for p, v in values}}


def _embedded(
    visitor: Visitor, url: str, find: Callable[[Page], list[Document]], name: str
) -> ProbeResult:
    fetched = visitor.get(url)
    if not fetched.page or fetched.outcome not in OPEN:
        return ProbeResult.not_retrieved(fetched)
    if not (found := find(fetched.page)):
        return ProbeResult(False, f"there is no {name}")
    details, text = {"documents": list(map(outline, found))}, " ".join(d.text for d in found)
    return ProbeResult(True, f"{name} in {found[0].holder}", details=details, text=text)


def _shown(visitor: Visitor, url: str, strategy: Strategy, name: str) -> ProbeResult:
    fetched = visitor.get(url, strategy)
    if not (page := fetched.valid_page):
        return ProbeResult.not_retrieved(fetched)
    text = shown_text(page) if page.json is None else Document(None, page.json).text
    return ProbeResult(
        True, name, strategy, {"text": " ".join(text.split())[:SHOWN_CHARACTERS]}, text
    )
