"""What a buyer pays. An example that is on no sale cannot tell that from the usual price."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from webmend.extract import Page
from webmend.project.selectors import Selector
from webmend.scout.fields.names import currentness
from webmend.scout.fields.proving import THINGS
from webmend.scout.fields.verifying import unmet
from webmend.scout.source import Source

# Where there is no sale, its price is null or else nought.
FIRST_GIVEN = ("({}) || ({})", "[({}), ({})][] | [?to_number(@) > `0`] | [0]")


def with_sale_prices(source: Source, pages: Sequence[Page]) -> Source:
    """In JSON, a sale's price beside the usual one goes first, if it is lower and never higher."""
    for name, field in source.extractor.schema.fields.items():
        if field.type == "price" and not field.many and currentness([name]) >= 0:
            rivals = (_with_field(source, name, one) for one in _rivals(source, name, pages))
            source = next((r for r in rivals if _undercuts(r, source, name, pages)), source)
    return source


def _rivals(source: Source, name: str, pages: Sequence[Page]) -> Iterator[Selector]:
    usual = source.layout.fields.get(name)
    if not usual or not usual.json_:
        return
    parent = usual.json_.rpartition(".")[0].removesuffix(".price")
    beside = dict.fromkeys(
        selector.json_
        for page in pages
        for thing in THINGS[source.probe](page)
        for spot in thing.spots
        for selector in [spot.part if source.layout.rows else spot.whole]
        if currentness(spot.keys) > 0 and selector.in_ == usual.in_ and not spot.by_position
    )
    for path in filter(None, beside):
        if path != usual.json_ and path.startswith(parent):
            for form in FIRST_GIVEN:
                yield usual.model_copy(update={"json_": form.format(path, usual.json_)})


def _with_field(source: Source, name: str, selector: Selector) -> Source:
    first, *rest = source.extractor.selectors.layouts
    fields = first.fields | {name: selector}
    return source.with_layouts([first.model_copy(update={"fields": fields}), *rest])


def _undercuts(rival: Source, source: Source, name: str, pages: Sequence[Page]) -> bool:
    pairs = zip(_prices(rival, name, pages), _prices(source, name, pages), strict=True)
    differing = [(new, old) for new, old in pairs if new != old]
    return bool(differing) and all(0 < new < old for new, old in differing) and not unmet(rival)


def _prices(source: Source, name: str, pages: Sequence[Page]) -> list[Decimal]:
    records = (record for page in pages for record in source.extractor(page).records)
    return [Decimal(record.plain()[name] or 0) for record in records]
