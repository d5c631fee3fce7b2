"""A valid page is not enough: the family's selectors must read the right records from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from webmend.extract import Extractor, Page
from webmend.repair.drift import broken_targets
from webmend.repair.gate import examine
from webmend.repair.mend import mend
from webmend.repair.mending import Evidence, Mending
from webmend.repair.proposers.interface import Example, Proposer


@dataclass(frozen=True)
class Read:
    extractor: Extractor | None = None  # the version that reads the pages rightly
    faults: dict[str, str] = field(default_factory=dict)  # by target, if none does
    notes: list[str] = field(default_factory=list)
    # Where the pages need selectors of their own:
    evidence: Evidence | None = None
    mending: Mending | None = None


def read(
    current: Extractor, known_good: list[Example], pages: list[Page], proposers: Sequence[Proposer]
) -> Read:
    """Where today's selectors fail, the proposers mend them as in any selector case."""
    verdict = examine(current, known_good, pages, current)
    faults = broken_targets(current, known_good, pages) | verdict.faults
    if not (faults and known_good):
        return Read(current, faults, verdict.warnings)
    evidence = Evidence(current, list(faults), known_good, pages)
    mending = mend(evidence, proposers)
    if mending.complete and mending.candidate:
        mended = replace(current, selectors=mending.candidate)
        return Read(mended, {}, mending.verdict.warnings, evidence, mending)
    left = {t: f"{faults.get(t, 'it fails')} ({why})" for t, why in mending.unrepaired.items()}
    if not (left or mending.verdict.faults):  # what looked broken was confirmed to hold
        return Read(current, {}, verdict.warnings)
    return Read(None, left or mending.verdict.faults, mending=mending)
