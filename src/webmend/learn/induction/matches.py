"""This module finds the places on a page that show a value as a person has typed it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lxml.html import HtmlElement

from webmend.extract.values import read
from webmend.fieldtypes.base import SHORT, as_typed
from webmend.fieldtypes.values import NO_LOCALE, Value, plain
from webmend.learn.columns import label_step
from webmend.learn.ranking import WRAPPER_COST, is_wrapper
from webmend.learn.similarity import words_of
from webmend.learn.targets import Target
from webmend.page import Node, Page
from webmend.page.outline import outline_of
from webmend.page.text import text_of
from webmend.page.words import dice
from webmend.page.xml import XML_NAME
from webmend.project.schema import Field

SEPARATORS = (",", ";", "|", "/", "·")
NUMBER = r"\d+(?:[.,]\d+)*"
PROSE = 60  # A text of this length may have further paragraphs on other pages.
WINDOW, WORDS = 7, 30  # A value inside a longer text has so many words at most, and that text too.
# These add to a selector's cost, as in xpaths.py.
ATTRIBUTE_COST, ADDRESS_COST, RUN_COST, CUT_COST, LOOSE_CUT_COST = 1, 3, 0.9, 1.5, 2
JOIN_COST = 1.5

Among = Sequence[HtmlElement] | None  # the elements to search, if not the whole page


@dataclass(frozen=True)
class ValueMatch:
    """A match is an element, and what a selector has to add to read the value from it."""

    element: HtmlElement
    ending: str = ""  # the XPath from the element to an attribute or a bare text
    cost: float = 0
    keys: dict[str, str] = field(default_factory=dict)  # a regex or a clean-up


def fits(field: Field, given: Any, stored: Any) -> bool:
    """Tell whether a value that was read is the one that a person gave. Order does not count."""
    if given is None or stored is None:
        return given is stored
    if isinstance(given, list) and isinstance(stored, list):
        left = list(stored)
        for item in given:
            if (found := next((one for one in left if fits(field, item, one)), None)) is None:
                return False
            left.remove(found)
        return not left
    if field.fields:
        return all(fits(field.fields[name], given[name], stored.get(name)) for name in given)
    return field.kind.fits_example(given, stored)


def matches_of(target: Target, page: Page, given: Any, among: Among = None) -> list[ValueMatch]:
    """List where a value stands. For a list, that is its first item, or all in one text."""
    one = replace(target, field=target.field.model_copy(update={"many": False}))
    if not isinstance(given, list):
        found = _single(one, page, given, among)
        return found + list(_paragraphs(one, page, str(given), found))
    found = _single(one, page, given[0], among)
    if not target.kind.is_text:
        return found
    if not given[1:]:  # Other records may have several items in that one text.
        texts = (match for match in found if match.element.tag != "a" and "," not in given[0])
        return found + [_with(match, CUT_COST, split=",") for match in texts]
    wholes = ((sign, _single(one, page, f"{sign} ".join(given), among)) for sign in SEPARATORS)
    return found + [_with(match, CUT_COST, split=sign) for sign, some in wholes for match in some]


def closest(target: Target, page: Page, given: Any) -> str:
    """Say what the page has in place of a value that it does not show."""
    wanted = words_of(given)
    nodes = [node for _, node, _ in parts_of(target, page) if node.attribute != "href"]
    if target.kind.needs_country:
        values = (_read(target, page, n) for n in nodes if target.kind.could_be(_text(page, n)))
        if reason := next((value.reason for value in values if NO_LOCALE in value.reason), ""):
            return reason
    texts = (_text(page, node) for node in nodes)
    score, text = max(((dice(wanted, words_of(text)), text) for text in texts), default=(0, ""))
    return f"the closest text is {text!r:.80}" if score >= 0.5 else "the page does not show it"


def cuts(before: str, after: str, value: str = ".+?") -> Iterator[tuple[float, str]]:
    """Yield regexes for a value between two texts: by all of them, and by their nearest words."""
    start, end = _general(before), _general(after)
    yield CUT_COST, rf"^{start}({value}){end}$"
    last = re.search(r"(?:[^\W\d]+\W{0,3}|[^\w\s]\s?)$", before)
    first = re.match(r"\s?[^\w\s]|\W{0,3}[^\W\d]+", after)
    if (last or not before) and (first or not after):
        start, end = _general(last[0]) if last else "^", _general(first[0]) if first else "$"
        yield LOOSE_CUT_COST, f"{start}({value}){end}"
    if value == NUMBER and (last or not before):
        yield LOOSE_CUT_COST, f"{_general(last[0]) if last else '^'}({value})"


def _general(text: str) -> str:
    escaped = re.sub(r"\\([ #&~-])", r"\1", re.escape(text))
    return re.sub(r"\d+", r"\\d+", escaped)


def _with(match: ValueMatch, cost: float, **keys: str) -> ValueMatch:
    return replace(match, cost=match.cost + cost, keys=match.keys | keys)


def _single(target: Target, page: Page, given: Any, among: Among) -> list[ValueMatch]:
    kind, wanted, whole, parts = target.kind, as_typed(str(given)), [], []
    for ending, node, cost in parts_of(target, page, among):
        assert node.element is not None
        text, match = _text(page, node), ValueMatch(node.element, ending, cost)
        if kind.is_text and not len(wanted) / 2 <= len(text) <= 2 * len(wanted) + 2 * SHORT:
            continue
        is_a_link = node.attribute == "href" and not kind.is_address
        if not is_a_link and _shows(target, page, node, given):
            # Other things may be put beside a short value, inside the element that wraps it.
            is_short = not ending and len(text) < PROSE and node.element.tag != "td"
            wraps = is_short and is_wrapper(node.element, outline_of(page))
            words = 0 if kind.is_text or kind.is_address else _padding(text, str(given))
            whole.append(_with(match, 2 * WRAPPER_COST * wraps + words))
        parts.append((match, text))
    if kind.is_text:
        pattern = r"(?<!\w)" + r"\s*".join(map(re.escape, str(given).split())) + r"(?!\w)"
        spans = ((m, text, re.search(pattern, text, re.I), ".+?") for m, text in parts)
    elif kind.is_number and not kind.has_lookalikes:
        pattern = rf"(?<![\d.,]){re.escape(str(given))}(?![.,]?\d)"
        spans = ((m, text, re.search(pattern, text), NUMBER) for m, text in parts)
    else:
        innermost = () if whole or kind.is_address else (p for p in parts if len(p[0].element) < 3)
        spans = ((m, text, _window(target, page, text, given), ".+?") for m, text in innermost)
    return whole + [
        _with(match, cost + _padding(text, found[0]), regex=regex)
        for match, text, found, value in spans
        if found and 0 < len(text) - len(found[0]) <= SHORT
        for cost, regex in cuts(text[: found.start()], text[found.end() :], value)
    ]


def _padding(text: str, value: str) -> float:
    """Return the cost of the words around a value, any of which may be a number elsewhere."""
    return min(max(len(text) - len(value) - 4, 0) / 12, ADDRESS_COST)


def _shows(target: Target, page: Page, node: Node, given: Any) -> bool:
    kind, text = target.kind, _text(page, node)
    if kind.is_text and not kind.is_markup:
        return kind.fits_example(given, text)
    is_readable = kind.is_markup or kind.could_be(text)
    return is_readable and fits(target.field, given, plain(_read(target, page, node).value))


def _window(target: Target, page: Page, text: str, given: Any) -> re.Match[str] | None:
    """Find the value among the other words of a short text, such as the date in a byline."""
    words = list(re.finditer(r"[^\s|·•()]+", text))
    if len(words) > WORDS or words_of(given).isdisjoint(words_of(text)):
        return None
    for width in range(min(WINDOW, len(words) - 1), 0, -1):
        for first, last in zip(words, words[width - 1 :], strict=False):
            part = text[first.start() : last.end()].rstrip(",.;")
            if _shows(target, page, Node(None, part), given):
                return re.search(re.escape(part), text)
    return None


def _paragraphs(
    target: Target, page: Page, given: str, found: list[ValueMatch]
) -> Iterator[ValueMatch]:
    """Yield the first of several paragraphs that have no element of their own around them."""
    if not target.kind.is_text or target.kind.is_markup or len(given) < PROSE:
        return
    if any(match.element.tag != "p" and not (match.keys or match.ending) for match in found):
        return
    wanted, outline = as_typed(given), outline_of(page)
    for element in page.root.iter("p") if found else outline.within(None):
        is_a_part = PROSE / 4 < outline.length(element) <= 2 * len(given)
        if is_a_part and wanted.startswith(as_typed(outline.text(element))):
            yield ValueMatch(element, "", JOIN_COST, {"join": " "})


def parts_of(target: Target, page: Page, among: Among = None) -> Iterator[tuple[str, Node, float]]:
    """Yield each element's text, attributes and bare texts, with the XPath and the cost of each."""
    kind = target.kind
    for element in among or outline_of(page).within(None):
        if not kind.is_address or page.is_xml_or_csv:
            yield "", Node(element), 0
        for name, value in element.items():
            if kind.may_be_in(name) or (page.is_xml and XML_NAME.fullmatch(name)):
                is_usual = kind.is_address or page.is_xml or name == "datetime"
                yield f"/@{name}", Node(element, value, name), ATTRIBUTE_COST * (not is_usual)
            elif name in ("href", "alt", "aria-label"):
                yield f"/@{name}", Node(element, value, name), ADDRESS_COST
        texts = [(None, element.text), *((child, child.tail) for child in element)]
        runs = [(before, text) for before, text in texts if text and text.strip()]
        for number, (before, text) in enumerate(runs[:6] if len(element) else (), 1):
            yield f"/text()[normalize-space()][{number}]", Node(element, text), RUN_COST
            if label := label_step(before):
                yield f"/{label}/following-sibling::text()[1]", Node(element, text), 0


def _text(page: Page, node: Node) -> str:
    return outline_of(page).text_of(node) if node.text is None else text_of(node)


def _read(target: Target, page: Page, node: Node) -> Value:
    return read([node], target.field, page, target.locale)
