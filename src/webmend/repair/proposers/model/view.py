"""This module abridges a page to its structure, labels, anchors and the start of each text."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import islice
from math import log2
from typing import Any, Self

from lxml.html import HtmlElement

from webmend.extract import Extractor
from webmend.learn.json_shapes import is_keyed
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.page.elements import names_of
from webmend.page.embedded import data_in, is_linked_data, leaves, linked_data
from webmend.page.words import stems
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import matches

BOILERPLATE_TAGS = ("nav", "footer", "aside", "select", "dialog")
BOILERPLATE = re.compile(
    r"(?<![a-z])(?:nav|navigation|menu|footer|sidebar|cookie|consent|modal|newsletter|social|share"
    r"|related|recommended|comments?|advert|ads?)(?![a-z])",
    re.I,
)
OPENING = 30  # characters by which a value is recognised
FADE = 0.85  # the share of a block's relevance that reaches its children
MATCHES = 8  # nodes for each old selector
REPEAT = 2  # the score that is lost each time the count of one kind of element doubles
NOISE = {"style", "svg", "noscript", "iframe", "link", "br", "hr", "canvas", "video"}
PROMPT_TAGS = {"page", "recorded", "target", "summary", "schema", "old_selectors"}
VOID = {"img", "meta", "input"}
KEPT = re.compile(
    r"id|class|itemprop|itemtype|rel|property|name|content|datetime|href|src|aria-label|hidden"
    r"|colspan|rowspan"
    r"|data-(?:test\w*|test-id|qa|cy|role|component|field|(?:lazy-)?src|[\w-]*(?:price|sku|stock|amount))"
)
TEXT, ATTRIBUTE, CLASSES, ITEMS, JSON_DEPTH = 50, 40, 2, 2, 7
WHOLE_ROWS, ROW_SIZE = 2, 60  # So many rows of a set are shown with so many elements each.
SHORT_LIST, SMALL_ITEM = 12, 3  # A list of so few items, each with so few values, is shown whole.
EMBEDDED = 2400  # characters of one script's JSON


@dataclass(frozen=True)
class Interest:
    stems: frozenset[str]  # of the words that name the fields
    values: frozenset[str]  # the openings of their recorded values
    selectors: Sequence[Selector]  # What the old selectors find now is always worth showing.
    rows: Sequence[Selector] = ()  # The first few of these are shown whole.
    terms: frozenset[str] = frozenset()  # the attributes and classes that selectors test

    @classmethod
    def of(cls, current: Extractor, known_good: Sequence[Example]) -> Self:
        fields, layouts = current.schema.fields, current.selectors.layouts
        names = [f"{name} {field.description}" for name, field in fields.items()]
        names += (name for layout in layouts for name in layout.follow)
        values = (
            _start(str(item))
            for example in known_good
            for record in (*example.records, example.links)
            for value in record.values()
            for item in (value if isinstance(value, list) else [value])
        )
        selectors = [s for x in layouts for s in (*x.fields.values(), *x.follow.values())]
        rows = [layout.rows for layout in layouts if layout.rows]
        interest = cls(stems(" ".join(names)), frozenset(values), selectors)
        return interest.showing([*selectors, *rows], rows)

    def showing(self, selectors: Iterable[Selector], rows: Sequence[Selector]) -> Self:
        """Keep the attributes and classes that these selectors test, and show these rows too."""
        text = " ".join(f"{s.xpath or ''} {s.in_ or ''} {s.css or ''}" for s in selectors)
        terms = re.findall(r"(?<=[@\[.'\" ])[A-Za-z_][\w-]*", text)
        return replace(self, rows=[*self.rows, *rows], terms=self.terms.union(terms))

    def scores(self, page: Page) -> dict[HtmlElement, float]:
        """Score each element's relevance. Embedded data tells which texts belong to the record."""
        embedded = {_start(str(v)) for one in linked_data(page) for _, v in leaves(one.data)}
        scores = dict(replace(self, values=self.values | embedded)._walk(page.root))
        for selector in self.selectors:
            for node in matches(selector, page)[:MATCHES]:
                for part in islice(node.element.iter(), MATCHES) if node.element in scores else ():
                    if part in scores:
                        scores[part] += 6
        scores = dict(_with_repeats_lowered(scores))
        for row in (r for rows in self.rows for r in matches(rows, page)[:WHOLE_ROWS]):
            if row.element is not None and row.data is None:
                for part in islice(row.element.iter("*"), ROW_SIZE):
                    scores[part] = max(scores.get(part, 0), 6)
        return scores

    def _walk(
        self, element: HtmlElement, inherited: float = 0, penalty: float = 0
    ) -> Iterator[tuple[HtmlElement, float]]:
        """Score an element and its descendants, which inherit its names and boilerplate penalty."""
        names = names_of(element)
        is_wrapper = element.tag in ("html", "body", "main", "article")
        if not is_wrapper and (element.tag in BOILERPLATE_TAGS or BOILERPLATE.search(names)):
            penalty = 2
        if element.tag in ("main", "article") or element.find("h1") is not None:
            penalty = min(penalty, 0) - 0.5
        named = not is_wrapper and not self.stems.isdisjoint(stems(names))
        inherited = 2 if named else inherited * FADE
        yield element, inherited - penalty + self._own(element)
        for child in element:
            if isinstance(child.tag, str):
                yield from self._walk(child, inherited, penalty)

    def _own(self, element: HtmlElement) -> float:
        text = element.text or ""
        score = 4.0 * (element.tag in ("h1", "meta", "title") or is_linked_data(element))
        score += 2 * (element.tag == "img")
        score += 4 * (len(text) > 2 and _start(text) in self.values)
        score += 2 * bool(element.get("itemprop") or element.tag == "time")
        score += len(text) < OPENING and not self.stems.isdisjoint(stems(text))
        return score - (element.tag == "a") + 0.5 * (element.tag in ("p", "h2", "h3"))


def _with_repeats_lowered(scores: dict[HtmlElement, float]) -> Iterator[tuple[HtmlElement, float]]:
    """Lower the scores of repeats, since one element of each kind shows more of a page."""
    seen: Counter[object] = Counter()
    for element, score in sorted(scores.items(), key=lambda pair: -pair[1]):
        lineage = (element, *islice(element.iterancestors(), 2))
        names = " ".join(f"{e.tag!s} {e.get('class')}" for e in lineage)
        kind = re.sub(r"\d+", "", names), element.get("property") or element.get("name")
        seen[kind] += 1
        yield element, score - REPEAT * log2(seen[kind])


def _start(text: str) -> str:
    return " ".join(text.split())[:OPENING].casefold()


@dataclass(frozen=True)
class View:
    text: str
    elements: frozenset[HtmlElement] = frozenset()  # those that it shows


def view(page: Page, interest: Interest, limit: int) -> View:
    """Abridge a page to about `limit` characters, leaving out the least relevant parts first."""
    if page.json is not None:
        return View(_json(page.json, limit))
    pieces: dict[HtmlElement, str] = {}
    size = 0
    scores = interest.scores(page)
    for element in sorted(scores, key=lambda element: -scores[element]):
        if element in pieces or not _says_something(element):
            continue
        chain = [e for e in (element, *element.iterancestors()) if e not in pieces]
        if any(e.tag in NOISE for e in chain):
            continue
        # A row keeps all its cells, or the rest would seem to stand in other columns.
        chain += [cell for e in chain if e.tag == "tr" for cell in e.iterchildren("td", "th")]
        more = {e: _opening(e, interest.terms) for e in chain}
        cost = sum(len(text) + len(_tag(e)) + 3 + _tails(e) for e, text in more.items())
        if size + cost <= limit:
            pieces |= more
            size += cost
    return View("".join(_render(page.root, pieces)) if pieces else "", frozenset(pieces))


def abridged(data: Any, depth: int = JSON_DEPTH) -> Any:
    """Shorten JSON to its keys, the first items of its lists and the start of its strings."""
    if isinstance(data, dict | list) and not depth:
        return "…"
    if isinstance(data, dict) and len(data) > SHORT_LIST and is_keyed(data):
        first = dict(islice(data.items(), ITEMS))
        return abridged(first, depth) | {"…": f"{len(data) - ITEMS} more"}
    if isinstance(data, dict):
        return {key: abridged(value, depth - 1) for key, value in data.items()}
    if isinstance(data, list):
        # A list of typed objects, as in JSON-LD, shows one of each type.
        kinds = {str(i.get("@type")): i for i in reversed(data) if isinstance(i, dict)}
        items = [*reversed(kinds.values())] if len(kinds) > 1 else data[:ITEMS]
        if len(data) <= SHORT_LIST and all(map(_is_small, data)):  # A position or a kind matters.
            items = data
        rest = [f"… {len(data) - len(items)} more"] if len(data) > len(items) else []
        return [*(abridged(item, depth - 1) for item in items), *rest]
    return cut(data, ATTRIBUTE) if isinstance(data, str) else data


def _is_small(item: Any) -> bool:
    if isinstance(item, dict):
        return len(item) <= SMALL_ITEM and not any(
            isinstance(v, dict | list) for v in item.values()
        )
    return isinstance(item, int | float)


def _json(data: Any, limit: int) -> str:
    for depth in range(JSON_DEPTH, 0, -1):
        text = json.dumps(abridged(data, depth), ensure_ascii=False, separators=(",", ":"))
        if len(text) <= limit:
            break
    return escape(text[:limit], quote=False)


def _says_something(element: HtmlElement) -> bool:
    if element.tag == "script":
        return "json" in element.get("type", "")
    if element.tag == "meta":
        return bool(element.get("content")) and "=" not in element.get("content", "")[:20]
    texts = (element.text, *(child.tail for child in element))
    holds = element.tag == "img" or any(map(element.get, ("itemprop", "datetime", "href")))
    return holds or any(text and not text.isspace() for text in texts)


def _opening(element: HtmlElement, terms: frozenset[str]) -> str:
    if element.tag == "script":
        name = f' id="{escape(element.get("id", "")):.60}"' if element.get("id") else ""
        data = _json(data_in(Node(element)), EMBEDDED)
        return f'<script type="{escape(element.get("type", "")):.60}"{name}>{data}'
    attributes = "".join(
        f" {name}={_quoted(_attribute(name, value, terms))}"
        for name, value in element.items()
        if (KEPT.fullmatch(name) or name in terms) and not value.startswith("data:")
    )
    return f"<{_tag(element)}{attributes}>{_text(element.text)}"


def _tag(element: HtmlElement) -> str:
    tag = str(element.tag)
    return f"x-{tag}" if tag in PROMPT_TAGS else tag


def _attribute(name: str, value: str, terms: frozenset[str]) -> str:
    if name == "class":
        names = [word for word in value.split() if not re.search(r"[:\[/]", word)]
        first = " ".join(names[:CLASSES])[: ATTRIBUTE * CLASSES]
        return " ".join([first, *(word for word in names[CLASSES:] if word in terms)])
    return cut(re.sub(r"^https?://[^/]+", "…", value), ATTRIBUTE)


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w:.-]+", value) else f'"{escape(value)}"'


def _render(element: HtmlElement, pieces: dict[HtmlElement, str]) -> Iterator[str]:
    yield pieces[element]
    for child in element:
        if child in pieces:
            yield from _render(child, pieces)
        yield _text(child.tail)
    if element.tag not in VOID:
        yield f"</{_tag(element)}>"


def _tails(element: HtmlElement) -> int:
    return sum(len(_text(child.tail)) for child in element)


def _text(text: str | None) -> str:
    return escape(cut(text, TEXT), quote=False) if text and not text.isspace() else ""


def cut(text: str, limit: int) -> str:
    """Shorten a text. An address keeps its end, which is what tells it from the others."""
    text = re.sub(r"\s+", " ", text)
    if len(text) > limit and " " not in text and ("/" in text or text.startswith("?")):
        return f"{text[: limit // 3]}…{text[limit // 3 - limit :]}"
    return text if len(text) <= limit else f"{text[:limit]}…"
