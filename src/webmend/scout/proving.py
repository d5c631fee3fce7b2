"""This module looks in one source for selectors that give the known values or required fields."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from webmend.extract import Extractor
from webmend.learn.examples import learn
from webmend.learn.induction.layouts import learn_layout
from webmend.learn.similarity import missing
from webmend.learn.structured import StructuredItem, StructuredMatcher, in_documents, in_microdata
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.embedded import app_state, documents_of, linked_data
from webmend.page.headline import headline_text
from webmend.project.selectors import Layout, Selectors
from webmend.project.strategy import Strategy
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.explorer import Explorer, has_active_scripts
from webmend.scout.paths.survey import Survey
from webmend.scout.source import Source, unmet, without
from webmend.skills.playbook import ProbeName
from webmend.skills.probes import PROBES
from webmend.skills.probes.calls import data_calls
from webmend.skills.visitor import OPEN, PLAIN

EMBEDDED, IN_BROWSER = ("json_ld", "app_state"), ("api", "render")
SEEDS, SEEDS_IN_BROWSER = 20, 5
ITEM_FINDERS: dict[ProbeName, Callable[[Page], Iterable[StructuredItem]]] = {
    "json_ld": lambda page: in_documents(page, linked_data(page)),
    "app_state": lambda page: in_documents(page, app_state(page)),
    "api": lambda page: in_documents(page, documents_of(page)),
    "html": lambda page: _all_items(page) if page.json is not None else in_microdata(page),
    "render": lambda page: _all_items(page),
}


def from_examples(explorer: Explorer, probe: ProbeName) -> Source:
    investigation = explorer.investigation
    url = investigation.examples[0].url
    if probe in IN_BROWSER:
        _require_scripts(investigation, [url])
    result = PROBES[probe](investigation.visitor, url)
    if probe == "api" and (posted := _from_a_post(investigation, url)):
        return posted
    if not result.found:
        raise DeadEndError(result.summary)
    strategy = result.strategy
    return _learnt(investigation, probe, strategy, examples_in(investigation, strategy))


def _from_a_post(investigation: Investigation, url: str) -> Source | None:
    """Repeat the POST by which the page asked for its rows, if its answer holds the examples."""
    visitor = investigation.visitor
    records = [known.values for known in investigation.examples if known.url == url]
    for call in data_calls(visitor.get(url, visitor.in_browser()), posts=True):
        if call.request and not missing(records, json.dumps(call.json, ensure_ascii=False)):
            fetched = visitor.get(visitor.fetcher.allow(call.request))
            if page := fetched.valid_page:
                source = _learnt(investigation, "api", PLAIN, [Example(page, records)])
                return source if source.layout.rows else None
    return None


def from_moved_examples(explorer: Explorer, probe: ProbeName) -> Source:
    """Find examples that are not at their URLs, but further down a listing or on a new site."""
    investigation = explorer.investigation
    survey = _survey_for(investigation, probe, explorer)
    survey.exhaust(lambda entry: not survey.is_slow and entry.priority >= 0)
    pages = [
        s.page for s in survey.visited.values() if (s.page.json is not None) == (probe == "api")
    ]
    placed: dict[Page, list[dict[str, Any]]] = defaultdict(list)
    is_handed_over = bool(investigation.assignment.handed_over)
    for known in investigation.examples:
        values = known.values.values()
        # A listing may give the rest. A site that changed its platform may have changed prices too.
        most = 0 if is_handed_over else len(values) // 3
        lacking = {page: len(missing(values, page.text)) for page in pages}
        holding = [page for page in pages if lacking[page] <= most]
        for page in sorted(holding, key=lambda p: (lacking[p], headline_text(p) not in values))[:1]:
            placed[page].append(known.values)
        if not holding and not is_handed_over:
            raise DeadEndError(f"no page that was reached holds the values given for {known.url}")
    tried = investigation.best.route.source.examples if investigation.best else []
    if placed.keys() <= {example.page for example in tried}:
        raise DeadEndError("no other page that was reached holds an example's values")
    examples = [Example(page, records) for page, records in placed.items()]
    own_pages = [e for e in examples if headline_text(e.page) in e.records[0].values()]
    return _learnt(investigation, probe, survey.strategy, own_pages or examples)


def from_names(explorer: Explorer, probe: ProbeName) -> Source:
    """Without examples, choose the kind of page whose structured data names the most fields."""
    investigation, seeds = explorer.investigation, explorer.plain.walk().varied()[:SEEDS]
    if probe in IN_BROWSER:
        _require_scripts(investigation, seeds)
        seeds = explorer.in_browser().walk().varied()[:SEEDS_IN_BROWSER]
    found = list(_named_sources(investigation, probe, seeds))
    if not found:
        raise DeadEndError(f"on {len(seeds)} kinds of page, no structured data names the fields")
    return max(found, key=lambda source: (len(source.layout.fields), not source.layout.rows))


def examples_in(investigation: Investigation, strategy: Strategy) -> list[Example]:
    records = defaultdict(list)
    for given in investigation.examples:
        records[given.url].append(given.values)
    examples, responses = [], investigation.visitor.get_all(list(records), strategy)
    for url, fetched in zip(records, responses, strict=True):
        if not fetched.page or fetched.outcome not in OPEN:
            raise DeadEndError(f"{url} gives {fetched.outcome}")
        is_old = investigation.assignment.handed_over is not None
        known = [
            _current(one, fetched.page, investigation) if is_old else one for one in records[url]
        ]
        places = next(given.places for given in investigation.examples if given.url == url)
        examples.append(Example(fetched.page, known, name=url, places=dict(places)))
    return examples


def _current(record: dict[str, Any], page: Page, investigation: Investigation) -> dict[str, Any]:
    """Leave out of a fixture's record the prices and the like that have changed since."""
    fields = investigation.schema.fields
    volatile = (name for name in record if name in fields and fields[name].kind.stability < 1)
    gone = [name for name in volatile if missing([record[name]], page.text)]
    return {name: value for name, value in record.items() if name not in gone}


def checked(
    investigation: Investigation,
    probe: ProbeName,
    strategy: Strategy,
    layout: Layout,
    examples: list[Example],
) -> Source:
    """Return a source that gives every known value and whole records, or raise DeadEndError."""
    source = Source(probe, strategy, _extractor(investigation, layout), examples)
    if faults := unmet(source):
        raise DeadEndError("; ".join(faults[:3]))
    return source


def induced(
    investigation: Investigation,
    probe: ProbeName,
    strategy: Strategy,
    examples: list[Example],
    others: Sequence[Page] = (),
) -> Source:
    """Return the source with the selectors that hold best on the other pages, even if some lack."""
    schema, locale = investigation.schema, investigation.site.locale
    learnt = learn_layout(schema, examples, locale, others)
    layout, faults, notes = learnt.layout, dict(learnt.faults), dict(learnt.notes)
    if not layout.fields:
        raise DeadEndError(next((f"{n} {why}" for n, why in faults.items()), "no field was found"))
    shown = {name for one in examples for r in one.records for name in r if r[name] is not None}
    if unknown := schema.fields.keys() - shown - layout.fields.keys():
        named = learn(
            without(schema, schema.fields.keys() - unknown), examples, locale, layout.rows
        )
        found = {n: named.selectors[n] for n in unknown & named.selectors.keys()} | layout.fields
        layout = layout.model_copy(
            update={"fields": {n: found[n] for n in schema.fields if n in found}}
        )
    for name in (name for name in schema.fields if name not in shown):
        if name in layout.fields:
            notes[name] = "no example shows it, so it was found by its name"
        elif schema.fields[name].required is True:
            faults[name] = "is required, no example shows it, and nothing on the page has its name"
    source = Source(
        probe, strategy, _extractor(investigation, layout), examples, faults, notes, True
    )
    source = source.with_schema(without(schema, faults.keys() - layout.fields.keys()))
    if problems := unmet(source):
        raise DeadEndError("; ".join(problems[:3]))
    return source


def _extractor(investigation: Investigation, layout: Layout) -> Extractor:
    check, locale = investigation.family.check(), investigation.site.locale
    selectors = Selectors(layouts=[layout])
    return Extractor(investigation.schema, selectors, locale, check, investigation.project)


def _learnt(
    investigation: Investigation, probe: ProbeName, strategy: Strategy, examples: list[Example]
) -> Source:
    if probe not in EMBEDDED:
        return induced(investigation, probe, strategy, examples)
    schema, locale = investigation.schema, investigation.site.locale
    layout = StructuredMatcher(schema, locale, examples).layout(ITEM_FINDERS[probe]) or Layout()
    return checked(investigation, probe, strategy, layout, examples)


def _named_sources(
    investigation: Investigation, probe: ProbeName, urls: Sequence[str]
) -> Iterator[Source]:
    schema, locale = investigation.schema, investigation.site.locale
    for url in urls:
        result = PROBES[probe](investigation.visitor, url)
        if result.found and (page := investigation.visitor.get(url, result.strategy).page):
            examples = [Example(page, [])]
            if layout := StructuredMatcher(schema, locale, examples).layout(ITEM_FINDERS[probe]):
                with suppress(DeadEndError):
                    yield checked(investigation, probe, result.strategy, layout, examples)


def _survey_for(investigation: Investigation, probe: ProbeName, explorer: Explorer) -> Survey:
    if probe not in IN_BROWSER:
        return explorer.plain.walk()
    _require_scripts(investigation, list(explorer.plain.walk().visited))
    if probe == "api":
        return explorer.by_feeds(explorer.in_browser().walk()).walk()
    scrolling = investigation.probe("scroll", investigation.examples[0].url)
    return explorer.in_browser(scrolling.strategy if scrolling.found else None).walk()


def _require_scripts(investigation: Investigation, urls: Sequence[str]) -> None:
    fetched = investigation.visitor.get_all(urls, PLAIN)
    if not investigation.visitor.inside and not any(
        f.outcome == "empty_shell" or (f.page and has_active_scripts(f.page)) for f in fetched
    ):
        raise DeadEndError("no script runs that could add anything")


def _all_items(page: Page) -> Iterator[StructuredItem]:
    yield from in_documents(page, documents_of(page))
    yield from in_microdata(page)
