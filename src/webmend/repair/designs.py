"""This module sorts changed pages into designs, for a site that moves to several at once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from webmend.extract.results import LAYOUT
from webmend.learn.marks import STATE, Mark, marks
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selectors
from webmend.repair.drift import broken_targets
from webmend.repair.gate import examine
from webmend.repair.gate.reading import Reading
from webmend.repair.results import DesignRepair, RepairEvidence, RepairResult

LEAST_PAGES = 2  # One page cannot show what its design has in common.
MOST_DESIGNS = 4
TRIED = 20  # So many sets of pages are combined, starting with those that most marks agree on.

Grouping = list[list[Page]]


def groupings(
    pages: Sequence[Page], failing: Collection[Page], old: Sequence[Page]
) -> Iterator[Grouping]:
    """Yield the best way to sort the pages into two designs, then into three, and so on.

    A design's pages share a mark that no other page has. Each failing page must be in one design.
    """
    known = {mark for page in old for mark in marks(page)}
    having: dict[Mark, set[Page]] = defaultdict(set)
    for page in pages:
        for mark in marks(page):
            if mark not in known and not STATE.search(mark.value or mark.attribute):
                having[mark].add(page)
    support = Counter(
        frozenset(group)
        for group in having.values()
        if len({page.url for page in group}) >= LEAST_PAGES and len(group) < len(pages)
    )
    likeliest = [group for group, _ in support.most_common(TRIED)]

    def sorts_them(groups: Sequence[frozenset[Page]]) -> bool:
        placed = frozenset[Page]().union(*groups)
        return len(placed) == sum(map(len, groups)) and placed.issuperset(failing)

    for count in range(2, MOST_DESIGNS + 1):
        if ways := list(filter(sorts_them, combinations(likeliest, count))):
            best = max(ways, key=lambda groups: sum(support[group] for group in groups))
            grouping = [[page for page in pages if page in group] for group in best]
            yield sorted(grouping, key=lambda group: pages.index(group[0]))


def designs_of(evidence: RepairEvidence) -> Iterator[list[RepairEvidence]]:
    """Yield each way to split the evidence into one part for each design."""
    pages, old = evidence.changed, [example.page for example in evidence.known_good]
    failing = [page for page in pages if evidence.current(page).problems] or pages
    for grouping in groupings(pages, failing, old):
        found = [broken_targets(evidence.current, evidence.known_good, g) for g in grouping]
        # An alarm that no design accounts for may be about any of them.
        unexplained = [t for t in evidence.targets if not any(t in broken for broken in found)]
        yield [
            replace(
                evidence,
                targets=list(dict.fromkeys([*broken, *unexplained, *_altered(evidence, group)])),
                changed=group,
                other_designs=[page for page in pages if page not in group],
            )
            for group, broken in zip(grouping, found, strict=True)
        ]


def _altered(evidence: RepairEvidence, pages: Sequence[Page]) -> Iterator[str]:
    """Yield the alarms' fields that have lost or changed their values on most of these pages."""
    fields = evidence.current.schema.fields
    for name in (target for target in evidence.targets if target in fields):
        pairs = _then_and_now(evidence, evidence.current.selectors, pages, name)
        alike = [now is not None and fields[name].kind.same(then, now) for then, now in pairs]
        if 2 * sum(alike) < len(alike):
            yield name


def losses(parts: Sequence[RepairEvidence], version: Selectors) -> Iterator[str]:
    """Say which broken targets the version still does not read in one of the designs.

    No check notices that of rows, links or an optional field, while another design gives them.
    """
    for part in parts:
        extractor = replace(part.current, selectors=version)
        readings = [Reading(extractor, page) for page in part.changed]
        for target in part.targets:
            if target == LAYOUT or any(reading.output(target) for reading in readings):
                continue
            # Only earlier values show that these records should have the field.
            is_a_field = target in extractor.schema.fields
            if not is_a_field or _then_and_now(part, version, part.changed, target):
                yield f"{target}: yields nothing {where(part)}"


def where(part: RepairEvidence) -> str:
    return f"on the {len(part.changed)} pages built like {part.changed[0].url}"


def _then_and_now(
    evidence: RepairEvidence, version: Selectors, pages: Sequence[Page], name: str
) -> list[tuple[Any, Any]]:
    """Pair a field's earlier values at these pages' URLs with what the version reads now."""
    extractor = replace(evidence.current, selectors=version)
    known = evidence.earlier | {e.page.url: e.records for e in evidence.known_good}
    readings = (Reading(extractor, p, Example(p, known.get(p.url, []))) for p in pages)
    pairs = (pair for reading in readings for pair in reading.pairs)
    return [(then[name], now[name]) for then, now in pairs if then.get(name) is not None]


def joined(
    evidence: RepairEvidence, repairs: Sequence[tuple[RepairEvidence, RepairResult]]
) -> RepairResult:
    """Put each design's new layout in one version, and have the gate judge that on every page."""
    current, results = evidence.current, [result for _, result in repairs]
    added = [result.candidate.layouts[0] for result in results if result.candidate]
    candidate = replace(current, selectors=Selectors(layouts=[*added, *current.selectors.layouts]))
    verdict = examine(candidate, evidence.known_good, evidence.changed, current, evidence.targets)
    verdict = verdict.noting(
        f"in design {number}, {warning}"
        for number, result in enumerate(results, 1)
        for warning in result.verdict.warnings
        if warning not in verdict.warnings
    )
    fixes = {target: fix for result in results for target, fix in result.fixes.items()}
    return RepairResult(
        candidate.selectors,
        fixes,
        verdict.faults,
        verdict,
        [refusal for result in results for refusal in result.refusals],
        sum(result.held_back for result in results),
        confirmed=[t for t in evidence.targets if t not in {*fixes, *verdict.faults, LAYOUT}],
        designs=[DesignRepair(part.changed, result.fixes) for part, result in repairs],
    )
