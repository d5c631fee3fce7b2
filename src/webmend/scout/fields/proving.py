"""Proving a source: finding selectors in it that give the known values, or all that is required."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from webmend.extract import Extractor, Page
from webmend.project.selectors import Layout, Selectors
from webmend.project.strategy import Strategy
from webmend.repair.proposers.interface import Example
from webmend.scout.fields.by_example import learn_layout
from webmend.scout.fields.by_name import Matcher
from webmend.scout.fields.things import Thing, in_documents, in_microdata
from webmend.scout.fields.verifying import unmet
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.explorer import Explorer, has_active_scripts
from webmend.scout.paths.survey import Survey
from webmend.scout.source import Source
from webmend.skills.features import documents
from webmend.skills.features.values import missing
from webmend.skills.playbook import ProbeName
from webmend.skills.probes import PROBES
from webmend.skills.visitor import PLAIN

IN_BROWSER = ("api", "render")
SEEDS, SEEDS_IN_BROWSER = 20, 5
THINGS: dict[ProbeName, Callable[[Page], Iterable[Thing]]] = {
    "json_ld": lambda page: in_documents(page, documents.linked_data(page)),
    "app_state": lambda page: in_documents(page, documents.app_state(page)),
    "api": lambda page: in_documents(page, documents.documents_of(page)),
    "html": lambda page: _all_things(page) if page.json is not None else in_microdata(page),
    "render": lambda page: _all_things(page),
}


def from_examples(inquiry: Investigation, probe: ProbeName) -> Source:
    strategy = _strategy(inquiry, probe, inquiry.examples[0].url)
    return _learnt(inquiry, probe, strategy, examples_in(inquiry, strategy))


def from_moved_examples(inquiry: Investigation, probe: ProbeName, explorer: Explorer) -> Source:
    """For examples that are not at their addresses: further down a listing, or on a new site."""
    survey = _survey_for(inquiry, probe, explorer)
    survey.exhaust(lambda lead: not survey.is_slow and lead.promise >= 0)
    pages = [s.page for s in survey.stops.values() if (s.page.json is not None) == (probe == "api")]
    placed: dict[Page, list[dict[str, Any]]] = defaultdict(list)
    for known in inquiry.examples:
        values = known.values.values()
        holding = [page for page in pages if not missing(values, page.text)]
        for page in sorted(holding, key=lambda page: _headline(page) not in values)[:1]:
            placed[page].append(known.values)
        # A site that changed its platform may have changed some prices too.
        if not holding and not inquiry.assignment.handed_over:
            raise DeadEndError(f"no page that was reached holds the values given for {known.url}")
    if not placed:
        raise DeadEndError("no page that was reached holds an example's values")
    examples = [Example(page, records) for page, records in placed.items()]
    own_pages = [e for e in examples if _headline(e.page) in e.records[0].values()]
    return _learnt(inquiry, probe, survey.strategy, own_pages or examples)


def from_names(inquiry: Investigation, probe: ProbeName, explorer: Explorer) -> Source:
    """With no examples: the kind of page whose structured data names the most of the fields."""
    seeds = explorer.plain.varied()[:SEEDS]
    if probe in IN_BROWSER:
        _require_scripts(inquiry, seeds)
        seeds = explorer.in_browser().varied()[:SEEDS_IN_BROWSER]
    found = list(_named_sources(inquiry, probe, seeds))
    if not found:
        raise DeadEndError(f"on {len(seeds)} kinds of page, no structured data names the fields")
    return max(found, key=lambda source: (len(source.layout.fields), not source.layout.rows))


def examples_in(inquiry: Investigation, strategy: Strategy) -> list[Example]:
    records = defaultdict(list)
    for known in inquiry.examples:
        records[known.url].append(known.values)
    examples = []
    for url, fetched in zip(records, inquiry.visitor.get_all(list(records), strategy), strict=True):
        if not fetched.page or fetched.outcome not in ("valid", "empty_shell"):
            raise DeadEndError(f"{url} gives {fetched.outcome}")
        examples.append(Example(fetched.page, records[url], name=url))
    return examples


def checked(
    inquiry: Investigation,
    probe: ProbeName,
    strategy: Strategy,
    layout: Layout,
    examples: list[Example],
) -> Source:
    """A source whose selectors give back every known value, and a whole record on every page."""
    check = inquiry.family.check()
    extractor = Extractor(inquiry.schema, Selectors(layouts=[layout]), inquiry.site.locale, check)
    source = Source(probe, strategy, extractor, examples)
    if faults := unmet(source):
        raise DeadEndError("; ".join(faults[:3]))
    return source


def _learnt(
    inquiry: Investigation, probe: ProbeName, strategy: Strategy, examples: list[Example]
) -> Source:
    schema, locale = inquiry.schema, inquiry.site.locale
    layout = Matcher(schema, locale, examples).layout(THINGS[probe]) or Layout()
    try:
        return checked(inquiry, probe, strategy, layout, examples)
    except DeadEndError:
        if probe in ("json_ld", "app_state"):
            raise
    return checked(inquiry, probe, strategy, learn_layout(schema, examples, locale), examples)


def _named_sources(
    inquiry: Investigation, probe: ProbeName, urls: Sequence[str]
) -> Iterator[Source]:
    for url in urls:
        finding = PROBES[probe](inquiry.visitor, url)
        if finding.found and (page := inquiry.visitor.get(url, finding.strategy).page):
            examples = [Example(page, [])]
            if layout := Matcher(inquiry.schema, inquiry.site.locale, examples).layout(
                THINGS[probe]
            ):
                with suppress(DeadEndError):
                    yield checked(inquiry, probe, finding.strategy, layout, examples)


def _strategy(inquiry: Investigation, probe: ProbeName, url: str) -> Strategy:
    if probe in IN_BROWSER:
        _require_scripts(inquiry, [url])
    finding = PROBES[probe](inquiry.visitor, url)
    if not finding.found:
        raise DeadEndError(finding.summary)
    return finding.strategy


def _survey_for(inquiry: Investigation, probe: ProbeName, explorer: Explorer) -> Survey:
    if probe not in IN_BROWSER:
        return explorer.plain
    _require_scripts(inquiry, list(explorer.plain.stops))
    if probe == "api":
        return explorer.by_feeds(explorer.in_browser())
    scrolling = inquiry.probe("scroll", inquiry.examples[0].url)
    return explorer.in_browser(scrolling.strategy if scrolling.found else None)


def _require_scripts(inquiry: Investigation, urls: Sequence[str]) -> None:
    fetched = inquiry.visitor.get_all(urls, PLAIN)
    if not any(
        f.outcome == "empty_shell" or (f.page and has_active_scripts(f.page)) for f in fetched
    ):
        raise DeadEndError("no script runs that could add anything")


def _all_things(page: Page) -> Iterator[Thing]:
    yield from in_documents(page, documents.documents_of(page))
    yield from in_microdata(page)


def _headline(page: Page) -> str:
    return str(page.root.xpath("normalize-space(//h1)"))
