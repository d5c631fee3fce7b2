"""A family's records at some moment: the last good values of each one that is not gone."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from webmend.history.datasets.entries import Entries, Entry, Origin, RecordKey, is_blank
from webmend.history.datasets.runs import Runs

Trust = Literal["good", "suspect", "quarantined"]

# Only the latest sighting of each kind leaves the database, however many runs there have been.
SIGHTINGS = """
    WITH latest AS (
        SELECT run, attempt, url, position, version, time, record, CASE
            WHEN state = 'quarantined' THEN 'quarantined'
            WHEN version IN $1::BIGINT[] THEN 'suspect'
            WHEN state = 'delivered' AND run IN (SELECT unnest($2::VARCHAR[])) THEN 'suspect'
            ELSE 'good' END AS trust,
            json_extract_string(record, $3::VARCHAR[]) AS parts
        FROM items
        WHERE site = $4 AND family = $5 AND time <= $6 AND CASE
            WHEN state = 'recovered' THEN coalesce(recovered, time) <= $6
            ELSE run IN (SELECT unnest($7::VARCHAR[])) END
        QUALIFY row_number() OVER (
            PARTITION BY url, trust, parts, if(list_count(parts) < len(parts), position, 0)
            ORDER BY time DESC, state DESC, position
        ) = 1
    )
    SELECT latest.* EXCLUDE (parts), coalesce(asked.url, latest.url) AS asked
    FROM latest LEFT JOIN (SELECT attempt, url FROM attempts WHERE site = $4) AS asked
    USING (attempt) ORDER BY latest.url, position
"""


@dataclass(frozen=True, slots=True)
class Observation:
    run: str
    attempt: str
    url: str
    asked: str  # the URL before any redirect
    position: int
    version: int
    time: datetime
    record: dict[str, Any]
    trust: Trust


def current(runs: Runs, family: str, key: RecordKey, withdrawn: Collection[int]) -> Entries:
    """A record with no key is known by its place: its page, and its row there."""
    records: dict[Hashable, list[Observation]] = defaultdict(list)
    for seen in _sightings(runs, family, key, withdrawn):
        records[key.of(seen.record) or (None, runs.site, family, seen.url, seen.position)].append(
            seen
        )
    entries = {identity: _entry(runs, family, seen) for identity, seen in records.items()}
    return {identity: entry for identity, entry in entries.items() if entry}


def _sightings(
    runs: Runs, family: str, key: RecordKey, withdrawn: Collection[int]
) -> list[Observation]:
    names = key.names or ["_meta"]  # which no record holds, so that every key is incomplete
    pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
    facts = (list(withdrawn), runs.doubted(family), pointers, runs.site, family, runs.moment)
    return [Observation(**row) for row in runs.ledger.query(SIGHTINGS, *facts, list(runs.ended))]


def _entry(runs: Runs, family: str, sightings: list[Observation]) -> Entry | None:
    def when(seen: Observation) -> datetime:
        return runs.started.get(seen.run, seen.time)

    def merit(seen: Observation) -> tuple[bool, datetime, int]:
        return seen.trust == "good", when(seen), sum(not is_blank(v) for v in seen.record.values())

    last = max(sightings, key=when)
    best = max((s for s in sightings if s.trust != "quarantined"), key=merit, default=None)
    if not best or _is_gone(runs, last, when(last)):
        return None
    looked = [when(last), *(runs.tried.get(url) for url in (best.url, best.asked))]
    looked.append(runs.last_crawl.started if runs.last_crawl else None)
    origin = Origin(
        url=best.url,
        family=family,
        version=best.version,
        site=runs.site,
        run=best.run,
        attempt=best.attempt,
        fetched_at=best.time,
        stale=any(time > when(best) for time in looked if time),
        suspect=best.trust != "good",
    )
    return Entry(best.record, origin)


def _is_gone(runs: Runs, last: Observation, when: datetime) -> bool:
    urls, census = {last.url, last.asked}, runs.census
    if census and census.started > when:
        outcomes = {runs.troubles[census.run].get(url, "not_found") for url in urls}
        return outcomes == {"not_found"}  # or not linked; any other trouble excuses its absence
    return any(runs.removed.get(url, when) > when for url in urls)
