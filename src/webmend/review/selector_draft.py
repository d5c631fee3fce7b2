"""Turn the evidence of a selector case into a draft."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.history.cases import Case
from webmend.project import Family, Project, yamlfile
from webmend.project.fixtures import RETIRED
from webmend.project.selectors import Selectors
from webmend.repair.diagnosis.browser_use import has_become_an_app
from webmend.repair.evidence import baseline_of, gather
from webmend.repair.gate import replay
from webmend.repair.known_good import observed, record_fixtures
from webmend.repair.manual import judge_file
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.results import RepairEvidence, RepairResult
from webmend.repair.run_data import FamilyRunData
from webmend.repair.submission import Submission
from webmend.review.drafts import CaseFiles, Draft, NoChange, canary_files, next_version
from webmend.review.findings import FamilyFindings, Findings
from webmend.review.markdown import document, prose
from webmend.review.repository import Repository
from webmend.review.selector_report import selector_report, what_broke

NEW_FIXTURES = 4
STILL_PASSING = (
    "the selectors still pass on the changed pages, so the site may have changed a unit or the "
    "values themselves, or have moved its records to addresses that no family matches"
)


def draft_selectors(
    project: Project, case: Case, evidence: RepairEvidence, candidate: Submission | None = None
) -> tuple[Draft | NoChange, RepairResult | None]:
    """Ask the proposers, or take a candidate. Either goes through the same gate."""
    if not evidence.changed:
        reason = "no page of the failing crawl was kept; crawl again"
        return NoChange(reason, document(what_broke(case))), None
    is_by_hand = candidate is not None and candidate.is_a_persons
    if not (evidence.known_good or is_by_hand):
        return for_a_person(case, "there is no healthy crawl and no fixture to learn from"), None
    if candidate:
        result = judge_file(evidence, project.policy(), candidate)
    else:
        result = mend(evidence, build_proposers(project.policy().proposers, project, case.id))

    report = selector_report(case, evidence, result)
    findings = Findings(families={case.family: FamilyFindings.of(result)})
    if not (result.complete and result.candidate):
        return replace(_no_change(result, report), findings=findings), result
    extractor = replace(evidence.current, selectors=result.candidate)
    if not is_by_hand and (why := turned_down_before(case, evidence, extractor)):
        reason = f"the only candidate reads the same values as one that was turned down ({why})"
        return for_a_person(case, reason), result
    family = Family(project, case.site, case.family)
    share = 1.0 if _is_an_unread_app(family, case) else None
    repaired = ", ".join(target.lstrip(":") for target in result.fixes or result.confirmed)
    draft = Draft(
        title=f"Repair {family}: {repaired}",
        report=report,
        files=selector_files(family, case, evidence, extractor, share),
        versions={"selectors": next_version(family, "selectors")},
        selectors={target: fix.new for target, fix in result.fixes.items() if not result.designs},
        findings=findings,
    )
    return draft, result


def _is_an_unread_app(family: Family, case: Case) -> bool:
    """Tell whether the pages have become an app, from which the stable version gets no record.

    A slice would then protect no record, and would leave those outside it lost.
    """
    visits = FamilyRunData(family, case.runs[-1]).visits.values()
    return has_become_an_app(family, case) and not any(visit.records for visit in visits)


def for_a_person(case: Case, reason: str, *notes: str) -> NoChange:
    opening = f"**A person is needed:** {prose(reason)}."
    return NoChange(reason, document(opening, what_broke(case), *notes))


def outdated(project: Project, case: Case) -> str:
    """Return why neither the draft in review nor its edited branch fits the latest crawl."""
    family, draft = Family(project, case.site, case.family), CaseFiles(project, case.id).draft()
    repository = Repository(project)
    is_a_repair = case.kind == "selectors" and case.runs
    if not (
        is_a_repair and draft and [*draft.versions] == ["selectors"] and repository.tip(case.branch)
    ):
        return ""
    if draft.other_families:  # The failing crawl has no pages of those.
        return ""
    evidence, path = gather(project, case), draft.version_paths(family)["selectors"]
    why = ""
    for content in dict.fromkeys([repository.read(str(case.branch), path), draft.files[path]]):
        with suppress(UsageError):
            context = {"fields": evidence.current.schema.fields}
            selectors = yamlfile.parse(content or b"", Selectors, Path(path), context)
            version = replace(evidence.current, selectors=selectors)
            verdict = replay(
                version, evidence.known_good, evidence.changed, previous=evidence.current
            )
            if verdict.passed:
                return ""
            why = verdict.failures[0].detail
    return why


def _no_change(result: RepairResult, report: str) -> NoChange:
    if result.postponed:
        return NoChange(result.postponed, report, "open", result.candidate)
    faults = [f"could not repair {t.lstrip(':')} ({why})" for t, why in result.unrepaired.items()]
    faults = faults or [
        f"{c.target.lstrip(':')} fails a check ({c.detail})" for c in result.verdict.failures
    ]
    if result.waiver:
        how = "give --candidate a whole version whose layout has the selector and"
        faults.append(f"if the check is wrong, {how} {result.waiver}")
    return NoChange("; ".join(faults) or STILL_PASSING, report, partial=result.candidate)


def turned_down_before(case: Case, evidence: RepairEvidence, extractor: Extractor) -> str:
    """Return why an earlier candidate that read the same values was rejected, if one was."""

    def output(of: Extractor) -> object:
        extractions = map(of, evidence.changed)
        return [([record.plain() for record in e.records], e.links) for e in extractions]

    for past in case.turned_down:
        if text := past.versions.get("selectors"):
            selectors = yamlfile.parse(text.encode(), Selectors, Path(case.id))
            if output(replace(extractor, selectors=selectors)) == output(extractor):
                return past.reason
    return ""


def selector_files(
    family: Family,
    case: Case,
    evidence: RepairEvidence,
    extractor: Extractor,
    share: float | None = None,
) -> dict[str, bytes]:
    """Return the files for the next version's canary, with fixtures of the changed pages."""
    version = next_version(family, "selectors")
    fixtures = record_fixtures(evidence.changed, extractor, "proposed", version, NEW_FIXTURES)
    if not family.fixtures() and (baseline := baseline_of(family.project, case, family.name)):
        fixtures += observed(baseline, NEW_FIXTURES)  # Later replays need the old pages too.
    files = canary_files(family, case, extractor.selectors, share)
    for fixture in fixtures:
        if (family.fixture_folder / fixture.id / RETIRED).exists():
            # An earlier version recorded this page and was rolled back. This one needs its own.
            fixture = replace(fixture, id=f"{fixture.id}-v{version}")
        files |= family.fixture_files(fixture)
    return files
