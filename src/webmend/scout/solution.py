"""One source, taken all the way: a route to its pages, the gate, and a trial crawl."""

from dataclasses import dataclass, replace

from webmend.page import Page
from webmend.repair.results import Verdict
from webmend.review.scratch import failures_with
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.explorer import Explorer
from webmend.scout.paths.plan import CrawlPlan
from webmend.scout.paths.route import find_route
from webmend.scout.settling import settle, with_key
from webmend.scout.site_draft import SiteDraft
from webmend.scout.source import Source
from webmend.scout.trial import TrialCrawl, try_out

ATTEMPTS = 2  # one revision, as for any proposal


@dataclass(frozen=True)
class Solution:
    """It has passed."""

    source: Source
    plan: CrawlPlan
    site_draft: SiteDraft
    verdict: Verdict
    trial: TrialCrawl


def try_source(investigation: Investigation, explorer: Explorer, source: Source) -> Solution:
    plan, note = find_route(investigation, explorer, source), investigation.log.note
    if not plan.found:
        raise DeadEndError(f"no link and no sitemap leads from {plan.start_urls[0]} to a record")
    if len(plan.left_out) > len(plan.found):
        raise DeadEndError(
            f"most pages like the example cannot be read, such as {plan.left_out[0]}"
        )
    note("survey", f"{len(plan.survey.stops)} pages lead to {len(plan.found)} records")
    plan = _with_pages(plan, _to_learn_from(source, plan.records.pages))
    doubted: list[str] = []
    for _ in range(ATTEMPTS):
        source, verdict = settle(investigation, source, plan.records.pages, doubted)
        site_draft = SiteDraft.of(investigation, source, plan, explorer.sitemaps[0])
        if failures := failures_with(
            investigation.project, investigation.assignment.site, site_draft.files()
        ):
            raise DeadEndError(f"its files fail their replay: {failures[0]}")
        trial = try_out(investigation, source, plan, site_draft)
        outcome = (
            "; ".join(trial.faults) or f"{trial.run.records} records from {trial.run.pages} pages"
        )
        note("trial crawl", outcome, passed=not trial.faults)
        if not trial.faults:
            return _keyed(
                investigation, explorer, Solution(source, plan, site_draft, verdict, trial)
            )
        if not (trial.failing or trial.doubted):
            break
        doubted = trial.doubted
        plan = _with_pages(plan, [*trial.failing, *plan.records.pages])
    raise DeadEndError(f"it fails its trial crawl: {trial.faults[0]}")


def _keyed(investigation: Investigation, explorer: Explorer, solution: Solution) -> Solution:
    if not (source := with_key(solution.source, solution.trial.records)):
        return solution
    site_draft = SiteDraft.of(investigation, source, solution.plan, explorer.sitemaps[0])
    if failures_with(investigation.project, investigation.assignment.site, site_draft.files()):
        return solution
    return replace(solution, source=source, site_draft=site_draft)


def _to_learn_from(source: Source, pages: list[Page]) -> list[Page]:
    """Every third page that passes is held back, so that even a small site has some to try out."""
    passing = [page for page in pages if not source.extractor(page).problems]
    return [page for page in pages if page not in passing[2::3]]


def _with_pages(plan: CrawlPlan, pages: list[Page]) -> CrawlPlan:
    return replace(plan, records=replace(plan.records, pages=pages))
