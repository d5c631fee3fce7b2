"""This module runs every check on every page, and sums up the findings by target."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, LAYOUT, ROWS
from webmend.learn.nesting import nested_examples
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.plugins import load_plugin
from webmend.project import Project
from webmend.project.selectors import Layout, Selector
from webmend.repair.gate import coverage
from webmend.repair.gate.literals import literals, record_specific_guard
from webmend.repair.gate.reading import WARNING, Finding, Reading, read_changed, selectors_of
from webmend.repair.gate.rows import in_rows
from webmend.repair.gate.speed import TOO_SLOW, too_slow
from webmend.repair.gate.values import StrictChecker, objections, problems, regressions, targets_in
from webmend.repair.results import Check, Verdict

PASSES = {
    "schema": "present and well formed on {all}",
    "semantics": "means what the schema says on {all}",
    "provenance": "comes from the record's own part of {all}",
    "regression": "the recorded values come out of {known}",
}
EXAMPLES = 3

GateCheck = Callable[[Sequence[Reading]], Iterable[Finding]]


def replay(
    candidate: Extractor,
    known_good: Sequence[Example],
    changed: Sequence[Page] = (),
    *,
    previous: Extractor | None = None,
) -> Verdict:
    """Judge a version. Selectors that differ from `previous` get stricter checks."""
    pages = [*changed, *(example.page for example in known_good)]
    return overrun(candidate, pages, previous) or examine(candidate, known_good, changed, previous)


def overrun(
    candidate: Extractor, pages: Sequence[Page], trusted: Extractor | None
) -> Verdict | None:
    """Return a failing verdict if a version is too slow to be examined, and otherwise None."""
    known = trusted.selectors.layouts if trusted else []
    for layout in (layout for layout in candidate.selectors.layouts if layout not in known):
        if slow := too_slow(_guards(layout) | selectors_of(layout), pages):
            targets = dict.fromkeys(LAYOUT if t in _guards(layout) else t for t in slow)
            return Verdict([Check(target, "schema", False, TOO_SLOW) for target in targets])
    return None


def _guards(layout: Layout) -> dict[str, Selector]:
    return {name: s for name, s in ((":when", layout.when), (":scope", layout.scope)) if s}


def examine(
    candidate: Extractor,
    known_good: Sequence[Example],
    changed: Sequence[Page] = (),
    previous: Extractor | None = None,
    suspects: Collection[str] = (),
) -> Verdict:
    """Replay selectors that are known to finish. Suspects are checked as if they were new."""
    independent = [example for example in known_good if not example.is_own]
    old = [Reading(candidate, example.page, example) for example in known_good]
    new = read_changed(candidate, changed, independent)
    own = read_changed(candidate, [e.page for e in known_good if e.is_own], independent)
    checker = StrictChecker([r for r, e in zip(old, known_good, strict=True) if not e.is_own])
    findings = list(_on_known_good(old, known_good, previous, checker))
    for reading in (*new, *own):
        findings += _on_changed(reading, previous, checker, suspects)
    targets = _targets(candidate)
    new_targets = [_new_targets_on(reading, previous) for reading in new]
    has_new_rows = any(ROWS in names for names in new_targets)
    if fitting := [reading for reading in new if reading.extraction.layout is not None]:
        for target in targets:
            is_new = target in suspects or any(target in names for names in new_targets)
            compare = partial(_compared, target, independent, checker.known_good, new=is_new)
            findings += _unless_waived(compare, target, fitting)
            # In new rows, a field that still matches something has to earn its place again.
            if target in candidate.schema.fields and (is_new or has_new_rows):
                compare = partial(in_rows, target, checker.known_good)
                findings += _unless_waived(compare, target, fitting)
                findings += _nested(target, candidate, known_good, changed, previous)
    for check in project_checks(candidate.project):
        findings += check([*new, *old])
    return _with_waivers(_sum_up(targets, findings, len(old), len(new)), candidate)


def _nested(
    name: str,
    candidate: Extractor,
    known_good: Sequence[Example],
    changed: Sequence[Page],
    previous: Extractor | None,
) -> Iterator[Finding]:
    """Put a nested field's own selectors through the whole gate, as those of a listing."""
    if candidate.schema.fields[name].fields:
        examples, before = nested_examples(known_good, name), previous and previous.nested(name)
        for check in examine(candidate.nested(name), examples, changed, before).failures:
            if check.target != LAYOUT:
                yield Finding(name, check.name, f"{check.target.lstrip(':')}: {check.detail}")


def project_checks(project: Project | None) -> list[GateCheck]:
    """Load the checks that the policy names under `gate_checks`. This interface is provisional."""
    paths = project.policy().gate_checks if project else []
    return [partial(_run_check, path, load_plugin(path)) for path in paths]


def _run_check(path: str, check: GateCheck, readings: Sequence[Reading]) -> list[Finding]:
    try:
        return [Finding(*finding) for finding in check(readings) or ()]
    except Exception as error:  # A check that cannot run must not let anything pass.
        fix = "correct it, or take it out of gate_checks in repair/policy.yaml"
        raise UsageError(f"the gate check {path} raised {error!r}", fix) from error


def _on_changed(
    reading: Reading, previous: Extractor | None, checker: StrictChecker, suspects: Collection[str]
) -> Iterator[Finding]:
    new_targets = _new_targets_on(reading, previous)
    yield from problems(reading)
    yield from checker(reading, {*new_targets, *suspects, *_in_new_context(reading, previous)})
    for target in sorted(new_targets):
        yield from _unwaived(literals(reading, target), reading.layout)
    layouts = previous.selectors.layouts if previous else []
    if all(layout.when != reading.layout.when for layout in layouts):
        yield from record_specific_guard(reading)


def _on_known_good(
    readings: list[Reading],
    examples: Sequence[Example],
    previous: Extractor | None,
    checker: StrictChecker,
) -> Iterator[Finding]:
    edits: dict[int | None, set[str]] = {}
    for reading, example in zip(readings, examples, strict=True):
        index, recorded = reading.extraction.layout, targets_in(example)
        if index not in edits:
            edits[index] = _edits(reading.layout, previous.selectors.layouts) if previous else set()
            for target in edits[index]:
                yield from _unwaived(literals(reading, target, verified=True), reading.layout)
        yield from regressions(reading, example)
        unproven = edits[index] - recorded
        for finding in problems(reading):
            is_recorded = finding.target in recorded
            is_wrong = finding.target in unproven and finding.kind != "schema"
            if finding.kind != WARNING and (is_recorded or is_wrong):
                yield finding
        if unproven:
            yield from checker(reading, unproven)


def _edits(layout: Layout, earlier: Iterable[Layout]) -> set[str]:
    known = [pair for other in earlier for pair in selectors_of(other).items()]
    return {pair[0] for pair in selectors_of(layout).items() if pair not in known}


def _layout_before(reading: Reading, previous: Extractor | None) -> Layout | None:
    index = previous.layout_index(reading.page) if previous else None
    return previous.selectors.layouts[index] if previous and index is not None else None


def _new_targets_on(reading: Reading, previous: Extractor | None) -> set[str]:
    if previous is None:
        return set(selectors_of(reading.layout))
    before = _layout_before(reading, previous)
    return _edits(reading.layout, [before] if before else previous.selectors.layouts)


def _in_new_context(reading: Reading, previous: Extractor | None) -> Collection[str]:
    """Return the fields to check strictly because their guard, scope, rows or waivers changed."""
    before, now = _layout_before(reading, previous), reading.layout
    if not before or (before.scope, before.rows) != (now.scope, now.rows):
        return now.fields
    return [name for name in now.fields if before.waived(name) != now.waived(name)]


def _unwaived(findings: Iterable[Finding], layout: Layout) -> Iterator[Finding]:
    return (finding for finding in findings if finding.kind not in layout.waived(finding.target))


def _unless_waived(
    compare: Callable[[list[Reading]], Iterable[Finding]], target: str, readings: list[Reading]
) -> Iterator[Finding]:
    """Compare pages with each other. A waived check sees only the pages of the other layouts."""
    waived = {check for reading in readings for check in reading.layout.waived(target)}
    yield from (finding for finding in compare(readings) if finding.kind not in waived)
    for check in sorted(waived):
        if others := [r for r in readings if check not in r.layout.waived(target)]:
            yield from (finding for finding in compare(others) if finding.kind == check)


def _compared(
    target: str,
    examples: Sequence[Example],
    known_good: Sequence[Reading],
    changed: list[Reading],
    *,
    new: bool,
) -> Iterator[Finding]:
    yield from _across(target, changed, examples, new=new)
    if new and target in changed[0].extractor.schema.fields:
        yield from objections(target, changed, known_good)


def _across(
    target: str, changed: list[Reading], known_good: Sequence[Example], *, new: bool
) -> Iterable[Finding]:
    if target in changed[0].extractor.schema.fields:
        return coverage.field_values(target, changed, known_good, new=new)
    if target.startswith(FOLLOW):
        return coverage.links(target, changed, known_good, new=new)
    has_rows = any(reading.layout.rows for reading in changed)
    return coverage.rows(changed, known_good, new=new) if target == ROWS and has_rows else ()


def _targets(candidate: Extractor) -> list[str]:
    layouts = candidate.selectors.layouts
    selected = (target for layout in layouts for target in selectors_of(layout))
    guarded = [LAYOUT] if any(layout.when or layout.since for layout in layouts) else []
    return list(dict.fromkeys([*candidate.schema.fields, *selected, *guarded]))


def _sum_up(targets: list[str], findings: list[Finding], known: int, changed: int) -> Verdict:
    grouped: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in dict.fromkeys(findings):
        grouped[finding.target, finding.kind].append(finding)
    pages = {"all": _count(known + changed, "page"), "known": _count(known, "known-good page")}
    # A finding under any other name fails too, or a misspelt name would let its candidate pass.
    others = [key for key in grouped if key[1] not in (*PASSES, WARNING)]
    checks = [
        Check(target, kind, False, _detail(found))
        if (found := grouped.get((target, kind)))
        else Check(target, kind, True, passing.format(**pages))
        for target in dict.fromkeys([*targets, *(finding.target for finding in findings)])
        for kind, passing in PASSES.items()
    ]
    checks += [
        Check(target, kind, False, _detail(grouped[target, kind])) for target, kind in others
    ]
    warnings = [f"{t}: {_detail(found)}" for (t, kind), found in grouped.items() if kind == WARNING]
    if not known:
        warnings.append("there is no known-good page, so regression was not tested")
    return Verdict(checks, warnings)


def _with_waivers(verdict: Verdict, candidate: Extractor) -> Verdict:
    """Mark the checks that were waived, so that none is said to have passed on every page."""
    waivers = [waiver for layout in candidate.selectors.layouts for waiver in layout.waivers]

    def marked(check: Check) -> Check:
        own = (w.reason for w in waivers if (w.field, w.check) == (check.target, check.name))
        reasons = "; ".join(dict.fromkeys(own))
        return replace(check, detail=reasons, waived=True) if reasons and check.passed else check

    return replace(verdict, checks=list(map(marked, verdict.checks)))


def _detail(findings: list[Finding]) -> str:
    more = [f"and {len(findings) - EXAMPLES} more"] if len(findings) > EXAMPLES else []
    return "; ".join([*(finding.detail for finding in findings[:EXAMPLES]), *more])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
