"""This module runs one discovery: search, visit and rank, and then scout the best sites."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from webmend.crawl.fetcher import Fetcher
from webmend.crawl.guard import Guard
from webmend.discover.datasets import open_dataset
from webmend.discover.names import KnownSite, dataset_name, free_name, known_sites, site_names
from webmend.discover.search import search
from webmend.discover.visits import FoundSite, visit
from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.project import Project
from webmend.project.datasets import dataset_paths
from webmend.project.schema import Schema
from webmend.project.site import Politeness
from webmend.review.markdown import one_line
from webmend.review.repository import Repository
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.schemas import read_schema
from webmend.scout.run import scout
from webmend.secrets import scrub_text

Progress = Callable[[str], None]
MAX_WAIT = 15  # One slow site among many is worth no more seconds than this.


@dataclass(frozen=True)
class DiscoveryOptions:
    query: str
    schema: Path
    max_queries: int = 2
    max_pages: int = 60
    delay: float | None = None
    allowed: Sequence[str] = ()
    scout: int = 0
    scout_pages: int = 300
    dataset: str | None = None

    @property
    def guard(self) -> Guard:
        return Guard(self.allowed)


@dataclass(frozen=True)
class RankedSite:
    name: str
    found: FoundSite
    known: KnownSite | None


@dataclass
class Discovery:
    options: DiscoveryOptions
    schema: Schema
    dataset: str  # This is empty if nothing is to be scouted.
    queries: int
    pages: int
    warnings: list[str]
    sites: list[RankedSite] = field(default_factory=list)  # These gave values; the best is first.
    others: list[FoundSite] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        return {
            "queries": self.queries,
            "pages": self.pages,
            "warnings": self.warnings,
            "sites": [self._describe(site) for site in self.sites],
            "others": [{"url": site.url, "reason": site.why_nothing} for site in self.others],
        }

    def _describe(self, site: RankedSite) -> dict[str, Any]:
        found, sample = site.found, site.found.sample
        needs_examples = bool(sample.guessed) or not found.ready_at
        url = found.url if needs_examples else found.ready_at
        command = ["webmend", "scout", site.name, str(url), "--schema", str(self.options.schema)]
        command += ["--examples", f"{site.name}-examples.yaml"] if needs_examples else []
        return {
            "site": site.name,
            "url": url,
            "sample_url": sample.url,
            "values": {n: one_line(scrub_text(str(v)), 70) for n, v in sample.values.items()},
            "guessed": [name for name in sample.values if name in sample.guessed],
            "missing": [name for name in self.schema.fields if name not in sample.values],
            "known": bool(site.known),
            "command": None if site.known else shlex.join(command),
        }


def discover(project: Project, options: DiscoveryOptions, progress: Progress) -> Discovery:
    """Search, and rank the sites. Whatever would spoil the end is refused before any query."""
    schema = read_schema(options.schema)
    if not options.query.strip():
        raise UsageError("there is nothing to search for", "say what you want, in quotes")
    if not (settings := project.policy().search):
        fix = "add 'search: {kind: searxng, url: http://localhost:8888}' to repair/policy.yaml"
        raise UsageError("no search service is set", f"{fix}, or 'search: {{kind: serpapi}}'")
    dataset = _dataset_for(project, options, schema) if options.scout else ""
    results = search(settings, options.query, options.max_queries)
    delay = Politeness().delay if options.delay is None else options.delay
    pace = Politeness(delay=delay, concurrency=1, retries=1, max_wait=MAX_WAIT + delay)
    with Fetcher(project, guard=options.guard, trial=True, politeness=pace) as fetcher:
        found = visit(fetcher, results.urls, schema, options.max_pages, progress)
    pages = sum(site.pages for site in found)
    discovery = Discovery(options, schema, dataset, results.queries, pages, results.warnings)
    known, hosts = list(known_sites(project)), set()
    taken = {dataset, *site_names(project), *dataset_paths(project)}
    for site in found:
        if not site.sample.values:
            discovery.others.append(site)
        elif site.host not in hosts:  # Several results may redirect to one site.
            covering = (one for one in known if one.site.covers(site.url))
            own = max(covering, key=lambda one: bool(one.source_for(schema)), default=None)
            name = own.name if own else free_name(site.host, taken)
            discovery.sites.append(RankedSite(name, site, own))
            hosts.add(site.host)
            taken.add(name)
    return discovery


def _dataset_for(project: Project, options: DiscoveryOptions, schema: Schema) -> str:
    Repository(project)
    if not schema.key:
        fix = "add 'key: [...]' to a schema.yaml: the fields that make two sites' records the same"
        raise UsageError("has no key, which the dataset of --scout needs", fix, options.schema)
    return dataset_name(project, options.dataset, options.query)


def scout_best(project: Project, discovery: Discovery, progress: Progress) -> list[Case]:
    """Scout the best sites that need no example, and join them. The dataset's case comes last.

    The scout is given none of the sampled values, since nobody has said that they are right.
    """
    options, schema = discovery.options, discovery.schema
    usable = (
        site
        for site in discovery.sites
        if (site.known.source_for(schema) if site.known else site.found.ready_at)
    )
    cases, sources = [], []
    for site in list(usable)[: options.scout]:
        if site.known:
            sources.append(str(site.known.source_for(schema)))
            continue
        progress(f"Scouting {site.name}")
        assignment = Assignment(
            site.name,
            str(site.found.ready_at),
            schema,
            max_pages=options.scout_pages,
            delay=options.delay,
            guard=options.guard,
        )
        cases.append(case := scout(project, assignment, progress))
        if case.state == "in_review":
            sources.append(f"{case.site}/{case.family}")
    return [*cases, open_dataset(project, discovery.dataset, sources)] if sources else cases
