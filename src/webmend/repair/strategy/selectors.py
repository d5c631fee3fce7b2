"""This module tells whether selectors read the pages that a strategy gives, and repairs them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selectors
from webmend.repair.drift import broken_targets
from webmend.repair.gate import examine
from webmend.repair.mend import judge, mend
from webmend.repair.proposers.interface import Proposer
from webmend.repair.reach.known import Expected
from webmend.repair.results import RepairEvidence, RepairResult


@dataclass(frozen=True)
class SelectorOutcome:
    extractor: Extractor | None = None  # the version that reads the pages rightly
    faults: dict[str, str] = field(default_factory=dict)  # by target, if none does
    notes: list[str] = field(default_factory=list)
    # These two are set if the pages need new selectors.
    evidence: RepairEvidence | None = None
    repair_result: RepairResult | None = None


def try_selectors(
    current: Extractor,
    known_good: list[Example],
    pages: list[Page],
    proposers: Sequence[Proposer],
    *,
    has_moved: bool = False,
) -> SelectorOutcome:
    """Read the pages with the current selectors, and have the proposers repair any that fail."""
    verdict = examine(current, known_good, pages, current)
    faults = _missing_links(current, known_good, pages) if has_moved else {}
    faults |= broken_targets(current, known_good, pages) | verdict.faults
    if not (faults and known_good):
        return SelectorOutcome(current, faults, verdict.warnings)
    evidence = RepairEvidence(current, list(faults), known_good, pages)
    result = mend(evidence, proposers)
    if result.complete and result.candidate:
        repaired = replace(current, selectors=result.candidate)
        return SelectorOutcome(repaired, {}, result.verdict.warnings, evidence, result)
    left = {t: f"{faults.get(t, 'it fails')} ({why})" for t, why in result.unrepaired.items()}
    if not (left or result.verdict.faults):  # What looked broken was confirmed to work.
        return SelectorOutcome(current, {}, verdict.warnings)
    return SelectorOutcome(None, left or result.verdict.faults, repair_result=result)


def _missing_links(
    current: Extractor, known_good: list[Example], pages: list[Page]
) -> dict[str, str]:
    """Name the links that a moved list lacks, which its one page is too few for drift to show."""
    had = {name for example in known_good for name, urls in example.links.items() if urls}
    has = {name for page in pages for name, urls in current(page).links.items() if urls}
    return {FOLLOW + name: "finds no link at the list's new address" for name in sorted(had - has)}


def judge_selectors(
    current: Extractor, known_good: list[Example], pages: list[Page], version: Selectors
) -> SelectorOutcome:
    """Read the pages with a whole version that came with the strategy."""
    evidence = RepairEvidence(current, [], known_good, pages)
    result = judge(evidence, version)
    if not result.complete:
        return SelectorOutcome(None, result.unrepaired or result.verdict.faults)
    extractor = replace(current, selectors=version)
    return SelectorOutcome(extractor, {}, result.verdict.warnings, evidence, result)


def with_links_that_matter(
    known_good: list[Example], expected: Expected
) -> Iterator[list[Example]]:
    """Yield the examples with the links that led to other families, with all, and with none.

    A link selector may rightly find nothing now, as one for every link does in a frame or in
    JSON. What a change must do is reach the known records, which a walk decides.
    """
    names = {name for example in known_good for name in example.links}
    wanted = set(expected.onward.values())

    def leads_on(name: str) -> bool:
        urls = [url for example in known_good for url in example.links.get(name, ())]
        return 2 * sum(expected.site.family_of(url) in wanted for url in urls) > len(urls)

    onward = frozenset(filter(leads_on, names))
    # Without a baseline no walk can decide, so a list must keep every link.
    every = frozenset(names if expected.own.is_a_listing else ())
    for kept in dict.fromkeys([onward, every, frozenset()] if expected.items else [every]):
        yield [
            replace(example, links={n: urls for n, urls in example.links.items() if n in kept})
            for example in known_good
        ]
