"""This module gathers a family's history, failed attempts and known-good pages."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from parsel import css2xpath

from webmend.crawl.retrieval.engines import SPENT
from webmend.extract import Extractor
from webmend.extract.results import FOLLOW
from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project import Family, Project, yamlfile
from webmend.project.selectors import MAX_LENGTH, Selector
from webmend.project.site import Site
from webmend.project.strategy import Strategy
from webmend.repair.gate.reading import Reading, selectors_of
from webmend.repair.known_good import known_good
from webmend.repair.reach.known import Expected, FormerSite
from webmend.repair.run_data import EXAMPLE_URLS

RUNS, ARTIFACTS = 5, 3
HISTORY = """
    WITH recent AS (
        SELECT run, started FROM runs WHERE site = $1 AND mode = 'crawl'
        ORDER BY started DESC LIMIT $3
    )
    SELECT started, engine, strategy, outcome, count(*) AS attempts, mode(reason) AS reason,
           round(median(seconds), 2) AS seconds
    FROM attempts JOIN recent USING (run) WHERE family = $2 AND attempts.cached IS NOT true
    GROUP BY ALL ORDER BY started, engine, strategy, outcome
"""
UNKNOWN_TO_BROWSERS = ("has-class", "re:")
MAX_TESTS = 3


def attempts_by_crawl(family: Family) -> list[dict[str, Any]]:
    """Sum up the attempts of a family's latest crawls, by engine and outcome."""
    return Ledger(family.project.state).query(HISTORY, family.site, family.name, RUNS)


@dataclass(frozen=True)
class StrategyEvidence:
    case: Case
    family: Family
    site: Site
    strategy: Strategy  # the one that failed
    current: Extractor | None  # None for a family without selectors
    known_good: list[Example]
    failing: list[str]  # those with recorded values first
    failures: list[Attempt]  # the failing run's, on those URLs
    history: list[dict[str, Any]]
    turned_down: list[tuple[Strategy, str]]
    known: FormerSite

    @classmethod
    def of(cls, project: Project, case: Case) -> "StrategyEvidence":
        """Gather the evidence of a case's own family."""
        named = [url for alarm in case.alarms for url in alarm.urls]
        evidence = cls.for_pages(FormerSite(project, case), case.family, named)
        if case.kind == "selectors":
            own = evidence.known[case.family]
            asked = {url: first for first, url in own.now.redirects.items()}
            urls = [asked.get(url, url) for url in evidence.failing or own.now.visits]
            # The page behind which most was lost shows the cause best.
            urls = sorted(
                urls[:EXAMPLE_URLS], key=lambda url: -len(evidence.expected(url).lost_pages)
            )
            return replace(evidence, failing=urls or evidence.site.start_addresses)
        where = "run = ? AND family = ? AND outcome != 'valid'"
        attempts = Ledger(project.state).rows(Attempt, where, case.runs[-1], case.family)
        given_up = {attempt.url for attempt in attempts if attempt.final}
        recorded = [e.page.url for e in evidence.known_good if e.page.url in given_up]
        failing = list(dict.fromkeys([*recorded, *named]))
        failures = [attempt for attempt in attempts if attempt.url in failing]
        return replace(evidence, failing=failing, failures=failures)

    @classmethod
    def for_pages(cls, known: FormerSite, name: str, urls: list[str]) -> "StrategyEvidence":
        """Gather the evidence for some pages of any family, whether or not they have failed."""
        project, case, own = known.project, known.case, known[name]
        examples = known_good(own.family, own.before if own.before.run else None)
        recorded = {example.page.url for example in examples}
        return cls(
            case,
            own.family,
            project.site(case.site),
            own.family.strategy(),
            own.current,
            examples,
            sorted(
                dict.fromkeys(urls), key=lambda u: (u not in recorded, u not in own.before.visits)
            ),
            [],
            attempts_by_crawl(own.family),
            [
                (yamlfile.parse(text.encode(), Strategy, Path(case.id)), past.reason)
                for past in (case.turned_down if name == case.family else ())
                if (text := past.versions.get("strategy")) and "addresses" not in past.versions
            ],
            known,
        )

    def expected(self, url: str) -> Expected:
        targets = self.case.targets if self.family.name == self.case.family else []
        return Expected(self.known, self.family.name, url, targets)

    @property
    def artifacts(self) -> list[Attempt]:
        """Return one failure of each kind, redacted and trimmed as the ledger keeps it."""
        kinds = {(attempt.engine, attempt.outcome): attempt for attempt in reversed(self.failures)}
        return list(kinds.values())[-ARTIFACTS:]

    @property
    def outcome(self) -> str:
        """Return the outcome with which most of the failing URLs ended."""
        ends = Counter(attempt.outcome for attempt in self.failures if attempt.final)
        return max(ends, key=ends.__getitem__, default="unknown")

    @property
    def over_budget(self) -> bool:
        return any(SPENT in attempt.reason for attempt in self.failures)

    @property
    def needs_a_crawl(self) -> bool:
        """Tell whether the cause is a spent budget or a rate limit, which no sample can show."""
        last_run = [row for row in self.history if row["started"] == self.history[-1]["started"]]
        began_well = any(row["outcome"] == "valid" for row in last_run)
        return self.over_budget or (self.outcome == "rate_limited" and began_well)

    def values_of(self, url: str) -> list[object]:
        """Return the texts, or else the links, that identify a page. A price may have changed."""
        fields = self.current.schema.fields if self.current else {}
        names = [n for n, field in fields.items() if field.kind.is_text and field.required]
        examples = [example for example in self.known_good if example.page.url == url][:1]
        values = [r[name] for e in examples for r in e.records[:1] for name in names if r.get(name)]
        return values or [link for e in examples for urls in e.links.values() for link in urls[:1]]


def awaited(evidence: StrategyEvidence, shell: Page | None) -> str | None:
    """Return an XPath that matches once the shell has what every known-good page had."""
    if not (shell and (current := evidence.current)):
        return None
    readings = [Reading(current, example.page) for example in evidence.known_good]
    newest = min(readings, key=lambda reading: reading.extraction.layout or 0, default=None)
    layout = newest.layout if newest else current.selectors.layouts[0]
    alike = [reading.page for reading in readings if reading.layout == layout]
    always = {name for name, field in current.schema.fields.items() if field.required is True}
    tests = [
        test
        for target, selector in selectors_of(layout).items()
        if (layout.rows == selector if layout.rows else target in always) or FOLLOW in target
        if (test := _filled(selector))
        if not shell.root.xpath(test) and all(page.root.xpath(test) for page in alike)
    ]
    locator = f"/html[{' and '.join(tests[:MAX_TESTS])}]"
    return locator if tests and len(locator) <= MAX_LENGTH else None


def _filled(selector: Selector) -> str | None:
    path = css2xpath(selector.css) if selector.css else selector.xpath or selector.in_
    is_a_path = path and path.startswith(("/", "(", ".", "descendant"))
    if not path or not is_a_path or any(name in path for name in UNKNOWN_TO_BROWSERS):
        return None
    holds_a_value = "meta" in path or "img" in path  # Their value is an attribute, not text.
    return path if holds_a_value else f"({path})[normalize-space()]"
