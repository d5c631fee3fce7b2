"""Ask where a case's known records are now, and let the answer decide what the change holds."""

from dataclasses import replace

from webmend.extract.results import FOLLOW
from webmend.history.cases import Case
from webmend.project import Project
from webmend.repair.diagnosis.candidate import is_only_selectors, read_change
from webmend.repair.diagnosis.search import Diagnostician, SiteDiagnosis, diagnosing
from webmend.repair.evidence import gather
from webmend.repair.results import RepairEvidence
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.selectors import SelectorOutcome
from webmend.repair.submission import Submission
from webmend.review.drafts import Draft, NoChange
from webmend.review.markdown import document
from webmend.review.selector_draft import draft_selectors, for_a_person
from webmend.review.strategy_draft import draft_of, why_no_strategy
from webmend.review.strategy_report import reached, ruled_out


def draft_repair(
    project: Project, case: Case, candidate: Submission | None = None
) -> Draft | NoChange:
    """Ask the probes and the proposers, or take a candidate. All pass the same checks."""
    is_about_markup = case.kind == "selectors" and (not candidate or is_only_selectors(candidate))
    if why := why_no_strategy(project, case):
        if is_about_markup:
            return draft_selectors(project, case, gather(project, case, online=True), candidate)[0]
        return for_a_person(case, why)
    evidence = StrategyEvidence.of(project, case)
    if is_about_markup:
        return _for_valid_pages(evidence, candidate)
    given = read_change(project, case, candidate) if candidate else None
    with diagnosing(evidence, given) as diagnostician:
        return draft_of(diagnostician.locate(), candidate)


def _for_valid_pages(evidence: StrategyEvidence, candidate: Submission | None) -> Draft | NoChange:
    """The site is asked only if the kept pages lack the known records, or pages were lost."""
    project, case = evidence.family.project, evidence.case
    kept = gather(project, case, online=True)
    expected = evidence.expected(evidence.failing[0])
    url = expected.own.now.landed(expected.url)
    page = next((page for page in kept.changed if page.url == url), None)
    if not page or (expected.is_on(page) and not expected.lost_pages):
        return draft_selectors(project, case, kept, candidate)[0]
    with diagnosing(evidence) as diagnostician:
        if not (candidate or expected.is_on(page, anywhere=True)):
            found = diagnostician.locate()
            if _is_answered(found):
                return draft_of(found)
        return _selectors_first(diagnostician, kept, candidate)


def _selectors_first(
    diagnostician: Diagnostician, kept: RepairEvidence, candidate: Submission | None
) -> Draft | NoChange:
    evidence = diagnostician.evidence
    result, repair = draft_selectors(evidence.family.project, evidence.case, kept, candidate)
    walked = None
    if isinstance(result, Draft) and repair and repair.candidate:
        extractor = replace(kept.current, selectors=repair.candidate)
        read = SelectorOutcome(extractor, {}, repair.verdict.warnings, kept, repair)
        confirmed = diagnostician.confirm(read)
        walked = confirmed.own.result.trials[-1] if confirmed.own.result.trials else None
        if _is_answered(confirmed):
            return draft_of(confirmed, candidate)
        if not (walked and walked.reach and walked.reach.pages) or walked.passed:
            return _noting(result, reached(walked))
    elif candidate or not repair or repair.complete or repair.postponed:
        return result
    found = None if candidate else diagnostician.locate()
    # A link that cannot be repaired may not matter, but a refusal of a field stands.
    has_fields = all(target.startswith(FOLLOW) for target in repair.unrepaired)
    if found and (_is_answered(found) or (has_fields and found.own.has_selectors)):
        return draft_of(found)
    notes = [reached(walked), ruled_out(found.own) if found else ""]
    mends_links = any(target.startswith(FOLLOW) for target in repair.fixes)
    reach = walked.reach if walked else None
    if walked and reach and mends_links and not (reach.regained or reach.is_held_up):
        why = f"the selectors that pass bring no lost record back: {walked.fault}"
        return for_a_person(evidence.case, why, *notes[1:])
    return _noting(result, *notes)


def _is_answered(diagnosis: SiteDiagnosis) -> bool:
    """Tell whether more than markup has changed, or only a person may decide how to go on."""
    result = diagnosis.own.result
    return result.is_for_a_person or bool(result.winner and not diagnosis.is_only_markup)


def _noting(result: Draft | NoChange, *notes: str) -> Draft | NoChange:
    report = document(result.report.strip(), *notes)
    if isinstance(result, Draft):
        return result.model_copy(update={"report": report})
    return replace(result, report=report)
