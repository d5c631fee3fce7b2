"""This module refines selectors that fit the examples until they pass the gate on more pages."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

from webmend.learn.names import currentness
from webmend.learn.structured import StructuredMatcher
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.repair.gate import replay
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.results import RepairEvidence, Verdict
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.proving import ITEM_FINDERS
from webmend.scout.source import Source, unmet, whole_examples

SHOWN_TO_PROPOSERS = 12
# Where there is no sale, the sale price is null or zero.
FIRST_GIVEN = ("({}) || ({})", "[({}), ({})][] | [?to_number(@) > `0`] | [0]")


def settle(
    investigation: Investigation, source: Source, pages: Sequence[Page], doubted: Sequence[str] = ()
) -> tuple[Source, Verdict]:
    """Repair the selectors for pages unlike the examples, such as sales or sold-out products."""
    known = {example.page.url for example in source.known_good}
    pages = [page for page in pages if page.url not in known]
    source = with_sale_prices(_with_further_names(source, pages), pages)
    verdict = _replay(source, pages)
    if targets := list(dict.fromkeys([*verdict.faults, *doubted])):
        with suppress(DeadEndError):
            source = _mended(investigation, source, pages, targets)
            verdict = _replay(source, pages)
    if not verdict.passed:
        faults = [f"{target}, {why}" for target, why in verdict.faults.items()]
        raise DeadEndError(f"it fails the gate: {'; '.join(faults):.600}")
    if source.known_good and (absent := unselected(source)):
        with suppress(DeadEndError):
            fuller = _mended(investigation, source, pages, absent)
            if (second := _replay(fuller, pages)).passed:
                return fuller, second
    return source, verdict


def unselected(source: Source) -> list[str]:
    selected = {name for layout in source.extractor.selectors.layouts for name in layout.fields}
    return [name for name in source.extractor.schema.fields if name not in selected]


def _replay(source: Source, pages: Sequence[Page]) -> Verdict:
    return replay(source.extractor, whole_examples(source), pages)


def _with_further_names(source: Source, pages: Sequence[Page]) -> Source:
    """Add selectors for fields that the first page lacked and another page names."""
    extractor = source.extractor
    for page in pages[:SHOWN_TO_PROPOSERS] if len(extractor.selectors.layouts) == 1 else ():
        if not unselected(source):
            break
        matcher = StructuredMatcher(extractor.schema, extractor.locale, [Example(page, [])])
        found = matcher.layout(ITEM_FINDERS[source.probe])
        if found and found.rows == source.layout.rows:
            fields = found.fields | source.layout.fields
            ordered = {name: fields[name] for name in extractor.schema.fields if name in fields}
            fuller = source.with_layouts([source.layout.model_copy(update={"fields": ordered})])
            source = source if unmet(fuller) else fuller
    return source


def _mended(
    investigation: Investigation, source: Source, pages: Sequence[Page], targets: list[str]
) -> Source:
    failing_first = sorted(pages, key=lambda page: not source.extractor(page).problems)
    good = whole_examples(source) or [
        Example(e.page, [record.plain() for record in source.extractor(e.page).records])
        for e in source.examples
    ]
    evidence = RepairEvidence(source.extractor, targets, good, failing_first[:SHOWN_TO_PROPOSERS])
    project = investigation.project
    proposers = build_proposers(project.policy().proposers, project, investigation.case_id)
    result = mend(evidence, proposers)
    # A guard by date is useless on a site that shows both kinds of page today.
    if not result.candidate or any(layout.since for layout in result.candidate.layouts):
        raise DeadEndError
    investigation.log.note("revision", f"new selectors for {', '.join(result.fixes)}")
    return source.with_layouts(result.candidate.layouts)


def with_sale_prices(source: Source, pages: Sequence[Page]) -> Source:
    """Prefer a sale price in JSON to the usual one, if it is sometimes lower and never higher."""
    for name, field in source.extractor.schema.fields.items():
        if field.kind.has_lookalikes and not field.many and currentness(field, [name]) >= 0:
            rivals = (_with_field(source, name, one) for one in _rivals(source, name, pages))
            source = next((r for r in rivals if _undercuts(r, source, name, pages)), source)
    return source


def _rivals(source: Source, name: str, pages: Sequence[Page]) -> Iterator[Selector]:
    field, usual = source.extractor.schema.fields[name], source.layout.fields.get(name)
    if not usual or not usual.json_:
        return
    parent = usual.json_.rpartition(".")[0].removesuffix(".price")
    beside = dict.fromkeys(
        selector.json_
        for page in pages
        for item in ITEM_FINDERS[source.probe](page)
        for prop in item.properties
        for selector in [prop.part if source.layout.rows else prop.whole]
        if currentness(field, prop.keys) > 0 and selector.in_ == usual.in_ and not prop.by_position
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


def with_key(source: Source, records: Sequence[dict[str, Any]]) -> Source | None:
    """Add a key if records came twice and one field tells the others apart, or return None."""
    schema, distinct = source.extractor.schema, {str(one): one for one in records}.values()
    if schema.key or len(distinct) == len(records):
        return None
    for name, field in schema.fields.items():
        values = {str(one[name]) for one in distinct if one[name]}
        is_a_name = field.kind.is_text or field.kind.is_address
        if is_a_name and not field.many and len(values) == len(distinct):
            keyed = schema.model_copy(update={"key": [name]})
            return replace(source, extractor=replace(source.extractor, schema=keyed))
    return None
