"""Turn a Python callback's case into a draft that changes only string literals."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.project import Family, Project
from webmend.project.fixtures import RETIRED
from webmend.repair.evidence import gather_callback
from webmend.repair.health import latest_run
from webmend.repair.manual import judge_file
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.results import RepairEvidence, RepairResult
from webmend.repair.spiders.evidence import CallbackEvidence
from webmend.repair.spiders.fixtures import fixture_of_call, regressions
from webmend.repair.spiders.mend import CallbackRepair, Solver, mend_callback
from webmend.repair.spiders.running import KeptCall, run_calls
from webmend.repair.spiders.sharing import SharingCallback, sharing_callbacks
from webmend.repair.spiders.source import applied, literals_in
from webmend.repair.spiders.trace import LiteralEdit
from webmend.repair.submission import Submission
from webmend.review.drafts import EDITS, Draft, NoChange
from webmend.review.markdown import document
from webmend.review.repository import Repository
from webmend.review.selector_draft import NEW_FIXTURES, for_a_person
from webmend.review.selector_report import what_broke
from webmend.review.spider_report import example_pages, reasons_of, spider_report

ROUTING = (
    "if a browser gets these pages (`webmend fetch URL` tells), set WEBMEND_ROUTING = True, "
    "with a WEBMEND_BROWSER_BUDGET that covers them"
)


def draft_spider(
    project: Project, case: Case, candidate: Submission | None = None
) -> Draft | NoChange:
    if case.kind != "selectors":
        reason = f"{case.alarms[0]}; {ROUTING}"
        return NoChange(reason, document(what_broke(case), example_pages(case)))
    family, evidence = Family(project, case.site, case.family), gather_callback(project, case)
    if why := _why_not_replayable(evidence):
        return for_a_person(case, f"{case.alarms[0]}; {why}", example_pages(case))
    solve = _solver(project, case, candidate)
    repair = mend_callback(evidence, solve)
    sharing = sharing_callbacks(family, repair) if repair.complete else []
    if any(one.faults for one in sharing):
        # Another spider may still need the old design, which a literal can go on reading.
        both = mend_callback(evidence, solve, keep_old=True)
        repair, sharing = (
            (both, sharing_callbacks(family, both)) if both.complete else (repair, sharing)
        )
    if not repair.complete or any(one.faults for one in sharing):
        is_postponed = any(part.proposed and part.proposed.postponed for part in repair.parts)
        reason = "; ".join(reasons_of(repair, sharing))
        report = spider_report(case, repair, sharing, reason)
        return NoChange(reason, report, "open" if is_postponed else "needs_person")
    if not (candidate and candidate.is_a_persons) and (why := _turned_down(case, repair)):
        reason = f"the only change yields the same as one that was turned down ({why})"
        return for_a_person(case, reason, example_pages(case))
    return _draft(case, family, repair, sharing)


def last_commit_of_spider(family: Family) -> str:
    """Return the base's last commit to a spider's file, since a repair can be retried after one."""
    run = latest_run(family.project, family.site)
    with suppress(UsageError):
        if run and run.spider:
            repository, file = Repository(family.project), family.project.root / run.spider["file"]
            return repository.run("rev-list", "-1", repository.base, "--", str(file.resolve()))
    return ""


def _why_not_replayable(evidence: CallbackEvidence) -> str:
    if not evidence.known_good:
        return "there is no healthy crawl to learn from"
    if not evidence.changed:
        return "no page of the failing crawl was kept for a replay; crawl again"
    if evidence.reproduced:
        return ""
    error = evidence.outcomes[evidence.known_good[0]].error or "yields other items"
    return (
        f"on the pages of the last healthy crawl the callback now {error}; it has been edited "
        "since, or it needs something that a replay cannot restore"
    )


def _solver(project: Project, case: Case, candidate: Submission | None) -> Solver:
    """Ask the proposers once for each part of the callback, however often it is written."""
    solved: dict[str, RepairResult] = {}
    proposers = cache(lambda: build_proposers(project.policy().proposers, project, case.id))

    def solve(evidence: RepairEvidence) -> RepairResult:
        if (key := repr(evidence.current.selectors)) not in solved:
            if candidate and not solved:  # It answers the packet, which has the first broken part.
                solved[key] = judge_file(evidence, project.policy(), candidate)
            else:
                solved[key] = mend(evidence, proposers(), one_layout=True)  # Code has no guards.
        return solved[key]

    return solve


def _turned_down(case: Case, repair: CallbackRepair) -> str:
    """Return why an earlier change that yields the same was rejected or reverted, if one was."""
    evidence, patched = repair.evidence, repair.patched
    for past in case.turned_down:
        edits = EDITS.validate_json(past.versions.get("literals", "[]"))
        with suppress(OSError, ValueError, SyntaxError):  # The spider may have changed since.
            files = applied(edits, {e.path: (evidence.root / e.path).read_bytes() for e in edits})
            then = run_calls(evidence.root, evidence.changed if edits else [], files)
            now = [patched.outcomes[call] for call in evidence.changed] if patched else []
            outputs = (
                [(evidence.lasting(o.records), o.links) for o in some] for some in (then, now)
            )
            if next(outputs) == next(outputs):
                return past.reason
    return ""


def _draft(
    case: Case, family: Family, repair: CallbackRepair, sharing: list[SharingCallback]
) -> Draft | NoChange:
    project = family.project
    sources = {path: (project.root / path).read_bytes() for path in repair.files}
    edits = [
        LiteralEdit(
            one.path, one.number, str(literals_in(sources[one.path])[one.number].value), new
        )
        for one, new in sorted(repair.edits.items())
    ]
    try:
        files = applied(edits, _committed(project, sources))
    except UsageError as error:
        changes = "; ".join(reasons_of(repair, sharing))
        reason = f"{changes}; there is no branch, as {error.problem}: {error.fix}"
        return NoChange(reason, spider_report(case, repair, sharing, reason))
    mended = {family: repair} | {one.family: one.mended for one in sharing if one.mended}
    for one, own in mended.items():
        files |= _fixture_files(one, own)
    names = (target.lstrip(":") for part in repair.parts for target in part.mended)
    fixes = (part.proposed.fixes for part in repair.parts if part.proposed)
    return Draft(
        title=f"Repair {family}: {', '.join(dict.fromkeys(names))}",
        report=spider_report(case, repair, sharing),
        files=files,
        selectors={target: fix.new for some in fixes for target, fix in some.items()},
        edits=edits,
        callbacks=[str(one) for one in mended],
    )


def _committed(project: Project, sources: dict[str, bytes]) -> dict[str, bytes]:
    """Return these files as the base has them, which must be the code that was replayed."""
    repository, found = Repository(project), {}
    for path, content in sources.items():
        there = None if path.startswith("../") else repository.read(repository.base, path)
        # Git may check a file out with other line endings than it stores.
        if there is None or there.splitlines() != content.splitlines():
            problem = f"{repository.base} does not have {path} as it is here"
            raise UsageError(problem, "commit it, and run `webmend repair` again")
        found[path] = there
    return found


def _fixture_files(family: Family, repair: CallbackRepair) -> dict[str, bytes]:
    """Keep some changed pages as fixtures, and retire those of a design that is dropped."""
    evidence, files = repair.evidence, dict[str, bytes]()
    for call in evidence.changed[:NEW_FIXTURES]:
        assert repair.patched
        outcome = repair.patched.outcomes[call]
        fixture = fixture_of_call(
            call, evidence.lasting(outcome.records), outcome.links, "proposed"
        )
        while (family.fixture_folder / fixture.id / RETIRED).exists():  # as after a revert
            fixture = replace(fixture, id=f"{fixture.id}-again")
        files |= family.fixture_files(fixture)
    older = [fixture for fixture in family.fixtures() if fixture.recorded.call]
    outcomes = run_calls(evidence.root, list(map(KeptCall.of, older)), repair.files)
    for fixture, outcome in zip(older, outcomes, strict=True):
        if regressions(fixture, outcome):
            path = family.project.relative(family.fixture_folder / fixture.id / RETIRED)
            files[path] = b"A repair dropped the design of this page.\n"
    return files
