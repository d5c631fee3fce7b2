"""Work out from a site's runs which records were current at some moment, as was known then.

A record keeps its last good values until a run proves that it is gone.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, NamedTuple, TypeVar

from webmend.extract.results import FOLLOW
from webmend.history.datasets.entries import Entries, Entry, Origin, RecordKey, is_blank
from webmend.history.ledger import Ledger
from webmend.history.segments import reading
from webmend.history.spool import grouped, ordered
from webmend.history.tables import Health, Run

R = TypeVar("R", Run, Health)

# These pages gave no reliable record. One "hides" others if it may have had links or rows.
FAILURES = """
    WITH read AS (
        SELECT run, family, url, time, records + quarantined AS rows,
            coalesce(json_array_length(problems), 0) > 0 AS faulty,
            coalesce(list_sum((links ->> '$.*')::INTEGER[]), 0) AS leads
        FROM visits WHERE site = $1 AND time <= $2 AND cached IS NOT true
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
# It reads the items twice, so that it remembers two numbers for each kind and not a whole record.
OBSERVATIONS = """
    WITH seen AS NOT MATERIALIZED (
        SELECT run, attempt, url, position, version, time, state, record, CASE
            WHEN state = 'quarantined' THEN 'quarantined'
            WHEN version IN $1::BIGINT[] THEN 'suspect'
            WHEN state = 'delivered' AND run IN (SELECT unnest($2::VARCHAR[])) THEN 'suspect'
            WHEN state = 'delivered' AND (attempt, position) IN (
                SELECT (attempt, position) FROM suspects
                WHERE site = $4 AND family = $5 AND time IN (SELECT unnest($8::TIMESTAMPTZ[]))
                    AND CASE rule WHEN 'advert' THEN true
                        WHEN 'carried' THEN run NOT IN (SELECT unnest($11::VARCHAR[]))
                        ELSE run NOT IN (SELECT unnest($9::VARCHAR[])) END
            ) THEN 'suspect'
            ELSE 'good' END AS trust,
            json_extract_string(record, $3::VARCHAR[]) AS parts
        FROM items
        WHERE site = $4 AND family = $5 AND time <= $6 AND cached IS NOT true AND CASE
            WHEN state = 'recovered' THEN coalesce(recovered, time) <= $6
            ELSE run IN (SELECT unnest($7::VARCHAR[])) END
    ), ranked AS NOT MATERIALIZED (
        SELECT *, md5_number(json_array(
            url, trust, parts, if(list_count(parts) < len(parts), position, 0),
            run IN (SELECT unnest($10::VARCHAR[]))
        )::VARCHAR) AS kind,
        -- The latest wins, then the state that is last in the alphabet, then the first row.
        (epoch_us(time)::HUGEINT * 256 + ascii(state)) * 4294967296 - position AS rank
        FROM seen
    )
    SELECT run, attempt, ranked.url, coalesce(asked.url, ranked.url) AS asked,
        position, version, time, record, trust
    FROM ranked
    SEMI JOIN (SELECT kind, max(rank) AS rank FROM ranked GROUP BY ALL) USING (kind, rank)
    LEFT JOIN (SELECT attempt, url FROM attempts WHERE site = $4) AS asked USING (attempt)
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
    def has_windows(self) -> bool:
        return len(self.windows) > 1

    @cached_property
    def windows(self) -> dict[Hashable, "Window"]:
        crawls: dict[Hashable, list[Run]] = defaultdict(list)
        for run in self.in_order:
            if run.mode != "refresh":
                # A crawl that used the cache proves no record gone or stale.
                crawls[_arguments(run)] += [] if run.cached else [run]
        return {arguments: Window(self, own) for arguments, own in crawls.items()}

    def window_of(self, seen: "Observation") -> "Window":
        """Return the window of the crawl that saw it or, for a refresh, of the crawl before."""
        if not self.has_windows:
            return next(iter(self.windows.values()), Window(self, []))
        run = self.ended.get(seen.run)
        if not run or run.mode == "refresh":
            crawls = (one for one in reversed(self.in_order) if one.mode != "refresh")
            run = next((one for one in crawls if one.started <= seen.time), None)
        return self.windows.get(_arguments(run)) or Window(self, [])

    @cached_property
    def refreshed(self) -> dict[str, datetime]:
        """Map each URL that has failed in a refresh to when it last did."""
        refreshes = (run for run in self.in_order if run.mode == "refresh")
        return {url: run.started for run in refreshes for url in self.failures[run.run]}

    @cached_property
    def in_order(self) -> list[Run]:
        return sorted(self.ended.values(), key=lambda run: run.started)

    def hid_nothing(self, run: Run) -> bool:
        outcomes = set(self.failures[run.run].values()) - {"faulty", "not_found"}
        is_accounted_for = not run.failed or bool(outcomes)  # Old attempts expire.
        return is_accounted_for and run.run not in self._hiding


def _arguments(run: Run | None) -> Hashable:
    return frozenset(run.arguments.items() if run and run.arguments else ())


@dataclass(frozen=True)
class Window:
    """A window is the crawls with the same arguments. Only they can miss what one of them saw."""

    runs: Runs
    crawls: list[Run]

    @cached_property
    def last_full_crawl(self) -> Run | None:
        """Return the latest crawl that would have found every record that exists."""
        return next(filter(self.runs.hid_nothing, reversed(self._healthy_crawls)), None)

    @cached_property
    def removed(self) -> dict[str, datetime]:
        """Map each missing URL to when a healthy, complete crawl last found it gone."""
        return {
            url: run.started
            for run in self._healthy_crawls
            for url, outcome in self.runs.failures[run.run].items()
            if outcome == "not_found"
        }

    @cached_property
    def tried(self) -> dict[str, datetime]:
        """Map each URL that has failed to when it last did."""
        return {url: run.started for run in self.crawls for url in self.runs.failures[run.run]}

    @cached_property
    def _healthy_crawls(self) -> list[Run]:
        verdicts = self.runs.verdicts
        whole = (run for run in self.crawls if run.state == "complete" and run.run in verdicts)
        return [run for run in whole if verdicts[run.run].healthy]


class Observation(NamedTuple):
    identity: Hashable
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
    for observations in _by_record(runs, family, key, withdrawn):
        if entry := _entry(runs, family, observations):
            yield observations[0].identity, entry


def last_sightings(runs: Runs, family: str, key: RecordKey) -> set[str]:
    """Return the attempts that say which window each record belongs to.

    Without its own, a record that is gone would return with an earlier window's page.
    """
    records = _by_record(runs, family, key, ()) if runs.has_windows else ()
    return {_last_crawled(runs, observations).attempt for observations in records}


def _by_record(
    runs: Runs, family: str, key: RecordKey, withdrawn: Collection[int]
) -> Iterator[list[Observation]]:
    observations = ordered(
        _observations(runs, family, key, withdrawn), attrgetter("url", "position")
    )
    return map(list, grouped(observations, attrgetter("identity")))


def _last_crawled(runs: Runs, observations: list[Observation]) -> Observation:
    """Return the latest observation, from a refresh only if no crawl has made one."""

    def rank(seen: Observation) -> tuple[bool, datetime]:
        run = runs.ended.get(seen.run)
        return bool(run and run.mode != "refresh"), runs.started.get(seen.run, seen.time)

    return max(observations, key=rank)


def _observations(
    runs: Runs, family: str, key: RecordKey, withdrawn: Collection[int]
) -> Sequence[Observation]:
    def identified(**row: Any) -> Observation:
        place = (None, runs.site, family, row["url"], row["position"])
        return Observation(key.of(row["record"]) or place, **row)

    names = key.names or ["_meta"]  # No record holds `_meta`, so every key is incomplete.
    pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
    facts = (list(withdrawn), runs.doubted(family), pointers, runs.site, family, runs.moment)
    verdicts = runs.verdicts.values()
    judged = [health.judged for health in verdicts if health.judged]
    released = [health.run for health in verdicts if family in (health.dismissed or ())]
    # A refresh must not hide which crawl saw a record last.
    refreshes = [
        run.run for run in runs.ended.values() if runs.has_windows and run.mode == "refresh"
    ]
    healthy = [health.run for health in verdicts if health.healthy]
    lists = (list(runs.ended), judged, released, refreshes, healthy)
    return runs.ledger.spool(OBSERVATIONS, *facts, *lists, make=identified)


def _entry(runs: Runs, family: str, observations: list[Observation]) -> Entry | None:
    def when(seen: Observation) -> datetime:
        return runs.started.get(seen.run, seen.time)

    def rank(seen: Observation) -> tuple[bool, datetime, int]:
        return seen.trust == "good", when(seen), sum(not is_blank(v) for v in seen.record.values())

    last = max(observations, key=when)
    best = max((s for s in observations if s.trust != "quarantined"), key=rank, default=None)
    window = runs.window_of(_last_crawled(runs, observations))
    if not best or _is_gone(window, last, when(last)):
        return None
    failed = (
        one.get(url) for one in (window.tried, runs.refreshed) for url in (best.url, best.asked)
    )
    looked = [when(last), *failed, *(run.started for run in window.crawls[-1:])]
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


def _is_gone(window: Window, last: Observation, when: datetime) -> bool:
    urls, crawl = {last.url, last.asked}, window.last_full_crawl
    if crawl and crawl.started > when:
        outcomes = {window.runs.failures[crawl.run].get(url, "not_found") for url in urls}
        return outcomes == {"not_found"}  # Not linked counts as gone; other failures do not.
    return any(window.removed.get(url, when) > when for url in urls)
