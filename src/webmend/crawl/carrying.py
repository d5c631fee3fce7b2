"""A record may carry values from the row that led to its page. A crawl joins the two."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from webmend.crawl.reader import FamilyReader, PageResult
from webmend.history.ledger import Ledger
from webmend.history.suspects import CARRIED
from webmend.history.tables import Item
from webmend.page.request import digest
from webmend.secrets import scrub_url


class CarriedRows:
    """This remembers each link's row until the link's page is read. The first row counts."""

    def __init__(self, readers: Mapping[str, FamilyReader]) -> None:
        self._carries = {name: r.schema.carry for name, r in readers.items() if r.schema.carry}
        self._rows: dict[tuple[str, str], tuple[str, Item]] = {}  # by family and link's digest

    def lacks_row(self, family: str, key: str) -> bool:
        carry = self._carries.get(family)
        return bool(carry and (carry.source, digest(key)) not in self._rows)

    def join(self, key: str, reading: PageResult) -> PageResult:
        """Add a row's values to a page's records, which are held back if that row is."""
        if not (carry := self._carries.get(reading.visit.family)):
            return reading
        # A link may redirect to a page that has a row of its own.
        keys = (
            (carry.source, digest(one)) for one in (reading.page.url if reading.page else key, key)
        )
        link, row = next(filter(None, map(self._rows.get, keys)), (scrub_url(key), None))
        values = {name: row.record.get(name) if row else None for name in carry.fields}
        change: dict[str, Any] = {}
        if not row or row.problems:
            why = f"its row on {row.url} failed" if row else f"no row of {carry.source} led here"
            change = {"problems": [{"field": carry.fields[0], "check": "schema", "reason": why}]}
        elif row.doubts:
            why = f"its row on {row.url} is in doubt"
            change = {"doubts": [{"field": carry.fields[0], "rule": CARRIED, "reason": why}]}
        items = [_joined(item, values, change) for item in reading.items]
        quarantined = sum(item.state == "quarantined" for item in items)
        origin = {"attempt": row.attempt, "position": row.position} if row else {}
        visit = replace(
            reading.visit,
            carried={"link": link, **origin},
            records=len(items) - quarantined,
            quarantined=quarantined,
        )
        return replace(reading, visit=visit, items=items, keep=reading.keep or bool(quarantined))

    def note(self, key: str, reading: PageResult) -> dict[str, Any]:
        """Note the rows that a page's links belong to. Return what a resume needs of them.

        A list's next page shares the row that led to the page before it.
        """
        family = reading.visit.family
        found = {
            (family, digest(link)): (scrub_url(link), reading.items[position])
            for link, position in reading.positions.items()
        }
        carry = self._carries.get(family)
        if carry and (shared := self._rows.get((carry.source, digest(key)))):
            found |= {(carry.source, digest(link)): shared for link in reading.next_pages}
        new = {at: one for at, one in found.items() if self._rows.setdefault(at, one) is one}
        rows = [[*at, link, row.attempt, row.position] for at, (link, row) in new.items()]
        return {"rows": rows} if rows else {}

    def restore(self, ledger: Ledger, run: str, steps: list[dict[str, Any]]) -> None:
        if not (sources := [carry.source for carry in self._carries.values()]):
            return
        items = ledger.rows(Item, "run = ? AND family IN ?", run, sources)
        known = {(i.attempt, i.position): i for i in items if i.state != "recovered"}
        for step in steps:
            for family, key, link, attempt, position in step.get("rows", ()):
                if row := known.get((attempt, position)):
                    self._rows.setdefault((family, key), (link, row))


def _joined(item: Item, values: dict[str, Any], change: dict[str, Any]) -> Item:
    problems = [*(item.problems or ()), *change.get("problems", ())] or None
    return replace(
        item,
        record=item.record | values,
        state="quarantined" if problems else item.state,
        problems=problems,
        doubts=item.doubts or change.get("doubts"),
    )
