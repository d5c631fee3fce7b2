"""The maintenance loop: detect, propose, replay, change. Every step can be run again safely."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from webmend.crawl.retrieval.plan import remember_secrets
from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.project import Family, Project
from webmend.project.base import suggest
from webmend.repair.detect import alarms_after, close_healed, detect, still_applies
from webmend.repair.evidence import gather
from webmend.repair.health import latest_run
from webmend.repair.manual import packet_for
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.reach.known import is_a_listing
from webmend.repair.submission import PERSON, Submission
from webmend.review.changes import git_user, open_branch, record_no_change, replay_draft
from webmend.review.drafts import CaseFiles, Draft
from webmend.review.following import reconcile
from webmend.review.refusals import log_refusal
from webmend.review.repair_draft import draft_repair
from webmend.review.repository import Repository
from webmend.review.reverts import offer_reverts
from webmend.review.savings import end_declined_savings, offer_savings
from webmend.review.selector_draft import outdated
from webmend.review.spider_draft import draft_spider, last_commit_of_spider
from webmend.review.strategy_draft import strategy_packet

REPAIR_KINDS = ("selectors", "strategy")


@dataclass
class MaintenanceRound:
    cases: list[Case] = field(default_factory=list)
    errors: list[UsageError] = field(default_factory=list)  # from the sites that were skipped


def repair(project: Project, site: str | None = None) -> MaintenanceRound:
    """Take every failure as far as it can go without a person. One bad site stops no other."""
    result = MaintenanceRound()
    for name in sites(project, site):
        try:
            found = find_cases(project, name)
            # A list's case goes first, since its change may mend the pages that it leads to.
            for case in sorted(found, key=lambda case: not _is_about_a_list(project, case)):
                work_on(project, case)
            result.cases += [Cases(project.state).get(case.id) for case in found]
            result.cases += offer_savings(project, name)
        except UsageError as error:
            result.errors.append(error)
    return result


def _is_about_a_list(project: Project, case: Case) -> bool:
    return bool(case.alarms) and is_a_listing(Family(project, case.site, case.family))


def detect_breaks(project: Project, site: str | None = None) -> MaintenanceRound:
    """Open and list the cases, and ask no proposer."""
    result = MaintenanceRound()
    for name in sites(project, site):
        try:
            result.cases += find_cases(project, name)
        except UsageError as error:
            result.errors.append(error)
    return result


def sites(project: Project, only: str | None = None) -> list[str]:
    """Return the sites that have a site file, a crawl in the ledger or a live case."""
    crawled = Ledger(project.state).query("SELECT DISTINCT site FROM runs WHERE mode = 'crawl'")
    known = {*project.site_names(), *(row["site"] for row in crawled)}
    known |= {case.site for case in Cases(project.state).live()}
    if only and only not in known:
        raise UsageError(f"there is no site '{only}'", suggest(only, known))
    return [only] if only else sorted(known)


def find_cases(project: Project, site: str) -> list[Case]:
    """Detect breaks, and return the site's live cases and those that have just been resolved."""
    cases = Cases(project.state)
    with lock(project.state, f"detect-{site}"):
        reconcile(project, site)
        end_declined_savings(project, site)
        ended = [case for case in detect(project, site) if case.state == "resolved"]
        reconcile(project, site)  # In a clone, a new case's repair may be out as a canary already.
        offer_reverts(project, site)
    for case in ended:
        if case.branch:
            Repository(project).drop(case.branch)
    return [*ended, *(case for case in cases.live() if case.site == site)]


def resolve_fixed_cases(project: Project) -> None:
    """Follow what a person has merged or fixed by hand, since they may never run `repair`."""
    cases = Cases(project.state)
    with suppress(OSError):  # The state may be read-only.
        reconcile(project)
    for site in {case.site for case in cases.live() if _is_left_to_a_person(case)}:
        # Errors are ignored here because `status` reports invalid files.
        with suppress(UsageError, OSError), lock(project.state, f"detect-{site}"):
            own = [c for c in cases.live() if c.site == site and _is_left_to_a_person(c)]
            if run := latest_run(project, site):
                close_healed(project, run, alarms_after(project, run), own)


def _is_left_to_a_person(case: Case) -> bool:
    if case.state == "approved" and case.callbacks:  # They only have to crawl.
        return True
    return case.state == "needs_person" and not (case.branch or case.versions)


def work_on(project: Project, case: Case, candidate: Submission | None = None) -> Case:
    with lock(project.state, f"case-{case.id}"):
        return open_change(project, replay(project, propose(project, case, candidate)))


def propose(project: Project, case: Case, candidate: Submission | None = None) -> Case:
    """Save a draft, or the reason why there is none. The same evidence is not tried twice."""
    cases, case_files = Cases(project.state), CaseFiles(project, case.id)
    with lock(project.state, f"case-{case.id}"):
        case = cases.get(case.id)
        evidence = _evidence_digest(project, case)
        if case.state == "in_review" and case.alarms and case.tried != evidence and not candidate:
            case = _recheck(project, case, evidence)
        is_due = case.state in ("open", "needs_person", "rejected") and case.tried != evidence
        family = Family(project, case.site, case.family)
        is_due = is_due and any(still_applies(family, alarm) for alarm in case.alarms)
        if not (case.alarms and case.kind in REPAIR_KINDS and (candidate or is_due)):
            return case
        remember_secrets(project, case.site)
        result = (draft_spider if family.is_watched else draft_repair)(project, case, candidate)
        if isinstance(result, Draft):
            case_files.file(result)
            return cases.move(case, "open", "a candidate passed the gate", tried=evidence)
        if candidate and result.state == "needs_person":
            log_refusal(project, case, candidate, result.reason)
        if candidate and case.state == "in_review":
            raise UsageError(f"fails the gate: {result.reason}", "correct it", candidate.path)
        # A rejected case does not go back to its reviewer.
        if candidate or case.state != "rejected":
            case = record_no_change(project, case, result)
        if candidate:  # A candidate does not use up the proposers' turn.
            return case
        return cases.update(case, tried="" if result.state == "open" else evidence)


def _recheck(project: Project, case: Case, evidence: str) -> Case:
    """Reopen a case in review whose site has changed again, so that it is drafted anew."""
    cases, why = Cases(project.state), outdated(project, case)
    with lock(project.state, "git"):
        if why and cases.get(case.id).state == "in_review":
            return cases.move(case, "open", f"the site has changed again: {why}", tried="")
        return cases.update(case, tried=evidence)


def replay(project: Project, case: Case) -> Case:
    with lock(project.state, f"case-{case.id}"):
        case, draft = _waiting_draft(project, case)
        return replay_draft(project, case, draft) if draft else case


def open_change(project: Project, case: Case) -> Case:
    with lock(project.state, f"case-{case.id}"):
        case, draft = _waiting_draft(project, case)
        return open_branch(project, case, draft) if draft else case


def take_candidate(
    project: Project, name: str | None, path: Path, author: str = PERSON, by: str | None = None
) -> MaintenanceRound:
    """Send a file through the gate. `name` is a case or a site, if several wait."""
    found = (case for site in sites(project) for case in find_cases(project, site))
    waiting = [c for c in found if c.alarms and c.state not in ("approved", "resolved")]
    chosen = [case for case in waiting if name in (None, case.id, case.site)]
    if len(chosen) != 1:
        ids = ", ".join(case.id for case in waiting)
        fix = f"pass --case with one of: {ids}" if ids else "run `webmend repair` to open one"
        raise UsageError("the candidate does not match exactly one waiting case", fix)
    by = by or (git_user(project) if author == PERSON else None)
    return MaintenanceRound([work_on(project, chosen[0], Submission(path, author, by))])


def take_text(
    project: Project, case_id: str, text: str, author: str = PERSON, by: str | None = None
) -> Case:
    """Send a candidate that is in no file through the gate, so that no error names a file."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "candidate.yaml")
        path.write_text(text, "utf-8")
        try:
            return take_candidate(project, case_id, path, author, by).cases[0]
        except UsageError as error:
            raise (UsageError(error.problem, error.fix) if error.file == path else error) from None


def packet_of(project: Project, case_id: str) -> str:
    """Return the prompt that a model would get for a case."""
    case = Cases(project.state).get(case_id)
    if case.kind not in REPAIR_KINDS or not case.alarms:
        problem = f"{case.id} is not a repair case, so it has no packet"
        raise UsageError(problem, f"see `webmend review show {case.id}`")
    if case.kind == "strategy":
        return strategy_packet(project, case)
    return packet_for(gather(project, case, online=True), project.policy())


def _waiting_draft(project: Project, case: Case) -> tuple[Case, Draft | None]:
    """Return the current case, and its draft if the branch is not yet made or was deleted."""
    case = Cases(project.state).get(case.id)
    is_waiting = case.state == "open" and case.tried != ""
    is_lost = case.state == "in_review" and not Repository(project).tip(case.branch)
    return case, CaseFiles(project, case.id).draft() if is_waiting or is_lost else None


def _evidence_digest(project: Project, case: Case) -> str:
    """Return a digest that changes when a retry could end differently, as after a new run."""
    family = Family(project, case.site, case.family)
    files = [family.schema_path, *sorted(project.root.glob("repair/*.*"))]
    fixtures = sorted(map(project.relative, family.fixture_folder.glob("*/*")))
    proposers = [p.name for p in build_proposers(project.policy().proposers, project, case.id)]
    facts = [case.runs[-1:], case.targets, fixtures, proposers]
    facts += [[last_commit_of_spider(family)]] if family.is_watched else []
    contents = b"".join(path.read_bytes() for path in files if path.exists())
    return hashlib.sha256(repr(facts).encode() + contents).hexdigest()[:16]
