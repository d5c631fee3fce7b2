"""What a site's runs prove, by what was known at some moment."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from webmend.extract.results import FOLLOW
from webmend.history.ledger import Ledger
from webmend.history.segments import reading
from webmend.history.tables import Health, Run

R = TypeVar("R", Run, Health)

# Pages that gave no sure record. One "hides" others if it may have had links or rows.
TROUBLES = """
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


def every_row(ledger: Ledger, table: type[R], where: str, value: str) -> list[R]:
    """With the rows that later ones have replaced, oldest first."""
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
            # A run's first verdict stands for it from its end; a person's, from when it was given.
            if health.run not in self.verdicts or health.time <= moment:
                self.verdicts[health.run] = health
        self.troubles: dict[str, dict[str, str]] = defaultdict(dict)  # by run, then by URL
        self._hiding: set[str] = set()
        for row in ledger.query(TROUBLES, site, moment):
            self.troubles[row["run"]][row["url"]] = row["outcome"]
            if row["hides"]:
                self._hiding.add(row["run"])

    def doubted(self, family: str) -> list[str]:
        """The runs whose values are under an alarm. Lost pages and links taint none."""
        return [
            run
            for run, health in self.verdicts.items()
            for alarm in health.alarms or ()
            if alarm["family"] == family
            and alarm["kind"] == "selectors"
            and not alarm["target"].startswith(FOLLOW)
        ]

    @cached_property
    def census(self) -> Run | None:
        """The latest crawl that would have come upon every record that there is."""
        return next((run for run in reversed(self._sound) if self._hid_nothing(run)), None)

    @cached_property
    def removed(self) -> dict[str, datetime]:
        """When a sound crawl last found each of these URLs to be no more."""
        return {
            url: run.started
            for run in self._sound
            for url, outcome in self.troubles[run.run].items()
            if outcome == "not_found"
        }

    @cached_property
    def tried(self) -> dict[str, datetime]:
        """When each of these URLs last gave trouble."""
        return {url: run.started for run in self._in_order for url in self.troubles[run.run]}

    @cached_property
    def last_crawl(self) -> Run | None:
        return next((run for run in reversed(self._in_order) if run.mode != "refresh"), None)

    @cached_property
    def _in_order(self) -> list[Run]:
        return sorted(self.ended.values(), key=lambda run: run.started)

    @cached_property
    def _sound(self) -> list[Run]:
        healthy = {run for run, health in self.verdicts.items() if health.healthy}
        whole = (r for r in self._in_order if r.state == "complete" and r.mode != "refresh")
        return [run for run in whole if run.run in healthy]

    def _hid_nothing(self, run: Run) -> bool:
        outcomes = set(self.troubles[run.run].values()) - {"faulty", "not_found"}
        is_accounted_for = not run.failed or bool(outcomes)  # old attempts expire
        return is_accounted_for and run.run not in self._hiding
