"""The last test: a real crawl with the drafted files, in a scratch copy of the project."""

from dataclasses import dataclass
from typing import Any

from webmend.crawl.run import crawl
from webmend.extract import Page
from webmend.extract.values import same
from webmend.history.tables import Run
from webmend.project import Family, yamlfile
from webmend.repair.harvest import Harvest
from webmend.repair.health import alarms_of, judge
from webmend.review.trial import overlaid
from webmend.scout.blueprint import Blueprint
from webmend.scout.investigation import Investigation
from webmend.scout.paths.chart import Chart
from webmend.scout.source import Source

PAGES, PAGES_IN_BROWSER = 120, 12
HEAD_START = 4  # record pages, so that a short crawl does not end among the listings


@dataclass(frozen=True)
class Trial:
    run: Run
    records: list[dict[str, Any]]
    unseen: int  # pages with records, from which nothing was learnt
    faults: list[str]
    failing: list[Page]
    doubted: list[str]  # fields with an alarm, which may have no failing page


def try_out(inquiry: Investigation, source: Source, chart: Chart, blueprint: Blueprint) -> Trial:
    budget, name = inquiry.visitor.budget, inquiry.assignment.site
    budget.spend(1)
    is_slow = bool(blueprint.parts[0].strategy.engines)
    limit = min(PAGES_IN_BROWSER if is_slow else PAGES, budget.pages - budget.used + 1)
    learnt = {page.url for page in blueprint.parts[0].fixture_pages}
    site, files = blueprint.site, blueprint.files()
    if sum(len(part.region.urls) for part in blueprint.parts) > limit:
        fresh = [
            url
            for url in sorted(chart.records.urls - learnt)
            if site.family_of(url) == inquiry.family.name
        ]
        site = site.model_copy(update={"start_urls": [*site.start_urls, *fresh[:HEAD_START]]})
    with overlaid(
        inquiry.project, name, files | {f"spiders/{name}.yaml": yamlfile.dump(site)}
    ) as copy:
        run = crawl(copy, name, max_pages=limit, max_seconds=max(budget.seconds_left, 1))
        budget.used += run.pages + run.failed - 1
        harvest = Harvest(Family(copy, name, inquiry.family.name), run.run)
        records = [item["record"] for item in harvest.items]
        alarms = alarms_of(judge(copy, run))
        faults = [*map(str, alarms), *_shortfalls(run, records, source, chart)]
        failing = harvest.pages(visit for visit in harvest.kept if visit.problems)
        unseen = sum(url not in learnt for url, visit in harvest.visits.items() if visit.records)
    doubted = [name for name in inquiry.schema.fields if any(a.target == name for a in alarms)]
    return Trial(run, records, unseen, faults, failing, doubted)


def _shortfalls(run: Run, records: list[dict[str, Any]], source: Source, chart: Chart) -> list[str]:
    """Only a crawl that ran to its end can be held to all that is known to be there."""
    if not run.records:
        return [f"it gave no record ({run.state}: {run.reason})"]
    if run.state != "complete":
        return [] if run.state == "limit" else [f"it ended as {run.state}: {run.reason}"]
    fields = source.extractor.schema.fields
    known = [values for example in source.known_good for values in example.records]
    reached = (
        all(same(record[name], value, fields[name].type) for name, value in values.items())
        for values in known
        for record in records
    )
    if known and not any(reached):
        return ["no link and no sitemap leads to any of the examples"]
    if len(records) < len(chart.found) / 2:
        return [f"it gave {len(records)} of the {len(chart.found)} records that were seen"]
    return []
