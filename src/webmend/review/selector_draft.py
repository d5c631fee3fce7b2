"""A selector case, from its evidence to a draft."""

from dataclasses import replace
from pathlib import Path

from webmend.extract import Extractor
from webmend.history.cases import Case
from webmend.project import Family, Project, yamlfile
from webmend.project.selectors import Selectors
from webmend.repair.evidence import baseline_of, gather
from webmend.repair.known_good import observed, record_fixtures
from webmend.repair.mend import mend
from webmend.repair.mending import Evidence, Mending
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.takeover import judge_file
from webmend.review.drafts import Draft, Impasse, canary_files, next_version
from webmend.review.markdown import document
from webmend.review.selector_report import selector_report, what_broke

NEW_FIXTURES = 4
HOLDING = (
    "the selectors still pass on the changed pages, so the site itself may have less, "
    "or have moved it to addresses that no family matches"
)


def draft_selectors(project: Project, case: Case, candidate: Path | None = None) -> Draft | Impasse:
    """Ask the proposers, or take a person's candidate. Either goes through the same gate."""
    evidence = gather(project, case, online=True)
    if not evidence.changed:
        return Impasse(
            "no page of the failing crawl was kept; crawl again", document(what_broke(case))
        )
    if candidate:
        mending = judge_file(evidence, project.policy(), candidate)
    elif evidence.known_good:
        mending = mend(evidence, build_proposers(project.policy().proposers, project, case.id))
    else:
        reason = "there is no healthy crawl and no fixture to learn from"
        return Impasse(reason, document(f"**A person is needed:** {reason}.", what_broke(case)))

    report = selector_report(case, evidence, mending)
    if not (mending.complete and mending.candidate):
        return _impasse(mending, report)
    extractor = replace(evidence.current, selectors=mending.candidate)
    if not candidate and (why := _turned_down_before(case, evidence, extractor)):
        reason = f"the only candidate reads the same values as one that was turned down ({why})"
        return Impasse(reason, document(f"**A person is needed:** {reason}.", what_broke(case)))
    return _draft(project, case, evidence, extractor, mending, report)


def _impasse(mending: Mending, report: str) -> Impasse:
    if mending.postponed:
        return Impasse(mending.postponed, report, "open", mending.candidate)
    faults = [f"{target}: {why}" for target, why in mending.unrepaired.items()]
    faults = faults or [f"{check.target}: {check.detail}" for check in mending.verdict.failures]
    return Impasse("; ".join(faults) or HOLDING, report, partial=mending.candidate)


def _turned_down_before(case: Case, evidence: Evidence, extractor: Extractor) -> str:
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
    evidence: Evidence,
    extractor: Extractor,
    mending: Mending,
    report: str,
) -> Draft:
    family = Family(project, case.site, case.family)
    return Draft(
        title=f"Repair {family}: {', '.join(target.lstrip(':') for target in mending.fixes)}",
        report=report,
        files=selector_files(family, case, evidence, extractor),
        versions={"selectors": next_version(family, "selectors")},
        selectors={target: fix.new for target, fix in mending.fixes.items()},
    )


def selector_files(
    family: Family, case: Case, evidence: Evidence, extractor: Extractor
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
