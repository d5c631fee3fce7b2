"""This module provides known-good pages, from fixtures or from healthy crawls."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import Any, TypeVar

from webmend.extract import Extraction, Extractor
from webmend.history.tables import now
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project import Family
from webmend.project.fixtures import Fixture, Origin, Recorded
from webmend.repair.run_data import FamilyRunData
from webmend.secrets import scrub_text

SAMPLE = 8
T = TypeVar("T")


def known_good(family: Family, baseline: FamilyRunData | None) -> list[Example]:
    """Return a family's fixtures or, if it has none, a sample of its baseline."""
    fixtures = fixtures_for(family, family.selectors.rollout().stable)
    return [Example.of(fixture) for fixture in fixtures or (observed(baseline) if baseline else [])]


def fixtures_for(family: Family, version: int) -> list[Fixture]:
    """Return the fixtures that a version must read, leaving out those of later versions."""
    return [fixture for fixture in family.fixtures() if fixture.recorded.version <= version]


def observed(run_data: FamilyRunData, limit: int = SAMPLE) -> list[Fixture]:
    """Return a varied sample of a healthy crawl's kept pages, with the values read from them."""
    track = run_data.family.selectors
    if run_data.version not in track.versions() or run_data.version in track.rollout().rolled_back:
        return []
    extractor = Extractor.of(run_data.family, run_data.version)
    return record_fixtures(run_data.passing_pages(), extractor, "observed", run_data.version, limit)


def record_fixtures(
    pages: Iterable[Page], extractor: Extractor, origin: Origin, version: int, limit: int = SAMPLE
) -> list[Fixture]:
    """Make fixtures of the pages that pass every check, taking each layout and variety in turn."""
    layouts: dict[int | None, dict[object, list[Fixture]]] = defaultdict(lambda: defaultdict(list))
    for page in sorted((page.scrubbed() for page in pages), key=lambda page: page.url):
        extraction = extractor(page)
        if not extraction.problems:
            example = Example(page, _selected_values(extraction, extractor), extraction.links)
            variety = layouts[extraction.layout][_variety(extraction, extractor)]
            variety.append(fixture_of(example, origin, version))
    return in_turn(in_turn(varieties.values()) for varieties in layouts.values())[:limit]


def in_turn(kinds: Iterable[list[T]]) -> list[T]:
    """Take the first of each kind, then the second of each, and so on."""
    return [one for one in chain.from_iterable(zip_longest(*kinds)) if one is not None]


def fixture_of(example: Example, origin: Origin, version: int = 0) -> Fixture:
    recorded = Recorded(
        url=example.page.url,
        fetched_at=example.page.fetched_at or now(),
        content_type=example.page.content_type,
        origin=origin,
        version=version,
        records=_unsigned(example.records),
        links=_unsigned(example.links),
        request=example.page.request,
        next_url=example.page.next_url,
    )
    return Fixture.new(recorded, example.page.body)


def _unsigned(values: Any) -> Any:
    """Mask the signatures of the addresses among these values, as they are masked on the page."""
    if isinstance(values, dict):
        return {name: _unsigned(value) for name, value in values.items()}
    if isinstance(values, list):
        return list(map(_unsigned, values))
    return scrub_text(values) if isinstance(values, str) and "://" in values else values


def _selected_values(extraction: Extraction, extractor: Extractor) -> list[dict[str, object]]:
    """Return the records without the fields that have no selector: those are unknown, not empty."""
    selected = extractor.selectors.layouts[extraction.layout or 0].fields
    return [
        {name: value for name, value in record.plain().items() if name in selected}
        for record in extraction.records
    ]


def _variety(extraction: Extraction, extractor: Extractor) -> object:
    values = tuple(extractor.schema.variety(record.plain()) for record in extraction.records[:1])
    links = frozenset(name for name, found in extraction.links.items() if found)
    return values, links
