"""A diagnosis mends a case's family on the live site, and then each family that it leads to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from webmend.history.cases import Cases
from webmend.project import Family
from webmend.project.site import Site
from webmend.repair.diagnosis.browser_use import has_become_an_app
from webmend.repair.diagnosis.candidate import GivenChange
from webmend.repair.proposers.interface import Proposer
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import BUILTIN, Hypothesis, StrategyGate, StrategyTrial
from webmend.repair.strategy.investigation import (
    StrategyResult,
    fresh_budget,
    investigate,
    visitor_for,
)
from webmend.repair.strategy.selectors import SelectorOutcome
from webmend.skills import BudgetError, Visitor

MOST_FAMILIES = 5


@dataclass(frozen=True)
class FamilyDiagnosis:
    evidence: StrategyEvidence
    result: StrategyResult

    @property
    def is_out_of_reach(self) -> bool:
        """Tell whether no trial came as far as selectors, which the next crawl's case may mend."""
        return not any(trial.read.faults or trial.reach for trial in self.result.trials)

    @property
    def has_strategy(self) -> bool:
        winner = self.result.winner
        return bool(winner and winner.hypothesis.strategy != self.evidence.strategy)

    @property
    def has_selectors(self) -> bool:
        return bool(self.result.winner and self.result.winner.read.evidence)


@dataclass(frozen=True)
class SiteDiagnosis:
    site: Site  # with the addresses that the records have now
    findings: list[FamilyDiagnosis]  # The case's own family comes first.

    @property
    def own(self) -> FamilyDiagnosis:
        return self.findings[0]

    @property
    def is_only_markup(self) -> bool:
        """Tell whether new selectors for the case's family are all that it takes."""
        others = any(one.has_strategy or one.has_selectors for one in self.findings[1:])
        is_in_place = self.site.model_dump() == self.own.evidence.site.model_dump()
        return is_in_place and not (others or self.own.has_strategy)


@dataclass
class Diagnostician:
    """This holds one visit to the site, so that no page is asked for twice."""

    evidence: StrategyEvidence
    visitor: Visitor
    proposers: list[Proposer]
    given: GivenChange
    _gate: StrategyGate = field(init=False)

    def __post_init__(self) -> None:
        self._gate = self._gate_for(self.evidence, self.given.site)

    def locate(self) -> SiteDiagnosis:
        """Find where the family's records are now, or try the way that a person has given."""
        gate, given = self._gate, self.given.hypotheses.get(self.evidence.family.name)
        if moved := [
            url for url in gate.site.start_urls if url not in self.evidence.site.start_urls
        ]:
            given = given or Hypothesis(BUILTIN, "the list has moved", self.evidence.strategy)
            is_replaced = gate.url in {*self.evidence.site.start_urls} - {*gate.site.start_urls}
            given = replace(given, start=moved[0]) if is_replaced else given
        return self._with_what_follows(investigate(gate, given))

    def confirm(self, read: SelectorOutcome) -> SiteDiagnosis:
        """Walk the list with selectors that have passed on the failing crawl's pages."""
        try:
            self._gate.confirm(read)
        except BudgetError as error:
            return self._with_what_follows(StrategyResult.of(self._gate, stopped=str(error)))
        return self._with_what_follows(StrategyResult.of(self._gate))

    def _gate_for(self, evidence: StrategyEvidence, site: Site) -> StrategyGate:
        return StrategyGate(evidence, self.visitor, self.proposers, evidence.failing[0], site)

    def _with_what_follows(self, result: StrategyResult) -> SiteDiagnosis:
        findings, site = [FamilyDiagnosis(self.evidence, result)], self.given.site
        for finding in findings:  # The list grows as each family leads to others.
            if not (winner := finding.result.winner):
                continue
            site = winner.reach.site if winner.reach else site
            for name, urls in self._next_families(winner).items():
                is_new = all(one.evidence.family.name != name for one in findings)
                if (
                    is_new
                    and len(findings) < MOST_FAMILIES
                    and self._is_free(name, findings[0], site)
                ):
                    findings.append(self._examine(name, urls, site, finding))
        return SiteDiagnosis(site, findings)

    def _next_families(self, winner: StrategyTrial) -> dict[str, list[str]]:
        """Give the pages that a family leads to, and known ones of a family that a person names."""
        found: dict[str, list[str]] = {}
        for url, name in winner.reach.onward.items() if winner.reach else ():
            found.setdefault(name, []).append(url)
        known = {name: [*self.evidence.known[name].before.visits] for name in self.given.hypotheses}
        return found | {name: urls for name, urls in known.items() if urls and name not in found}

    def _is_free(self, name: str, own: FamilyDiagnosis, site: Site) -> bool:
        """Leave a family to its canary, or to its own case if only markup has changed."""
        case, project = self.evidence.case, self.evidence.family.project
        family = Family(project, case.site, name)
        if family.strategies.rollout().canary or family.selectors.rollout().canary:
            return False
        if has_become_an_app(family, case):  # Its new markup has the same cause as the list's.
            return True
        cases = (one for one in Cases(project.state).live() if one.site == case.site)
        has_a_case = any(one.family == name and one.alarms for one in cases)
        return not (has_a_case and SiteDiagnosis(site, [own]).is_only_markup)

    def _examine(
        self, name: str, urls: list[str], site: Site, before: FamilyDiagnosis
    ) -> FamilyDiagnosis:
        evidence = StrategyEvidence.for_pages(self.evidence.known, name, urls)
        self.visitor.budget = fresh_budget()
        gate = self._gate_for(evidence, site)
        result = investigate(gate, self.given.hypotheses.get(name), first=_same_way(gate, before))
        return FamilyDiagnosis(evidence, result)


def _same_way(gate: StrategyGate, before: FamilyDiagnosis) -> list[Hypothesis]:
    """Carry over a consent or a choice, without which the next pages may show other values."""
    if not (before.result.winner and before.has_strategy):
        return []
    way, own = before.result.winner.hypothesis, gate.evidence.strategy
    if cookies := dict(way.strategy.cookies.items() - before.evidence.strategy.cookies.items()):
        strategy = own.model_copy(update={"cookies": own.cookies | cookies})
    elif way.label and way.strategy.click:
        strategy = gate.in_browser(own, click=way.strategy.click)
    else:
        return []
    return [Hypothesis(BUILTIN, way.idea, strategy)]


@contextmanager
def diagnosing(
    evidence: StrategyEvidence, given: GivenChange | None = None
) -> Iterator[Diagnostician]:
    project, case = evidence.family.project, evidence.case
    proposers = build_proposers(project.policy().proposers, project, case.id)
    with visitor_for(project, case.site) as visitor:
        yield Diagnostician(evidence, visitor, proposers, given or GivenChange(evidence.site))
