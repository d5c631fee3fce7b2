"""A source and a chart, as the files of a site."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

from webmend.extract import Extractor
from webmend.page import Page
from webmend.project import Family, yamlfile
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.project.site import FamilyRule, Site
from webmend.project.strategy import Strategy
from webmend.repair.known_good import record_fixtures
from webmend.review.drafts import next_version
from webmend.scout.investigation import Investigation
from webmend.scout.paths.plan import CrawlPlan, FamilyPlan
from webmend.scout.source import Source
from webmend.skills.visitor import PLAIN

LISTING = "listing"
FIXTURES, LISTING_FIXTURES = 4, 2
BROWSER_BUDGET = 10_000  # the default is meant for a fallback, and would cut a catalogue short


@dataclass(frozen=True)
class FamilyDraft:
    family: Family
    region: FamilyPlan
    strategy: Strategy
    extractor: Extractor
    fixture_pages: list[Page]


@dataclass(frozen=True)
class SiteDraft:
    site: Site
    parts: list[FamilyDraft]  # the records' family first

    @classmethod
    def of(
        cls, investigation: Investigation, source: Source, plan: CrawlPlan, sitemaps: list[str]
    ) -> "SiteDraft":
        complete, family = investigation.visitor.complete, investigation.family
        follow = {"follow": plan.records.follow}
        layouts = [one.model_copy(update=follow) for one in source.extractor.selectors.layouts]
        pages = {
            page.url: page for page in (*plan.records.pages, *(e.page for e in source.examples))
        }
        extractor = source.with_layouts(layouts).extractor
        parts = [
            FamilyDraft(
                family,
                plan.records,
                complete(plan.records.strategy),
                extractor,
                list(pages.values()),
            )
        ]
        if listings := plan.listings:
            selectors = Selectors(layouts=[Layout(follow=listings.follow)])
            name = LISTING if family.name != LISTING else "index"
            strategy = complete(listings.strategy)
            parts.append(
                FamilyDraft(
                    replace(family, name=name),
                    listings,
                    strategy,
                    Extractor(Schema(), selectors),
                    listings.pages,
                )
            )
        needed = {name for part in parts for name in part.strategy.engines}
        found = {
            "start_urls": plan.start_urls,
            "sitemaps": sitemaps if plan.uses_sitemaps else [],
            "families": {part.family.name: _rule(part) for part in parts},
            "engines": {
                name: engine.model_copy(update={"budget": BROWSER_BUDGET})
                if name in needed
                else engine
                for name, engine in investigation.site.engines.items()
            },
        }
        return cls(Site.model_validate(dict(investigation.site) | found), parts)

    def files(self) -> dict[str, bytes]:
        """By their paths in the project."""
        family = self.parts[0].family
        project = family.project
        files = {project.relative(project.site_path(family.site)): yamlfile.dump(self.site)}
        for part in self.parts:
            files |= dict(_family_files(part))
        return files


def _rule(part: FamilyDraft) -> FamilyRule:
    layout = part.extractor.selectors.layouts[0]
    own: list[Selector] = [layout.rows] if layout.rows else list(layout.fields.values())[:1]
    markers = (own or list(layout.follow.values())) if part.region.has_shells else []
    return FamilyRule(match=part.region.match, markers=markers)


def _family_files(part: FamilyDraft) -> Iterator[tuple[str, bytes]]:
    family, schema = part.family, part.extractor.schema
    if schema.fields and schema != family.schema():
        yield family.project.relative(family.schema_path), yamlfile.dump(schema)
    yield from _version_files(family, _after_earlier(family, part.extractor.selectors))
    if part.strategy != PLAIN or family.strategies.versions():
        yield from _version_files(family, part.strategy)
    version, limit = (
        next_version(family, "selectors"),
        FIXTURES if schema.fields else LISTING_FIXTURES,
    )
    for fixture in record_fixtures(part.fixture_pages, part.extractor, "proposed", version, limit):
        yield from family.fixture_files(fixture).items()


def _version_files(family: Family, content: Selectors | Strategy) -> Iterator[tuple[str, bytes]]:
    """There is no canary: the site file changes with it, so half a rollout would crawl nothing."""
    kind = "strategy" if isinstance(content, Strategy) else "selectors"
    track, version = family.track(kind), next_version(family, kind)
    yield family.project.relative(track.path(version)), yamlfile.dump(content)
    if track.versions():
        before = track.rollout()
        facts = {"stable": version, "canary": None, "previous": [*before.previous, before.stable]}
        yield (
            family.project.relative(track.rollout_path),
            yamlfile.dump(before.model_copy(update=facts)),
        )


def _after_earlier(family: Family, selectors: Selectors) -> Selectors:
    """A family that had fixtures before keeps the layouts that read them."""
    if not (fixtures := family.fixtures()) or not family.selectors.versions():
        return selectors
    last = max(fixture.recorded.fetched_at for fixture in fixtures)
    since = last + timedelta(microseconds=1)
    dated = [layout.model_copy(update={"since": since}) for layout in selectors.layouts]
    return Selectors(layouts=[*dated, *Extractor.of(family).selectors.layouts])
