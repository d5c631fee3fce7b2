"""This module states what a callback read on known-good pages as schemas and selectors."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from mimetypes import guess_type
from statistics import mode
from typing import Any

from w3lib.url import safe_url_string

from webmend.extract import Extractor
from webmend.extract.links import LINKS
from webmend.extract.results import FOLLOW, ROWS
from webmend.fieldtypes import Context, field_type
from webmend.fieldtypes.base import mostly
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.dates import without_dates
from webmend.page.words import spaced
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.repair.gate.reading import Reading
from webmend.repair.spiders import queries
from webmend.repair.spiders.queries import path_and_endings, scopes_of, selectors_for
from webmend.repair.spiders.trace import LINKS_INSIDE, CallOutcome, Query, QueryStep, Steps
from webmend.repair.spiders.values import (
    Likeness,
    Takes,
    gives,
    listed,
    made_from,
    read_as,
    values_of,
)
from webmend.repair.watched.changes import DAY
from webmend.repair.watched.output import flattened, infer_schema, type_of

LOCALES = (None, "en-US", "en-GB")  # A spider has none, and these read days in either order.
MANY_NUMBERS = 10
LONGEST_DATE = 40
MOST_OF_THE_TEXT = 0.9
ADDRESS = re.compile(r"(?:@|attr\()(?:href|[\w-]*src)\)?$")
ALL_TEXT = re.compile(r"(?:^|[ *])::text$|//text\(\)|descendant[\w-]*::text\(\)")
Known = Sequence[tuple[Page, CallOutcome]]


@dataclass(frozen=True)
class QueryUse:
    """This is what a callback does with one query. Within rows, it starts from a row."""

    query: Query
    output: str = ""  # the item's field, or "follow:" and a callback; empty if neither was seen
    likeness: Likeness = Likeness.NONE
    takes: Takes = "first"
    is_faithful: bool = True  # On known-good pages, its selector gives just what the callback got.

    @property
    def last_step(self) -> QueryStep:
        """Return the last of the steps that find nodes."""
        return path_and_endings(self.query)[0][-1]

    @property
    def place(self) -> str:
        return self.last_step.place


@dataclass(frozen=True)
class CallbackPart:
    """These are a callback's queries on the whole page, or in the rows of one of its loops."""

    rows: Steps
    uses: dict[str, QueryUse]  # by target
    extractor: Extractor
    pages: list[Page]  # the known-good ones

    @cached_property
    def examples(self) -> list[Example]:
        readings = (Reading(self.extractor, page) for page in self.pages)
        return [Example(one.page, one.records, one.extraction.links) for one in readings]

    def field(self, target: str) -> Field:
        return self.extractor.schema.fields.get(target, LINKS)

    def gives_days(self, target: str) -> bool:
        values = (record.get(target) for example in self.examples for record in example.records)
        return self.field(target).type == "datetime" and not any("T" in str(v) for v in values)

    def context(self, target: str, page: Page) -> Context:
        return Context(page, self.extractor.locale, meaning=spaced(target))


def translate(known: Known) -> list[CallbackPart]:
    """Make one part for the queries on the whole page, and one for each loop over rows."""
    understood = dict.fromkeys(
        query
        for page, outcome in known
        for query, found in outcome.matches
        if _is_understood(query, found, page)
    )
    groups: dict[Steps, list[Query]] = defaultdict(list)
    for query in understood:
        rows = _rows_of(query, [page for page, _ in known])
        groups[rows].append(replace(query, steps=query.steps[len(rows) :]))
    parts = (_part(rows, group, known) for rows, group in groups.items())
    return [part for part in parts if part]


def _is_understood(query: Query, found: list[str], page: Page) -> bool:
    """Tell whether a query ran on the page itself, and gave a value rather than a document."""
    ours = queries.matches(query.steps, [queries.root_of(page)])
    if query.regex:
        return bool(queries.texts(query, queries.root_of(page)))
    is_data = all(re.match(r"\s*(?:<script|\{|\[\s*[{\"])", text) for text in found)
    starts = {str(one.get())[:50] for one in ours}
    return not is_data and any(text[:50] in starts for text in found)


def _rows_of(query: Query, pages: list[Page]) -> Steps:
    """Return the steps up to the innermost loop that has several matches, and reads inside them."""
    path = path_and_endings(query)[0]
    for size in range(len(path) - 1, 0, -1):
        if path[size - 1].each and any(len(scopes_of(path[:size], page)) > 1 for page in pages):
            return path[:size]
    return ()


def _part(rows: Steps, group: list[Query], known: Known) -> CallbackPart | None:
    outer = next(selectors_for(Query(rows), in_row=False), None) if rows else None
    if rows and not outer:
        return None
    observed: list[QueryOnKnownPages] = []
    for query in group:
        taken = {one.purpose.output for one in observed if one.purpose.likeness == Likeness.SAME}
        observed.append(QueryOnKnownPages(query, rows, known, taken))
    named: dict[str, QueryOnKnownPages] = {}
    for one in sorted(observed, key=lambda one: one.purpose.rank, reverse=True):
        name = one.purpose.output or QueryUse(one.query).place
        name = name.removeprefix(FOLLOW) + " link" if rows and name.startswith(FOLLOW) else name
        if one.has_values and (one.purpose.output or not one.is_a_link):
            named[f"{name} {len(named) + 1}" if name in named else name] = one
    named = dict(sorted(named.items(), key=lambda pair: observed.index(pair[1])))
    locale = next(filter(None, (one.purpose.locale for one in named.values())), None)
    fields = {n: one.field for n, one in named.items() if not n.startswith(FOLLOW)}
    base = Extractor(Schema(fields=fields), Selectors(layouts=[Layout(rows=outer)]), locale)
    uses = {name: one.use for name, one in named.items()}
    part = CallbackPart(rows, uses, base, [page for page, _ in known])

    found = {name: fitting(part, name, part.rows, outer, part.pages) for name in uses}
    selectors = {name: pair[0] for name, pair in found.items() if pair}
    uses = {n: replace(uses[n], is_faithful=pair[1]) for n, pair in found.items() if pair}
    if not uses:
        return None
    part = replace(part, uses=uses, extractor=extractor_with(part, outer, selectors))
    part = replace(part, extractor=replace(part.extractor, schema=_schema(part)))
    return replace(part, uses=({ROWS: QueryUse(Query(rows))} if rows else {}) | uses)


def fitting(
    part: CallbackPart, target: str, rows: Steps, outer: Selector | None, pages: Sequence[Page]
) -> tuple[Selector, bool] | None:
    """Choose the selector that stands for a query on some pages, and say if it gives the same."""
    fallback = None
    for selector in selectors_for(part.uses[target].query, in_row=bool(rows)):
        extractor = extractor_with(part, outer, {target: selector})
        if any(Reading(extractor, page).output(target) for page in pages):
            if reads_alike(part, target, rows, extractor, pages):
                return selector, True
            fallback = fallback or selector
    return (fallback, False) if fallback else None


def reads_alike(
    part: CallbackPart, target: str, rows: Steps, extractor: Extractor, pages: Sequence[Page]
) -> bool:
    """Tell whether a query gives the callback just what a selector reads."""
    use, kind = part.uses[target], part.field(target).kind
    return all(
        gives(kind, queries.texts(use.query, scope), use.takes, values, part.context(target, page))
        for page in pages
        for scope, values in zip(
            scopes_of(rows, page), values_by_scope(Reading(extractor, page), target), strict=False
        )
    )


def values_by_scope(reading: Reading, target: str) -> list[list[Any]]:
    if target.startswith(FOLLOW):
        return [reading.output(target)]
    return [listed(record.get(target)) for record in reading.records]


def extractor_with(
    part: CallbackPart, rows: Selector | None, selectors: dict[str, Selector]
) -> Extractor:
    fields = {name: one for name, one in selectors.items() if not name.startswith(FOLLOW)}
    follow = {n.removeprefix(FOLLOW): one for n, one in selectors.items() if n not in fields}
    schema = Schema.model_construct(fields={n: part.extractor.schema.fields[n] for n in fields})
    layout = Layout(rows=rows, fields=fields, follow=follow)
    return replace(part.extractor, schema=schema, selectors=Selectors(layouts=[layout]))


def _schema(part: CallbackPart) -> Schema:
    """Work out which fields are required and, for rows, which one tells them apart."""
    pages = [Reading(part.extractor, page).records for page in part.pages]
    items = [{n: listed(value) for n, value in one.items()} for page in pages for one in page]
    own = part.extractor.schema.fields
    inferred = infer_schema(items, {name: field.type for name, field in own.items()}).fields
    fields = {n: f.model_copy(update={"required": inferred[n].required}) for n, f in own.items()}
    unique = [
        name
        for name, field in fields.items()
        if part.rows and not field.many and (field.kind.is_text or field.kind.is_address)
        if all(len({one[name] for one in page} - {None}) == len(page) for page in pages)
    ]
    # An address often changes with a design, and a short text is likelier a code than a title.
    unique.sort(key=lambda n: (fields[n].kind.is_address, sum(len(i[n][0]) for i in items)))
    return Schema(fields=fields, key=unique[:1])


def _is_a_day(text: str) -> bool:
    return len(text) <= LONGEST_DATE and bool(DAY.search(without_dates(text, None)))


def _kind_of_file(links: list[str]) -> str:
    """Describe links by what they lead to, since a spider's field has only its name."""
    types = [guess_type(link.partition("?")[0])[0] or "text/html" for link in links]
    general, _, special = mode(types).partition("/")
    return "" if general == "text" else f"{special} {general}".replace("application", "document")


@dataclass(frozen=True)
class QueryPurpose:
    output: str = ""
    likeness: Likeness = Likeness.NONE
    share: float = 0  # the shorter of the two texts' lengths over the longer
    type: str = ""
    locale: str | None = None

    @property
    def rank(self) -> tuple[Likeness, float]:
        return self.likeness, self.share


@dataclass(frozen=True, eq=False)
class QueryOnKnownPages:
    """This infers a query's type and purpose, by finding its texts in what the callback yielded."""

    query: Query
    rows: Steps
    known: Known
    taken: Collection[str]  # Of two fields with equal values, earlier queries have the first.

    @cached_property
    def by_scope(self) -> list[list[list[str]]]:
        scopes = (scopes_of(self.rows, page) for page, _ in self.known)
        return [[queries.texts(self.query, scope) for scope in page] for page in scopes]

    @cached_property
    def seen(self) -> list[tuple[Page, CallOutcome, list[str]]]:
        """List the pages on which the query gave something."""
        texts = ([" ".join(t.split()) for scope in page for t in scope] for page in self.by_scope)
        return [(*pair, found) for pair, found in zip(self.known, texts, strict=True) if found]

    @property
    def has_values(self) -> bool:
        return bool(self.seen)

    @property
    def is_a_link(self) -> bool:
        """Tell whether the tracer only guessed that the links inside a match are read."""
        return self.query.steps[-1].text == LINKS_INSIDE

    @cached_property
    def purpose(self) -> QueryPurpose:
        names = (n for _, one, _ in self.seen for r in one.records for n, _ in flattened(r))
        options = [] if self.is_a_link else map(self._as_field, dict.fromkeys(names))
        best = max(
            options,
            key=lambda one: (one.rank, one.output not in self.taken),
            default=QueryPurpose(),
        )
        if best.likeness < Likeness.SAME and (callback := self._callback()):
            return QueryPurpose(FOLLOW + callback, Likeness.SAME, 1, "url")
        return best if best.likeness else QueryPurpose()

    def _callback(self) -> str | None:
        for page, outcome, texts in self.seen:
            urls = set(map(safe_url_string, read_as(LINKS.kind, texts, Context(page))))
            for callback, requested in outcome.links.items():
                if urls.intersection(requested):
                    return callback
        return None

    def _as_field(self, name: str) -> QueryPurpose:
        pages = [
            (page, own, texts)
            for page, outcome, texts in self.seen
            if (own := values_of(outcome.records, name))
        ]
        own = [value for _, values, _ in pages for value in values]
        if not own or 2 * len(pages) < len(self.seen):
            return QueryPurpose()
        sizes = len("".join(map(str, own))), sum(len("".join(texts)) for *_, texts in pages)
        for kind, locale in self._types(name, own):
            reader, found = field_type(kind), []
            for page, values, texts in pages:
                context = Context(page, locale, meaning=spaced(name))
                texts = self._joined(texts) if not reader.is_text else texts
                found.append(made_from(reader, values, read_as(reader, texts, context), context))
            if min(found) == Likeness.SAME or kind == "text":
                share = min(sizes) / max(sizes) if kind == "text" else 1
                return QueryPurpose(name, min(found), share, kind, locale)
        return QueryPurpose()

    def _joined(self, texts: list[str]) -> list[str]:
        return [" ".join(texts)] if self._takes_all_text and not self.rows else texts

    def _types(self, name: str, own: list[Any]) -> Iterator[tuple[str, str | None]]:
        """Yield the types to try. A spider may pass on a date or an address just as it stands."""
        texts = [text for *_, found in self.seen for text in found]
        if ADDRESS.search(self.query.steps[-1].text) and not self.query.regex:
            yield "url", None
        kind = type_of(name, own)
        if kind == "integer" and len(set(own)) < MANY_NUMBERS:  # The next rating may be 4.5.
            kind = "decimal"
        if kind == "datetime" or (kind == "text" and mostly(texts, _is_a_day)):
            yield from (("datetime", locale) for locale in LOCALES)
        yield kind, None
        yield "text", None

    @property
    def _takes_all_text(self) -> bool:
        return not self.query.first and bool(ALL_TEXT.search(self.query.steps[-1].text))

    @cached_property
    def _is_a_list(self) -> bool:
        """Tell whether the item has a list here. A loader with no processors has only lists."""
        name = self.purpose.output
        records = [record for _, outcome, _ in self.seen for record in outcome.records]
        if any(len(values_of([record], name)) > 1 for record in records):
            return True
        wrapped = (r for r in records if not all(isinstance(v, list) for v in r.values()))
        return any(isinstance(record.get(name), list) for record in wrapped)

    @cached_property
    def use(self) -> QueryUse:
        return QueryUse(self.query, self.purpose.output, self.purpose.likeness, self._takes())

    def _takes(self) -> Takes:
        purpose, (path, endings) = self.purpose, path_and_endings(self.query)
        if purpose.output.startswith(FOLLOW) and not self.rows:
            return "list"
        has_several = any(len(texts) > 1 for page in self.by_scope for texts in page)
        is_one = self.query.first and not (endings and path[-1].each)
        if not is_one and (self._is_a_list or (has_several and not purpose.output)):
            return "list"
        uses_all = has_several and purpose.type == "text" and purpose.share > MOST_OF_THE_TEXT
        return "joined" if self._takes_all_text or uses_all else "first"

    @cached_property
    def field(self) -> Field:
        texts = [text for *_, found in self.seen for text in found]
        kind, takes = self.purpose.type or type_of("", texts), self.use.takes
        is_joined = takes == "joined" and kind == "text" and self._has_several_elements()
        description = _kind_of_file(texts) if kind == "url" else ""
        return Field(type=kind, many=takes == "list" or is_joined, description=description)

    def _has_several_elements(self) -> bool:
        whole = next(selectors_for(self.query, in_row=bool(self.rows)), None)
        step = QueryStep("xpath", (whole and whole.xpath) or ".")
        scopes = (scope for page, _ in self.known for scope in scopes_of(self.rows, page))
        return any(len(queries.matches((step,), [scope])) > 1 for scope in scopes)
