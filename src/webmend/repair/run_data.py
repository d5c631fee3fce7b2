"""This module reads from the ledger what one run collected for one family."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.pages import PageStore
from webmend.history.tables import Visit
from webmend.page import Page
from webmend.project import Family
from webmend.project.schema import Schema

EXAMPLE_URLS = 20
BULKY_COLUMNS = ("frontier", "validators")  # They say nothing of health.


@dataclass(frozen=True)
class FamilyRunData:
    family: Family
    run: str

    @cached_property
    def schema(self) -> Schema:
        return self.family.schema()

    @cached_property
    def visits(self) -> dict[str, Visit]:
        ledger = Ledger(self.family.project.state)
        where = "run = ? AND family = ?"
        rows = ledger.rows(Visit, where, self.run, self.family.name, without=BULKY_COLUMNS)
        return {visit.url: visit for visit in rows}

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        """Return the `url` and `record` of each record that was read, delivered or not."""
        sql = """SELECT url, record FROM items
            WHERE run = ? AND family = ? AND state != 'recovered' ORDER BY time, position"""
        return Ledger(self.family.project.state).query(sql, self.run, self.family.name)

    @cached_property
    def version(self) -> int:
        """Return the selector version that was stable during the run."""
        stable = (visit.version for visit in self.visits.values() if visit.canary is None)
        return next(stable, None) or self.family.selectors.rollout().stable

    @cached_property
    def kept(self) -> list[Visit]:
        return [visit for visit in self.visits.values() if visit.page]

    def page(self, visit: Visit) -> Page | None:
        return PageStore(self.family.project.state).page_of(visit)

    def pages(self, visits: Iterable[Visit]) -> list[Page]:
        return [page for visit in visits if (page := self.page(visit))]

    def passing_pages(self) -> list[Page]:
        return self.pages(v for v in self.kept if v.version == self.version and not v.problems)

    def alarm(self, target: str, rule: str, detail: str, urls: Iterable[str] = ()) -> Alarm:
        """Make an alarm whose example URLs start with kept pages, since a repair can use those."""
        kept = {visit.url for visit in self.kept}
        examples = sorted(dict.fromkeys(urls), key=lambda url: url not in kept)[:EXAMPLE_URLS]
        return Alarm(
            family=self.family.name,
            target=target,
            rule=rule,
            detail=detail,
            urls=examples,
            version=self.version,
        )
