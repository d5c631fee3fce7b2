"""What one run took from one family, as the ledger has it."""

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
FOR_THE_NEXT_CRAWL = ("frontier", "validators")  # bulky columns that say nothing of health


@dataclass(frozen=True)
class FamilyRunData:
    family: Family
    run: str

    @cached_property
    def schema(self) -> Schema:
        return self.family.schema()

    @cached_property
    def visits(self) -> dict[str, Visit]:
        """By URL."""
        ledger = Ledger(self.family.project.state)
        where = "run = ? AND family = ?"
        rows = ledger.rows(Visit, where, self.run, self.family.name, without=FOR_THE_NEXT_CRAWL)
        return {visit.url: visit for visit in rows}

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        """The `url` and `record` of each record that was read, delivered or not."""
        sql = """SELECT url, record FROM items
            WHERE run = ? AND family = ? AND state != 'recovered' ORDER BY time, position"""
        return Ledger(self.family.project.state).query(sql, self.run, self.family.name)

    @cached_property
    def version(self) -> int:
        """The selector version that was stable during the run."""
        stable = (visit.version for visit in self.visits.values() if visit.canary is None)
        return next(stable, None) or self.family.selectors.rollout().stable

    @cached_property
    def kept(self) -> list[Visit]:
        return [visit for visit in self.visits.values() if visit.page]

    def page(self, visit: Visit) -> Page | None:
        return PageStore(self.family.project.state).page_of(visit)

    def pages(self, visits: Iterable[Visit]) -> list[Page]:
        return [page for visit in visits if (page := self.page(visit))]

    def alarm(self, target: str, rule: str, detail: str, urls: Iterable[str] = ()) -> Alarm:
        """Pages that were kept come first among the examples, since a repair can use them."""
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
