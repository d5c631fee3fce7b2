"""Known-good pages: fixtures, and the healthy crawls that they are taken from."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest

from webmend.extract import Extraction, Extractor
from webmend.history.tables import now
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project import Family
from webmend.project.fixtures import Fixture, Origin, Recorded
from webmend.repair.run_data import FamilyRunData

SAMPLE = 8


def known_good(family: Family, baseline: FamilyRunData | None) -> list[Example]:
    """The fixtures or, for a family that has none, a sample of its baseline."""
    fixtures = fixtures_for(family, family.selectors.rollout().stable)
    return [Example.of(fixture) for fixture in fixtures or (observed(baseline) if baseline else [])]


def fixtures_for(family: Family, version: int) -> list[Fixture]:
    """Those that a version must read: not the pages that a later one was written for."""
    return [fixture for fixture in family.fixtures() if fixture.recorded.version <= version]


def observed(run_data: FamilyRunData, limit: int = SAMPLE) -> list[Fixture]:
    """A varied sample of a healthy crawl's kept pages, with the values that it read from them."""
    track = run_data.family.selectors
    if run_data.version not in track.versions() or run_data.version in track.rollout().rolled_back:
        return []
    pages = run_data.pages(
        v for v in run_data.kept if v.version == run_data.version and not v.problems
    )
    extractor = Extractor.of(run_data.family, run_data.version)
    return record_fixtures(pages, extractor, "observed", run_data.version, limit)


def record_fixtures(
    pages: Iterable[Page], extractor: Extractor, origin: Origin, version: int, limit: int = SAMPLE
) -> list[Fixture]:
    """Fixtures of the pages that pass every check, taking each variety of page in turn."""
    varieties: dict[object, list[Fixture]] = defaultdict(list)
    for page in sorted((page.scrubbed() for page in pages), key=lambda page: page.url):
        extraction = extractor(page)
        if not extraction.problems:
            recorded = Recorded(
                url=page.url,
                fetched_at=page.fetched_at or now(),
                content_type=page.content_type,
                origin=origin,
                version=version,
                records=_vouched(extraction, extractor),
                links=extraction.links,
            )
            varieties[_variety(extraction, extractor)].append(Fixture.new(recorded, page.body))
    in_turn = chain.from_iterable(zip_longest(*varieties.values()))
    return [fixture for fixture in in_turn if fixture][:limit]


def _vouched(extraction: Extraction, extractor: Extractor) -> list[dict[str, object]]:
    """A field that has no selector yet is unknown, not empty."""
    selected = extractor.selectors.layouts[extraction.layout or 0].fields
    return [
        {name: value for name, value in record.plain().items() if name in selected}
        for record in extraction.records
    ]


def _variety(extraction: Extraction, extractor: Extractor) -> object:
    values = tuple(extractor.schema.variety(record.plain()) for record in extraction.records[:1])
    links = frozenset(name for name, found in extraction.links.items() if found)
    return extraction.layout, values, links
