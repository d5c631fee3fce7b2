"""This module repairs a callback's literals: propose, write in the old shape, and replay."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace

from lxml import html

from webmend.extract import Extractor
from webmend.extract.results import CALLBACK, FOLLOW, LAYOUT, ROWS
from webmend.learn.examples import learn
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.repair.gate.reading import Finding, Reading, selectors_of
from webmend.repair.layouts import Layouts
from webmend.repair.results import RepairEvidence, RepairResult
from webmend.repair.spiders.evidence import CallbackEvidence
from webmend.repair.spiders.gate import PatchedCallback, judge_literals
from webmend.repair.spiders.queries import Edits
from webmend.repair.spiders.rewriting import LiteralWriter
from webmend.repair.spiders.running import outcomes_of
from webmend.repair.spiders.source import patched_files
from webmend.repair.spiders.trace import SourceLiteral
from webmend.repair.spiders.translation import CallbackPart, QueryUse
from webmend.repair.spiders.values import values_of

Solver = Callable[[RepairEvidence], RepairResult]
BUILT = "its selector is built at run time, or stands outside the project"
NEEDS_LOGIC = "no literal gives its values as the code reads them, so the code has to change"


@dataclass(frozen=True)
class PartRepair:
    part: CallbackPart
    evidence: RepairEvidence
    proposed: RepairResult | None  # None if its selectors were not broken
    judged: RepairResult | None  # the gate's verdict on the literals, if any is new
    edits: dict[SourceLiteral, str]
    unrepaired: dict[str, str]  # the reason, by target

    @property
    def answer(self) -> Extractor:
        """Return the selectors that read the changed pages rightly, as far as they are known."""
        found = (result.candidate for result in (self.judged, self.proposed) if result)
        current = self.part.extractor
        return replace(current, selectors=next(filter(None, found), current.selectors))

    @property
    def mended(self) -> list[str]:
        """List the targets whose own literals are new."""
        return [t for t, use in self.part.uses.items() if use.query.literals & self.edits.keys()]


@dataclass(frozen=True)
class CallbackRepair:
    evidence: CallbackEvidence
    parts: list[PartRepair]
    files: dict[str, bytes] = field(default_factory=dict)  # the patched ones
    patched: PatchedCallback | None = None  # None unless every broken query was mended
    findings: list[Finding] = field(default_factory=list)

    @property
    def edits(self) -> dict[SourceLiteral, str]:
        return {literal: text for part in self.parts for literal, text in part.edits.items()}

    @property
    def complete(self) -> bool:
        return self.patched is not None and not self.findings


def mend_callback(
    evidence: CallbackEvidence, solve: Solver, *, keep_old: bool = False
) -> CallbackRepair:
    """Find new literals. With `keep_old`, they must go on reading the known-good pages too."""
    parts: list[PartRepair] = []
    for part in evidence.parts:
        earlier = CallbackRepair(evidence, parts).edits
        parts.append(_mend_part(evidence, part, solve, earlier, keep_old=keep_old))
    return replayed(CallbackRepair(evidence, parts))


def judge_edits(evidence: CallbackEvidence, edits: Edits) -> CallbackRepair:
    """Judge literals that were written for another callback, which shares them with this one."""
    parts = []
    for part in evidence.parts:
        judged = judge_literals(evidence, part, edits)
        facts = evidence.of_part(part)
        parts.append(PartRepair(part, facts, None, judged, dict(edits), judged.unrepaired))
    return replayed(CallbackRepair(evidence, parts))


def replayed(repair: CallbackRepair) -> CallbackRepair:
    """Patch the files and, if nothing is known to be left, replay the callback with them."""
    evidence = repair.evidence
    try:
        sources = {e.path: (evidence.root / e.path).read_bytes() for e in repair.edits}
        repair = replace(repair, files=patched_files(sources, repair.edits))
    except ValueError as error:
        return replace(repair, findings=[Finding(CALLBACK, "schema", str(error))])
    if not repair.files or any(part.unrepaired for part in repair.parts):
        return repair
    calls = [*evidence.reproduced, *evidence.changed]
    outcomes = outcomes_of(evidence.root, calls, repair.files)
    patched = PatchedCallback(evidence, outcomes, [part.answer for part in repair.parts])
    return replace(repair, patched=patched, findings=patched.findings())


def _mend_part(
    evidence: CallbackEvidence, part: CallbackPart, solve: Solver, earlier: Edits, *, keep_old: bool
) -> PartRepair:
    facts = evidence.of_part(part)
    proposed = solve(facts) if facts.targets else None
    repair = PartRepair(part, facts, proposed, None, {}, {})
    writer = LiteralWriter(
        part, [*facts.changed, *(part.pages if keep_old else ())], dict(earlier), keep_old
    )
    unrepaired = _write(repair, writer, evidence.alarmed_outputs)
    edits = {literal: text for literal, text in writer.edits.items() if literal not in earlier}
    judged = judge_literals(evidence, part, writer.edits) if writer.edits else None
    for target, why in judged.unrepaired.items() if judged else ():
        if target in part.uses and _matters(repair, target):
            unrepaired.setdefault(target, why)
    # A literal that failed the gate is not even suggested.
    refused = {one for t in unrepaired if t in part.uses for one in _own_literals(part.uses[t])}
    edits = {literal: text for literal, text in edits.items() if literal not in refused}
    return replace(repair, judged=judged, edits=edits, unrepaired=unrepaired)


def _write(repair: PartRepair, writer: LiteralWriter, alarmed: set[str]) -> dict[str, str]:
    """Write a literal for each target that needs one, and give the reasons where there is none."""
    lost = repair.proposed.unrepaired if repair.proposed else {}
    unrepaired = {t: why for t, why in lost.items() if t != LAYOUT and _matters(repair, t)}
    targets = [target for target in repair.part.uses if target not in lost]
    # The rows come first, since the other queries start from them.
    unrepaired |= _write_together(repair, writer, [t for t in targets if t == ROWS], alarmed)
    if ROWS not in unrepaired:
        unrepaired |= _write_together(repair, writer, [t for t in targets if t != ROWS], alarmed)
    return unrepaired


def _write_together(
    repair: PartRepair, writer: LiteralWriter, targets: list[str], alarmed: set[str]
) -> dict[str, str]:
    """Write the literals of targets that may share steps, so that none breaks one that is right."""
    answer, fixed = repair.answer, repair.proposed.fixes if repair.proposed else {}
    expected = {target: writer.expected(target, answer) for target in targets}
    writer.move_containers(expected)
    misses = {t: sum(not writer.likeness(t, [one], {}) for one in expected[t]) for t in targets}
    for target in (target for target in targets if not misses[target]):
        writer.settle(target, expected[target])

    unrepaired = {}
    for target in filter(misses.get, targets):
        use = repair.part.uses[target]
        # The elements may be the same while their text is now one level further down.
        is_broken = use.output in alarmed or 2 * misses[target] > len(expected[target])
        if target in fixed or (use.is_faithful and is_broken):
            answers = _answers(repair, target)
            if not any(writer.write(target, writer.expected(target, one)) for one in answers):
                is_built = not use.last_step.literal and use.last_step.text != "/*"
                unrepaired[target] = BUILT if is_built else NEEDS_LOGIC
        elif use.is_faithful:  # A few misses are worth a try, but hold nothing up.
            writer.write(target, writer.expected(target, answer))
    return unrepaired


def _matters(repair: PartRepair, target: str) -> bool:
    """A query that feeds no output, and still finds something, is no reason to hold up the rest."""
    use = repair.part.uses.get(target)
    if use is None or use.output or target == ROWS:
        return True
    return not all(Reading(repair.answer, page).output(target) for page in repair.evidence.changed)


def _answers(repair: PartRepair, target: str) -> Iterator[Extractor]:
    """Yield the proposers' answer, and then other places on the pages that have its very values.

    It may read embedded JSON or an attribute, where the code expects an element's text.
    """
    yield (answer := repair.answer)
    facts = repair.evidence
    if target == ROWS or target.startswith(FOLLOW) or facts.changed[0].json is not None:
        return
    layout, kind = Reading(answer, facts.changed[0]).layout, repair.part.field(target).kind
    records = [[{target: r[target]} for r in Reading(answer, p).records] for p in facts.changed]

    def key(value: object) -> str:
        """Where the answer takes signs off with a regex, a place that has them is no use."""
        is_exact = target in layout.fields and layout.fields[target].regex
        return str(value) if is_exact else kind.normalize(kind.comparable(value)).key

    def values(extractor: Extractor) -> list[list[str]]:
        found = (values_of(Reading(extractor, page).records, target) for page in facts.changed)
        return [sorted(map(key, own)) for own in found]

    own = (one := layout.fields.get(target)) and not layout.rows and one.xpath
    for hidden in ("//script", "//script | //meta", *([f"//script | {own}"] if own else [])):
        pages = [_without(page, hidden) for page in facts.changed]
        schema = Schema(fields={target: answer.schema.fields[target]})
        examples = list(map(Example, pages, records))
        if found := learn(schema, examples, answer.locale, layout.rows).selectors.get(target):
            other = Layouts(facts).place(selectors_of(layout) | {target: found}).extractor
            if values(other) == values(answer):
                yield other


def _without(page: Page, xpath: str) -> Page:
    root = deepcopy(page.root)
    for element in root.xpath(f"({xpath})/self::*"):
        if element.getparent() is not None:
            element.drop_tree()
    body = html.tostring(root, encoding="utf-8")
    return replace(page, body=body, content_type="text/html; charset=utf-8")


def _own_literals(use: QueryUse) -> set[SourceLiteral]:
    return replace(use.query, steps=(use.last_step,)).literals
