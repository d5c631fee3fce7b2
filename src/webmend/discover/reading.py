"""Read a schema's fields from a page of an unknown site, with no example to go by."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from webmend.extract import Extractor, Record
from webmend.fieldtypes.values import Value
from webmend.learn.examples import learn
from webmend.learn.rows import repeated
from webmend.learn.structured import StructuredMatcher
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.elements import has_at_most
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selectors
from webmend.scout.entry import locale_of
from webmend.scout.proving import ITEM_FINDERS

MAX_ROW_SETS, MAX_ELEMENTS = 3, 10_000  # These are cost limits.
MIN_FIELDS = 2  # One value makes no record: nearly every page has some name or date.


@dataclass(frozen=True)
class SampleRecord:
    """A sample is one record of a page, with the values that passed their checks."""

    url: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    guessed: frozenset[str] = frozenset()  # These fields come from plain markup.
    is_whole: bool = False  # The record passed every check, and has its key.

    @property
    def needs_no_example(self) -> bool:
        return self.is_whole and not self.guessed

    def merit(self, schema: Schema) -> tuple[int, int, int]:
        """Count required fields first, then all fields, and then those that are not guessed."""
        missing = [one for name, one in schema.fields.items() if name not in self.values]
        lacking = sum(one.required_in(self.values) for one in missing)
        return -lacking, len(self.values), -len(self.guessed)


def samples_of(page: Page, schema: Schema) -> list[SampleRecord]:
    """Read the page in each way that may give a record, and return what each of them gave."""
    locale, least = locale_of(page, schema), min(MIN_FIELDS, len(schema.fields))
    matcher = StructuredMatcher(schema, locale, [Example(page, [])])
    layouts = (matcher.layout(ITEM_FINDERS[kind]) for kind in ("json_ld", "app_state", "html"))
    named = [layout for layout in layouts if layout]
    samples = [_sample(page, schema, locale, layout, Layout()) for layout in named]
    if is_small(page) and not any(len(one.values) == len(schema.fields) for one in samples):
        # Data about the whole page can be completed from its markup, but data in rows cannot.
        pairs = zip(named, samples, strict=True)
        own = (layout for layout, one in pairs if not layout.rows and len(one.values) >= least)
        known = max(own, key=lambda layout: len(layout.fields), default=Layout())
        for guess in _guesses(page, schema, locale):
            samples.append(_sample(page, schema, locale, Layout() if guess.rows else known, guess))
    return [sample for sample in samples if len(sample.values) >= least]


def is_small(page: Page) -> bool:
    """Tell whether a page's markup can be searched in seconds. A huge one would take minutes."""
    return has_at_most(page.root, MAX_ELEMENTS)


def _guesses(page: Page, schema: Schema, locale: str | None) -> Iterator[Layout]:
    """Look for the fields by their names. Rows come first, so that they win a tie."""
    for rows in (*(one.selector for one in repeated(page)[:MAX_ROW_SETS]), None):
        if fields := learn(schema, [Example(page, [])], locale, rows).selectors:
            yield Layout(rows=rows, fields=fields)


def _sample(
    page: Page, schema: Schema, locale: str | None, named: Layout, guess: Layout
) -> SampleRecord:
    """Return the page's best record. Where both layouts have a field, the named one is used."""
    layout = Layout(rows=named.rows or guess.rows, fields=guess.fields | named.fields)
    records = Extractor(schema, Selectors(layouts=[layout]), locale)(page).records
    guessed = guess.fields.keys() - named.fields.keys()
    found = (_checked(record, schema, guessed) for record in records if not record.is_advert)
    best = max(found, key=lambda one: (one.is_whole, len(one.values)), default=SampleRecord())
    return replace(best, url=page.url)


def _checked(record: Record, schema: Schema, guessed: set[str]) -> SampleRecord:
    failed = {problem.field for problem in record.problems}
    failed |= {name for name in guessed if _is_the_pages_title(record.values[name])}
    values = {n: v for n, v in record.plain().items() if v is not None and n not in failed}
    is_whole = record.passes and values.keys() >= set(schema.key)
    return SampleRecord("", values, frozenset(guessed & values.keys()), is_whole)


def _is_the_pages_title(value: Value) -> bool:
    """A field that is called `title` would otherwise be found on every page."""
    return any(node.element is not None and node.element.tag == "title" for node in value.nodes)
