"""A strategy case, from its evidence to a draft."""

from pathlib import Path

from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.project import Project
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import StrategyTrial
from webmend.repair.strategy.investigation import (
    StrategyResult,
    bench_for,
    investigate,
    open_cases_behind,
)
from webmend.repair.strategy.model import packet
from webmend.review.drafts import Draft, NoChange, canary_files, next_version
from webmend.review.markdown import document, prose
from webmend.review.selector_draft import selector_files
from webmend.review.selector_report import what_broke
from webmend.review.strategy_report import strategy_report

PASSED = "the pages that failed are valid again, so nothing needs to change"
UNPROVEN = "a strategy retrieves the pages, but no healthy crawl or fixture vouches for the values"


def draft_strategy(project: Project, case: Case, candidate: Path | None = None) -> Draft | NoChange:
    """Ask the skills and the proposers, or take a person's candidate. All pass the same replay."""
    if why := _out_of_reach(project, case):
        return NoChange(why, document(f"**A person is needed:** {prose(why)}.", what_broke(case)))
    evidence = StrategyEvidence.of(project, case)
    inquiry = investigate(evidence, candidate)
    if inquiry.has_passed:
        return NoChange(
            PASSED, strategy_report(evidence, inquiry, f"**Over:** {PASSED}."), "resolved"
        )
    if not (winner := inquiry.winner):
        return _impasse(evidence, inquiry)
    if evidence.current and not (evidence.known_good or candidate):
        report = strategy_report(evidence, inquiry, f"**A person is needed:** {UNPROVEN}.")
        return NoChange(UNPROVEN, report, partial=winner.hypothesis.strategy)
    open_cases_behind(project, case)
    return _draft(evidence, inquiry, winner)


def strategy_packet(project: Project, case: Case) -> str:
    if why := _out_of_reach(project, case):
        raise UsageError(why, f"see `webmend review show {case.id}`")
    with bench_for(StrategyEvidence.of(project, case)) as gate:
        return packet(gate, project.policy().model.page_characters)


def _out_of_reach(project: Project, case: Case) -> str:
    if case.site not in project.site_names():
        return "its requests are made by a spider of its own, which no strategy can change"
    if case.family not in project.site(case.site).families:
        return "these pages belong to no family of the site file, so they can have no strategy"
    return ""


def _impasse(evidence: StrategyEvidence, inquiry: StrategyResult) -> NoChange:
    last = inquiry.trials[-1].fault if inquiry.trials else ""
    failed = f"no strategy passed; the last: {last}" if last else ""
    reason = inquiry.postponed or inquiry.stopped or failed
    reason = reason or f"the pages still fail ({evidence.outcome}), and no setting answers that"
    opening = "**It will be tried again:**" if inquiry.postponed else "**A person is needed:**"
    report = strategy_report(evidence, inquiry, f"{opening} {prose(reason)}.")
    return NoChange(reason, report, "open" if inquiry.postponed else "needs_person")


def _draft(evidence: StrategyEvidence, inquiry: StrategyResult, winner: StrategyTrial) -> Draft:
    family, case, read = evidence.family, evidence.case, winner.read
    files = canary_files(family, case, winner.hypothesis.strategy)
    versions = {"strategy": next_version(family, "strategy")}
    if read.evidence and read.extractor:
        files |= selector_files(family, case, read.evidence, read.extractor)
        versions["selectors"] = next_version(family, "selectors")
    verdict = f"**Every check passed:** {prose(winner.hypothesis.idea)}."
    return Draft(
        title=f"Repair {family}: retrieval{' and selectors' if read.evidence else ''}",
        report=strategy_report(evidence, inquiry, verdict),
        files=files,
        versions=versions,
    )
