"""The ways to name one element in an XPath, each with a cost: the lower, the longer it lasts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lxml.html import HtmlElement

from webmend.repair.proposers.builtin.pages.words import (
    is_generated,
    lasting_part,
    literal,
    stems,
    tokens,
)

Way = tuple[float, str]

MEANT_FOR_MACHINES = re.compile(r"itemprop|property|name|rel|data-(?:test|qa|cy|automation).*")
DESCRIPTIVE = re.compile(r"id|role|itemtype|slot|aria-label|data-[\w-]+")
TELLING_TAGS = frozenset(["h1", "main", "article", "time", "title", "header", "address", "ins"])
# Classes that say how an element looks, or what state it is in, and not what it is.
PRESENTATION = re.compile(
    r"[:\[/!]|\d|-(?:xs|sm|md|lg|x+l|auto|full|none|center|left|right|bold)\b|^.{1,2}(?:-\w+)?$"
    r"|^(?:flex|grid|col|row|text|font|bg|border|items|justify|block|inline|relative|absolute"
    r"|btn|button|clearfix|container|active|selected|current|first|last|odd|even|lazy\w*|is|has)(?:-|$)"
)


def tag_of(element: HtmlElement) -> str:
    tag = str(element.tag)
    return tag if re.fullmatch(r"[a-z][a-z0-9-]*", tag) else "*"


def is_nameless(step: str) -> bool:
    return step not in TELLING_TAGS and not re.search(
        r"\[(?:@|contains\((?:@|concat)|normal|td\])", step
    )


@dataclass(frozen=True)
class Namer:
    wanted: frozenset[str]  # words for the target, which make a name a better anchor
    private: tuple[frozenset[str], ...]  # the words of each value that belongs to this one record

    def steps(self, element: HtmlElement) -> list[Way]:
        tag = tag_of(element)
        marked = [(cost, f"{tag}[{test}]") for cost, test in self._tests(element)]
        return [*sorted(marked)[:7], (0.7 if tag in TELLING_TAGS else 1.5, tag)]

    def is_private(self, text: str) -> bool:
        """Whether a name or a label repeats a value, so that no other record would have it."""
        words = frozenset(tokens(text))
        squeezed = "".join(tokens(text))
        return any(
            value <= words or (len(words) > 1 and words <= value) or _spells(value, squeezed)
            for value in self.private
        )

    def _tests(self, element: HtmlElement) -> Iterator[Way]:
        for name, value in element.items():
            if name == "class":
                yield from self._class_tests(value)
            elif not re.fullmatch(r"[a-z][a-z-]*", name) or is_generated(name):
                continue
            elif MEANT_FOR_MACHINES.fullmatch(name) and self._lasts(value):
                yield 0.7 - self.bonus(value), f"@{name}={literal(value)}"
            elif DESCRIPTIVE.fullmatch(name):
                if self._lasts(value) and not re.search(r"\d|^(?:true|false)$", value):
                    cost = 0.9 if name == "id" else 1.3
                    yield cost - self.bonus(value), f"@{name}={literal(value)}"
                elif name.startswith("data-"):
                    yield 1.8 - 2 * self.bonus(name), f"@{name}"

    def _class_tests(self, value: str) -> Iterator[Way]:
        names = value.split()
        for index, name in enumerate(names):
            part = lasting_part(name) or name
            if not self._lasts(part if part == name else f"{part}-"):
                continue
            cost = 1 + 0.05 * index - self.bonus(part) + 1.2 * bool(PRESENTATION.search(part))
            if part == value:
                yield cost, f"@class={literal(part)}"
            yield cost + 0.1, f"contains(@class, {literal(part)})"
            if part == name and len(names) > 1:
                yield cost + 0.9, f"contains(concat(' ', @class, ' '), {literal(f' {name} ')})"

    def _lasts(self, value: str) -> bool:
        is_plain = 0 < len(value) <= 60 and value.isprintable()
        return is_plain and not is_generated(value) and not self.is_private(value)

    def bonus(self, name: str) -> float:
        return 0.3 * bool(stems(name) & self.wanted)


def _spells(value: frozenset[str], squeezed: str) -> bool:
    """`instock` spells "In stock"."""
    return sum(map(len, value)) == len(squeezed) and all(word in squeezed for word in value)
