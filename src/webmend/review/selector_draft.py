"""A selector case, from its evidence to a draft."""

from dataclasses import replace
from pathlib import Path

from webmend.extract import Extractor
from webmend.history.cases import Case
from webmend.project import Family, Project, yamlfile
from webmend.project.selectors import Selectors
from webmend.repair.evidence import baseline_of, gather
from webmend.repair.known_good import observed, record_fixtures
from webmend.repair.manual import judge_file
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.results import RepairEvidence, RepairResult
from webmend.review.drafts import Draft, NoChange, canary_files, next_version
from webmend.review.markdown import document
from webmend.review.selector_report import selector_report, what_broke

NEW_FIXTURES = 4
HOLDING = (
    "the selectors still pass on the changed pages, so the site itself may have less, "
    "or have moved it to addresses that no family matches"
)


def draft_selectors(
    project: Project, case: Case, candidate: Path | None = None
) -> Draft | NoChange:
    """Ask the proposers, or take a person's candidate. Either goes through the same gate."""
    evidence = gather(project, case, online=True)
    if not evidence.changed:
        return NoChange(
            "no page of the failing crawl was kept; crawl again", document(what_broke(case))
        )
    if candidate:
        repair_result = judge_file(evidence, project.policy(), candidate)
    elif evidence.known_good:
        repair_result = mend(
            evidence, build_proposers(project.policy().proposers, project, case.id)
        )
    else:
        reason = "there is no healthy crawl and no fixture to learn from"
        return NoChange(reason, document(f"**A person is needed:** {reason}.", what_broke(case)))

    report = selector_report(case, evidence, repair_result)
    if not (repair_result.complete and repair_result.candidate):
        return _impasse(repair_result, report)
    extractor = replace(evidence.current, selectors=repair_result.candidate)
    if not candidate and (why := _turned_down_before(case, evidence, extractor)):
        reason = f"the only candidate reads the same values as one that was turned down ({why})"
        return NoChange(reason, document(f"**A person is needed:** {reason}.", what_broke(case)))
    return _draft(project, case, evidence, extractor, repair_result, report)


def _impasse(repair_result: RepairResult, report: str) -> NoChange:
    if repair_result.postponed:
        return NoChange(repair_result.postponed, report, "open", repair_result.candidate)
    faults = [f"{target}: {why}" for target, why in repair_result.unrepaired.items()]
    faults = faults or [
        f"{check.target}: {check.detail}" for check in repair_result.verdict.failures
    ]
    return NoChange("; ".join(faults) or HOLDING, report, partial=repair_result.candidate)


def _turned_down_before(case: Case, evidence: RepairEvidence, extractor: Extractor) -> str:
    """Another spelling of a rejected selector is the same offer."""

    def output(of: Extractor) -> object:
        extractions = map(of, evidence.changed)
        return [([record.plain() for record in e.records], e.links) for e in extractions]

    for past in case.turned_down:
        if text := past.versions.get("selectors"):
            selectors = yamlfile.parse(text.encode(), Selectors, Path(case.id))
            if output(replace(extractor, selectors=selectors)) == output(extractor):
                return past.reason
    return ""


def _draft(
    project: Project,
    case: Case,
    evidence: RepairEvidence,
    extractor: Extractor,
    repair_result: RepairResult,
    report: str,
) -> Draft:
    family = Family(project, case.site, case.family)
    return Draft(
        title=f"Repair {family}: {', '.join(target.lstrip(':') for target in repair_result.fixes)}",
        report=report,
        files=selector_files(family, case, evidence, extractor),
        versions={"selectors": next_version(family, "selectors")},
        selectors={target: fix.new for target, fix in repair_result.fixes.items()},
    )


def selector_files(
    family: Family, case: Case, evidence: RepairEvidence, extractor: Extractor
) -> dict[str, bytes]:
    """The next version as a canary, with fixtures of the pages that it was written for."""
    version = next_version(family, "selectors")
    fixtures = record_fixtures(evidence.changed, extractor, "proposed", version, NEW_FIXTURES)
    if not family.fixtures() and (baseline := baseline_of(family.project, case)):
        fixtures += observed(baseline, NEW_FIXTURES)  # so that later replays see the old pages too
    files = canary_files(family, case, extractor.selectors)
    for fixture in fixtures:
        files |= family.fixture_files(fixture)
    return files
