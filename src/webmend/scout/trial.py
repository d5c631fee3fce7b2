"""The last test: a real crawl with the drafted files, in a scratch copy of the project."""

from dataclasses import dataclass
from typing import Any

from webmend.crawl.run import crawl
from webmend.history.tables import Run
from webmend.page import Page
from webmend.project import Family, yamlfile
from webmend.repair.health import alarms_of, judge
from webmend.repair.run_data import FamilyRunData
from webmend.review.scratch import overlaid
from webmend.scout.investigation import Investigation
from webmend.scout.paths.plan import CrawlPlan
from webmend.scout.site_draft import SiteDraft
from webmend.scout.source import Source

PAGES, PAGES_IN_BROWSER = 120, 12
HEAD_START = 4  # record pages, so that a short crawl does not end among the listings


@dataclass(frozen=True)
class TrialCrawl:
    run: Run
    records: list[dict[str, Any]]
    unseen: int  # pages with records, from which nothing was learnt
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
    if sum(len(part.region.urls) for part in site_draft.parts) > limit:
        fresh = [
            url
            for url in sorted(plan.records.urls - learnt)
            if site.family_of(url) == investigation.family.name
        ]
        site = site.model_copy(update={"start_urls": [*site.start_urls, *fresh[:HEAD_START]]})
    with overlaid(
        investigation.project, name, files | {f"spiders/{name}.yaml": yamlfile.dump(site)}
    ) as copy:
        run = crawl(copy, name, max_pages=limit, max_seconds=max(budget.seconds_left, 1))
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
    """Only a crawl that ran to its end can be held to all that is known to be there."""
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
