"""This module finds a selector for each of a callback's fields, starting from its own queries."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from webmend.extract import Extractor
from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.learn.exact import common_start
from webmend.learn.examples import learn
from webmend.learn.tasks import Example
from webmend.page.text import text_of
from webmend.project.schema import Field, Schema, Unless
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.repair.gate.reading import Reading
from webmend.repair.spiders.evidence import CallbackEvidence, kept_calls, varied_visits
from webmend.repair.spiders.queries import selectors_for
from webmend.repair.spiders.trace import Query
from webmend.repair.spiders.translation import CallbackPart
from webmend.repair.spiders.values import listed, values_of
from webmend.repair.watched.inferred import PAGES, infer_selectors, narrowed, varied
from webmend.repair.watched.output import CallbackOutput

MAX_STATES = 8  # A text with more forms than this is no state that a map should list.


class AdoptedOutput(CallbackOutput):
    """The alarms read True and False as an availability. A spider needs them back as they were."""

    @cached_property
    def schema(self) -> Schema:
        fields = dict(CallbackOutput(self.family, self.run).schema.fields)
        given = {n: [v for item in self.all_yielded for v in item.get(n, [])] for n in fields}
        flags = {name for name in fields if all(isinstance(v, bool) for v in given[name])}
        for name, field in fields.items():
            required = field.required
            if isinstance(required, Unless) and required.unless.keys() & flags:
                required = Unless(unless={flag: ["false"] for flag in required.unless})
            kind = "boolean" if name in flags else field.type
            fields[name] = Field(type=kind, many=field.many, required=required)
        return Schema(fields=fields)


@dataclass(frozen=True)
class Explanation:
    extractor: Extractor  # Its records are nested as the callback's items are.
    selectors: dict[str, Selector]  # by field, with a dotted name for a nested one
    examples: list[Example]
    unexplained: dict[str, str]  # the reason, by field


@dataclass(frozen=True)
class Explainer:
    output: CallbackOutput

    def explain(self, wanted: Collection[str]) -> Explanation:
        """Take each field by itself, so that one which Python computes spoils no other."""
        found, unexplained = {}, {}
        for name in (name for name in self.output.schema.fields if name in wanted):
            why = "it is the page's own address" if self._is_own_address(name) else ""
            if not why and (selector := self._selector(name)):
                found[name] = selector
            else:
                unexplained[name] = why or self._why_not(name)
        extractor = self._extractor(found)
        # These are the callback's own values, as each field has just been compared with them.
        examples = [Example(e.page, Reading(extractor, e.page).records) for e in self._examples]
        return Explanation(extractor, found, examples, dict(sorted(unexplained.items())))

    @cached_property
    def _examples(self) -> list[Example]:
        return [e for e in varied(self.output.schema, self.output.examples()) if e.records]

    @cached_property
    def _traced(self) -> CallbackEvidence:
        calls = kept_calls(self.output, varied_visits(self.output)[:PAGES])
        return CallbackEvidence(self.output.family.project.root, calls, [])

    @cached_property
    def _rows(self) -> Selector | None:
        if all(len(example.records) == 1 for example in self._examples):
            return None
        for rows in filter(None, map(_rows_of, self._traced.parts)):
            if all(len(select(rows, e.page)) == len(e.records) for e in self._examples):
                return rows
        # The callback skips some rows. What it read from the page tells which ones it takes.
        schema = self.output.schema
        read = {use.output for part in self._traced.parts for use in part.uses.values()}
        inferred = infer_selectors(schema, self._examples, read & {*schema.fields} or schema.fields)
        return inferred.extractor.selectors.layouts[0].rows

    def _is_own_address(self, name: str) -> bool:
        return all(record[name] == e.page.url for e in self._examples for record in e.records)

    def _selector(self, name: str) -> Selector | None:
        return next((one for one in self._options(name) if self._agrees(name, one)), None)

    def _options(self, name: str) -> Iterator[Selector]:
        field = self.output.schema.fields[name]
        for part in self._traced.parts:
            for target, use in part.uses.items():
                if target != ROWS and (use.output == name or field.kind.is_a_test):
                    for selector in selectors_for(use.query, in_row=bool(part.rows)):
                        yield selector
                        yield from self._cleaned(name, selector)
        outcomes = self._traced.outcomes.values() if field.kind.is_a_test else ()
        for query in dict.fromkeys(query for outcome in outcomes for query in outcome.tests):
            loops = [part.rows for part in self._traced.parts if part.rows]
            size = max((len(r) for r in loops if query.steps[: len(r)] == r), default=0)
            inner = Query(query.steps[size:])
            if (one := next(selectors_for(inner, in_row=bool(size)), None)) and one.xpath:
                yield from (Selector(xpath=f"{test}({one.xpath})") for test in ("boolean", "not"))
        examples = [
            Example(e.page, [{name: record[name]} for record in e.records])
            for e in self._examples[:PAGES]
        ]
        proposal = learn(narrowed(self.output.schema, [name]), examples, rows=self._rows)
        yield from filter(None, [proposal.selectors.get(name)])

    def _cleaned(self, name: str, selector: Selector) -> Iterator[Selector]:
        """Yield a selector with each clean-up that might do what the callback does in Python."""
        yield selector.model_copy(update={"join": " "})
        pairs = [
            (text_of(nodes[0]), values[0])
            for e in self._examples
            for row, item in zip(
                select(self._rows, e.page) if self._rows else [None],
                self.output.yielded[e.page.url],
                strict=False,
            )
            if (nodes := select(selector, e.page, row)) and (values := item.get(name))
        ]
        if pairs and all(isinstance(value, bool) for _, value in pairs):
            if len(states := {text: str(value).lower() for text, value in pairs}) <= MAX_STATES:
                yield selector.model_copy(update={"map": states})
        elif pairs and not selector.regex and all(str(value) in text for text, value in pairs):
            parts = [text.partition(str(value)) for text, value in pairs]
            before = common_start([part[0][::-1] for part in parts])[::-1]
            after = common_start([part[2] for part in parts])
            pattern = f"{re.escape(before) or '^'}(.+?){re.escape(after) or '$'}"
            yield selector.model_copy(update={"regex": pattern.replace("\\ ", " ")})

    def _agrees(self, name: str, selector: Selector) -> bool:
        extractor, kind = self._extractor({name: selector}), self.output.schema.fields[name].kind
        has_value = False
        for example in self._examples:
            read = [values_of([one], name) for one in Reading(extractor, example.page).records]
            has_value |= any(read)
            if not kind.same(read, [listed(record[name]) for record in example.records]):
                return False
        return has_value

    def _why_not(self, name: str) -> str:
        uses = (use for part in self._traced.parts for use in part.uses.values())
        if use := next((use for use in uses if use.output == name), None):
            return f"Python computes it from what the selector at {use.place} gives"
        return "no selector gives its value on every kept page"

    def _extractor(self, found: Mapping[str, Selector]) -> Extractor:
        flat = narrowed(self.output.schema, found).fields
        fields, selectors = self._nested(flat, found, "")
        layout = Layout(rows=self._rows, fields=selectors)
        return Extractor(Schema(fields=fields), Selectors(layouts=[layout]))

    def _nested(
        self, flat: Mapping[str, Field], found: Mapping[str, Selector], prefix: str
    ) -> tuple[dict[str, Field], dict[str, Selector]]:
        """Put the fields with dotted names back into records."""
        fields, selectors = {}, {}
        own = [name.removeprefix(prefix) for name in found if name.startswith(prefix)]
        for name in dict.fromkeys(name.partition(".")[0] for name in own):
            path = prefix + name
            if path in found:
                fields[name], selectors[name] = _alone(flat[path], path), found[path]
                continue
            inner, within = self._nested(flat, found, f"{path}.")
            loop = self._loop_of(path)
            if loop:  # Each of its rows has one of the values that the item lists.
                inner = {n: Field(type=f.type, required=False) for n, f in inner.items()}
            is_required = any(field.required is True for field in inner.values())
            fields[name] = Field(type="record", fields=inner, many=bool(loop), required=is_required)
            whole = Selector(xpath="." if self._rows or prefix else "/*")
            selectors[name] = Selector(rows=loop or whole, fields=within)
        return fields, selectors

    def _loop_of(self, path: str) -> Selector | None:
        """Return the rows of a field that the callback gives as a list of records."""
        items: list[dict[str, Any]] = [r for c in self._traced.known_good for r in c.records]
        if not any(isinstance(item.get(path), list) for item in items):
            return None
        parts = self._traced.parts
        own = (p for p in parts if any(u.output.startswith(f"{path}.") for u in p.uses.values()))
        return next(filter(None, map(_rows_of, own)), None)


def _rows_of(part: CallbackPart) -> Selector | None:
    return part.extractor.selectors.layouts[0].rows


def _alone(field: Field, path: str) -> Field:
    """A field can only be excused by another of the same record."""
    names = [path, *field.required.unless] if isinstance(field.required, Unless) else []
    return field.model_copy(update={"required": False}) if "." in "".join(names) else field
