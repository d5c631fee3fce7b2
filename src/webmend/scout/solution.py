"""This module tests one source fully: a route to its pages, the gate, and a trial crawl."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from webmend.crawl.run import crawl
from webmend.history.tables import Run
from webmend.page import Page
from webmend.project import Family, yamlfile
from webmend.repair.health import alarms_of, judge
from webmend.repair.results import Verdict
from webmend.repair.run_data import FamilyRunData
from webmend.review.scratch import failures_with, overlaid
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.explorer import Explorer
from webmend.scout.paths.plan import CrawlPlan
from webmend.scout.paths.route import find_route
from webmend.scout.settling import settle, with_key
from webmend.scout.site_draft import SiteDraft
from webmend.scout.source import Source

PAGES, PAGES_IN_BROWSER = 120, 12
HEAD_START = 4  # So many record pages start a short crawl, or it might end among the listings.
ATTEMPTS = 2  # Like any proposal, a source gets one revision.


@dataclass(frozen=True)
class TrialCrawl:
    run: Run
    records: list[dict[str, Any]]
    unseen: int  # pages with records that were not learnt from
    faults: list[str]
    failing: list[Page]
    doubted: list[str]  # fields with an alarm, which may have no failing page


def try_out(
    investigation: Investigation, source: Source, plan: CrawlPlan, site_draft: SiteDraft
) -> TrialCrawl:
    budget, name = investigation.visitor.budget, investigation.assignment.site
    budget.spend(1)
    is_slow = bool(site_draft.parts[0].strategy.engines)
    limit = min(PAGES_IN_BROWSER if is_slow else PAGES, budget.pages - budget.used + 1)
    learnt = {page.url for page in site_draft.parts[0].fixture_pages}
    site, files = site_draft.site, site_draft.files()
    if sum(len(part.plan.urls) for part in site_draft.parts) > limit:
        unlearnt = sorted(plan.records.urls - learnt)
        fresh = [url for url in unlearnt if site.family_of(url) == investigation.family.name]
        site = site.model_copy(update={"start_urls": [*site.start_urls, *fresh[:HEAD_START]]})
    files[f"spiders/{name}.yaml"] = yamlfile.dump(site)
    with overlaid(investigation.project, name, files) as copy:
        seconds, real = max(budget.seconds_left, 1), investigation.project
        run = crawl(
            copy,
            name,
            max_pages=limit,
            max_seconds=seconds,
            trial_for=real,
            guard=investigation.assignment.guard,
        )
        budget.used += run.pages + run.failed - 1
        run_data = FamilyRunData(Family(copy, name, investigation.family.name), run.run)
        records = [item["record"] for item in run_data.items]
        alarms = alarms_of(judge(copy, run))
        faults = [*map(str, alarms), *_shortfalls(run, records, source, plan)]
        failing = run_data.pages(visit for visit in run_data.kept if visit.problems)
        unseen = sum(url not in learnt for url, visit in run_data.visits.items() if visit.records)
    doubted = [
        name for name in investigation.schema.fields if any(a.target == name for a in alarms)
    ]
    return TrialCrawl(run, records, unseen, faults, failing, doubted)


def _shortfalls(
    run: Run, records: list[dict[str, Any]], source: Source, plan: CrawlPlan
) -> list[str]:
    """List what the crawl missed. Only a complete crawl has to find all the known records."""
    if not run.records:
        return [f"it gave no record ({run.state}: {run.reason})"]
    if run.state != "complete":
        return [] if run.state == "limit" else [f"it ended as {run.state}: {run.reason}"]
    fields = source.extractor.schema.fields
    known = [values for example in source.known_good for values in example.records]
    reached = (
        all(fields[name].kind.same(record[name], value) for name, value in values.items())
        for values in known
        for record in records
    )
    if known and not any(reached):
        return ["no link and no sitemap leads to any of the examples"]
    if len(records) < len(plan.found) / 2:
        return [f"it gave {len(records)} of the {len(plan.found)} records that were seen"]
    return []


@dataclass(frozen=True)
class Solution:
    """This is a source and its crawl plan, which have passed the gate and a trial crawl."""

    source: Source
    plan: CrawlPlan
    site_draft: SiteDraft
    verdict: Verdict
    trial: TrialCrawl


def try_source(explorer: Explorer, source: Source) -> Solution:
    investigation = explorer.investigation
    plan, note = find_route(investigation, explorer, source), investigation.log.note
    if not plan.found:
        raise DeadEndError(f"no link and no sitemap leads from {plan.start_urls[0]} to a record")
    if len(plan.left_out) > len(plan.found):
        raise DeadEndError(
            f"most pages like the example cannot be read, such as {plan.left_out[0]}"
        )
    note("survey", f"{len(plan.survey.visited)} pages lead to {len(plan.found)} records")
    plan = _with_pages(plan, _to_learn_from(source, plan.records.pages))
    doubted: list[str] = []
    for _ in range(ATTEMPTS):
        source, verdict = settle(investigation, source, plan.records.pages, doubted)
        site_draft = _replayed_draft(explorer, source, plan)
        trial = try_out(investigation, source, plan, site_draft)
        counts = f"{trial.run.records} records from {trial.run.pages} pages"
        note("trial crawl", "; ".join(trial.faults) or counts, passed=not trial.faults)
        if not trial.faults:
            if keyed := with_key(source, trial.records):
                with suppress(DeadEndError):
                    source, site_draft = keyed, _replayed_draft(explorer, keyed, plan)
            return Solution(source, plan, site_draft, verdict, trial)
        if not (trial.failing or trial.doubted):
            break
        doubted = trial.doubted
        plan = _with_pages(plan, [*trial.failing, *plan.records.pages])
    raise DeadEndError(f"it fails its trial crawl: {trial.faults[0]}")


def _replayed_draft(explorer: Explorer, source: Source, plan: CrawlPlan) -> SiteDraft:
    """Draft the site's files, or raise DeadEndError if they fail their replay."""
    investigation = explorer.investigation
    site_draft = SiteDraft.of(investigation, source, plan, explorer.sitemaps[0])
    project, site = investigation.project, investigation.assignment.site
    if failures := failures_with(project, site, site_draft.files()):
        raise DeadEndError(f"its files fail their replay: {failures[0]}")
    return site_draft


def _to_learn_from(source: Source, pages: list[Page]) -> list[Page]:
    """Hold back every third passing page, so that even a small site has some left to test on."""
    passing = [page for page in pages if not source.extractor(page).problems]
    return [page for page in pages if page not in passing[2::3]]


def _with_pages(plan: CrawlPlan, pages: list[Page]) -> CrawlPlan:
    return replace(plan, records=replace(plan.records, pages=pages))
