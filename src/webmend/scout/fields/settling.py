"""From selectors that fit the examples to selectors that pass the gate on a sample of the site."""

from collections.abc import Sequence
from contextlib import suppress

from webmend.extract import Page
from webmend.repair.gate import replay
from webmend.repair.mend import mend
from webmend.repair.mending import Evidence, Verdict
from webmend.repair.proposers.interface import Example
from webmend.repair.proposers.registry import build_proposers
from webmend.scout.fields.by_name import Matcher
from webmend.scout.fields.prices import with_sale_prices
from webmend.scout.fields.proving import THINGS
from webmend.scout.fields.verifying import unmet, whole_examples
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.source import Source

SHOWN_TO_PROPOSERS = 12


def settle(
    inquiry: Investigation, source: Source, pages: Sequence[Page], doubted: Sequence[str] = ()
) -> tuple[Source, Verdict]:
    """One example shows one kind of page. Sales and sold-out pages are mended as any break is."""
    known = {example.page.url for example in source.known_good}
    pages = [page for page in pages if page.url not in known]
    source = with_sale_prices(_with_further_names(source, pages), pages)
    verdict = _replay(source, pages)
    if targets := list(dict.fromkeys([*verdict.faults, *doubted])):
        with suppress(DeadEndError):
            source = _mended(inquiry, source, pages, targets)
            verdict = _replay(source, pages)
    if not verdict.passed:
        faults = [f"{target}, {why}" for target, why in verdict.faults.items()]
        raise DeadEndError(f"it fails the gate: {'; '.join(faults):.600}")
    if source.known_good and (absent := unselected(source)):
        with suppress(DeadEndError):
            fuller = _mended(inquiry, source, pages, absent)
            if (second := _replay(fuller, pages)).passed:
                return fuller, second
    return source, verdict


def unselected(source: Source) -> list[str]:
    selected = {name for layout in source.extractor.selectors.layouts for name in layout.fields}
    return [name for name in source.extractor.schema.fields if name not in selected]


def _replay(source: Source, pages: Sequence[Page]) -> Verdict:
    return replay(source.extractor, whole_examples(source), pages)


def _with_further_names(source: Source, pages: Sequence[Page]) -> Source:
    """A field that the first page lacked may be named on another."""
    extractor = source.extractor
    for page in pages[:SHOWN_TO_PROPOSERS] if len(extractor.selectors.layouts) == 1 else ():
        if not unselected(source):
            break
        found = Matcher(extractor.schema, extractor.locale, [Example(page, [])]).layout(
            THINGS[source.probe]
        )
        if found and found.rows == source.layout.rows:
            fields = found.fields | source.layout.fields
            ordered = {name: fields[name] for name in extractor.schema.fields if name in fields}
            fuller = source.with_layouts([source.layout.model_copy(update={"fields": ordered})])
            source = source if unmet(fuller) else fuller
    return source


def _mended(
    inquiry: Investigation, source: Source, pages: Sequence[Page], targets: list[str]
) -> Source:
    failing_first = sorted(pages, key=lambda page: not source.extractor(page).problems)
    good = whole_examples(source) or [
        Example(e.page, [record.plain() for record in source.extractor(e.page).records])
        for e in source.examples
    ]
    evidence = Evidence(source.extractor, targets, good, failing_first[:SHOWN_TO_PROPOSERS])
    project = inquiry.project
    mending = mend(evidence, build_proposers(project.policy().proposers, project, inquiry.case_id))
    # A guard by date tells nothing apart on a site that shows both kinds of page today.
    if not mending.candidate or any(layout.since for layout in mending.candidate.layouts):
        raise DeadEndError
    inquiry.notebook.note("revision", f"new selectors for {', '.join(mending.fixes)}")
    return source.with_layouts(mending.candidate.layouts)
