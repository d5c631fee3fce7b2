"""Work out from a site's runs which records were current at some moment, as was known then.

A record keeps its last good values until a run proves that it is gone.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeVar

from webmend.extract.results import FOLLOW
from webmend.history.datasets.entries import Entries, Entry, Origin, RecordKey, is_blank
from webmend.history.ledger import Ledger
from webmend.history.segments import reading
from webmend.history.tables import Health, Run

R = TypeVar("R", Run, Health)

# These pages gave no reliable record. One "hides" others if it may have had links or rows.
FAILURES = """
    WITH read AS (
        SELECT run, family, url, time, records + quarantined AS rows,
            coalesce(json_array_length(problems), 0) > 0 AS faulty,
            coalesce(list_sum((links ->> '$.*')::INTEGER[]), 0) AS leads
        FROM visits WHERE site = $1 AND time <= $2
    ), leaves AS (SELECT family FROM read GROUP BY ALL HAVING max(leads) = 0 AND max(rows) <= 1)
    SELECT run, url, 'faulty' AS outcome,
        leads = 0 AND coalesce(lag(leads) OVER (PARTITION BY url ORDER BY time), 0) > 0 AS hides
    FROM read QUALIFY faulty
    UNION ALL
    SELECT run, url, arg_max(outcome, time) AS last,
        last != 'not_found' AND family NOT IN (FROM leaves)
    FROM attempts WHERE site = $1 AND time <= $2 AND NOT trial
    GROUP BY run, url, family HAVING last != 'valid'
"""

Trust = Literal["good", "suspect", "quarantined"]

# The query returns only the latest observation of each kind, however many runs there have been.
OBSERVATIONS = """
    WITH latest AS (
        SELECT run, attempt, url, position, version, time, record, CASE
            WHEN state = 'quarantined' THEN 'quarantined'
            WHEN version IN $1::BIGINT[] THEN 'suspect'
            WHEN state = 'delivered' AND run IN (SELECT unnest($2::VARCHAR[])) THEN 'suspect'
            WHEN state = 'delivered' AND (attempt, position) IN (
                SELECT (attempt, position) FROM suspects
                WHERE site = $4 AND family = $5 AND time IN (SELECT unnest($8::TIMESTAMPTZ[]))
                    AND (rule = 'advert' OR run NOT IN (SELECT unnest($9::VARCHAR[])))
            ) THEN 'suspect'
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


def every_row(ledger: Ledger, table: type[R], where: str, value: str) -> list[R]:
    """Return the matching rows, oldest first, including those that later rows have replaced."""
    source = reading(ledger.segments.pattern(table))
    rows = ledger.query(f"SELECT * FROM {source} WHERE {where} = ? ORDER BY time", value)
    return [table(**row) for row in rows]


class Runs:
    def __init__(self, ledger: Ledger, site: str, moment: datetime) -> None:
        self.ledger, self.site, self.moment = ledger, site, moment
        rows = every_row(ledger, Run, "site", site)
        self.started = {run.run: run.started for run in rows}
        self.ended = {r.run: r for r in rows if r.time <= moment and r.state != "running"}
        self.verdicts: dict[str, Health] = {}
        for health in every_row(ledger, Health, "site", site):
            # A run's first verdict applies from its end, and a person's from when it was given.
            if health.run not in self.verdicts or health.time <= moment:
                self.verdicts[health.run] = health
        self.failures: dict[str, dict[str, str]] = defaultdict(dict)  # by run, then by URL
        self._hiding: set[str] = set()
        for row in ledger.query(FAILURES, site, moment):
            self.failures[row["run"]][row["url"]] = row["outcome"]
            if row["hides"]:
                self._hiding.add(row["run"])

    def doubted(self, family: str) -> list[str]:
        """Return the runs with an alarm on values, among those whose verdicts list no suspects."""
        return [
            run
            for run, health in self.verdicts.items()
            for alarm in health.alarms or ()
            if alarm["family"] == family
            and not health.judged
            and alarm["kind"] == "selectors"
            and not alarm["target"].startswith(FOLLOW)
        ]

    @cached_property
    def last_full_crawl(self) -> Run | None:
        """Return the latest crawl that would have found every record that exists."""
        return next((run for run in reversed(self._healthy_crawls) if self._hid_nothing(run)), None)

    @cached_property
    def removed(self) -> dict[str, datetime]:
        """Map each missing URL to when a healthy, complete crawl last found it gone."""
        return {
            url: run.started
            for run in self._healthy_crawls
            for url, outcome in self.failures[run.run].items()
            if outcome == "not_found"
        }

    @cached_property
    def tried(self) -> dict[str, datetime]:
        """Map each URL that has failed to when it last did."""
        return {url: run.started for run in self._in_order for url in self.failures[run.run]}

    @cached_property
    def last_crawl(self) -> Run | None:
        return next((run for run in reversed(self._in_order) if run.mode != "refresh"), None)

    @cached_property
    def _in_order(self) -> list[Run]:
        return sorted(self.ended.values(), key=lambda run: run.started)

    @cached_property
    def _healthy_crawls(self) -> list[Run]:
        healthy = {run for run, health in self.verdicts.items() if health.healthy}
        whole = (r for r in self._in_order if r.state == "complete" and r.mode != "refresh")
        return [run for run in whole if run.run in healthy]

    def _hid_nothing(self, run: Run) -> bool:
        outcomes = set(self.failures[run.run].values()) - {"faulty", "not_found"}
        is_accounted_for = not run.failed or bool(outcomes)  # Old attempts expire.
        return is_accounted_for and run.run not in self._hiding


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
    """Return the current records. One with no key is identified by its page and row."""
    records: dict[Hashable, list[Observation]] = defaultdict(list)
    for seen in _observations(runs, family, key, withdrawn):
        identity = key.of(seen.record) or (None, runs.site, family, seen.url, seen.position)
        records[identity].append(seen)
    entries = {identity: _entry(runs, family, seen) for identity, seen in records.items()}
    return {identity: entry for identity, entry in entries.items() if entry}


def _observations(
    runs: Runs, family: str, key: RecordKey, withdrawn: Collection[int]
) -> list[Observation]:
    names = key.names or ["_meta"]  # No record holds `_meta`, so every key is incomplete.
    pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
    facts = (list(withdrawn), runs.doubted(family), pointers, runs.site, family, runs.moment)
    verdicts = runs.verdicts.values()
    judged = [health.judged for health in verdicts if health.judged]
    released = [health.run for health in verdicts if family in (health.dismissed or ())]
    rows = runs.ledger.query(OBSERVATIONS, *facts, list(runs.ended), judged, released)
    return [Observation(**row) for row in rows]


def _entry(runs: Runs, family: str, observations: list[Observation]) -> Entry | None:
    def when(seen: Observation) -> datetime:
        return runs.started.get(seen.run, seen.time)

    def rank(seen: Observation) -> tuple[bool, datetime, int]:
        return seen.trust == "good", when(seen), sum(not is_blank(v) for v in seen.record.values())

    last = max(observations, key=when)
    best = max((s for s in observations if s.trust != "quarantined"), key=rank, default=None)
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
    urls, crawl = {last.url, last.asked}, runs.last_full_crawl
    if crawl and crawl.started > when:
        outcomes = {runs.failures[crawl.run].get(url, "not_found") for url in urls}
        return outcomes == {"not_found"}  # Not linked counts as gone; other failures do not.
    return any(runs.removed.get(url, when) > when for url in urls)
