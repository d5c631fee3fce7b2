"""Write the report of a Python callback's case: the diff, its evidence, or what is left to do."""

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import unified_diff
from importlib.util import decode_source

from webmend.extract.results import FOLLOW, ROWS
from webmend.history.cases import Case
from webmend.repair.gate.reading import Reading
from webmend.repair.spiders.mend import CallbackRepair, PartRepair
from webmend.repair.spiders.running import KeptCall
from webmend.repair.spiders.sharing import SharingCallback
from webmend.repair.spiders.suggestions import suggestion
from webmend.repair.spiders.trace import CallOutcome
from webmend.repair.spiders.values import values_of
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.selector_report import SHOWN_PAGES, what_broke

NOTHING = "nothing"
NO_QUERY = "none of its selectors is at fault, so what it computes in Python has to change"


def spider_report(
    case: Case, repair: CallbackRepair, sharing: Sequence[SharingCallback], reason: str = ""
) -> str:
    """With a reason, the case goes to a person, and the diff is only a suggestion."""
    evidence = repair.evidence
    sources = {path: (evidence.root / path).read_bytes() for path in repair.files}
    pages = f"{len(evidence.changed)} changed and {len(evidence.reproduced)} known-good pages"
    verdict = f"**A person is needed:** {prose(reason)}." if reason else "**Every check passed.**"
    return document(
        f"{verdict} The callback was replayed on {pages}.",
        source_diff(sources, repair.files),
        _old_design(repair),
        *(section for part in repair.parts for section in _moved(repair, part)),
        *(section for part in repair.parts for section in _left(part)),
        _shared(sharing),
        what_broke(case),
        example_pages(case),
        _checks(repair),
    )


def source_diff(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> str:
    lines = [
        line
        for path in old
        for before, after in [[decode_source(side[path]).split("\n") for side in (old, new)]]
        for line in unified_diff(before, after, path, path, n=0, lineterm="")
    ]
    return block("\n".join(lines), "diff") if lines else ""


def example_pages(case: Case) -> str:
    urls = list(dict.fromkeys(url for alarm in case.alarms for url in alarm.urls))
    return f"Example pages: {', '.join(map(code, urls[:SHOWN_PAGES]))}."


def reasons_of(repair: CallbackRepair, sharing: Sequence[SharingCallback]) -> list[str]:
    """Say in a few words what stands in the way, and which literals were found."""
    faults = [
        f"{_name(target)}{_at(part, target)}: {why}"
        for part in repair.parts
        for target, why in part.unrepaired.items()
    ]
    faults += [f"with the change, {_name(f.target)}: {f.detail}" for f in repair.findings[:1]]
    faults += [f"{one.family} shares a literal: {why}" for one in sharing for why in one.faults[:1]]
    steps = (s for part in repair.parts for use in part.part.uses.values() for s in use.query.steps)
    places = {step.literal: step.place for step in steps}
    found = [
        f"at {places[one]}, write {new!r}" for one, new in repair.edits.items() if one in places
    ]
    return [*faults, *found] or [NO_QUERY]


def _name(target: str) -> str:
    return target.lstrip(":")


def _at(part: PartRepair, target: str) -> str:
    return f" ({part.part.uses[target].place})" if target in part.part.uses else ""


def _old_design(repair: CallbackRepair) -> str:
    if not repair.patched:
        return ""
    if not (differing := repair.patched.differing()):
        return "On the known-good pages it yields what it did."
    return (
        f"**The old design is dropped.** On {len(differing)} of the "
        f"{len(repair.evidence.reproduced)} known-good pages, such as "
        f"{code(differing[0].page.url)}, the callback no longer yields what it did. "
        "Fixtures of that design are retired."
    )


def _moved(repair: CallbackRepair, part: PartRepair) -> Iterator[str]:
    """Show what the callback yields. Without a replay, show what the new literal selects."""
    evidence = repair.evidence
    for target in part.mended:
        output = part.part.uses[target].output or target

        def row(call: KeptCall, target: str = target, output: str = output) -> list[str]:
            if repair.patched:
                after = _yielded(repair.patched.outcomes[call], output)
            else:
                after = _selected(part, target, call)
            return [code(call.page.url), _yielded(evidence.outcomes[call], output), after]

        # A page that rightly has no value shows little, so those with one come first.
        known = min(map(row, evidence.reproduced), key=lambda cells: cells[1] == NOTHING)
        changed = sorted(map(row, evidence.changed), key=lambda cells: cells[2] == NOTHING)
        rows = [[f"{known[0]} (known-good)", *known[1:]], *changed[: SHOWN_PAGES - 1]]
        rows += changed[SHOWN_PAGES - 1 :][-1:]
        yield f"### {code(_name(target))} at {code(part.part.uses[target].place)}"
        if fix := part.proposed and part.proposed.fixes.get(target):
            yield f"{prose(fix.note)} (proposer: {fix.proposer})".lstrip()
        last = "With the change" if repair.patched else "The new literal selects"
        yield table(["Page", "The spider yields", last], rows)


def _left(part: PartRepair) -> Iterator[str]:
    for target, why in part.unrepaired.items():
        use = part.part.uses.get(target)
        yield f"### Not repaired: {code(_name(target))}" + (f" at {code(use.place)}" if use else "")
        yield f"{prose(why[:1].upper() + why[1:])}."
        if not (found := suggestion(part, target)):
            continue
        yield "The best suggestion:"
        yield block(found.python, "python")
        rows = [[code(url), code(json.dumps(v, ensure_ascii=False))] for url, v in found.gives]
        yield table(["Page", "It gives"], rows[:SHOWN_PAGES])


def _yielded(outcome: CallOutcome, name: str) -> str:
    if outcome.error:
        return prose(outcome.error, 100)
    if name.startswith(FOLLOW):
        urls = outcome.links.get(name.removeprefix(FOLLOW), [])
        return f"{len(urls)} requests, first {code(urls[0], 80)}" if urls else "no request"
    if name == ROWS:
        return f"{len(outcome.records)} items, {sum(map(len, outcome.links.values()))} requests"
    return _some(values_of(outcome.records, name))


def _selected(part: PartRepair, target: str, call: KeptCall) -> str:
    found = Reading(part.answer, call.page).output(target)
    return f"{len(found)} rows" if target == ROWS else _some(found)


def _some(values: Sequence[object]) -> str:
    if len(values) > 1:
        return f"{len(values)} values, first {code(values[0], 60)}"
    return code(values[0], 80) if values else NOTHING


def _shared(sharing: Sequence[SharingCallback]) -> str:
    def outcome(one: SharingCallback) -> str:
        if one.faults:
            return f"**fails:** {prose(one.faults[0])}"
        return "had the same break, and is mended too" if one.mended else "yields what it did"

    lines = "\n".join(f"- {code(one.family)} {outcome(one)}" for one in sharing)
    return f"## Other callbacks that use these literals\n\n{lines}" if lines else ""


def _checks(repair: CallbackRepair) -> str:
    rows = [
        [code(_name(c.target)), c.name, "passed" if c.passed else "**failed**", prose(c.detail)]
        for part in repair.parts
        for c in (part.judged.verdict.checks if part.judged else ())
        # The replay above says what becomes of the known-good pages.
        if not c.passed or (c.target in part.mended and c.name != "regression")
    ]
    rows += [
        [code(_name(f.target)), f.kind, "**failed**", prose(f.detail)] for f in repair.findings[:8]
    ]
    if repair.complete:
        rows.append(["the callback", "replay", "passed", "its output has the known shape"])
    verdicts = (part.judged.verdict for part in repair.parts if part.judged)
    notes = "\n".join(f"- Note: {prose(one)}" for verdict in verdicts for one in verdict.warnings)
    heads = ["Target", "Check", "Result", "Detail"]
    return document("## Checks", table(heads, rows), notes).strip() if rows else ""
