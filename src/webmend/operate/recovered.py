"""These are the ledger's rows that a backfill reads and writes, for selectors and for callbacks."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from webmend.history.ledger import Ledger
from webmend.history.spool import batches, grouped
from webmend.history.suspects import HELD_RECORDS
from webmend.history.tables import Event, Item, Visit, now
from webmend.project import Family

VISITS = 4000  # in one query
CRAWLED = f"""SELECT attempt, position, record, state, rule
    FROM items LEFT JOIN {HELD_RECORDS} USING (attempt, position)
    WHERE run IN $1::VARCHAR[] AND attempt IN (SELECT unnest($2::VARCHAR[]))"""


def with_crawled_rows(
    family: Family, visits: Iterable[Visit]
) -> Iterator[tuple[Visit, Sequence[dict[str, Any]]]]:
    """Yield each visit with its records in the ledger, and with any rule that holds one back."""
    for batch in batches(visits, VISITS):
        runs, attempts = list({visit.run for visit in batch}), [visit.attempt for visit in batch]
        rows = Ledger(family.project.state).spool(CRAWLED, runs, attempts)
        found = {own[0]["attempt"]: own for own in grouped(rows, itemgetter("attempt"))}
        yield from ((visit, found.get(visit.attempt, [])) for visit in batch)


def recovered_item(visit: Visit, version: int, position: int, record: dict[str, Any]) -> Item:
    origin = {
        name: getattr(visit, name) for name in ("time", "attempt", "run", "site", "family", "url")
    }
    return Item(
        **origin,
        version=version,
        position=position,
        state="recovered",
        recovered=now(),
        record=record,
    )


def pages_reread(family: Family, run: str, reason: str, reader: str) -> Event:
    """Note which selectors or code read a run's pages, so that the same ones do not try again."""
    return Event(
        kind="pages_reread",
        reason=reason,
        site=family.site,
        family=family.name,
        run=run,
        detail={"reader": reader},
    )
