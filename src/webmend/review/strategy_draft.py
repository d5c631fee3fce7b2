"""Turn a diagnosis into one draft, whatever families and kinds of file it changes."""

from webmend.errors import UsageError
from webmend.history.cases import Case, State
from webmend.project import Project
from webmend.project.addresses import Addresses
from webmend.repair.diagnosis.search import FamilyDiagnosis, SiteDiagnosis
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import StrategyGate
from webmend.repair.strategy.investigation import visitor_for
from webmend.repair.strategy.model import packet
from webmend.repair.submission import Submission
from webmend.review.drafts import Draft, NoChange, canary_files, next_version
from webmend.review.findings import Findings
from webmend.review.markdown import code, prose
from webmend.review.selector_draft import selector_files, turned_down_before
from webmend.review.strategy_report import cause_of, strategy_report

PASSED = "the pages that failed are valid again, so nothing needs to change"
UNPROVEN = "a strategy retrieves the pages, but no healthy crawl or fixture confirms the values"


def strategy_packet(project: Project, case: Case) -> str:
    if why := why_no_strategy(project, case):
        raise UsageError(why, f"see `webmend review show {case.id}`")
    evidence = StrategyEvidence.of(project, case)
    with visitor_for(project, case.site) as visitor:
        gate = StrategyGate(evidence, visitor, [], evidence.failing[0], evidence.site)
        return packet(gate, project.policy().model.page_characters)


def why_no_strategy(project: Project, case: Case) -> str:
    if case.site not in project.site_names():
        return "its requests are made by a spider of its own, which no strategy can change"
    if case.family not in project.site(case.site).families:
        return "these pages belong to no family of the site file, so they can have no strategy"
    return ""


def draft_of(diagnosis: SiteDiagnosis, candidate: Submission | None = None) -> Draft | NoChange:
    evidence, result = diagnosis.own.evidence, diagnosis.own.result
    is_by_hand = candidate is not None and candidate.is_a_persons
    if result.has_passed:
        report = strategy_report(diagnosis, f"**Resolved:** {PASSED}.")
        return NoChange(PASSED, report, "resolved", findings=Findings.of(diagnosis))
    if not (winner := result.winner):
        return _no_change(diagnosis, _why_not(diagnosis.own))
    if evidence.current and not (evidence.known_good or is_by_hand):
        report = strategy_report(diagnosis, f"**A person is needed:** {UNPROVEN}.")
        strategy = winner.hypothesis.strategy
        return NoChange(UNPROVEN, report, partial=strategy, findings=Findings.of(diagnosis))
    for finding in diagnosis.findings[1:]:
        if not finding.result.winner and (candidate or finding.is_out_of_reach):
            name = finding.evidence.family.name
            return _no_change(diagnosis, f"the {name} pages fail too: {_why_not(finding)}")
    if not is_by_hand and (why := _turned_down(diagnosis)):
        return _no_change(diagnosis, f"the only change was turned down before ({why})")
    return _draft(diagnosis)


def _turned_down(diagnosis: SiteDiagnosis) -> str:
    """Return why these addresses or selectors were declined. The gate knows that of a strategy."""
    own, addresses = diagnosis.own, Addresses.of(diagnosis.site)
    case, read = own.evidence.case, own.result.winner and own.result.winner.read
    if addresses != Addresses.of(own.evidence.site):
        text = addresses.model_dump_json()
        return next((p.reason for p in case.turned_down if p.versions.get("addresses") == text), "")
    if read and read.evidence and read.extractor and not own.has_strategy:
        return turned_down_before(case, read.evidence, read.extractor)
    return ""


def _why_not(finding: FamilyDiagnosis) -> str:
    result, outcome = finding.result, finding.evidence.outcome
    failed = f"no strategy passed; the last: {result.trials[-1].fault}" if result.trials else ""
    reason = result.postponed or result.stopped or failed
    return reason or f"the pages still fail ({outcome}), and no setting helps"


def _no_change(diagnosis: SiteDiagnosis, reason: str) -> NoChange:
    is_postponed = any(finding.result.postponed for finding in diagnosis.findings)
    opening = "**It will be tried again:**" if is_postponed else "**A person is needed:**"
    report = strategy_report(diagnosis, f"{opening} {prose(reason)}.")
    state: State = "open" if is_postponed else "needs_person"
    return NoChange(reason, report, state, findings=Findings.of(diagnosis))


def _draft(diagnosis: SiteDiagnosis) -> Draft:
    evidence, cause = diagnosis.own.evidence, cause_of(diagnosis)
    family, case, project = evidence.family, evidence.case, evidence.family.project
    old, new = Addresses.of(evidence.site), Addresses.of(diagnosis.site)
    # Outside its slice a canary gets only pages that were not retrieved, and would lose the others.
    mended = [one for one in diagnosis.findings if one.has_strategy or one.has_selectors]
    is_sliced = case.is_a_saving or (old == new and all(one.evidence.failures for one in mended))
    share = None if is_sliced else 1.0
    files: dict[str, bytes] = {}
    versions: dict[str, dict[str, int]] = {}
    for finding in diagnosis.findings:
        files |= _files(finding, share, versions.setdefault(finding.evidence.family.name, {}))
    if not versions[family.name]:  # The case follows this version, which gives the change a canary.
        files |= canary_files(family, case, evidence.strategy, 1.0)
        versions[family.name] = {"strategy": next_version(family, "strategy")}
    if old != new:
        path = project.site_path(case.site)
        files[project.relative(path)] = new.written_into(path.read_bytes(), path)
    others = {name: own for name, own in versions.items() if own and name != family.name}
    left = [one.evidence.family.name for one in diagnosis.findings if not one.result.winner]
    verdict = f"**{prose(cause[0].upper() + cause[1:])}.** Every check passed"
    verdict += f", but nothing was found that reads the {code(left[0])} pages." if left else "."
    action = "Speed up" if case.is_a_saving else "Repair"
    return Draft(
        title=f"{action} {' and '.join([str(family), *others])}: {cause}",
        report=strategy_report(diagnosis, verdict),
        files=files,
        versions=versions[family.name],
        other_families=others,
        addresses=(old, new) if old != new else None,
        findings=Findings.of(diagnosis),
    )


def _files(
    finding: FamilyDiagnosis, share: float | None, versions: dict[str, int]
) -> dict[str, bytes]:
    """Return a family's new files, and note their versions."""
    family, case = finding.evidence.family, finding.evidence.case
    files: dict[str, bytes] = {}
    if not (winner := finding.result.winner):
        return {}
    if finding.has_strategy:
        files |= canary_files(family, case, winner.hypothesis.strategy, share)
        versions["strategy"] = next_version(family, "strategy")
    if winner.read.evidence and winner.read.extractor:
        files |= selector_files(family, case, winner.read.evidence, winner.read.extractor, share)
        versions["selectors"] = next_version(family, "selectors")
    return files
