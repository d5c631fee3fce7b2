"""This module writes the selectors that may lead to a known value, from its page or its row."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from lxml.html import HtmlElement

from webmend.learn.columns import OUTSIDE, paths_to, ways_around
from webmend.learn.induction.matches import ADDRESS_COST, NUMBER, PROSE, ValueMatch, cuts
from webmend.learn.json_shapes import value_paths
from webmend.learn.profile import Profile
from webmend.learn.reader import ScopeReader
from webmend.learn.similarity import words_of
from webmend.learn.xpaths import FIRST_OF_SEVERAL_COST, CostedPath, StepNamer, XPathWriter, tag_of
from webmend.page.text import text_of
from webmend.page.words import is_nameable, literal
from webmend.project.selectors import MAX_LENGTH, Selector

Option = tuple[float, Selector]

MAX_MATCHES, FIRSTS, LEVELS_ABOVE = 12, 12, 4  # These are cost limits.
# These add to a selector's cost, as in xpaths.py. What a visitor sees comes before what is hidden.
DATA_COST, KEY_COST, INDEX_COST, FOLDER_COST = 4.5, 0.3, 1.5, 0.3
STEP_COST, ALL_CLASSES_COST, COLUMN_BONUS = 0.6, 2.5, 1.0


def options_for(
    reader: ScopeReader, profile: Profile, matches: Sequence[ValueMatch], rows: set[HtmlElement]
) -> Iterator[list[Option]]:
    """Yield untested selectors in groups, one for each place where the value stands."""
    scope, row = reader.scope, reader.row
    if scope.is_data:
        yield from ([option] for option in _in_json(reader))
        return
    values = (words_of(value) for value in scope.recorded.values() if isinstance(value, str | list))
    namer = StepNamer(frozenset(profile.wanted), tuple(filter(None, values)))
    # A regex that names one of this record's values would fit no other record.
    matches = [m for m in matches if not _names_a_value(m.keys.get("regex", ""), namer)]
    inside = [m for m in matches if row is None or row in (m.element, *m.element.iterancestors())]
    for match in sorted(inside, key=lambda one: one.cost)[:MAX_MATCHES]:
        yield sorted(_inside(match, reader, namer, row), key=lambda option: option[0])
    if row is None:
        yield from ([option] for option in _in_data(reader))
    elif not any(match.cost < ADDRESS_COST and not match.keys for match in inside):
        yield from ([way] for way in ways_around(row, rows))
        outside = (m for m in matches if rows.isdisjoint(m.element.iterancestors()))
        outside = (m for m in outside if m.element not in (*rows, *row.iterancestors()))
        for match in sorted(outside, key=lambda one: one.cost)[:MAX_MATCHES]:
            yield sorted(_outside(match, reader, namer, row, rows), key=lambda option: option[0])
    if row is None or not inside:
        yield list(_in_address(reader))


def _names_a_value(regex: str, namer: StepNamer) -> bool:
    words = words_of(re.sub(r"\\\w", " ", regex))
    return any(value <= words for value in namer.record_values)


def _inside(
    match: ValueMatch, reader: ScopeReader, namer: StepNamer, row: HtmlElement | None
) -> Iterator[Option]:
    for cost, xpath in _xpaths(match, reader, namer, row):
        yield _option(match, cost, xpath)
    for cost, column, xpath in paths_to(match.element, row, ".") if row is not None else ():
        steps = len(re.findall(r"\[\d+\]", xpath))
        yield _option(match, cost + STEP_COST * steps - COLUMN_BONUS * bool(column), xpath, column)


def _outside(
    match: ValueMatch,
    reader: ScopeReader,
    namer: StepNamer,
    row: HtmlElement,
    rows: set[HtmlElement],
) -> Iterator[Option]:
    """Yield the ways from the page's top, and from the block that the row and the value share."""
    holders = set(match.element.iterancestors())
    level, block = next(pair for pair in enumerate(row.iterancestors(), 1) if pair[1] in holders)
    own = [one for one in rows if one in reader.outline.spans]
    if _recurs_among(match.element, {one for one in own if block in one.iterancestors()}, reader):
        return
    # A value that stands with only some of the rows belongs to those, and not to the page.
    if all(block in one.iterancestors() for one in own):
        for cost, xpath in _xpaths(match, reader, namer, None):
            yield _option(match, OUTSIDE + cost, xpath)
    for cost, xpath in _xpaths(match, reader, namer, block) if level <= LEVELS_ABOVE else ():
        yield _option(
            match, OUTSIDE + level + cost, xpath.replace(".", "/".join([".."] * level), 1)
        )


def _recurs_among(element: HtmlElement, rows: set[HtmlElement], reader: ScopeReader) -> bool:
    """Tell whether its like stands between these rows, so that they cannot all share its value."""
    spans = reader.outline.spans
    starts = [spans[row][0] for row in rows]
    first, last = min(starts, default=0), max(starts, default=0)
    alike = reader.outline.similar_elements(element)
    between = (one for one in alike if one in spans and first < spans[one][0] < last)
    return any(rows.isdisjoint((one, *one.iterancestors())) for one in between)


def _xpaths(
    match: ValueMatch, reader: ScopeReader, namer: StepNamer, row: HtmlElement | None
) -> Iterator[CostedPath]:
    element, is_joined = match.element, "join" in match.keys
    if element is row:
        yield 1, "."
        return
    drafts = XPathWriter([element], reader.outline, namer, row).untested()
    tests = [test for test in _link_tests(element) if test[0] not in element.text_content()]
    tests = [test for test in tests if not namer.repeats_value(test[0])]
    if " " in (classes := element.get("class", "")) and is_nameable(classes):
        step = f"{tag_of(element)}[@class={literal(classes)}]"
        yield ALL_CLASSES_COST, f"{'' if row is None else '.'}//{step}"
    for rank, (cost, xpath) in enumerate(drafts):
        yield cost, xpath
        if rank < FIRSTS and not (reader.target.field.many or is_joined):
            yield cost + FIRST_OF_SEVERAL_COST, f"({xpath})[1]"
        if rank < FIRSTS or xpath.endswith("//a"):
            yield from ((cost + FOLDER_COST, f"{xpath}[{test}]") for _, test in tests)


def _link_tests(element: HtmlElement) -> Iterator[tuple[str, str]]:
    """Yield the words of a link's address that may tell a tag's link from an author's."""
    address = urlsplit(element.get("href", "").replace("[", ""))
    folders = [f"{folder}/" for folder in address.path.split("/")[:-1]]
    for part in (*folders[-2:], *(f"{key}=" for key, _ in parse_qsl(address.query)[:3])):
        if re.fullmatch(r"[A-Za-z_-]{2,20}[/=]", part):
            yield part, f"contains(@href, {literal(part)})"


def _option(match: ValueMatch, cost: float, xpath: str, column: str | None = None) -> Option:
    path = (xpath + match.ending)[:MAX_LENGTH]
    keys: dict[str, Any] = {"column": column, "xpath": None if column and path == "." else path}
    keys.update(match.keys)
    return cost + match.cost, Selector.model_construct(**keys)


def _in_data(reader: ScopeReader) -> Iterator[Option]:
    for datum in reader.data:
        if reader.recorded[:1] and reader.recorded[0].words & words_of(datum.nodes[0].text):
            # A long text in a tag or in data is often a summary, which is cut where it is longer.
            copies = 1 + (len(datum.nodes[0].text or "") > PROSE and reader.target.kind.is_text)
            yield DATA_COST * copies + KEY_COST * len(datum.keys), datum.selector()


def _in_json(reader: ScopeReader) -> Iterator[Option]:
    scope, unit = reader.scope, reader.target.kind.minor_unit
    given = str(scope.recorded.get(reader.target.name))
    for way in value_paths([scope.row.data if scope.row else scope.page.json]):
        cost = KEY_COST * len(way.keys) + INDEX_COST * (len(way.places) + way.path.count("[?"))
        selector = Selector.model_construct(json_=way.path)
        yield cost, selector
        yield from [(cost, selector.model_copy(update={"scale": unit}))] if unit else ()
        for node in reader.matches(selector)[:1]:
            for more, regex in _cuts_to(given, text_of(node), reader):
                yield cost + ADDRESS_COST + more, selector.model_copy(update={"regex": regex})


def _in_address(reader: ScopeReader) -> Iterator[Option]:
    url, given = reader.scope.page.url, str(reader.scope.recorded.get(reader.target.name))
    if reader.target.kind.is_address:
        yield 0, Selector(page="url")
    for cost, regex in _cuts_to(given, url, reader)[1:]:  # The whole text would name the host.
        yield DATA_COST + cost, Selector(page="url", regex=regex)


def _cuts_to(given: str, text: str, reader: ScopeReader) -> list[tuple[float, str]]:
    found = re.search(rf"(?<![\w.:]){re.escape(given)}(?!\w)", text[:MAX_LENGTH])
    if not found or found[0] == text or len(text) - len(given) > MAX_LENGTH / 5:
        return []
    value = NUMBER if reader.target.kind.is_number else "[^/]+?" if "/" in text else ".+?"
    return list(cuts(text[: found.start()], text[found.end() :], value))
