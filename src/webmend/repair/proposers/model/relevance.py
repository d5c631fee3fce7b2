"""Which parts of a large page are likeliest to hold a family's values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from lxml.html import HtmlElement

from webmend.project.schema import Schema
from webmend.repair.proposers.interface import Example

BOILERPLATE_TAGS = ("nav", "footer", "aside", "select", "dialog")
BOILERPLATE = re.compile(
    r"(?<![a-z])(?:nav|navigation|menu|footer|sidebar|cookie|consent|modal|newsletter|social|share"
    r"|related|recommended|comments?|advert|ads?)(?![a-z])",
    re.I,
)
STEM = 5
OPENING = 30  # characters by which a recorded value is known again
FADE = 0.85  # of a block's relevance reaches its children


@dataclass(frozen=True)
class Interest:
    """The stems of the words that name the fields, and the openings of their recorded values."""

    stems: frozenset[str]
    values: frozenset[str]

    @classmethod
    def of(cls, schema: Schema, known_good: Sequence[Example]) -> Self:
        names = " ".join(f"{name} {field.description}" for name, field in schema.fields.items())
        values = (
            _opening(str(item))
            for example in known_good
            for record in example.records
            for value in record.values()
            for item in (value if isinstance(value, list) else [value])
        )
        return cls(frozenset(_stems(names)), frozenset(values))

    def scores(
        self, element: HtmlElement, inherited: float = 0, penalty: float = 0
    ) -> Iterator[tuple[HtmlElement, float]]:
        """Names count for all that they enclose, and so does being boilerplate."""
        names = " ".join(element.get(key, "") for key in ("id", "class", "itemprop", "data-testid"))
        is_wrapper = element.tag in ("html", "body", "main", "article")
        if not is_wrapper and (element.tag in BOILERPLATE_TAGS or BOILERPLATE.search(names)):
            penalty = 2
        if element.tag in ("main", "article") or element.find("h1") is not None:
            penalty = min(penalty, 0) - 0.5
        named = not is_wrapper and not self.stems.isdisjoint(_stems(names))
        inherited = 2 if named else inherited * FADE
        yield element, inherited - penalty + self._own(element)
        for child in element:
            if isinstance(child.tag, str):
                yield from self.scores(child, inherited, penalty)

    def _own(self, element: HtmlElement) -> float:
        text = element.text or ""
        score = 4.0 * (element.tag in ("h1", "script", "meta", "title"))
        score += 4 * (len(text) > 2 and _opening(text) in self.values)
        score += 2 * bool(element.get("itemprop") or element.tag == "time")
        score += len(text) < OPENING and not self.stems.isdisjoint(_stems(text))
        return score - (element.tag == "a") + 0.5 * (element.tag in ("p", "h2", "h3"))


def _stems(text: str) -> set[str]:
    return {word[:STEM].lower() for word in re.findall(r"[^\W\d_][^\W\d_A-Z]{3,}", text)}


def _opening(text: str) -> str:
    return " ".join(text.split())[:OPENING].casefold()
