"""These classes hold the input and the result of one selector repair."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import starmap

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, LAYOUT, ROWS
from webmend.learn.tasks import Example, Records, RefusedSelector
from webmend.page import Page
from webmend.project.selectors import WAIVABLE, Selector, Selectors


@dataclass(frozen=True)
class RepairEvidence:
    current: Extractor
    targets: list[str]  # what detection found broken
    known_good: list[Example]
    changed: list[Page]
    refusals: list[RefusedSelector] = field(default_factory=list)  # by reviewers
    broke_at: datetime | None = None  # A `since` guard reaches back to here, for the backfill.
    reasons: dict[str, str] = field(default_factory=dict)  # the alarms' words, by target
    earlier: Records = field(default_factory=dict)  # all that the baseline read
    other_designs: list[Page] = field(default_factory=list)  # Its layout must not read these.

    @property
    def all_pages(self) -> list[Page]:
        return [*self.changed, *(example.page for example in self.known_good)]

    def turned_down(self, selectors: Mapping[str, Selector]) -> dict[str, str]:
        """Say why, for each of these selectors that a reviewer has already turned down."""
        return {
            refusal.target: f"a reviewer turned it down before: {refusal.reason}"
            for refusal in self.refusals
            if selectors.get(refusal.target) == refusal.selector
        }


@dataclass(frozen=True)
class Check:
    target: str
    name: str  # schema, semantics, provenance or regression
    passed: bool
    detail: str
    waived: bool = False  # If so, the detail is the person's reason.


@dataclass(frozen=True)
class Verdict:
    checks: list[Check]
    warnings: list[str] = field(default_factory=list)

    def noting(self, warnings: Iterable[str]) -> "Verdict":
        return replace(self, warnings=[*self.warnings, *warnings])

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def waived(self) -> list[Check]:
        return [check for check in self.checks if check.waived]

    @property
    def waiver(self) -> str:
        """Return how to waive the first failure that can be waived, if there is one."""
        failed = (c for c in self.failures if c.name in WAIVABLE)
        return next(filter(None, (waiver_for(c.target, c.name) for c in failed)), "")

    @property
    def faults(self) -> dict[str, str]:
        """Return the reasons for each failing target."""
        return {
            target: "; ".join(f"{c.name}: {c.detail}" for c in self.failures if c.target == target)
            for target in dict.fromkeys(check.target for check in self.failures)
        }


@dataclass(frozen=True)
class Fix:
    """A fix is one target's new selector, which the gate has passed."""

    proposer: str
    old: Selector | None
    new: Selector
    note: str


@dataclass(frozen=True)
class DesignRepair:
    """These are the changed pages that one of several layouts reads, and that layout's fixes."""

    pages: list[Page]
    fixes: dict[str, Fix]


@dataclass(frozen=True)
class RepairResult:
    candidate: Selectors | None  # the version with every fix; None if there is no fix
    fixes: dict[str, Fix]
    unrepaired: dict[str, str]  # the reason, by target
    verdict: Verdict  # the gate's verdict on the candidate, over every page
    refusals: list[RefusedSelector]  # what was tried and turned down
    held_back: int = 0  # changed pages that no proposer saw
    postponed: str = ""  # why a proposer that might have helped could not be asked
    confirmed: list[str] = field(default_factory=list)  # targets whose selector holds after all
    designs: list[DesignRepair] = field(default_factory=list)  # only if there are several

    @property
    def waiver(self) -> str:
        """Return how to waive a check that failed, or that refused a selector, if there is one."""
        refused = (r for r in self.refusals if r.target in self.unrepaired)
        named = ((r.target, c) for r in refused for c in WAIVABLE if r.reason.startswith(f"{c}: "))
        return next(filter(None, starmap(waiver_for, named)), self.verdict.waiver)

    @property
    def complete(self) -> bool:
        return self.candidate is not None and not self.unrepaired and self.verdict.passed


def waiver_for(target: str, check: str) -> str:
    """Write a waiver for a person to complete. Only a field can have one."""
    is_a_field = target not in (ROWS, LAYOUT) and not target.startswith(FOLLOW)
    return f"waivers: [{{field: {target}, check: {check}, reason: WHY}}]" if is_a_field else ""


def is_quoted(page: Page, refusals: list[RefusedSelector]) -> bool:
    return any(f"{page.url}:" in refusal.reason for refusal in refusals)
