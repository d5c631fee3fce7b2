"""This module finds a template's marks: stable names in markup, or key paths in JSON."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from lxml.html import HtmlElement

from webmend.learn.xpaths import tag_of
from webmend.page import Page
from webmend.page.words import is_generated
from webmend.page.xml import is_in_xml
from webmend.project.selectors import Selector

NAMING = (
    *("id", "class", "itemprop", "role", "data-testid", "data-test", "data-qa", "data-role"),
    *("data-component", "data-view", "data-template", "data-layout", "data-variant"),
)
# A stable name has words and at most one digit, which rules out hashes and record ids.
STABLE = re.compile(r"[A-Za-z][a-z]*(?:(?:[-_]{1,2}[A-Za-z]|[A-Z][a-z])[a-z]*)*(?:[-_]?\d)?")
# These names describe the state of one record or one visitor, and not the template.
STATE = re.compile(
    r"stock|sold|availab|sale|discount|promo|badge|active|selected|current|disabled|loaded"
    r"|logged|cookie|consent|^(?:is|has|no|tag|category)[-_]",
    re.I,
)
JSON_DEPTH, LONGEST_MARK = 3, 40


class Mark(NamedTuple):
    tag: str  # It is empty for a JSON path.
    attribute: str = ""
    value: str = ""

    def selector(self) -> Selector:
        if not self.tag:
            return Selector(json_=self.value)
        if not self.attribute:
            return Selector(xpath=f"//{self.tag}")
        if self.attribute == "class":
            return Selector(css=f"{self.tag}.{self.value}")
        test = f"='{self.value}'" if self.value else ""
        return Selector(xpath=f"//{self.tag}[@{self.attribute}{test}]")


_marks: WeakKeyDictionary[Page, dict[Mark, int]] = WeakKeyDictionary()


def marks(page: Page) -> dict[Mark, int]:
    """Return each mark with the least depth at which it occurs."""
    if page not in _marks:
        found = _in_json(page.json) if page.json is not None else _in_markup(page.root)
        _marks[page] = dict(sorted(found, key=lambda pair: -pair[1]))
    return _marks[page]


def marks_of(element: HtmlElement) -> Iterator[Mark]:
    if (tag := tag_of(element)) == "*":
        return
    if is_in_xml(element):
        yield Mark(tag)
        return
    for attribute, value in element.items():
        if attribute in NAMING:
            words = value.split() if attribute == "class" else [value]
            yield from (Mark(tag, attribute, word) for word in words if _is_stable(word))
        elif attribute.startswith("data-") and _is_stable(attribute):
            yield Mark(tag, attribute)
    if "-" in tag or tag in ("main", "article", "section", "table", "dl"):
        yield Mark(tag)


def _is_stable(word: str) -> bool:
    return bool(len(word) <= LONGEST_MARK and STABLE.fullmatch(word) and not is_generated(word))


def _in_markup(root: HtmlElement) -> Iterator[tuple[Mark, int]]:
    level, depth = [root], 0
    while level:
        yield from ((mark, depth) for element in level for mark in marks_of(element))
        level = [child for element in level for child in element if child.tag != "head"]
        depth += 1


def _in_json(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[Mark, int]]:
    if isinstance(data, list) and data:
        yield from _in_json(data[0], f"{path}[0]", depth)
    elif isinstance(data, dict) and depth < JSON_DEPTH:
        for key, value in data.items():
            if _is_stable(key) and key.isidentifier() and value not in (None, []):
                here = f"{path}.{key}".removeprefix(".")
                yield Mark("", value=here), depth
                yield from _in_json(value, here, depth + 1)
