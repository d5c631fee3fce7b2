"""A family's baseline is the last complete crawl that was healthy, or whose alarms were false."""

import json
from collections import defaultdict
from datetime import datetime

from webmend.extract import Extractor
from webmend.extract.fingerprints import UsualFingerprints, fingerprints, layout_key
from webmend.history.ledger import Ledger
from webmend.history.suspects import IS_DISMISSED
from webmend.history.tables import Run
from webmend.page import Page
from webmend.project import Family

BASELINES = f"""site = $1 AND mode = 'crawl' AND state = 'complete' AND started <= $2 AND run != $3
    AND run IN (SELECT run FROM health WHERE baseline OR {IS_DISMISSED.format(family="$4")})"""
# Records in doubt count only once a person has said that they are right.
FINGERPRINTS = f"""
    SELECT layout_key, fingerprints::VARCHAR AS found, count(*) AS records FROM items
    WHERE run = $1 AND family = $2 AND state = 'delivered' AND layout_key IS NOT NULL AND (
        doubts IS NULL OR run IN (SELECT run FROM health WHERE {IS_DISMISSED.format(family="$2")})
    ) GROUP BY ALL
"""


def baseline_of(family: Family, moment: datetime, other_than: str = "") -> Run | None:
    """Return the family's baseline among the judged runs that had started by some moment."""
    facts = (family.site, moment, other_than, family.name)
    runs = Ledger(family.project.state).rows(Run, BASELINES, *facts)
    return max(runs, key=lambda run: run.started, default=None)


def usual_fingerprints(
    family: Family, baseline: Run | None, extractors: list[Extractor]
) -> dict[str, UsualFingerprints]:
    """Count the fingerprints of each layout in the baseline or, failing that, in the fixtures."""
    usual: dict[str, UsualFingerprints] = defaultdict(UsualFingerprints)
    ledger = Ledger(family.project.state)
    for row in ledger.query(FINGERPRINTS, baseline.run, family.name) if baseline else ():
        usual[row["layout_key"]].add(json.loads(row["found"]), row["records"])
    known = set(usual)
    for extractor in extractors:
        keys = list(map(layout_key, extractor.selectors.layouts))
        for fixture in [] if known.issuperset(keys) else family.fixtures():
            facts = fixture.recorded
            page = Page(facts.url, fixture.body, facts.content_type, facts.fetched_at)
            extraction = extractor(page)
            if not extraction.problems and (key := keys[extraction.layout or 0]) not in known:
                for found in fingerprints(extractor, page, extraction):
                    usual[key].add(found)
    return dict(usual)
