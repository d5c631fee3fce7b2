"""An explorer surveys a site with plain HTTP, with a browser, or through the site's feeds."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

from webmend.learn.names import words
from webmend.page import Page, PageRequest
from webmend.page.controls import CODE
from webmend.project.strategy import Strategy
from webmend.scout.investigation import Investigation
from webmend.scout.paths.pagers import counts_pages, parameters_of
from webmend.scout.paths.survey import CALL, START, Survey, UrlKind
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
    _browsed: dict[object, Survey] = field(default_factory=dict)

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
        return self._survey(PLAIN)

    def in_browser(
        self, strategy: Strategy | None = None, skipped: frozenset[UrlKind] = frozenset()
    ) -> Survey:
        strategy = strategy or self.investigation.visitor.in_browser()
        if (key := (strategy.model_dump_json(), skipped)) not in self._browsed:
            self._browsed[key] = self._survey(strategy, skipped=skipped)
        return self._browsed[key]

    def by_feeds(self, browsed: Survey, records: Collection[str] = ()) -> Survey:
        """Survey with plain HTTP again, starting also from each listing's first API call."""
        listings = (visit for url, visit in browsed.visited.items() if url not in records)
        calls = [call for visit in listings for call in data_calls(visit.fetched, posts=True)]
        firsts = {_list_of(call): call for call in reversed(calls)}.values()
        allow = self.investigation.visitor.fetcher.allow
        survey = self._survey(PLAIN, records, browsed.skipped)
        survey.add([allow(call.request or PageRequest(call.url)) for call in firsts], CALL)
        return survey

    def _survey(
        self, strategy: Strategy, samples: Collection[str] = (), skipped: Collection[UrlKind] = ()
    ) -> Survey:
        investigation, fields = self.investigation, self.investigation.schema.fields
        described = (f"{name} {field.description}" for name, field in fields.items())
        topic = frozenset(word for word in words(" ".join(described)) if len(word) > 3)
        samples = [*(example.url for example in investigation.examples), *samples]
        names = {str(value) for known in investigation.examples for value in known.values.values()}
        visitor, site = investigation.visitor, investigation.site
        hops = investigation.assignment.hops
        survey = Survey(
            visitor, site, strategy, hops, topic, names, samples, lambda: self.sitemaps[1], skipped
        )
        survey.add([investigation.assignment.url], START)
        return survey


def _list_of(call: Page) -> object:
    """Return a key that is equal for the calls that ask for the pages of one list."""
    own = parameters_of(call).items()
    return urlsplit(call.url).path, str([pair for pair in own if not counts_pages(pair[0])])


def has_active_scripts(page: Page) -> bool:
    """Tell whether a browser could find more on the page than the server sent."""
    scripts = page.root.xpath(CODE)
    return any(script.get("src") or ACTIVE.search(script.text or "") for script in scripts)
