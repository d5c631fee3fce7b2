"""A site draft turns a source and a crawl plan into the files of a site."""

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
BROWSER_BUDGET = 10_000  # The default suits a fallback, and would cut a catalogue short.


@dataclass(frozen=True)
class FamilyDraft:
    family: Family
    plan: FamilyPlan
    strategy: Strategy
    extractor: Extractor
    fixture_pages: list[Page]


@dataclass(frozen=True)
class SiteDraft:
    site: Site
    parts: list[FamilyDraft]  # The records' family comes first.

    @classmethod
    def of(
        cls, investigation: Investigation, source: Source, plan: CrawlPlan, sitemaps: list[str]
    ) -> "SiteDraft":
        complete, family = investigation.visitor.complete, investigation.family
        follow = {"follow": plan.records.follow}
        layouts = [one.model_copy(update=follow) for one in source.extractor.selectors.layouts]
        seen = (*plan.records.pages, *(example.page for example in source.examples))
        pages = list({page.url: page for page in seen}.values())
        extractor = source.with_layouts(layouts).extractor
        strategy = complete(plan.records.strategy)
        parts = [FamilyDraft(family, plan.records, strategy, extractor, pages)]
        if listings := plan.listings:
            extractor = Extractor(Schema(), Selectors(layouts=[Layout(follow=listings.follow)]))
            family = replace(family, name=LISTING if family.name != LISTING else "index")
            strategy = complete(listings.strategy)
            parts.append(FamilyDraft(family, listings, strategy, extractor, listings.pages))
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
        """Return the site's files by their paths in the project."""
        family = self.parts[0].family
        project = family.project
        files = {project.relative(project.site_path(family.site)): yamlfile.dump(self.site)}
        for part in self.parts:
            files |= dict(_family_files(part))
        return files


def _rule(part: FamilyDraft) -> FamilyRule:
    layout = part.extractor.selectors.layouts[0]
    own: list[Selector] = [layout.rows] if layout.rows else list(layout.fields.values())[:1]
    markers = (own or list(layout.follow.values())) if part.plan.has_shells else []
    return FamilyRule(match=part.plan.match, markers=markers)


def _family_files(part: FamilyDraft) -> Iterator[tuple[str, bytes]]:
    family, schema = part.family, part.extractor.schema
    if schema.fields and schema != family.schema():
        yield family.project.relative(family.schema_path), yamlfile.dump(schema)
    yield from _version_files(family, _after_earlier(family, part.extractor.selectors))
    if part.strategy != PLAIN or family.strategies.versions():
        yield from _version_files(family, part.strategy)
    version = next_version(family, "selectors")
    limit = FIXTURES if schema.fields else LISTING_FIXTURES
    for fixture in record_fixtures(part.fixture_pages, part.extractor, "proposed", version, limit):
        yield from family.fixture_files(fixture).items()


def _version_files(family: Family, content: Selectors | Strategy) -> Iterator[tuple[str, bytes]]:
    """Yield a version that is stable at once: a canary would not fit the changed site file."""
    kind = "strategy" if isinstance(content, Strategy) else "selectors"
    track, version = family.track(kind), next_version(family, kind)
    yield family.project.relative(track.path(version)), yamlfile.dump(content)
    if track.versions():
        before = track.rollout()
        facts = {"stable": version, "canary": None, "previous": [*before.previous, before.stable]}
        rollout = before.model_copy(update=facts)
        yield family.project.relative(track.rollout_path), yamlfile.dump(rollout)


def _after_earlier(family: Family, selectors: Selectors) -> Selectors:
    """Append the earlier layouts of a family with fixtures, so that those can still be read."""
    if not (fixtures := family.fixtures()) or not family.selectors.versions():
        return selectors
    last = max(fixture.recorded.fetched_at for fixture in fixtures)
    since = last + timedelta(microseconds=1)
    dated = [layout.model_copy(update={"since": since}) for layout in selectors.layouts]
    return Selectors(layouts=[*dated, *Extractor.of(family).selectors.layouts])
