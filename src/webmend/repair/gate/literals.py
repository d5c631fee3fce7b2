"""These checks refuse a selector that contains a value instead of locating it on the page."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import jmespath

from webmend.extract.results import LAYOUT
from webmend.extract.select import failed_test
from webmend.page import Page
from webmend.page.text import text_of
from webmend.project.selectors import LITERAL, Selector
from webmend.repair.gate.reading import Finding, Reading, matches, selectors_of, shown

BLANK = Page("http://blank.invalid/", b"<html></html>")
NO_DATA = Page("", b'{"": null}', "application/json")
SHORTEST = 3  # A shorter value turns up in selectors by chance.
PHRASE = 8


def literals(reading: Reading, target: str, *, verified: bool = False) -> Iterator[Finding]:
    """Find constants in a selector, and computed values unless a fixture verifies them."""
    selector = selectors_of(reading.layout).get(target)
    # No proposer can write a constant, and the fields of a nested record are checked one by one.
    if selector is None or selector.is_given or selector.rows:
        return
    if _is_constant(selector):
        reason = "returns a literal, not something on the page"
    elif value := _embedded(selector, reading, target):
        reason = f"holds a record's own value, {shown(value)}"
    elif verified:
        return
    elif selector.scale and not _counts_small_units(selector.scale, reading, target):
        reason = "scales an amount that is not a whole number of cents"
    elif _is_computed(selector, reading) or _is_a_test(selector, reading, target):
        reason = "gives text whose source cannot be checked; select a node, and narrow it by regex"
    else:
        return
    yield reading.finding(target, "provenance", f"the selector {reason}")


def record_specific_guard(reading: Reading) -> Iterator[Finding]:
    """Refuse a guard that tests a record's value, since its layout would fit that record only."""
    guard = reading.layout.when
    for name in reading.extractor.schema.fields:
        if guard and (value := _embedded(guard, reading, name)):
            detail = f"the guard tests a record's own value, {shown(value)}"
            yield reading.finding(LAYOUT, "provenance", detail)


def _is_constant(selector: Selector) -> bool:
    if selector.json_:
        return _yields_literal(jmespath.compile(selector.json_).parsed)
    bare = Selector.model_construct(xpath=selector.xpath)
    return bool(selector.xpath) and any(
        node.element is None and any(map(str.isalnum, text_of(node)))
        for node in matches(bare, BLANK)
        if text_of(node).lower() != "nan"
    )


def _yields_literal(tree: Any) -> bool:
    if not isinstance(tree, dict):
        return False
    if tree["type"] == "literal":
        return any(map(str.isalnum, str(tree["value"])))
    # A filter's third child is its condition, which only chooses.
    children = tree["children"][:2] if tree["type"] == "filter_projection" else tree["children"]
    return tree["type"] != "comparator" and any(map(_yields_literal, children))


def _counts_small_units(scale: Decimal, reading: Reading, target: str) -> bool:
    values = (record.values.get(target) for record in reading.extraction.records)
    texts = (text_of(node) for value in values if value for node in value.nodes[:1])
    is_power_of_ten = scale.normalize().as_tuple().digits == (1,)
    return is_power_of_ten and not any(re.search(r"\d[.,]\d\d(?!\d)", text) for text in texts)


def _is_computed(selector: Selector, reading: Reading) -> bool:
    if selector.json_ or "html" not in reading.page.media_type:
        return False
    return any(node.element is None for node in matches(selector, reading.page)[:1])


def _is_a_test(selector: Selector, reading: Reading, target: str) -> bool:
    """A test answers even where it finds nothing, so it could give all records one boolean."""
    field = reading.extractor.schema.fields.get(target)
    if field is None or not field.kind.is_a_test:
        return False
    if selector.json_:
        return bool(matches(Selector.model_construct(json_=selector.json_), NO_DATA))
    return bool(failed_test(Selector.model_construct(xpath=selector.xpath), BLANK, None))


def _embedded(selector: Selector, reading: Reading, target: str) -> str | None:
    source = " ".join(filter(None, (selector.xpath, selector.css, selector.in_, selector.json_)))
    quoted = [literal[1:-1].strip() for literal in LITERAL.findall(source)]
    pattern = re.sub(r"\\(?=\W)|[()^$]", "", selector.regex or "")
    for value in _values(reading, target):
        if value in (*quoted, pattern) or (len(value) >= PHRASE and value in source):
            return value
    keys = (str(key) for name in reading.extractor.schema.key for key in reading.output(name))
    for key in keys:
        is_candidate = len(key) >= SHORTEST and any(map(str.isdigit, key)) and key in source
        if is_candidate and re.search(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", source):
            return key
    return None


def _values(reading: Reading, target: str) -> Iterator[str]:
    field = reading.extractor.schema.fields.get(target)
    if field is None or field.kind.is_unit or field.fields:
        return
    for record, plain in zip(reading.extraction.records, reading.records, strict=True):
        if plain[target] is not None:
            texts = [text_of(node) for node in record.values[target].nodes[:1]]
            if not field.kind.choices:
                texts.append(str(plain[target]))
            yield from (text for text in texts if len(text) >= SHORTEST)
