"""Which parts of a large page are likeliest to hold a family's values."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import log2
from typing import Self

from lxml.html import HtmlElement

from webmend.extract import Extractor
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.elements import names_of
from webmend.page.embedded import leaves, linked_data
from webmend.page.words import stems
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import matches

BOILERPLATE_TAGS = ("nav", "footer", "aside", "select", "dialog")
BOILERPLATE = re.compile(
    r"(?<![a-z])(?:nav|navigation|menu|footer|sidebar|cookie|consent|modal|newsletter|social|share"
    r"|related|recommended|comments?|advert|ads?)(?![a-z])",
    re.I,
)
OPENING = 30  # characters by which a value is known again
FADE = 0.85  # of a block's relevance reaches its children
MATCHES = 8  # of one old selector
REPEAT = 2  # is lost each time that the count of one kind doubles


@dataclass(frozen=True)
class Interest:
    stems: frozenset[str]  # of the words that name the fields
    values: frozenset[str]  # the openings of their recorded values
    selectors: Sequence[Selector]  # the old ones: what they find now is always worth seeing

    @classmethod
    def of(cls, current: Extractor, known_good: Sequence[Example]) -> Self:
        fields, layouts = current.schema.fields, current.selectors.layouts
        names = [f"{name} {field.description}" for name, field in fields.items()]
        names += (name for layout in layouts for name in layout.follow)
        values = (
            _opening(str(item))
            for example in known_good
            for record in (*example.records, example.links)
            for value in record.values()
            for item in (value if isinstance(value, list) else [value])
        )
        selectors = [s for x in layouts for s in (*x.fields.values(), *x.follow.values())]
        return cls(stems(" ".join(names)), frozenset(values), selectors)

    def scores(self, page: Page) -> dict[HtmlElement, float]:
        """A page's embedded data tells which of its texts belong to its record."""
        told = {_opening(str(v)) for one in linked_data(page) for _, v in leaves(one.data)}
        scores = dict(replace(self, values=self.values | told)._walk(page.root))
        for selector in self.selectors:
            for node in matches(selector, page)[:MATCHES]:
                for part in islice(node.element.iter(), MATCHES) if node.element in scores else ():
                    if part in scores:
                        scores[part] += 6
        return dict(_with_repeats_lowered(scores))

    def _walk(
        self, element: HtmlElement, inherited: float = 0, penalty: float = 0
    ) -> Iterator[tuple[HtmlElement, float]]:
        """Names count for all that they enclose, and so does being boilerplate."""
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
        score = 4.0 * (
            element.tag in ("h1", "meta", "title") or "ld+json" in element.get("type", "")
        )
        score += 2 * (element.tag == "img")
        score += 4 * (len(text) > 2 and _opening(text) in self.values)
        score += 2 * bool(element.get("itemprop") or element.tag == "time")
        score += len(text) < OPENING and not self.stems.isdisjoint(stems(text))
        return score - (element.tag == "a") + 0.5 * (element.tag in ("p", "h2", "h3"))


def _with_repeats_lowered(scores: dict[HtmlElement, float]) -> Iterator[tuple[HtmlElement, float]]:
    """One of each kind of element tells more of a page than all of one kind."""
    seen: Counter[object] = Counter()
    for element, score in sorted(scores.items(), key=lambda pair: -pair[1]):
        lineage = (element, *islice(element.iterancestors(), 2))
        names = " ".join(f"{e.tag!s} {e.get('class')}" for e in lineage)
        kind = re.sub(r"\d+", "", names), element.get("property") or element.get("name")
        seen[kind] += 1
        yield element, score - REPEAT * log2(seen[kind])


def _opening(text: str) -> str:
    return " ".join(text.split())[:OPENING].casefold()
