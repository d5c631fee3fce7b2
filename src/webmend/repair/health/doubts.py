"""This check finds prices that pass in a crawl, but that the gate would refuse from a proposer."""

from collections.abc import Iterator

from webmend.extract import Extractor
from webmend.history.cases import Alarm
from webmend.learn.tasks import Example
from webmend.repair.gate.reading import Reading, read_changed
from webmend.repair.gate.values import StrictChecker
from webmend.repair.run_data import FamilyRunData

DOUBTED_PAGES = 2  # One page alone may be an odd product.


def doubted_prices(now: FamilyRunData, known_good: list[Example]) -> Iterator[Alarm]:
    """Report doubtful prices, such as a list price that is read instead of the price to pay."""
    prices = [name for name, field in now.schema.fields.items() if field.kind.has_lookalikes]
    if not (prices and known_good):
        return
    extractor = Extractor.of(now.family, now.version)
    checker = StrictChecker([Reading(extractor, example.page, example) for example in known_good])
    pages = now.passing_pages()
    readings = read_changed(extractor, pages, known_good)
    for name in prices:
        changed = (
            r for r in readings if not r.pairs or any(a.get(name) != b[name] for a, b in r.pairs)
        )
        doubts = {r.page.url: doubt for r in changed if (doubt := next(checker(r, [name]), None))}
        if len(doubts) >= min(DOUBTED_PAGES, len(now.visits)):
            example = min(doubts.values()).detail
            detail = f"on {len(doubts)} of {len(pages)} sampled pages ({example})"
            yield now.alarm(name, "doubted", detail, doubts)
