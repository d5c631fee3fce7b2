"""One source, taken all the way: a route to its pages, the gate, and a trial crawl."""

from dataclasses import dataclass, replace

from webmend.extract import Page
from webmend.repair.mending import Verdict
from webmend.review.trial import failures_with
from webmend.scout.blueprint import Blueprint
from webmend.scout.fields.keys import with_key
from webmend.scout.fields.settling import settle
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.paths.chart import Chart
from webmend.scout.paths.explorer import Explorer
from webmend.scout.paths.route import find_route
from webmend.scout.source import Source
from webmend.scout.trial import Trial, try_out

ATTEMPTS = 2  # one revision, as for any proposal


@dataclass(frozen=True)
class Approach:
    """It has passed."""

    source: Source
    chart: Chart
    blueprint: Blueprint
    verdict: Verdict
    trial: Trial


def pursue(inquiry: Investigation, explorer: Explorer, source: Source) -> Approach:
    chart, note = find_route(inquiry, explorer, source), inquiry.notebook.note
    if not chart.found:
        raise DeadEndError(f"no link and no sitemap leads from {chart.start_urls[0]} to a record")
    if len(chart.left_out) > len(chart.found):
        raise DeadEndError(
            f"most pages like the example cannot be read, such as {chart.left_out[0]}"
        )
    note("survey", f"{len(chart.survey.stops)} pages lead to {len(chart.found)} records")
    chart = _with_pages(chart, _to_learn_from(source, chart.records.pages))
    doubted: list[str] = []
    for _ in range(ATTEMPTS):
        source, verdict = settle(inquiry, source, chart.records.pages, doubted)
        blueprint = Blueprint.of(inquiry, source, chart, explorer.sitemaps[0])
        if failures := failures_with(inquiry.project, inquiry.assignment.site, blueprint.files()):
            raise DeadEndError(f"its files fail their replay: {failures[0]}")
        trial = try_out(inquiry, source, chart, blueprint)
        outcome = (
            "; ".join(trial.faults) or f"{trial.run.records} records from {trial.run.pages} pages"
        )
        note("trial crawl", outcome, passed=not trial.faults)
        if not trial.faults:
            return _keyed(inquiry, explorer, Approach(source, chart, blueprint, verdict, trial))
        if not (trial.failing or trial.doubted):
            break
        doubted = trial.doubted
        chart = _with_pages(chart, [*trial.failing, *chart.records.pages])
    raise DeadEndError(f"it fails its trial crawl: {trial.faults[0]}")


def _keyed(inquiry: Investigation, explorer: Explorer, approach: Approach) -> Approach:
    if not (source := with_key(approach.source, approach.trial.records)):
        return approach
    blueprint = Blueprint.of(inquiry, source, approach.chart, explorer.sitemaps[0])
    if failures_with(inquiry.project, inquiry.assignment.site, blueprint.files()):
        return approach
    return replace(approach, source=source, blueprint=blueprint)


def _to_learn_from(source: Source, pages: list[Page]) -> list[Page]:
    """Every third page that passes is held back, so that even a small site has some to try out."""
    passing = [page for page in pages if not source.extractor(page).problems]
    return [page for page in pages if page not in passing[2::3]]


def _with_pages(chart: Chart, pages: list[Page]) -> Chart:
    return replace(chart, records=replace(chart.records, pages=pages))
