"""A carried value is as sound as its row, so a listing's verdict reaches further records."""

from collections.abc import Iterator, Sequence
from itertools import chain

from webmend.extract.results import ROWS
from webmend.history.cases import Alarm
from webmend.history.spool import spooled
from webmend.history.suspects import CARRIED
from webmend.history.tables import Suspect
from webmend.repair.health.comparison import Comparison
from webmend.repair.health.rows import ROWS_LOST
from webmend.repair.health.suspects import suspect
from webmend.repair.run_data import FamilyRunData


def pages_without_rows(families: Sequence[Comparison]) -> Iterator[Alarm]:
    """Find listings whose links no longer stand in their rows."""
    by_name = {one.now.family.name: one.now for one in families}
    for one in families:
        source = by_name.get(carry.source) if (carry := one.now.schema.carry) else None
        urls = _without_rows(one.now) - _without_rows(one.before) if source else set()
        if source and source.visits and len(urls) > 1 and one.is_many(urls):
            name = one.now.family.name
            detail = f"{len(urls)} pages of {name} have no row to carry values from, as {min(urls)}"
            yield source.alarm(ROWS, ROWS_LOST, detail, source.visits)


def _without_rows(data: FamilyRunData) -> set[str]:
    return {url for url, v in data.visits.items() if v.carried and "attempt" not in v.carried}


def carried_suspects(families: Sequence[Comparison], held: Sequence[Suspect]) -> Iterator[Suspect]:
    """Yield the records whose rows are held back, and then those that carry from them in turn."""
    carrying = [one.now for one in families if one.now.schema.carry]
    if found := spooled(one for data in carrying for one in _carrying_from(data, held)):
        yield from found
        yield from carried_suspects(families, spooled(chain(held, found)))


def _carrying_from(data: FamilyRunData, held: Sequence[Suspect]) -> Iterator[Suspect]:
    rows = {(one.attempt, one.position) for one in held}
    done = {(one.attempt, one.position) for one in held if one.rule == CARRIED}
    origins = {visit.attempt: visit.carried or {} for visit in data.visits.values()}
    for item in (item for item in data.items if item["state"] == "delivered"):
        origin = origins.get(item["attempt"], {})
        is_held = (origin.get("attempt"), origin.get("position")) in rows
        if is_held and (item["attempt"], item["position"]) not in done:
            yield suspect(data, item, CARRIED)
