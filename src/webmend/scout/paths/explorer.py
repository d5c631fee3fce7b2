"""An explorer surveys a site with plain HTTP, with a browser, or through the site's feeds."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from webmend.learn.names import words
from webmend.page import Page
from webmend.project.strategy import Strategy
from webmend.scout.investigation import Investigation
from webmend.scout.paths.addresses import unpaged
from webmend.scout.paths.survey import CALL, SITEMAP, START, Kind, Survey
from webmend.skills.probes.calls import data_calls
from webmend.skills.probes.navigation import sitemaps_of
from webmend.skills.visitor import PLAIN

ACTIVE = re.compile(
    r"fetch\(|XMLHttpRequest|innerHTML|createElement|insertAdjacent|document\.write"
)
MAX_LISTED = 2000


@dataclass
class Explorer:
    investigation: Investigation

    @cached_property
    def sitemaps(self) -> tuple[list[str], list[str]]:
        """Return the site's sitemaps, and a sample of the pages in them."""
        assignment = self.investigation.assignment
        if not assignment.hops:
            return [], []
        self.investigation.probe("sitemap", assignment.url)
        sitemaps, pages = sitemaps_of(self.investigation.visitor, assignment.url)
        return sitemaps, pages[:: 1 + len(pages) // MAX_LISTED]

    @cached_property
    def plain(self) -> Survey:
        return self._survey(PLAIN).walk()

    def in_browser(
        self, strategy: Strategy | None = None, skipped: Collection[Kind] = ()
    ) -> Survey:
        strategy = strategy or self.investigation.visitor.in_browser()
        return self._survey(strategy, skipped=skipped).walk()

    def by_feeds(self, browsed: Survey, records: Collection[str] = ()) -> Survey:
        """Survey with plain HTTP again, starting also from each listing's first API call."""
        listings = (visit for url, visit in browsed.visited.items() if url not in records)
        calls = [call.url for visit in listings for call in data_calls(visit.fetched)]
        survey = self._survey(PLAIN, records, browsed.skipped)
        survey.add({unpaged(url): url for url in reversed(calls)}.values(), CALL)
        return survey.walk()

    def _survey(
        self, strategy: Strategy, samples: Collection[str] = (), skipped: Collection[Kind] = ()
    ) -> Survey:
        investigation, fields = self.investigation, self.investigation.schema.fields
        described = (f"{name} {field.description}" for name, field in fields.items())
        topic = frozenset(word for word in words(" ".join(described)) if len(word) > 3)
        samples = [*(example.url for example in investigation.examples), *samples]
        names = {str(value) for known in investigation.examples for value in known.values.values()}
        visitor, site = investigation.visitor, investigation.site
        hops = investigation.assignment.hops
        survey = Survey(visitor, site, strategy, hops, topic, names, samples, skipped)
        survey.add([investigation.assignment.url], START)
        survey.add(self.sitemaps[1], SITEMAP, hops=1)
        return survey


def has_active_scripts(page: Page) -> bool:
    """Tell whether a browser could find more on the page than the server sent."""
    scripts = page.root.xpath("//script[not(contains(@type, 'json'))]")
    return any(script.get("src") or ACTIVE.search(script.text or "") for script in scripts)
