"""This module reads from a listing's rows the values that a record's own page does not give."""

import re
from dataclasses import replace
from typing import Any

from webmend.extract.values import read
from webmend.learn.induction.layouts import learn_layout
from webmend.learn.links import Link
from webmend.learn.similarity import missing
from webmend.learn.tasks import Example
from webmend.page import Node, Page
from webmend.project.schema import Carry, Field, Schema
from webmend.project.selectors import Selectors
from webmend.scout.investigation import Investigation
from webmend.scout.paths.plan import listing_name
from webmend.scout.paths.route import SiteRoute
from webmend.scout.paths.survey import VisitedPage
from webmend.scout.source import Source, without

# A description may say where a value is meant to come from, as in "the town that the list gives".
FROM_THE_LIST = re.compile(r"\bthe (?:list|listing|index|overview)\b(?! (?:of|price))", re.I)
LINK = "page_url"


def with_carried(investigation: Investigation, route: SiteRoute) -> Source:
    """Return the route's source with those of its lacking fields that the listing shows."""
    source, schema = route.source, investigation.schema
    lacking = [name for name in source.faults if name not in source.layout.fields]
    asked = [
        name for name, field in schema.fields.items() if FROM_THE_LIST.search(field.description)
    ]
    names = [name for name in schema.fields if name in {*lacking, *asked} - {*schema.key}]
    if not names or not (examples := _rows_of_the_examples(route, names, schema)):
        return source
    fields = {LINK: Field(type="url", description="The link to the record")} | schema.fields
    listed = {name: fields[name] for name in fields if name in examples[0].records[0]}
    is_markup = examples[0].page.json is None
    visits = [visit for url, visit in route.survey.visited.items() if url in route.listings]
    written = {
        _as_written(link, v) for v in visits for link in v.links if link.url in route.records
    }
    rows = Schema(key=[LINK] * (LINK in listed), fields=listed, deliver=False)
    others = [visit.page for visit in visits if (visit.page.json is None) == is_markup]
    learnt = learn_layout(
        rows, examples, source.extractor.locale, others, {LINK: written} if is_markup else {}
    )
    found = [name for name in names if name in learnt.layout.fields.keys() - learnt.faults.keys()]
    if not (found and learnt.layout.rows):
        return source
    investigation.log.note("listing", f"its rows give {', '.join(found)}")
    family = listing_name(examples[0].page, [*investigation.assignment.families])
    carry = Carry.model_validate({"from": family, "fields": found})
    own = {name: one for name, one in source.layout.fields.items() if name not in found}
    kept = {name: one for name, one in learnt.layout.fields.items() if name not in learnt.faults}
    listing = replace(
        source.extractor,
        schema=without(rows, listed.keys() - kept.keys()),
        selectors=Selectors(layouts=[learnt.layout.model_copy(update={"fields": kept})]),
    )
    source = source.with_layouts([source.layout.model_copy(update={"fields": own})])
    rest = without(source.extractor.schema, found).model_copy(update={"carry": carry})
    faults = {name: why for name, why in source.faults.items() if name not in found}
    notes = {name: why for name, why in source.notes.items() if name not in found} | learnt.notes
    return replace(source.with_schema(rest), faults=faults, notes=notes, carried=listing)


def _as_written(link: Link, visit: VisitedPage) -> object:
    """Return a link's address as a field reads it, with any query and fragment."""
    address = link.element.get("href") if link.element is not None else None
    return read([Node(link.element, address, "href")], Field(type="url"), visit.page).value


def _rows_of_the_examples(route: SiteRoute, names: list[str], schema: Schema) -> list[Example]:
    """Return the listings that link to the examples, with what each example's row has to show."""
    rows: dict[Page, list[dict[str, Any]]] = {}
    for example in route.source.known_good:
        url, known = example.page.url, example.records[0]
        url = url if url in route.records else next(iter(route.aliases), url)
        listing = next(
            (one for one in sorted(route.listings) if url in route.links.get(one, ())), ""
        )
        if visit := route.survey.visited.get(listing):
            link = next(link for link in visit.links if link.url == url)
            own: dict[str, Any] = {LINK: _as_written(link, visit)}
            # The rows of JSON have no link, so another value marks the row.
            if visit.page.json is not None:
                shown = (n for n in (*schema.key, *known) if known.get(n) and n not in names)
                marks = [n for n in shown if not missing([known[n]], visit.page.text)]
                own = {name: known[name] for name in marks[:1]}
            rows.setdefault(visit.page, []).append(own | {n: known[n] for n in names if n in known})
    return [Example(page, records) for page, records in rows.items()]
