"""A site draft turns the routes to a site's records into the site's files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from webmend.extract import Extractor
from webmend.page import Page
from webmend.project import Family, Project, yamlfile
from webmend.project.selectors import Selector, Selectors
from webmend.project.site import FamilyRule, Site
from webmend.project.starts import StartRequest
from webmend.project.strategy import Strategy
from webmend.repair.known_good import record_fixtures
from webmend.review.drafts import next_version
from webmend.scout.investigation import Investigation
from webmend.scout.paths.explorer import Explorer
from webmend.scout.paths.plan import FamilyPlan, plan_families
from webmend.scout.paths.route import SiteRoute
from webmend.skills.visitor import PLAIN

FIXTURES, LISTING_FIXTURES = 4, 2
BROWSER_BUDGET = 10_000  # The default suits a fallback, and would cut a catalogue short.


@dataclass(frozen=True)
class SiteDraft:
    project: Project
    name: str
    site: Site
    families: list[FamilyPlan]

    @classmethod
    def of(
        cls, investigation: Investigation, routes: Mapping[str, SiteRoute], explorer: Explorer
    ) -> "SiteDraft":
        complete = investigation.visitor.complete
        families = [replace(one, strategy=complete(one.strategy)) for one in plan_families(routes)]
        needed = {name for family in families for name in family.strategy.engines}
        starts = {
            url: visit.page.request if (visit := route.survey.visited.get(url)) else None
            for route in routes.values()
            for url in route.starts
        }
        uses_sitemaps = any(route.uses_sitemaps for route in routes.values())
        found = {
            "start_urls": [url for url, post in starts.items() if not post],
            "start_requests": [
                StartRequest.model_validate({"url": post.url, "form": post.form, "json": post.json})
                for post in filter(None, starts.values())
            ],
            "sitemaps": explorer.sitemaps[0] if uses_sitemaps else [],
            "families": {family.name: _rule(family) for family in families},
            "engines": {
                name: engine.model_copy(update={"budget": BROWSER_BUDGET})
                if name in needed
                else engine
                for name, engine in investigation.site.engines.items()
            },
        }
        site = Site.model_validate(dict(investigation.site) | found)
        return cls(investigation.project, investigation.assignment.site, site, families)

    def files(self, *, fixtures: bool = True) -> dict[str, bytes]:
        """Return the site's files by their paths in the project."""
        files = {self.project.relative(self.project.site_path(self.name)): yamlfile.dump(self.site)}
        for plan in self.families:
            family = Family(self.project, self.name, plan.name)
            files |= dict(_family_files(family, plan))
            if fixtures:
                version = next_version(family, "selectors")
                files |= fixture_files(family, plan.extractor, plan.pages, version)
        return files


def fixture_files(
    family: Family, extractor: Extractor, pages: Sequence[Page], version: int
) -> dict[str, bytes]:
    limit = FIXTURES if extractor.schema.fields else LISTING_FIXTURES
    fixtures = record_fixtures(pages, extractor, "proposed", version, limit)
    return {path: body for one in fixtures for path, body in family.fixture_files(one).items()}


def _rule(plan: FamilyPlan) -> FamilyRule:
    layout = plan.layout
    own: list[Selector] = [layout.rows] if layout.rows else list(layout.fields.values())[:1]
    markers = (own or list(layout.follow.values())) if plan.has_shells else []
    return FamilyRule(match=plan.match, markers=markers)


def _family_files(family: Family, plan: FamilyPlan) -> Iterator[tuple[str, bytes]]:
    schema = plan.extractor.schema
    if schema.fields and schema != family.schema():
        yield family.project.relative(family.schema_path), yamlfile.dump(schema)
    yield from _version_files(family, _after_earlier(family, plan.extractor.selectors))
    if plan.strategy != PLAIN or family.strategies.versions():
        yield from _version_files(family, plan.strategy)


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
