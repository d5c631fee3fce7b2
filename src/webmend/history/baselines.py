"""A family's baseline is the last complete crawl that was healthy, or whose alarms were false."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.extract.fingerprints import (
    Fingerprint,
    UsualFingerprints,
    fingerprints,
    layout_key,
    reading_of,
)
from webmend.history.ledger import Ledger
from webmend.history.suspects import IS_DISMISSED
from webmend.history.tables import Run
from webmend.project import Family
from webmend.project.selectors import Layout

# One quiet week shows few of a site's labels and units, so this many baselines are remembered.
REMEMBERED = 10
BASELINES = f"""site = $1 AND mode = 'crawl' AND state = 'complete' AND started <= $2 AND run != $3
    AND run IN (SELECT run FROM health WHERE baseline OR {IS_DISMISSED.format(family="$4")})"""
DISMISSED = f"SELECT run FROM health WHERE {IS_DISMISSED.format(family='$1')}"
# Records in doubt count only once a person has said that they are right.
FINGERPRINTS = f"""
    SELECT run, layout_key, fingerprints::VARCHAR AS found, count(*) AS records FROM items
    WHERE family = $1 AND run IN $2::VARCHAR[] AND state = 'delivered' AND layout_key IS NOT NULL
        AND (doubts IS NULL OR run IN ({DISMISSED}))
    GROUP BY ALL
"""


def baseline_of(family: Family, moment: datetime, other_than: str = "") -> Run | None:
    """Return the family's baseline among the judged runs that had started by some moment."""
    return next(iter(_baselines(family, moment, other_than)), None)


def _baselines(family: Family, moment: datetime, other_than: str = "") -> list[Run]:
    facts = (family.site, moment, other_than, family.name)
    runs = Ledger(family.project.state).rows(Run, BASELINES, *facts)
    return sorted(runs, key=lambda run: run.started, reverse=True)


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
    runs = [run.run for run in _baselines(family, baseline.started)[:REMEMBERED]]
    if len(runs) > 1:
        # A dismissal says that the site has changed, so what came before it no longer counts.
        dismissed = {row["run"] for row in ledger.query(DISMISSED, family.name)}
        runs = runs[: next((age + 1 for age, run in enumerate(runs) if run in dismissed), None)]
    rows = ledger.query(FINGERPRINTS, family.name, runs)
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
            for name in unplaced[index] & record.keys():
                layouts[index][0].add(name, record[name])
            for name in unitless[index] & record.keys():
                layouts[index][0].add_unit(name, record[name])
