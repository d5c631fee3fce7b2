"""This module runs a selector repair: each proposer gets one revision, and the gate decides."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from webmend.extract import Extractor
from webmend.extract.results import LAYOUT, ROWS
from webmend.learn.marks import marks
from webmend.learn.nesting import nested_examples, nested_records
from webmend.learn.tasks import Proposal, RepairTask
from webmend.page import Page
from webmend.project.selectors import Layout, Selectors
from webmend.repair.designs import designs_of, joined, losses, where
from webmend.repair.drift import broken_inside
from webmend.repair.flat import FOR_A_PERSON, flat_task, nested_selector, restored
from webmend.repair.gate import examine, overrun
from webmend.repair.gate.reading import Reading, selectors_of
from webmend.repair.layouts import Layouts
from webmend.repair.proposers.interface import Proposer, UnavailableError
from webmend.repair.results import (
    DesignRepair,
    Fix,
    RepairEvidence,
    RepairResult,
    Verdict,
    is_quoted,
)
from webmend.repair.session import RepairSession
from webmend.repair.submission import PERSON

HOLD_BACK_FROM = 3


def mend(
    evidence: RepairEvidence, proposers: Sequence[Proposer], *, one_layout: bool = False
) -> RepairResult:
    """Repair all the changed pages with one layout or, failing that, each design with its own."""
    if not evidence.changed:
        return _without_pages(evidence)
    session = RepairSession(evidence)
    whole = _run(session, proposers)
    # A disagreement between proposers is for a person, and no reason to ask again.
    if one_layout or session.disputed:
        return whole
    fallback = None
    for parts in designs_of(evidence):
        lost = list(losses(parts, whole.candidate)) if whole.candidate else []
        if whole.complete and not lost:
            break
        result = _by_design(evidence, parts, proposers)
        if result.complete:
            return result
        fallback = fallback or _with_reasons(whole, result, lost)
    return fallback or whole


def _by_design(
    evidence: RepairEvidence, parts: Sequence[RepairEvidence], proposers: Sequence[Proposer]
) -> RepairResult:
    """Return the version with a layout for each design, or why one design got none."""
    repairs = []
    for part in parts:
        result = _run(RepairSession(part), proposers)
        layouts = result.candidate.layouts if result.candidate else []
        if not (result.complete and layouts[1:] == evidence.current.selectors.layouts):
            reasons = {t: f"{where(part)}: {why}" for t, why in result.unrepaired.items()}
            return replace(result, candidate=None, unrepaired=reasons)
        repairs.append((part, result))
    return joined(evidence, repairs)


def _with_reasons(whole: RepairResult, by_design: RepairResult, lost: list[str]) -> RepairResult:
    """Add to the result for one layout what the attempt with several has shown."""
    reasons = dict(whole.unrepaired)
    for target in reasons.keys() & by_design.unrepaired.keys():
        reasons[target] += f"; with a layout for each design, {by_design.unrepaired[target]}"
    postponed = (whole.postponed or by_design.postponed) if reasons else ""
    verdict = whole.verdict.noting(lost)
    return replace(whole, unrepaired=reasons, postponed=postponed, verdict=verdict)


def _run(session: RepairSession, proposers: Sequence[Proposer]) -> RepairResult:
    hidden = _hold_back(session.layouts.affected)
    outages, unheard = [], []
    for proposer in proposers:
        try:
            _consult(proposer, session, hidden)
        except UnavailableError as error:
            outages.append(f"{error} (proposer: {proposer.name})")
            if session.fixes and getattr(proposer, "second_opinion", False):
                unheard.append(f"there is no second opinion: {outages[-1]}")
            for target in session.open:
                session.note(target, outages[-1])
    result = session.result(len(hidden), "; ".join(outages))
    return replace(result, verdict=result.verdict.noting(unheard))


def handover(
    evidence: RepairEvidence, earlier: Sequence[Proposer], *, second_opinion: bool = False
) -> RepairTask:
    """Return the task that these proposers leave open, or the whole task if they leave none."""
    if not evidence.changed:
        return RepairTask(
            evidence.current, evidence.targets, evidence.known_good, [], evidence.refusals
        )
    session = RepairSession(evidence)
    hidden = _hold_back(session.layouts.affected)
    first = _task(session, _askable(session), hidden)
    for proposer in earlier:
        _consult(proposer, session, hidden)
    left = _askable(session, session.fixes if second_opinion else ())
    task = _task(session, left, hidden) if left else first
    return view if (view := flat_task(task)).targets else task


def judge(
    evidence: RepairEvidence,
    answer: Proposal | Selectors,
    earlier: Sequence[Proposer] = (),
    author: str = PERSON,
) -> RepairResult:
    """Send an answer, or a whole version that a person wrote, through the same gate.

    Targets on which an answer is silent are left to the earlier proposers.
    """
    if not evidence.changed:
        return _without_pages(evidence)
    if isinstance(answer, Selectors):
        return _judge_version(evidence, answer)
    session = RepairSession(evidence)
    for proposer in earlier:
        _consult(proposer, session, [], reserved={*answer.selectors, *answer.notes})
    answer = restored(answer, session.layouts.base)
    refused = session.offer(answer, author, list(dict.fromkeys([*session.open, *answer.selectors])))
    result = session.result()
    # A wrong selector for a target that was never broken must not pass in silence either.
    refusals = {target: session.reasons[target][-1] for target in refused}
    return replace(result, unrepaired=refusals | result.unrepaired)


def _consult(
    proposer: Proposer, session: RepairSession, hidden: list[Page], reserved: Collection[str] = ()
) -> None:
    """Ask a proposer for each target once, and once more if its answer is refused."""
    asked: Counter[str] = Counter()
    again: set[str] = set()
    proposal = Proposal()
    extra = list(session.fixes) if getattr(proposer, "second_opinion", False) else []
    while targets := [
        target
        for target in _askable(session, extra)
        if target not in reserved and asked[target] < 1 + (target in again)
    ]:
        task = replace(_task(session, targets, hidden), malformed=proposal.malformed)
        proposal = _proposal(proposer, task, session.layouts.base)
        if ROWS in proposal.selectors.keys() - {*targets, *reserved, *asked, *session.disputed}:
            targets = [*targets, ROWS]  # Rows that still match may be why their fields broke.
        again = session.offer(proposal, proposer.name, targets)
        if ROWS in targets and ROWS in session.fixes:
            again.update(targets)  # Fields could not be found while their rows were lost.
        # The feedback quotes a page on which an answer failed, so it is no longer hidden.
        hidden[:] = [page for page in hidden if not is_quoted(page, session.refusals)]
        asked.update(targets)
        extra = []


def _proposal(proposer: Proposer, task: RepairTask, layout: Layout) -> Proposal:
    """Ask for the flat targets. Each nested field gets a whole repair of its own."""
    view, fields = flat_task(task), task.current.schema.fields
    proposal = restored(proposer.propose(view), layout) if view.targets else Proposal()
    for name in (target for target in task.targets if target not in view.targets):
        if not fields[name].fields:
            proposal.notes[name] = FOR_A_PERSON
            continue
        result = mend(_nested_evidence(task, name), [proposer], one_layout=True)
        if result.postponed:
            raise UnavailableError(result.postponed)
        new = {target: fix.new for target, fix in result.fixes.items() if target != LAYOUT}
        notes = result.unrepaired or {target: result.fixes[target].note for target in new}
        said = "; ".join(f"{t.lstrip(':')}: {note}" for t, note in notes.items())
        # The outer repair signs the note itself.
        proposal.notes[name] = said.replace(f" (proposer: {proposer.name})", "")
        if new and not result.unrepaired and (selector := nested_selector(task, name, new)):
            proposal.selectors[name] = selector
        elif not result.unrepaired:
            proposal.notes[name] = "no other rows or fields were found for it"
    return proposal


def _nested_evidence(task: RepairTask, name: str) -> RepairEvidence:
    inner, reason = task.current.nested(name), task.reasons.get(name, "")
    broken = broken_inside(name, task.current, task.known_good, task.changed)
    broken |= {own: reason for own in inner.schema.fields if f"{own}: " in reason}
    if not any(inner(page).records for page in task.changed):
        broken[ROWS] = "no row matches"
    earlier = {url: nested_records(records, name) for url, records in task.earlier.items()}
    examples = nested_examples(task.known_good, name)
    return RepairEvidence(inner, [*broken], examples, task.changed, [], None, broken, earlier)


def _askable(session: RepairSession, extra: Collection[str] = ()) -> list[str]:
    targets = dict.fromkeys([*session.open, *extra])
    return [target for target in targets if target not in {LAYOUT, *session.disputed}]


def _task(session: RepairSession, targets: list[str], hidden: list[Page]) -> RepairTask:
    pages = [page for page in session.layouts.pages if page not in hidden]
    refusals = [*session.evidence.refusals, *session.refusals]
    current, facts = session.placement.extractor, session.evidence
    task = RepairTask(current, targets, facts.known_good, pages, refusals)
    return replace(task, reasons=facts.reasons, earlier=facts.earlier)


def _hold_back(readings: list[Reading]) -> list[Page]:
    """Choose a third of the pages to hide from proposers, taking the least distinctive ones."""
    shown = list(readings)

    def distinctiveness(reading: Reading) -> tuple[bool, bool, int]:
        others = [other for other in shown if other is not reading]
        own_marks = set(marks(reading.page)).difference(*(marks(other.page) for other in others))
        is_alone = _variety(reading) not in map(_variety, others)
        is_refetched = reading.known is not None
        return is_alone, is_refetched, len(own_marks)

    for _ in range(len(readings) // HOLD_BACK_FROM):
        shown.remove(min(reversed(shown), key=distinctiveness))
    return [reading.page for reading in readings if reading not in shown]


def _variety(reading: Reading) -> object:
    """Classify a page. Its recorded values reveal a sold-out page even if none can be read now."""
    records = [*reading.records[:1], *(reading.known.records[:1] if reading.known else [])]
    return reading.extraction.layout, set().union(*map(reading.extractor.schema.variety, records))


def _judge_version(evidence: RepairEvidence, version: Selectors) -> RepairResult:
    current, candidate = evidence.current, replace(evidence.current, selectors=version)
    if verdict := overrun(candidate, evidence.all_pages, current):
        return RepairResult(None, {}, verdict.faults, verdict, [])
    verdict = examine(candidate, evidence.known_good, evidence.changed, current, evidence.targets)
    used = _layouts_used(evidence, candidate)
    unrepaired = verdict.faults
    for layout, _ in used:
        unrepaired |= evidence.turned_down(selectors_of(layout))
    if version == current.selectors:
        unrepaired = dict.fromkeys(evidence.targets, "this is the version that broke") | unrepaired
    designs = []
    for layout, pages in used:
        old = selectors_of(Layouts(replace(evidence, changed=pages)).base)
        edits = {
            target: Fix(PERSON, old.get(target), selector, "written by hand")
            for target, selector in selectors_of(layout).items()
            if selector != old.get(target) and target not in unrepaired
        }
        designs.append(DesignRepair(pages, edits))
    fixes = {target: fix for design in designs for target, fix in design.fixes.items()}
    return RepairResult(
        version if fixes or not unrepaired else None,
        fixes,
        unrepaired,
        verdict,
        [],
        confirmed=[t for t in evidence.targets if t not in {*fixes, *unrepaired, LAYOUT}],
        designs=designs if len(designs) > 1 else [],
    )


def _layouts_used(
    evidence: RepairEvidence, candidate: Extractor
) -> list[tuple[Layout, list[Page]]]:
    """Return each new or edited layout that reads changed pages, with those pages."""
    pages: dict[int | None, list[Page]] = defaultdict(list)
    for page in evidence.changed:
        pages[candidate(page).layout].append(page)
    used = [(Reading(candidate, group[0]).layout, group) for group in pages.values()]
    known = [Layout(), *evidence.current.selectors.layouts]
    return [(layout, group) for layout, group in used if layout not in known] or used[:1]


def _without_pages(evidence: RepairEvidence) -> RepairResult:
    reasons = dict.fromkeys(evidence.targets, "no changed page was kept; crawl again")
    return RepairResult(None, {}, reasons, Verdict([]), [])
