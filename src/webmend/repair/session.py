"""This module tracks a repair in progress, and keeps only the proposals that the gate passes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from webmend.extract import Extractor
from webmend.extract.results import LAYOUT, ROWS
from webmend.extract.select import select
from webmend.learn.alignment import counts
from webmend.learn.tasks import Proposal, RefusedSelector
from webmend.page.limits import Unreadable
from webmend.project.selectors import Selector, Selectors
from webmend.repair.differences import difference
from webmend.repair.gate import examine
from webmend.repair.gate.reading import Reading, read_changed, selectors_of
from webmend.repair.gate.speed import TOO_SLOW, too_slow
from webmend.repair.layouts import Layouts, Placement
from webmend.repair.results import Fix, RepairEvidence, RepairResult, Verdict
from webmend.repair.submission import PERSON

EVERY_PAGE = Selector(xpath="/*")
UNCHANGED = "it reads the very values that raised the alarm"
NO_ANSWER = "no selector was offered"


@dataclass
class RepairSession:
    evidence: RepairEvidence
    fixes: dict[str, Fix] = field(default_factory=dict)
    confirmed: set[str] = field(default_factory=set)
    disputed: set[str] = field(default_factory=set)
    reasons: dict[str, list[str]] = field(default_factory=dict)
    refusals: list[RefusedSelector] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.layouts = Layouts(self.evidence)
        self.placement, self.verdict = self._try({})

    @property
    def open(self) -> list[str]:
        """Return the targets that detection or the gate found broken and nothing has settled."""
        targets = dict.fromkeys([*self.evidence.targets, *self.verdict.faults])
        broken = [target for target in targets if not self._holds(target)]
        settled = {*self.fixes, *self.confirmed}
        return [t for t in dict.fromkeys([*broken, *self._unproven]) if t not in settled]

    @property
    def _unproven(self) -> list[str]:
        """List the fields that count their way into rows that have moved, and match something."""
        if ROWS not in self.fixes or self.fixes[ROWS].proposer == PERSON:
            return []
        fields, after = self.layouts.base.fields, self._read(self.placement.extractor)
        counting = (n for n, s in fields.items() if counts(s))
        return [name for name in counting if any(reading.output(name) for reading in after)]

    def _holds(self, target: str) -> bool:
        """Tell whether a selector only failed along with the layout, the rows or another field."""
        if target in self.verdict.faults or target in self.disputed:
            return False
        after = self._read(self.placement.extractor)
        if any(p.field == target for reading in after for p in reading.extraction.problems):
            return False
        return target == LAYOUT or not self._reads_alike(target, after, self.layouts.before)

    def offer(self, proposal: Proposal, proposer: str, targets: Collection[str]) -> set[str]:
        """Keep what passes, and return the targets whose selectors were refused."""
        for target in targets:
            if target not in proposal.selectors:
                why = proposal.malformed.get(target) or proposal.notes.get(target, NO_ANSWER)
                self.note(target, f"{why} (proposer: {proposer})")
        if ROWS in proposal.selectors and self.layouts.base.rows:
            # A listing's rows and columns change together, so whatever still matches may be wrong.
            table = {ROWS, *self.evidence.current.schema.fields}
            targets = {
                *targets,
                *(table - {*self.fixes, *self.disputed} if table & {*targets} else ()),
            }
        offered = {t: s for t, s in proposal.selectors.items() if t in targets}
        faults = self._barred(offered)
        while passing := {t: s for t, s in offered.items() if t not in faults}:
            placement, verdict = self._try(passing)
            failed = self._blame(passing, verdict)
            if not failed and proposer != PERSON:
                failed = self._unchanged(passing, placement)
            if not failed:
                self._accept(passing, placement, proposal, proposer)
                break
            faults |= failed
        for target, reason in faults.items():
            self.refusals.append(RefusedSelector(target, offered[target], reason))
            self.note(target, f"{offered[target]} from {proposer} was refused ({reason})")
        return {*faults, *proposal.malformed}

    def note(self, target: str, reason: str) -> None:
        self.reasons.setdefault(target, []).append(reason)

    def _barred(self, offered: dict[str, Selector]) -> dict[str, str]:
        rejected, pages = self.evidence.turned_down(offered), self.evidence.all_pages
        rows = self.fixes[ROWS].new if ROWS in self.fixes else self.layouts.base.rows
        slow = too_slow(({ROWS: rows} if rows else {}) | offered, pages) if offered else []
        barred = rejected | {target: TOO_SLOW for target in slow if target in offered}
        for target in offered.keys() - barred.keys():
            try:
                for page in self.evidence.changed:
                    select(offered[target], page)
            except Unreadable as error:
                barred[target] = str(error)
        return barred

    def _blame(self, offered: dict[str, Selector], verdict: Verdict) -> dict[str, str]:
        faults = verdict.faults
        if own := {target: faults[target] for target in offered if target in faults}:
            return own
        broken = [f"it breaks {t} ({faults[t]})" for t in self.fixes if t in faults]
        return dict.fromkeys(offered, broken[0]) if broken else {}

    def _unchanged(self, offered: dict[str, Selector], placement: Placement) -> dict[str, str]:
        """Refuse what reads an alarmed field as before, unless its recorded values come out."""
        facts, fields = self.evidence, self.evidence.current.schema.fields
        after = read_changed(placement.extractor, facts.changed, facts.known_good)

        def is_vouched_for(name: str) -> bool:
            pairs = (pair for reading in after for pair in reading.pairs if name in pair[0])
            alike = [fields[name].kind.same(then[name], now[name]) for then, now in pairs]
            return 2 * sum(alike) > len(alike)

        named = offered.keys() & fields.keys() & {*facts.targets} - self.fixes.keys()
        before = self.layouts.before
        stale = [t for t in named if self._reads_alike(t, after, before) and not is_vouched_for(t)]
        old = selectors_of(self.layouts.base)
        others = (t for t in stale if t in old and old[t] != offered[t])
        self.refusals += [RefusedSelector(t, old[t], UNCHANGED) for t in others]
        return dict.fromkeys(stale, UNCHANGED)

    def _accept(
        self, passed: dict[str, Selector], placement: Placement, proposal: Proposal, proposer: str
    ) -> None:
        before, after = self._read(self.placement.extractor), self._read(placement.extractor)
        old = selectors_of(self.layouts.base)
        for target, selector in passed.items():
            alike = self._reads_alike(target, before, after)
            if target in self.fixes:
                if not alike:
                    self._dispute(target, selector, proposer, difference(target, before, after))
            elif selector == old.get(target) or (alike and target not in self.verdict.faults):
                self.confirmed.add(target)
            else:
                note = proposal.notes.get(target, "")
                self.fixes[target] = Fix(proposer, old.get(target), selector, note)
        self.placement, self.verdict = self._try({})

    def _dispute(self, target: str, selector: Selector, proposer: str, values: str) -> None:
        fix = self.fixes.pop(target)
        self.disputed.add(target)
        rivals = f"{fix.new} ({fix.proposer}) and {selector} ({proposer})"
        self.note(target, f"ambiguous: {rivals} both pass, but read different values{values}")

    def _try(self, selectors: Mapping[str, Selector]) -> tuple[Placement, Verdict]:
        fixed = {target: fix.new for target, fix in self.fixes.items()}
        placement = self.layouts.place(fixed | dict(selectors))
        return placement, self._examine(placement.extractor)

    def _examine(self, candidate: Extractor) -> Verdict:
        facts = self.evidence
        return examine(candidate, facts.known_good, facts.changed, facts.current, facts.targets)

    def _read(self, extractor: Extractor) -> list[Reading]:
        return [Reading(extractor, page) for page in self.evidence.changed]

    @staticmethod
    def _reads_alike(target: str, these: list[Reading], those: list[Reading]) -> bool:
        def summary(reading: Reading) -> object:
            faults = [p for p in reading.extraction.problems if p.field == target]
            return reading.output(target), faults

        return list(map(summary, these)) == list(map(summary, those))

    def result(self, held_back: int = 0, postponed: str = "") -> RepairResult:
        unrepaired = {target: self._why(target) for target in self.open}
        placement = self.layouts.finish(self.placement, unrepaired)
        verdict = self.verdict
        if placement != self.placement:
            verdict = self._examine(placement.extractor)
            if not verdict.faults.keys() <= unrepaired.keys():
                placement, verdict = self.placement, self.verdict
        named = self.evidence.targets
        confirmed = [t for t in named if t not in {*self.fixes, *unrepaired, LAYOUT}]
        fixes = self.fixes or self._layout_fix(placement, unrepaired)
        if not fixes and placement.added:
            unrepaired = {
                t: unrepaired.get(t, "a reviewer turned the new layout down") for t in named
            }
            confirmed = []
        candidate: Selectors | None = placement.extractor.selectors if fixes else None
        return RepairResult(
            candidate,
            fixes,
            unrepaired,
            verdict,
            self.refusals,
            held_back,
            postponed if unrepaired else "",
            confirmed,
        )

    def _why(self, target: str) -> str:
        fault = self.verdict.faults.get(target, "no proposer was asked")
        return "; ".join(dict.fromkeys(self.reasons.get(target, [fault])))

    def _layout_fix(self, placement: Placement, unrepaired: Collection[str]) -> dict[str, Fix]:
        """Return the fix for a case in which only the guard or the scope had to change."""
        helped = any(target not in unrepaired for target in self.evidence.targets)
        if placement.extractor == self.evidence.current or not helped:
            return {}
        guard = placement.extractor.selectors.layouts[0].when or EVERY_PAGE
        if any((r.target, r.selector) == (LAYOUT, guard) for r in self.evidence.refusals):
            return {}
        return {LAYOUT: Fix("builtin", self.layouts.base.when, guard, placement.note)}
