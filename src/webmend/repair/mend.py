"""One selector repair: each proposer in turn, one revision each, and the gate's last word."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from webmend.extract.results import LAYOUT, ROWS
from webmend.learn.marks import marks
from webmend.learn.tasks import Proposal, RepairTask
from webmend.page import Page
from webmend.project.selectors import Selectors
from webmend.repair.gate import examine, overrun
from webmend.repair.gate.reading import Reading, selectors_of
from webmend.repair.layouts import Layouts
from webmend.repair.proposers.interface import Proposer, UnavailableError
from webmend.repair.results import Fix, RepairEvidence, RepairResult, Verdict
from webmend.repair.session import RepairSession

HOLD_BACK_FROM = 3
PERSON = "person"


def mend(evidence: RepairEvidence, proposers: Sequence[Proposer]) -> RepairResult:
    if not evidence.changed:
        return _without_pages(evidence)
    session = RepairSession(evidence)
    unseen = _hold_back(session.layouts.affected)
    outages = []
    for proposer in proposers:
        try:
            _consult(proposer, session, unseen)
        except UnavailableError as error:
            outages.append(f"{proposer.name}: {error}")
            for target in session.open:
                session.note(target, outages[-1])
    return session.result(len(unseen), "; ".join(outages))


def handover(
    evidence: RepairEvidence, earlier: Sequence[Proposer], *, second_opinion: bool = False
) -> RepairTask:
    """What is left to ask once these proposers have had their turn. If nothing is, everything."""
    if not evidence.changed:
        return RepairTask(
            evidence.current, evidence.targets, evidence.known_good, [], evidence.refusals
        )
    session = RepairSession(evidence)
    unseen = _hold_back(session.layouts.affected)
    first = _task(session, _askable(session), unseen)
    for proposer in earlier:
        _consult(proposer, session, unseen)
    left = _askable(session, session.fixes if second_opinion else ())
    return _task(session, left, unseen) if left else first


def judge(
    evidence: RepairEvidence, answer: Proposal | Selectors, earlier: Sequence[Proposer] = ()
) -> RepairResult:
    """Send a person's answer, or a whole version that they wrote, through the same gate.

    Targets on which an answer is silent are left to the earlier proposers.
    """
    if not evidence.changed:
        return _without_pages(evidence)
    if isinstance(answer, Selectors):
        return _judge_version(evidence, answer)
    session = RepairSession(evidence)
    for proposer in earlier:
        _consult(proposer, session, [], reserved={*answer.selectors, *answer.notes})
    refused = session.offer(answer, PERSON, list(dict.fromkeys([*session.open, *answer.selectors])))
    repair_result = session.result()
    # A wrong selector for a target that was never broken must not pass in silence either.
    asides = {target: session.reasons[target][-1] for target in refused}
    return replace(repair_result, unrepaired=asides | repair_result.unrepaired)


def _consult(
    proposer: Proposer, session: RepairSession, unseen: list[Page], reserved: Collection[str] = ()
) -> None:
    """A target is asked for once, and once more if its answer is refused."""
    asked: Counter[str] = Counter()
    again: set[str] = set()
    proposal = Proposal()
    extra = list(session.fixes) if getattr(proposer, "second_opinion", False) else []
    while targets := [
        target
        for target in _askable(session, extra)
        if target not in reserved and asked[target] < 1 + (target in again)
    ]:
        task = replace(_task(session, targets, unseen), malformed=proposal.malformed)
        proposal = proposer.propose(task)
        again = session.offer(proposal, proposer.name, targets)
        if ROWS in targets and ROWS in session.fixes:
            again.update(targets)  # fields could not be found while their rows were lost
        # A page on which an answer failed is quoted in the feedback, so it is a secret no longer.
        unseen[:] = [page for page in unseen if not _gives_away(session, page)]
        asked.update(targets)
        extra = []


def _gives_away(session: RepairSession, page: Page) -> bool:
    return any(f"{page.url}:" in refusal.reason for refusal in session.refusals)


def _askable(session: RepairSession, extra: Collection[str] = ()) -> list[str]:
    targets = dict.fromkeys([*session.open, *extra])
    return [target for target in targets if target not in {LAYOUT, *session.disputed}]


def _task(session: RepairSession, targets: list[str], unseen: list[Page]) -> RepairTask:
    facts = session.evidence
    pages = [page for page in session.layouts.pages if page not in unseen]
    refusals = [*facts.refusals, *session.refusals]
    return RepairTask(session.placement.extractor, targets, facts.known_good, pages, refusals)


def _hold_back(readings: list[Reading]) -> list[Page]:
    """A third of the pages: those that show least that the others do not."""
    shown = list(readings)

    def worth(reading: Reading) -> tuple[bool, bool, int]:
        others = [other for other in shown if other is not reading]
        own_marks = set(marks(reading.page)).difference(*(marks(other.page) for other in others))
        is_alone = _variety(reading) not in map(_variety, others)
        is_refetched = reading.known is not None
        return is_alone, is_refetched, len(own_marks)

    for _ in range(len(readings) // HOLD_BACK_FROM):
        shown.remove(min(reversed(shown), key=worth))
    return [reading.page for reading in readings if reading not in shown]


def _variety(reading: Reading) -> object:
    """What was recorded for a URL tells a sold-out page even when nothing can be read from it."""
    records = [*reading.records[:1], *(reading.known.records[:1] if reading.known else [])]
    return reading.extraction.layout, set().union(*map(reading.extractor.schema.variety, records))


def _judge_version(evidence: RepairEvidence, version: Selectors) -> RepairResult:
    current, candidate = evidence.current, replace(evidence.current, selectors=version)
    pages = [*evidence.changed, *(example.page for example in evidence.known_good)]
    if verdict := overrun(candidate, pages, current):
        return RepairResult(None, {}, verdict.faults, verdict, [])
    verdict = examine(candidate, evidence.known_good, evidence.changed, current, evidence.targets)
    layouts = Layouts(evidence)
    after = {page.url: Reading(candidate, page) for page in evidence.changed}
    layout = after[layouts.pages[0].url].layout
    old, new = selectors_of(layouts.base), selectors_of(layout)
    unrepaired = verdict.faults
    for refusal in evidence.refusals:
        if new.get(refusal.target) == refusal.selector:
            unrepaired[refusal.target] = f"a reviewer turned it down before: {refusal.reason}"
    if version == current.selectors:
        unrepaired = dict.fromkeys(evidence.targets, "this is the version that broke") | unrepaired
    fixes = {
        target: Fix(PERSON, old.get(target), selector, "written by hand")
        for target, selector in new.items()
        if selector != old.get(target) and target not in unrepaired
    }
    return RepairResult(
        version if fixes or not unrepaired else None,
        fixes,
        unrepaired,
        verdict,
        [],
        values={url: reading.records for url, reading in after.items()},
        confirmed=[t for t in evidence.targets if t not in {*fixes, *unrepaired, LAYOUT}],
        placement="a whole version, written by hand",
    )


def _without_pages(evidence: RepairEvidence) -> RepairResult:
    reasons = dict.fromkeys(evidence.targets, "no changed page was kept: crawl again")
    return RepairResult(None, {}, reasons, Verdict([]), [])
