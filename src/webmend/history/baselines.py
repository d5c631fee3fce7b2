"""A family's baseline is the last complete crawl that was healthy, or whose alarms were false."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.extract.fingerprints import (
    INSIDE,
    Fingerprint,
    UsualFingerprints,
    fingerprints,
    layout_key,
    reading_of,
)
from webmend.history.ledger import Ledger
from webmend.history.suspects import IS_DISMISSED
from webmend.history.tables import Json, Run
from webmend.project import Family
from webmend.project.selectors import Layout

# One quiet week shows few of a site's labels and units, so this many baselines are remembered.
REMEMBERED = 10
BASELINES = f"""site = $1 AND mode = 'crawl' AND state = 'complete' AND started <= $2 AND run != $3
    AND coalesce(cached, 0) = 0
    AND run IN (SELECT run FROM health WHERE baseline OR {IS_DISMISSED.format(family="$4")})"""
DISMISSED = f"SELECT run FROM health WHERE {IS_DISMISSED.format(family='$1')}"
LISTS_SOMETHING = "(records + quarantined > 0 OR list_sum((links ->> '$.*')::INTEGER[]) > 0)"
FILLED = f"""SELECT DISTINCT run FROM visits
    WHERE family = $1 AND run IN $2::VARCHAR[] AND {LISTS_SOMETHING}"""
# Records in doubt count only once a person has said that they are right.
FINGERPRINTS = f"""
    SELECT run, layout_key, fingerprints::VARCHAR AS found, count(*) AS records FROM items
    WHERE family = $1 AND run IN $2::VARCHAR[] AND state = 'delivered' AND layout_key IS NOT NULL
        AND (doubts IS NULL OR run IN ({DISMISSED}))
    GROUP BY ALL
"""


def baseline_for(family: Family, run: Run) -> Run | None:
    return baseline_of(family, run.started, run.run, run.arguments)


def baseline_of(
    family: Family, moment: datetime, other_than: str = "", arguments: Json = None
) -> Run | None:
    """Return the family's baseline among the judged runs that had started by some moment.

    One with these arguments is preferred while its pages are kept, back to the last dismissal.
    """
    runs = _baselines(family, moment, other_than)
    if arguments:
        days = family.project.policy().retention
        oldest = moment - timedelta(min(days.page_days, days.history_days))
        recent = _since_dismissal(family, [run for run in runs if run.started > oldest])
        runs = [run for run in recent if run.arguments == arguments] or runs
    return next(iter(runs), None)


def dismissed_as_empty(family: Family) -> str | None:
    """Return the latest run whose pages show, on a person's word, how an empty window looks."""
    where = f"site = $2 AND run IN ({DISMISSED})"
    runs = Ledger(family.project.state).rows(Run, where, family.name, family.site)
    return next((run.run for run in reversed(runs) if run.is_empty_window), None)


def _baselines(family: Family, moment: datetime, other_than: str = "") -> list[Run]:
    """List them from the latest. A window with nothing of the family is only a last resort."""
    ledger, facts = Ledger(family.project.state), (family.site, moment, other_than, family.name)
    runs = sorted(ledger.rows(Run, BASELINES, *facts), key=lambda run: run.started, reverse=True)
    if not any(run.arguments for run in runs):
        return runs
    runs, dismissed = [run for run in runs if not run.is_empty_window], dismissed_as_empty(family)
    filled = {row["run"] for row in ledger.query(FILLED, family.name, [run.run for run in runs])}
    runs = [run for run in runs if run.run in filled or not run.arguments] or runs
    return runs or ledger.rows(Run, f"{BASELINES} AND run = $5", *facts, dismissed)


def _since_dismissal(family: Family, runs: list[Run]) -> list[Run]:
    """A dismissal says that the site has changed, so what came before it no longer counts."""
    if len(runs) < 2:
        return runs
    dismissed = {row["run"] for row in Ledger(family.project.state).query(DISMISSED, family.name)}
    return runs[: next((age + 1 for age, run in enumerate(runs) if run.run in dismissed), None)]


def usual_fingerprints(
    family: Family, baseline: Run | None, extractors: Sequence[Extractor]
) -> dict[str, UsualFingerprints]:
    """Count what each layout's selectors gave up to a baseline or, failing that, on the fixtures.

    A field keeps its history when other fields are repaired, and its unit when it is itself.
    """
    layouts = {layout_key(one): one for e in extractors for one in e.selectors.layouts}
    usual = {key: UsualFingerprints() for key in layouts}

    @cache
    def written() -> dict[str, Layout]:
        found: dict[str, Layout] = {}
        for version in family.selectors.versions():
            with suppress(UsageError):  # A canary that was merged broken has read no page.
                found |= {layout_key(one): one for one in family.selectors.load(version).layouts}
        return found

    for stored_key, name, found, weight in _stored(family, baseline) if baseline else ():
        then = reading_of(layouts.get(stored_key) or written().get(stored_key), name)
        for key, layout in layouts.items():
            now = reading_of(layout, name)
            if now == then:
                usual[key].add(name, found, weight)
            if now[1] and now[1].scale == (then[1].scale if then[1] else None):
                usual[key].add_unit(name, found)
    for extractor in extractors:
        _add_fixtures(family, extractor, usual)
    return usual


def _stored(family: Family, baseline: Run) -> Iterator[tuple[str, str, Fingerprint, float]]:
    """Yield the recent fingerprints, each with its layout, its field and a weight that fades."""
    ledger = Ledger(family.project.state)
    recent = _baselines(family, baseline.started)[:REMEMBERED]
    runs = [run.run for run in _since_dismissal(family, recent)]
    rows = ledger.spool(FINGERPRINTS, family.name, runs)
    filled = {row["run"] for row in rows}
    weights = {run: 0.5**age for age, run in enumerate(run for run in runs if run in filled)}
    for row in rows:
        for name, parts in json.loads(row["found"]).items():
            yield row["layout_key"], name, Fingerprint(*parts), row["records"] * weights[row["run"]]


def _add_fixtures(
    family: Family, extractor: Extractor, usual: dict[str, UsualFingerprints]
) -> None:
    """Fill in from the fixtures what no baseline says of a field."""
    layouts = [(usual[layout_key(one)], one.fields) for one in extractor.selectors.layouts]
    unplaced = [{name for name in names if not one.labels[name]} for one, names in layouts]
    unitless = [{name for name in names if not one.seen[name, "unit"]} for one, names in layouts]
    for fixture in family.fixtures() if any(unplaced) else ():
        page = fixture.page()
        if (extraction := extractor(page)).problems:
            continue
        index = extraction.layout or 0
        for record in fingerprints(extractor, page, extraction):
            for key, found in record.items():
                names = {key, key.partition(INSIDE)[0]}
                if names & unplaced[index]:
                    layouts[index][0].add(key, found)
                if names & unitless[index]:
                    layouts[index][0].add_unit(key, found)
