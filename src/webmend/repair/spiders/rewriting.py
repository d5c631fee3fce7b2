"""This module writes a repaired selector as a literal, in the old one's language and shape.

The Python after a literal stays as it is. So a text is accepted only if, read as the callback reads
it, it gives the selector's values on every page.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, product
from typing import Any

import parsel
from lxml.html import HtmlElement

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.learn.similarity import words_of
from webmend.learn.xpaths import TOO_FRAGILE, StepNamer, XPathWriter, tag_of
from webmend.page import Node, Page
from webmend.page.outline import outline_of
from webmend.page.text import NOT_TEXT, VALUE_ATTRIBUTES, text_of
from webmend.page.words import stems
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import Reading, matches, selectors_of
from webmend.repair.spiders import queries
from webmend.repair.spiders.css import as_css, split_outside_brackets
from webmend.repair.spiders.queries import ENDING, WRAPPED, Edits, edited, path_and_endings
from webmend.repair.spiders.trace import Query, QueryStep, SourceLiteral, Steps
from webmend.repair.spiders.translation import CallbackPart, values_by_scope
from webmend.repair.spiders.values import Likeness, gives

SOURCES, PATHS = 3, 25  # the scopes that paths are written from, and the paths from each
INNER = 4  # This many elements inside a value's own are tried.
CONTAINERS = 3  # A container is looked for this many levels above its values.
TEXT_ENDINGS = {
    "css": ("{}::text", "{} ::text"),
    "xpath": ("{}/text()", "{}//text()", "{}/text()[normalize-space()]", "normalize-space({})"),
}
CSS_ENDING = re.compile(r" ?\*?::(?:text|attr\([^)]*\))$")
KEY = re.compile(r'"(?:[^"\\]|\\.)*"|[A-Za-z_]\w*')


@dataclass(frozen=True)
class Expectation:
    """This is what a query must give in one page or row."""

    page: Page
    scope: parsel.Selector
    values: list[Any]
    nodes: Sequence[Node]
    selector: Selector | None

    @property
    def elements(self) -> list[HtmlElement]:
        found = (n.element for n in self.nodes if n.data is None and n.element is not None)
        return list(dict.fromkeys(found))


@dataclass
class LiteralWriter:
    part: CallbackPart
    pages: Sequence[Page]
    edits: dict[SourceLiteral, str] = field(default_factory=dict)
    keeps_old: bool = False  # The pages include known-good ones, which another spider still needs.
    _settled: dict[str, list[Expectation]] = field(default_factory=dict)

    def expected(self, target: str, answer: Extractor) -> list[Expectation]:
        """Return what the repaired selectors read, in each of the callback's own scopes."""
        found = []
        for page in self.pages:
            reading = Reading(answer, page)
            selector = selectors_of(reading.layout).get(target)
            if target == ROWS or target.startswith(FOLLOW):
                values = [] if target == ROWS else reading.output(target)
                nodes = whole_rows(reading) if target == ROWS else matches(selector, page)
                found.append(Expectation(page, queries.root_of(page), values, nodes, selector))
                continue
            scopes = queries.scopes_of(edited(Query(self.part.rows), self.edits).steps, page)
            rows = zip(
                scopes, values_by_scope(reading, target), reading.extraction.records, strict=False
            )
            found += [
                Expectation(
                    page, scope, values, one.values[target].nodes if values else (), selector
                )
                for scope, values, one in rows
            ]
        return found

    def likeness(self, target: str, expected: Iterable[Expectation], more: Edits) -> Likeness:
        use, worst = self.part.uses[target], Likeness.SAME
        query = edited(use.query, self.edits | dict(more))
        for one in expected:
            if target == ROWS:
                rows = [row.root for row in queries.matches(query.steps, [one.scope])]
                if rows != [n.element if n.data is None else n.data for n in one.nodes]:
                    return Likeness.NONE
                continue
            texts, context = queries.texts(query, one.scope), self.part.context(target, one.page)
            found = gives(self.part.field(target).kind, texts, use.takes, one.values, context)
            if not found and self.part.gives_days(target):  # The markup may add a time of day.
                days = [str(value).partition("T")[0] for value in one.values]
                found = gives(self.part.field(target).kind, texts, use.takes, days, context)
            # A regex that the learner added is there to take off just such signs.
            is_cut = one.selector and one.selector.regex and not query.regex
            if not found or (is_cut and found < Likeness.SAME):
                return Likeness.NONE
            worst = min(worst, found)
        return worst

    def settle(self, target: str, expected: list[Expectation]) -> None:
        """Note a target that is right, so that no later edit of a shared literal breaks it."""
        self._settled[target] = expected

    def write(self, target: str, expected: list[Expectation]) -> bool:
        """Change a literal so that a target gives what is expected, and tell if one would do."""
        best: tuple[Likeness, Edits] = (Likeness.NONE, {})
        for edits in chain([{}], self._options(target, expected)):
            likeness = self.likeness(target, expected, edits)
            if likeness > best[0] and self._spares_others(edits):
                best = likeness, edits
                if likeness == Likeness.SAME or not edits:
                    break
        if best[0]:
            self.edits |= best[1]
            self.settle(target, expected)
        return bool(best[0])

    def move_containers(self, expected: dict[str, list[Expectation]]) -> None:
        """Mend the steps that only narrow a search, where the values now stand outside them."""
        paths = {target: path_and_endings(self.part.uses[target].query)[0] for target in expected}
        starts = {path[:size] for path in paths.values() for size in range(1, len(path))}
        for start in sorted(starts, key=lambda steps: (len(steps), repr(steps))):
            inside = {t: expected[t] for t, path in paths.items() if path[: len(start)] == start}
            scopes = [
                Expectation(group[0].page, group[0].scope, [], [Node(e) for e in elements], None)
                for group in zip(*inside.values(), strict=False)
                if (elements := [e for one in group for e in one.elements if _is_in_body(e)])
            ]
            if start[-1].literal and not self._holds(start, scopes, {}):
                options = [
                    e for e in self._containers(start, scopes) if self._holds(start, scopes, e)
                ]
                scores = [
                    sum(bool(self.likeness(t, own, edits)) for t, own in inside.items())
                    for edits in options
                ]
                self.edits |= options[scores.index(max(scores))] if options else {}

    def _holds(self, steps: Steps, scopes: list[Expectation], more: Edits) -> bool:
        steps = edited(Query(steps), self.edits | dict(more)).steps
        return self._spares_others(more) and all(
            _context(steps, one.scope, element) is not None
            for one in scopes
            for element in one.elements
        )

    def _containers(self, steps: Steps, scopes: list[Expectation]) -> Iterator[Edits]:
        one, step = scopes[0], steps[-1]
        lines = [list(element.iterancestors()) for element in one.elements]
        common = [holder for holder in lines[0] if all(holder in line for line in lines)]
        for holder in common[:CONTAINERS]:
            for path in self._paths(step.text, steps[:-1], one, [holder]):
                texts = as_css(path) if step.language == "css" else [path]
                yield from ({step.literal: text} for text in texts if step.literal)

    def _spares_others(self, edits: Edits) -> bool:
        return all(
            self.likeness(target, expected, edits)
            for target, expected in self._settled.items()
            if any(step.literal in edits for step in self.part.uses[target].query.steps)
        )

    def _options(self, target: str, expected: list[Expectation]) -> Iterator[Edits]:
        """Yield new texts, and then each beside the old text, for a site with both designs."""
        query = self.part.uses[target].query
        path, endings = path_and_endings(query)
        sources = [one for one in expected if one.nodes and not self.likeness(target, [one], {})]
        sources, step = sources[:: len(sources) // SOURCES + 1], path[-1]
        selectors = list(dict.fromkeys(one.selector for one in sources if one.selector))
        if step.language in ("jmespath", "key"):
            yield from (e for one in selectors if one.json_ for e in _data_options(path, one.json_))
            return
        if not step.literal:
            return
        tried: dict[str, None] = {}
        is_lone = target.startswith(FOLLOW) and sum(len(set(e.values)) for e in expected) == 1
        for one in (one for one in sources if one.elements):
            paths = self._candidate_paths(target, path, one, is_lone=is_lone)
            for text in (t for p in paths for t in _shaped(p, step, one, is_read=not endings)):
                if text not in tried:
                    tried[text] = None
                    # The best selector beside the old one outlasts a path that happens to fit both.
                    both = [_beside(step, text)] if self.keeps_old else []
                    yield from ({step.literal: option} for option in (text, *both))
        yield from ({step.literal: _beside(step, text)} for text in tried)
        attribute = sources[0].nodes[0].attribute if sources else None
        if attribute and endings and (last := endings[-1]).literal:
            ending = _attribute_form(attribute, last).format("").lstrip("/")
            yield from ({step.literal: text, last.literal: ending} for text in (step.text, *tried))
        if query.regex and query.regex.literal:
            regexes = [one.regex for one in selectors if one.regex]
            for regex, text in product(regexes, (step.text, *tried)):
                yield {step.literal: text, query.regex.literal: regex}

    def _candidate_paths(
        self, target: str, path: Steps, one: Expectation, *, is_lone: bool
    ) -> Iterator[str]:
        own = []
        if one.selector and one.selector.xpath and not one.selector.column:
            branches = split_outside_brackets(one.selector.xpath, "|")
            own = [" | ".join(ENDING.sub("", branch) for branch in branches)]
        attribute = one.nodes[0].attribute
        yield from own if len(path) == 1 or is_lone else ()
        if is_lone:  # On a list's first page, many a path fits "next" that later fits "previous".
            return
        yield from self._paths(target, path[:-1], one, one.elements, attribute)
        yield from own
        for inner in _inner(one.elements) if target != ROWS and not attribute else ():
            yield from self._paths(target, path[:-1], one, inner)
            if len(tags := {tag_of(element) for element in inner}) == 1:
                yield from (f"{outer}//{min(tags)}" for outer in own if "|" not in outer)

    def _paths(
        self,
        name: str,
        before: Steps,
        one: Expectation,
        elements: list[HtmlElement],
        attribute: str | None = None,
    ) -> Iterator[str]:
        """Yield the learner's XPaths to some elements, from where the steps before have led."""
        context = _context(edited(Query(before), self.edits).steps, one.scope, elements[0])
        if context is None:
            return
        outline = outline_of(one.page)
        values = [outline.headline_text, *(str(v) for v in one.values[:3] if not attribute)]
        namer = StepNamer(frozenset(stems(name)), tuple(filter(None, map(words_of, values))))
        row = None if context is one.page.root else context
        writer = XPathWriter(elements, outline, namer, row, attribute)
        # A path that matches more may do, since a callback may take the first or skip a header.
        for paths in (writer.xpaths(), writer.untested()):
            yield from (path for cost, path in islice(paths, PATHS) if cost <= TOO_FRAGILE)


def whole_rows(reading: Reading) -> list[Node]:
    """Widen rows until they hold their values, since a loop's queries only look inside."""
    rows = matches(reading.layout.rows, reading.page)
    blocks = [row.element for row in rows if row.element is not None and row.data is None]
    if not blocks or len(blocks) != len(reading.extraction.records):
        return rows
    lines = [[block, *block.iterancestors()] for block in blocks]
    for level in range(min(CONTAINERS + 1, *map(len, lines))):
        wider = [line[level] for line in lines]
        values = (
            (b, r.values.values()) for b, r in zip(wider, reading.extraction.records, strict=True)
        )
        nodes = ((b, n.element) for b, own in values for value in own for n in value.nodes)
        holds = all(e is None or block in (e, *e.iterancestors()) for block, e in nodes)
        if holds and len(set(wider)) == len(wider):
            return list(map(Node, wider))
    return rows


def _context(steps: Steps, scope: parsel.Selector, element: HtmlElement) -> HtmlElement | None:
    """Return the match of some steps that holds an element."""
    holders = [one.root for one in queries.matches(steps, [scope])]
    return next((one for one in (element, *element.iterancestors()) if one in holders), None)


def _is_in_body(element: HtmlElement) -> bool:
    return next(element.iterancestors("head"), None) is None


def _inner(elements: list[HtmlElement]) -> Iterator[list[HtmlElement]]:
    """Yield elements further down that may hold the values, where `::text` would not reach."""
    if len(elements) == 1:
        below = (one for one in elements[0].iterdescendants("*") if one.tag not in NOT_TEXT)
        yield from ([one] for one in islice(filter(_has_own_text, below), INNER))
        return
    while all(map(_only_child, elements)):
        yield (elements := [child for element in elements for child in _only_child(element)])


def _has_own_text(element: HtmlElement) -> bool:
    return bool(element.xpath("text()[normalize-space()]"))


def _only_child(element: HtmlElement) -> list[HtmlElement]:
    text = text_of(Node(element))
    return [child for child in element.iterchildren("*") if text_of(Node(child)) == text][:1]


def _shaped(path: str, old: QueryStep, one: Expectation, *, is_read: bool) -> Iterator[str]:
    """Write a path to elements in a step's language, with the ending that the callback expects."""
    is_css, attribute = old.language == "css", one.nodes[0].attribute
    form = _form_of(old)
    if not (is_read and one.values):  # Later steps read the elements, or they are rows.
        forms = ["{}"]
    elif attribute:
        own = _attribute_form(attribute, old)
        forms = [form.format(own), own] if WRAPPED.fullmatch(form) else [own]
    else:
        is_for_text = "attr(" not in form and "@" not in form
        forms = [*([form] if is_for_text else []), *TEXT_ENDINGS[old.language]]
        held = (name for name in VALUE_ATTRIBUTES if one.elements[0].get(name))
        forms += [_attribute_form(name, old) for name in held]
    for text in as_css(path) if is_css else [path]:
        sign = "," if is_css else "|"
        for shape in dict.fromkeys(forms):
            branches = [text] if WRAPPED.fullmatch(shape) else split_outside_brackets(text, sign)
            yield (", " if is_css else " | ").join(map(shape.format, branches))


def _attribute_form(name: str, old: QueryStep) -> str:
    return f"{{}}::attr({name})" if old.language == "css" else f"{{}}/@{name}"


def _form_of(step: QueryStep) -> str:
    """Return a query's ending or function, with {} in the place of its path."""
    text = step.text.strip()
    if step.language == "xpath" and (wrapped := WRAPPED.fullmatch(text)):
        return f"{wrapped[1]}({{}})"
    ending = (CSS_ENDING if step.language == "css" else ENDING).search(text)
    if not ending and re.search(r"text\(\)(?:\[[^\[\]]*\])+\)?(?:\[\d+\])?$", text):
        return "{}/text()"  # It took one of several texts.
    return "{}" + (ending[0] if ending else "")


def _beside(old: QueryStep, text: str) -> str:
    if old.language == "css":
        return f"{old.text}, {text}"
    if (ours := WRAPPED.fullmatch(text)) and (theirs := WRAPPED.fullmatch(old.text.strip())):
        return f"{ours[1]}({theirs[2]} | {ours[2]})"
    return f"{old.text} | {text}"


def _data_options(path: Steps, new: str) -> Iterator[Edits]:
    """Yield a JMESPath's new text or, where Python reads key by key, the keys' new names."""
    last = path[-1]
    if last.language == "jmespath" and last.literal:
        parts = split_outside_brackets(new, ".")
        yield from ({last.literal: ".".join(parts[start:])} for start in range(len(parts)))
        yield {last.literal: f"{last.text} || {new}"}
    keys = [json.loads(key) if key[0] == '"' else key for key in KEY.findall(new)]
    steps = [step for step in path if step.language == "key"]
    if len(keys) == len(steps):
        renamed = [(s.literal, key) for s, key in zip(steps, keys, strict=True) if s.text != key]
        yield {literal: key for literal, key in renamed if literal}
