"""A trial crawls a site with drafted files, in a scratch copy of the project."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from webmend.crawl.run import crawl
from webmend.history.cases import Alarm
from webmend.history.tables import Run
from webmend.page import Page
from webmend.project import Project, yamlfile
from webmend.repair.health import alarms_of, judge
from webmend.repair.run_data import FamilyRunData
from webmend.review.scratch import overlaid
from webmend.scout.inputs.assignment import Assignment
from webmend.skills import FetchBudget

PAGES, BRIEF_PAGES = 120, 12


@dataclass(frozen=True)
class TrialCrawl:
    run: Run
    alarms: list[Alarm]
    # These are by family.
    records: dict[str, list[dict[str, Any]]]
    with_records: dict[str, set[str]]  # the URLs of the pages
    passing: dict[str, list[Page]]
    failing: dict[str, list[Page]]

    @property
    def is_whole(self) -> bool:
        return self.run.state == "complete"

    @property
    def faults(self) -> list[str]:
        faults, run = list(map(str, self.alarms)), self.run
        if not run.records:
            return [*faults, f"it gave no record ({run.state}: {run.reason})"]
        is_cut = run.state not in ("complete", "limit")
        return faults + [f"it ended as {run.state}: {run.reason}"] * is_cut


def page_limit(budget: FetchBudget, *, is_brief: bool, trials: int = 1) -> int:
    """Share what is left of the budget among the trials that are still to come."""
    return max(min(BRIEF_PAGES if is_brief else PAGES, (budget.pages - budget.used) // trials), 1)


def try_out(
    project: Project,
    assignment: Assignment,
    files: Mapping[str, bytes],
    budget: FetchBudget,
    limit: int,
    head_start: Sequence[str] = (),
) -> TrialCrawl:
    """Crawl with these files. `head_start` has further start URLs, for a trial that is short."""
    budget.spend(1)
    name = assignment.site
    with overlaid(project, name, files) as copy:
        site, output = copy.site(name), copy.root / "trial.jsonl"
        # A start URL is filled in from the environment, which a site's own link must never be.
        plain = [url for url in head_start if "{" not in url]
        starts = {"start_urls": list(dict.fromkeys([*site.start_urls, *plain]))}
        copy.site_path(name).write_bytes(yamlfile.dump(site.model_copy(update=starts)))
        run = crawl(
            copy,
            name,
            output=output,
            max_pages=limit,
            max_seconds=max(budget.seconds_left, 1),
            trial_for=project,
            guard=assignment.guard,
        )
        budget.used += run.pages + run.failed - 1
        lines = output.read_bytes().splitlines() if output.exists() else []
        records = list(map(json.loads, lines))
        families = {f.name: FamilyRunData(f, run.run) for f in copy.families(name)}
        return TrialCrawl(
            run,
            alarms_of(judge(copy, run)),
            {
                family: [_without_meta(one) for one in records if one["_meta"]["family"] == family]
                for family in families
            },
            {n: {u for u, v in data.visits.items() if v.records} for n, data in families.items()},
            {n: data.passing_pages() for n, data in families.items()},
            {n: data.pages(v for v in data.kept if v.problems) for n, data in families.items()},
        )


def _without_meta(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name != "_meta"}
