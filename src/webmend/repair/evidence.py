"""This module gathers the pages on which a selector case is decided."""

from dataclasses import replace
from datetime import datetime
from itertools import chain

from webmend.crawl.fetcher import Fetcher
from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.history import baselines
from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.history.tables import Run, Visit
from webmend.learn.marks import Mark, marks
from webmend.learn.tasks import Example, Records, RefusedSelector
from webmend.page import Page
from webmend.project import Family, Project
from webmend.repair.designs import groupings
from webmend.repair.gate.reading import Reading
from webmend.repair.guards import marks_only_on
from webmend.repair.health.failures import FAILED_CHECKS
from webmend.repair.known_good import known_good
from webmend.repair.results import RepairEvidence
from webmend.repair.run_data import FamilyRunData
from webmend.repair.spiders.evidence import CallbackEvidence, gather_calls

FAILING_PAGES = 10
SURVEYED_PAGES, DESIGN_PAGES = 30, 4  # further failing pages to look at, and to keep for a design
OTHER_PAGES = 16
REFETCHED_PAGES = 3
FIRST_FAILURE = """
    SELECT min(time) AS time FROM visits
    WHERE site = $1 AND family = $2 AND time > $3 AND json_array_length(problems) > 0
      AND time > (SELECT coalesce(max(time), $3) FROM health WHERE site = $1 AND baseline)
"""


def gather(project: Project, case: Case, *, online: bool = False) -> RepairEvidence:
    """Gather a case's pages. If online, refetch known-good URLs that the failing crawl missed."""
    family = Family(project, case.site, case.family)
    run_data, baseline = FamilyRunData(family, case.runs[-1]), baseline_of(project, case)
    if family.is_watched:
        callback = gather_callback(project, case)
        parts = (found for found in map(callback.of_part, callback.parts) if found.targets)
        if not (first := next(parts, None)):
            problem = f"no selector of {family} was found to be broken"
            raise UsageError(problem, f"see `webmend review show {case.id}`")
        return first
    current = Extractor.of(family, case.alarms[0].version)
    examples = known_good(family, baseline)
    known_urls = list(dict.fromkeys(example.page.url for example in examples))

    flagged = {url for alarm in case.alarms for url in alarm.urls}
    stored = [
        v
        for v in run_data.visits.values()
        if v.page or (v.url in flagged and run_data.store.has(v))
    ]
    visits = sorted(stored, key=lambda visit: visit.url not in known_urls)
    flagged |= {v.url for v in visits if v.stable_passed is False or v.canary_passed is False}
    broken = [visit for visit in visits if visit.url in flagged or visit.problems]
    failing = _failing_pages(run_data, _varied(broken), examples)
    passing = [visit for visit in visits if visit not in broken and visit.canary is None]
    others = run_data.pages(passing[:OTHER_PAGES])
    if online:
        missed = [url for url in known_urls if url not in run_data.visits]
        others += _refetch(project, case.site, missed[:REFETCHED_PAGES])

    broke_at = _first_failure(family, examples)
    changed, unchanged = _split_by_design(others, failing, examples, current)
    if examples and all(alarm.rule == FAILED_CHECKS for alarm in case.alarms):
        readings = [Reading(current, page) for page in unchanged]
        examples += [Example(r.page, r.records, r.extraction.links) for r in readings]
    reasons = {
        target: "; ".join(dict.fromkeys(a.detail for a in case.alarms if a.target == target))
        for target in case.targets
    }
    pages, earlier = [*failing, *changed], delivered_records(baseline)
    return RepairEvidence(
        current, case.targets, examples, pages, _refusals(case), broke_at, reasons, earlier
    )


def gather_callback(project: Project, case: Case) -> CallbackEvidence:
    failing = FamilyRunData(Family(project, case.site, case.family), case.runs[-1])
    evidence = gather_calls(failing, baseline_of(project, case), case.alarms)
    return replace(evidence, refusals=_refusals(case))


def _refusals(case: Case) -> list[RefusedSelector]:
    """Of several selectors that were turned down together, any but one may have been right."""
    return [
        RefusedSelector(target, selector, past.reason)
        for past in case.turned_down
        if len(past.selectors) == 1
        for target, selector in past.selectors.items()
    ]


def baseline_of(project: Project, case: Case, name: str = "") -> FamilyRunData | None:
    """Return the baseline that a case's run has, for its own family or for another."""
    [run] = Ledger(project.state).rows(Run, "run = ?", case.runs[-1])
    family = Family(project, case.site, name or case.family)
    baseline = baselines.baseline_of(family, run.started, arguments=run.arguments)
    return FamilyRunData(family, baseline.run) if baseline else None


def delivered_records(baseline: FamilyRunData | None) -> Records:
    records: Records = {}
    for item in baseline.items if baseline else ():
        if item["state"] == "delivered":
            records.setdefault(item["url"], []).append(item["record"])
    return records


def _failing_pages(
    run_data: FamilyRunData, visits: list[Visit], examples: list[Example]
) -> list[Page]:
    """Take the first failing pages, and more if a later part of the crawl has another design."""
    pages, rest = run_data.pages(visits[:FAILING_PAGES]), visits[FAILING_PAGES:]
    surveyed = [*pages, *run_data.pages(rest[:: 1 + len(rest) // SURVEYED_PAGES])]
    for grouping in groupings(surveyed, surveyed, [example.page for example in examples]):
        pages += [page for design in grouping for page in design[:DESIGN_PAGES]]
    return list(dict.fromkeys(pages))


def _varied(visits: list[Visit]) -> list[Visit]:
    """Reorder the visits so that the first of each kind of failure comes in front."""
    first: dict[object, Visit] = {}
    for visit in visits:
        faults = frozenset((p["field"], p["check"]) for p in visit.problems or ())
        first.setdefault((faults, visit.canary_passed), visit)
    return [*first.values(), *(visit for visit in visits if visit not in first.values())]


def _first_failure(family: Family, examples: list[Example]) -> datetime | None:
    """Return when a page first failed after the last healthy run and known-good page."""
    last_good = max(filter(None, (example.page.fetched_at for example in examples)), default=None)
    [row] = Ledger(family.project.state).query(FIRST_FAILURE, family.site, family.name, last_good)
    first: datetime | None = row["time"]
    return first


def _refetch(project: Project, site: str, urls: list[str]) -> list[Page]:
    if not urls or site not in project.site_names():
        return []
    with Fetcher(project, site, repeats=True) as fetcher:
        results = fetcher.fetch_all(urls)
    return [r.valid_page.scrubbed() for r in results if r.valid_page]


def _split_by_design(
    pages: list[Page], failing: list[Page], examples: list[Example], current: Extractor
) -> tuple[list[Page], list[Page]]:
    """Split pages that raised no alarm into those built the new way and those built the old way.

    A sold-out page of a new design may pass by luck, while half of an A/B test rightly passes.
    """
    if not failing or not examples:
        return pages, []
    old = [example.page for example in examples]
    designs = [failing, *chain.from_iterable(groupings(failing, failing, old))]
    sides = [(marks_only_on(design, old), marks_only_on(old, design)) for design in designs]

    def is_changed(page: Page) -> bool:
        is_new = any(
            _share(only_new, page) > _share(only_old, page) for only_new, only_old in sides
        )
        return is_new or bool(current(page).problems)

    changed = list(filter(is_changed, pages))
    return changed, [page for page in pages if page not in changed]


def _share(wanted: set[Mark], page: Page) -> float:
    return len(wanted & marks(page).keys()) / len(wanted) if wanted else 0
