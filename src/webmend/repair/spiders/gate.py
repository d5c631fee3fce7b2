"""These checks judge what a patched callback yields, beside what it yielded on known-good pages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from webmend.extract import Extractor
from webmend.extract.results import CALLBACK, FOLLOW, ROWS
from webmend.learn.tasks import Proposal
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import Finding, Reading, selectors_of, shown
from webmend.repair.mend import judge
from webmend.repair.results import RepairResult
from webmend.repair.spiders.evidence import CallbackEvidence
from webmend.repair.spiders.queries import Edits, edited, selectors_for
from webmend.repair.spiders.running import KeptCall
from webmend.repair.spiders.trace import CallOutcome, Query
from webmend.repair.spiders.translation import CallbackPart, fitting, values_by_scope
from webmend.repair.spiders.values import Likeness, cut_off, made_from, values_of
from webmend.repair.watched.changes import MARKUP
from webmend.repair.watched.output import flattened

WRITTEN = "the literal"


def judge_literals(evidence: CallbackEvidence, part: CallbackPart, edits: Edits) -> RepairResult:
    """Send a part's queries, as they are now written, through the gate of all selectors."""
    uses = {t: replace(use, query=edited(use.query, edits)) for t, use in part.uses.items()}
    patched, facts = replace(part, uses=uses), evidence.of_part(part)
    rows = edited(Query(part.rows), edits).steps
    outer = next(selectors_for(Query(rows), in_row=False), None) if rows else None
    selectors: dict[str, Selector] = {}
    for target in (t for t in uses if uses[t] != part.uses[t]):
        if target == ROWS:
            selectors |= {ROWS: outer} if outer else {}
        elif found := fitting(patched, target, rows, outer, facts.changed):
            selectors[target] = found[0]
    old = selectors_of(part.extractor.selectors.layouts[0])
    # Where only the ending is new, the elements are the same, and only the replay can judge it.
    new = {target: one for target, one in selectors.items() if one != old[target]}
    kept = {t: old[t] for t in old if t in facts.targets or ROWS in new}
    return judge(facts, Proposal(kept | new), author=WRITTEN)


@dataclass(frozen=True)
class PatchedCallback:
    evidence: CallbackEvidence
    outcomes: Mapping[KeptCall, CallOutcome]  # with the patch
    answers: list[Extractor]  # for each part, the selectors that passed the gate

    def differing(self) -> list[KeptCall]:
        """List the known-good pages on which it no longer yields what it did."""
        return [call for call in self.evidence.reproduced if not self.is_unchanged(call)]

    def is_unchanged(self, call: KeptCall) -> bool:
        then, now = self.evidence.outcomes[call], self.outcomes[call]
        lasting = self.evidence.lasting
        is_alike = then.links == now.links and bool(then.error) == bool(now.error)
        return is_alike and lasting(then.records) == lasting(now.records)

    def findings(self) -> list[Finding]:
        """Say what is wrong with its output on the changed pages."""
        changed = [(call, self.outcomes[call]) for call in self.evidence.changed]
        raising = [_at(call, CALLBACK, "schema", one.error) for call, one in changed if one.error]
        if raising:
            return raising
        found = [*self._counts(), *self._shapes(), *self._requests(), *self._still_alarming()]
        for part, answer in zip(self.evidence.parts, self.answers, strict=True):
            for target, use in part.uses.items():
                if use.likeness and not use.output.startswith(FOLLOW):
                    found += self._values(part, answer, target)
        return found

    @property
    def _known(self) -> list[CallOutcome]:
        return [self.evidence.outcomes[call] for call in self.evidence.reproduced]

    @property
    def _now(self) -> list[CallOutcome]:
        return [self.outcomes[call] for call in self.evidence.changed]

    def _counts(self) -> Iterator[Finding]:
        """Check that a page or a row that always gave one item still does."""
        for part, answer in zip(self.evidence.parts, self.answers, strict=True):
            counts = [len(example.records) for example in part.examples]
            if any(counts) and counts == [len(one.records) for one in self._known]:
                for call in self.evidence.changed:
                    rows = Reading(answer, call.page).records
                    whole = sum(None not in row.values() for row in rows)
                    if not whole <= (count := len(self.outcomes[call].records)) <= len(rows):
                        yield _at(call, ROWS, "schema", f"{count} items for {len(rows)} records")
        if all(one.records for one in self._known) and not any(one.records for one in self._now):
            yield Finding(ROWS, "schema", "yields no item on any changed page")

    def _shapes(self) -> Iterator[Finding]:
        then, now = (
            [dict(flattened(record)) for outcome in outcomes for record in outcome.records]
            for outcomes in (self._known, self._now)
        )
        for name in dict.fromkeys(name for record in then for name in record):
            values = [value for record in now for value in record.get(name, [])]
            lacking = sum(not record.get(name) for record in now)
            if all(record.get(name) for record in then) and 2 * lacking > len(now):
                yield Finding(name, "schema", "is missing, where every known-good item has it")
            usual = {_form(value) for record in then for value in record.get(name, [])}
            if usual and (odd := [value for value in values if _form(value) not in usual]):
                yield Finding(name, "schema", f"has become {_form(odd[0])}: {shown(odd[0])}")

    def _requests(self) -> Iterator[Finding]:
        before = {c.page.url: self.evidence.outcomes[c].links for c in self.evidence.reproduced}
        for name in sorted({name for links in before.values() for name in links}):
            always = all(name in links for links in before.values())
            due = [c for c in self.evidence.changed if name in before.get(c.page.url, ())]
            due = due or (self.evidence.changed if always and len(before) > 1 else [])
            is_needed = len(due) > 1 or FOLLOW + name in self.evidence.alarmed_outputs
            if due and is_needed and not any(name in self.outcomes[call].links for call in due):
                yield Finding(FOLLOW + name, "schema", "yields no request where it did before")

    def _still_alarming(self) -> Iterator[Finding]:
        """Find the alarms about output that no query explains, and that the patch leaves as is."""
        explained = {use.output for part in self.evidence.parts for use in part.uses.values()}
        before = [self.evidence.outcomes[call] for call in self.evidence.changed]
        for name in sorted(self.evidence.alarmed_outputs - explained):
            if [_output(one, name) for one in before] == [_output(one, name) for one in self._now]:
                yield Finding(name, "semantics", "is still what raised the alarm")

    def _values(self, part: CallbackPart, answer: Extractor, target: str) -> Iterator[Finding]:
        """Check that the Python after a query makes of its values what it made of the old ones."""
        use, kind = part.uses[target], part.field(target).kind

        def sides(extractor: Extractor, call: KeptCall, one: CallOutcome) -> tuple[Any, Any]:
            scopes = values_by_scope(Reading(extractor, call.page), target)
            return values_of(one.records, use.output), [v for values in scopes for v in values]

        known = [
            (c, *sides(part.extractor, c, self.evidence.outcomes[c]))
            for c in self.evidence.reproduced
        ]
        known = [(call, own, values) for call, own, values in known if own and values]
        likenesses = (made_from(kind, o, v, part.context(target, c.page)) for c, o, v in known)
        usual = min(likenesses, default=Likeness.NONE)
        cuts = set[str]().union(*(cut_off(own, values) for _, own, values in known))
        for call in self.evidence.changed:
            own, values = sides(answer, call, self.outcomes[call])
            if not (values and self.outcomes[call].records) or self.is_unchanged(call):
                continue
            likeness = made_from(kind, own, values, part.context(target, call.page))
            is_miscut = likeness == Likeness.CLOSE and len(cuts) == 1
            if likeness < usual or (is_miscut and not cut_off(own, values) <= cuts):
                detail = f"the page has {shown(values[0])}, and the item {shown(own and own[0])}"
                yield _at(call, use.output, "semantics", detail)


def _at(call: KeptCall, target: str, check: str, detail: str) -> Finding:
    return Finding(target, check, f"{call.page.url}: {detail}")


def _output(outcome: CallOutcome, name: str) -> list[Any]:
    return outcome.links.get(name.removeprefix(FOLLOW), []) + values_of(outcome.records, name)


def _form(value: object) -> str:
    if not isinstance(value, str):
        return "true or false" if isinstance(value, bool) else "a number"
    return "markup" if MARKUP.search(value) else "text"
