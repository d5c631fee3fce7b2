"""One selector repair: each proposer in turn, one revision each, and the gate's last word."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from webmend.extract import Page
from webmend.extract.results import LAYOUT, ROWS
from webmend.project.selectors import Selectors
from webmend.repair.gate import examine, overrun
from webmend.repair.gate.reading import Reading, selectors_of
from webmend.repair.layouts import Layouts
from webmend.repair.marks import marks
from webmend.repair.mending import Evidence, Fix, Mending, Verdict
from webmend.repair.proposers.interface import Brief, Proposal, Proposer, UnavailableError
from webmend.repair.trials import Trials

HOLD_BACK_FROM = 3
PERSON = "person"


def mend(evidence: Evidence, proposers: Sequence[Proposer]) -> Mending:
    if not evidence.changed:
        return _without_pages(evidence)
    trials = Trials(evidence)
    unseen = _hold_back(trials.layouts.affected)
    outages = []
    for proposer in proposers:
        try:
            _consult(proposer, trials, unseen)
        except UnavailableError as error:
            outages.append(f"{proposer.name}: {error}")
            for target in trials.open:
                trials.note(target, outages[-1])
    return trials.result(len(unseen), "; ".join(outages))


def handover(
    evidence: Evidence, earlier: Sequence[Proposer], *, second_opinion: bool = False
) -> Brief:
    """What is left to ask once these proposers have had their turn. If nothing is, everything."""
    if not evidence.changed:
        return Brief(evidence.current, evidence.targets, evidence.known_good, [], evidence.refusals)
    trials = Trials(evidence)
    unseen = _hold_back(trials.layouts.affected)
    first = _brief(trials, _askable(trials), unseen)
    for proposer in earlier:
        _consult(proposer, trials, unseen)
    left = _askable(trials, trials.fixes if second_opinion else ())
    return _brief(trials, left, unseen) if left else first


def judge(
    evidence: Evidence, answer: Proposal | Selectors, earlier: Sequence[Proposer] = ()
) -> Mending:
    """Send a person's answer, or a whole version that they wrote, through the same gate.

    Targets on which an answer is silent are left to the earlier proposers.
    """
    if not evidence.changed:
        return _without_pages(evidence)
    if isinstance(answer, Selectors):
        return _judge_version(evidence, answer)
    trials = Trials(evidence)
    for proposer in earlier:
        _consult(proposer, trials, [], reserved={*answer.selectors, *answer.notes})
    refused = trials.offer(answer, PERSON, list(dict.fromkeys([*trials.open, *answer.selectors])))
    mending = trials.result()
    # A wrong selector for a target that was never broken must not pass in silence either.
    asides = {target: trials.reasons[target][-1] for target in refused}
    return replace(mending, unrepaired=asides | mending.unrepaired)


def _consult(
    proposer: Proposer, trials: Trials, unseen: list[Page], reserved: Collection[str] = ()
) -> None:
    """A target is asked for once, and once more if its answer is refused."""
    asked: Counter[str] = Counter()
    again: set[str] = set()
    proposal = Proposal()
    extra = list(trials.fixes) if getattr(proposer, "second_opinion", False) else []
    while targets := [
        target
        for target in _askable(trials, extra)
        if target not in reserved and asked[target] < 1 + (target in again)
    ]:
        brief = replace(_brief(trials, targets, unseen), malformed=proposal.malformed)
        proposal = proposer.propose(brief)
        again = trials.offer(proposal, proposer.name, targets)
        if ROWS in targets and ROWS in trials.fixes:
            again.update(targets)  # fields could not be found while their rows were lost
        # A page on which an answer failed is quoted in the feedback, so it is a secret no longer.
        unseen[:] = [page for page in unseen if not _gives_away(trials, page)]
        asked.update(targets)
        extra = []


def _gives_away(trials: Trials, page: Page) -> bool:
    return any(f"{page.url}:" in refusal.reason for refusal in trials.refusals)


def _askable(trials: Trials, extra: Collection[str] = ()) -> list[str]:
    targets = dict.fromkeys([*trials.open, *extra])
    return [target for target in targets if target not in {LAYOUT, *trials.disputed}]


def _brief(trials: Trials, targets: list[str], unseen: list[Page]) -> Brief:
    facts = trials.evidence
    pages = [page for page in trials.layouts.pages if page not in unseen]
    refusals = [*facts.refusals, *trials.refusals]
    return Brief(trials.placement.extractor, targets, facts.known_good, pages, refusals)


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
    fields = reading.extractor.schema.fields
    records = [*reading.records[:1], *(reading.known.records[:1] if reading.known else [])]
    traits = {
        (name, str(value))
        for record in records
        for name, value in record.items()
        if name in fields and (value is None or value == "out_of_stock")
    }
    return reading.extraction.layout, traits


def _judge_version(evidence: Evidence, version: Selectors) -> Mending:
    current, candidate = evidence.current, replace(evidence.current, selectors=version)
    pages = [*evidence.changed, *(example.page for example in evidence.known_good)]
    if verdict := overrun(candidate, pages, current):
        return Mending(None, {}, verdict.faults, verdict, [])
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
    return Mending(
        version if fixes or not unrepaired else None,
        fixes,
        unrepaired,
        verdict,
        [],
        values={url: reading.records for url, reading in after.items()},
        confirmed=[t for t in evidence.targets if t not in {*fixes, *unrepaired, LAYOUT}],
        placement="a whole version, written by hand",
    )


def _without_pages(evidence: Evidence) -> Mending:
    reasons = dict.fromkeys(evidence.targets, "no changed page was kept: crawl again")
    return Mending(None, {}, reasons, Verdict([]), [])
