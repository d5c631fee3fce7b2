"""Prices that pass a crawl's checks, but that the gate would refuse from a proposer."""

from collections.abc import Iterator

from webmend.extract import Extractor
from webmend.history.cases import Alarm
from webmend.learn.tasks import Example
from webmend.repair.gate.reading import Reading, read_changed
from webmend.repair.gate.values import StrictChecker
from webmend.repair.run_data import FamilyRunData

DOUBTED_PAGES = 2  # one may be an odd product


def doubted_prices(now: FamilyRunData, known_good: list[Example]) -> Iterator[Alarm]:
    """Such as a list price that has taken over the selector, beside the lower price to pay."""
    prices = [name for name, field in now.schema.fields.items() if field.kind.has_lookalikes]
    if not (prices and known_good):
        return
    extractor = Extractor.of(now.family, now.version)
    checker = StrictChecker([Reading(extractor, example.page, example) for example in known_good])
    pages = now.pages(v for v in now.kept if v.version == now.version and not v.problems)
    readings = read_changed(extractor, pages, known_good)
    for name in prices:
        changed = (
            r for r in readings if not r.pairs or any(a.get(name) != b[name] for a, b in r.pairs)
        )
        doubts = {r.page.url: doubt for r in changed if (doubt := next(checker(r, [name]), None))}
        if len(doubts) >= min(DOUBTED_PAGES, len(now.visits)):
            detail = (
                f"on {len(doubts)} of {len(pages)} sampled pages ({min(doubts.values()).detail})"
            )
            yield now.alarm(name, "doubted", detail, doubts)
