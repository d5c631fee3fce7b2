"""This recovers a Python callback's lost items, by running the mended code over the kept pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

from webmend.extract.results import FOLLOW
from webmend.history.baselines import baseline_of
from webmend.history.ledger import Ledger
from webmend.history.retention import HOLDS_RECORDS
from webmend.history.spool import batches, grouped, spooled
from webmend.history.tables import Event, Health, Item, Run, Visit, now
from webmend.operate.recovered import pages_reread, recovered_item, with_crawled_rows
from webmend.project import Family
from webmend.repair.health import alarms_of, judge, latest_run
from webmend.repair.run_data import FamilyRunData
from webmend.repair.spiders.evidence import kept_calls
from webmend.repair.spiders.running import run_calls
from webmend.repair.spiders.values import values_of
from webmend.repair.watched.output import CallbackOutput
from webmend.review.following import cases_of
from webmend.secrets import MASK

BATCH = 200  # pages in one child process
UNTRIED = f"""site = $1 AND family = $2 AND {HOLDS_RECORDS} AND cached IS NOT true AND time < $3
    AND run NOT IN (SELECT run FROM events WHERE kind = 'pages_reread' AND family = $2
        AND detail ->> 'reader' = $4)"""
Replayed = tuple[Visit, list[dict[str, Any]], list[dict[str, Any]]]  # with old and new records


@dataclass(frozen=True)
class CallbackRecovery:
    family: Family

    @cached_property
    def _proof(self) -> Run | None:
        """Return the crawl that shows the code to be right. Without one, nothing is recovered."""
        project = self.family.project
        if not (run := latest_run(project, self.family.site)):
            return None
        if any(alarm.family == self.family.name for alarm in alarms_of(judge(project, run))):
            return None
        return run if FamilyRunData(self.family, run.run).items else baseline_of(self.family, now())

    @cached_property
    def _reader(self) -> str:
        """Name the code by the cases that have ended, so a page is tried once after each."""
        return " ".join(case.id for case in cases_of(self.family) if case.state == "resolved")

    @cached_property
    def _visits(self) -> dict[str, Sequence[Visit]]:
        if not (proof := self._proof):
            return {}
        facts = (self.family.site, self.family.name, proof.started, self._reader)
        visits = Ledger(self.family.project.state).visits(UNTRIED, *facts)
        return {own[0].run: own for own in grouped(visits, attrgetter("run"))}

    def items(self) -> Iterator[Item]:
        for run, visits in self._visits.items():
            replayed = spooled(self._replayed(run, visits))
            if not self._is_mended(run, replayed):
                continue
            crawled = with_crawled_rows(self.family, (visit for visit, _, _ in replayed))
            for (visit, rows), (_, _, records) in zip(crawled, replayed, strict=True):
                given = {r["position"] for r in rows if r["state"] == "recovered" or not r["rule"]}
                for position, record in enumerate(records):
                    if position not in given and self._is_sound(record):
                        yield recovered_item(visit, 0, position, record)

    def events(self) -> Iterator[Event]:
        for run in self._visits:
            reason = "a backfill ran the callback on its kept pages"
            yield pages_reread(self.family, run, reason, self._reader)

    def _replayed(self, run: str, visits: Sequence[Visit]) -> Iterator[Replayed]:
        data = FamilyRunData(self.family, run)
        for batch in batches(visits, BATCH):
            calls = kept_calls(data, batch)
            for call, outcome in zip(
                calls, run_calls(self.family.project.root, calls), strict=True
            ):
                if call.visit and not outcome.error:
                    yield call.visit, call.records, outcome.records

    def _is_mended(self, run: str, replayed: Sequence[Replayed]) -> bool:
        """If the site merely changed back, the same code would give the same doubtful values."""
        verdicts = Ledger(self.family.project.state).rows(Health, "run = ?", run)
        alarms = [a for one in verdicts for a in alarms_of(one) if a.family == self.family.name]
        names = [a.target for a in alarms if not a.target.startswith((":", FOLLOW))]
        return any(
            len(old) != len(new) or any(values_of(old, n) != values_of(new, n) for n in names)
            for _, old, new in replayed
        )

    @cached_property
    def _required(self) -> list[str]:
        """Name the fields that every item of the healthy crawl has."""
        fields = CallbackOutput(self.family, self._proof.run if self._proof else "").schema.fields
        return [name for name, field in fields.items() if field.required is True]

    def _is_sound(self, record: dict[str, Any]) -> bool:
        """A value that was masked in the kept page is not the value: it waits for a crawl."""
        return MASK not in str(record) and all(values_of([record], n) for n in self._required)
